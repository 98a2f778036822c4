package engine_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

var (
	damageSeed = flag.Uint64("damage-seed", 1, "decides which bytes TestDamageGivesTheRightAnswerOrNamesTheFile changes")
	everyByte  = flag.Bool("every-byte", false, "makes it flip a bit in each byte of each file, and cut the file there")
)

// These read every kind of file, and write to what they have read. Each stands alone, so an error spoils no later answer.
var damageProbes = []string{
	`SELECT id, word, n, _written_at FROM t ORDER BY id`,
	`SELECT id FROM t WHERE word = 'w2' ORDER BY id`,
	`SELECT word FROM t WHERE id = 7`,
	`SELECT * FROM by_word ORDER BY 1`,
	`SELECT count(*), sum(n) FROM u`,
	`INSERT INTO t VALUES (9, 'w0', 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1 RETURNING n`,
	`SET millrace.snapshot = 'kept'; SELECT count(*), sum(n), max(word) FROM t`,
}

func damageOptions() engine.Options {
	return engine.Options{BulkRows: 20, Clock: func() time.Time { return sampleTime }}
}

// damageSubject returns the files of a database that was killed, and those of its backup.
func damageSubject(t *testing.T) (directory, backup map[string][]byte) {
	opts, disk := damageOptions(), faultfs.New(1)
	opts.FS = disk
	db := open(t, "/db", opts)
	c := connect(t, db)
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY, word text, n int); CREATE INDEX ON t (word); CREATE TABLE u (n int)
		CREATE MATERIALIZED VIEW by_word AS SELECT word, count(*), max(n) FROM t GROUP BY 1
		INSERT INTO t SELECT g, 'w' || g % 3, g * g FROM generate_series(1, 40) g
		CALL millrace.create_snapshot('kept')
		DELETE FROM t WHERE id % 10 = 0
		CHECKPOINT`)
	takeBackup(t, db, disk)
	c.play(`
		CHECKPOINT
		INSERT INTO u SELECT g FROM generate_series(1, 30) g
		UPDATE t SET n = 0 WHERE id = 8
		INSERT INTO u VALUES (1000)`)
	db.Crash()
	return filesOf(t, disk, "/db"), filesOf(t, disk, backups)
}

// An outcome is the answer to a probe, or its error.
type outcome struct {
	answer string
	err    error
}

// probe opens the database on a disk, or restores the backup there. If that fails, it is the only outcome.
func probe(t *testing.T, disk *faultfs.FS, root string) (outcomes []outcome) {
	opts := damageOptions()
	if opts.FS = disk; root == backups {
		if err := tryRestore(disk, disk, "", 1); err != nil {
			return []outcome{{err: err}}
		}
	}
	db, err := engine.Open("/db", opts)
	if err != nil {
		return []outcome{{err: err}}
	}
	defer db.Crash()
	session, err := db.NewSession(engine.Client{})
	must(t, err)
	defer session.Close()
	for _, script := range damageProbes {
		answer, err := (&client{Session: session, tb: t}).run(t.Context(), script)
		if root == backups && sqlerr.Is(err, sqlerr.UndefinedObject) { // it keeps no snapshots
			break
		}
		outcomes = append(outcomes, outcome{answer, err})
	}
	return outcomes
}

// meaningful returns how many of a file's first bytes its reader depends on.
func meaningful(name string, data []byte) (size int) {
	switch {
	case path.Base(name) == "SYNCED":
		return 0
	case path.Ext(name) == ".log":
		for size < len(data) && binary.LittleEndian.Uint64(data[size:]) != 0 {
			size += 28 + int(binary.LittleEndian.Uint32(data[size+16:]))
		}
		return size
	}
	return len(data)
}

// harms yields a description and what becomes of a file, which is nil if it is removed.
func harms(random *rand.Rand, data []byte, span int) func(yield func(string, []byte) bool) {
	offsets := []int{0, span - 1}
	for range 4 {
		offsets = append(offsets, random.IntN(span))
	}
	if *everyByte {
		offsets = random.Perm(span)
	}
	return func(yield func(string, []byte) bool) {
		yield("removal", nil)
		for _, at := range offsets {
			flipped, bit := slices.Clone(data), random.IntN(8)
			flipped[at] ^= 1 << bit
			yield(fmt.Sprintf("a flip of bit %d in byte %d", bit, at), flipped)
			yield(fmt.Sprintf("a cut at byte %d", at), data[:at])
		}
	}
}

// wantRightOrNamed returns how many of the outcomes are errors. Each must have the code, and name the file.
func wantRightOrNamed(t *testing.T, what, name string, code sqlerr.Code, got, want []outcome) (failures int) {
	t.Helper()
	for i, o := range got {
		if o.err == nil && o.answer != want[i].answer {
			t.Fatalf("after %s, %s\ngives %s\nwant  %s", what, damageProbes[i], o.answer, want[i].answer)
		}
		if o.err != nil {
			if failures++; !sqlerr.Is(o.err, code) || !strings.Contains(o.err.Error(), path.Base(name)) {
				t.Fatalf("after %s, step %d fails with %s: %v", what, i, sqlerr.From(o.err).Code, o.err)
			}
		}
	}
	return failures
}

// eachStoredFile runs a test for each file of the subject, with the sound files and their answers.
func eachStoredFile(t *testing.T, test func(t *testing.T, root, name string, files map[string][]byte, want []outcome)) {
	directory, backup := damageSubject(t)
	for root, files := range map[string]map[string][]byte{"/db": directory, backups: backup} {
		want := probe(t, diskOf(t, files), root)
		for _, o := range want {
			must(t, o.err)
		}
		for name := range files {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, root, name, maps.Clone(files), want)
			})
		}
	}
}

func TestDamageGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	if testing.Short() {
		t.Skip("it opens a database hundreds of times")
	}
	eachStoredFile(t, func(t *testing.T, root, name string, files map[string][]byte, want []outcome) {
		sound, cases := files[name], 0
		span := meaningful(name, sound)
		for what, data := range harms(rand.New(rand.NewPCG(*damageSeed, 0)), sound, cmp.Or(span, len(sound))) {
			if files[name] = data; data == nil {
				delete(files, name)
			}
			disk := diskOf(t, files)
			must(t, disk.MakeDir(path.Dir("/"+name)))
			if data == nil && path.Ext(name) == ".backup" { // there is then none
				wantCode(t, tryRestore(disk, disk, "", 1), sqlerr.UndefinedFile)
				continue
			}
			if found := damageIn(t, disk, root); !slices.Equal(found, []string{"/" + name}[:min(span, 1)]) {
				t.Fatalf("after %s, a check reports %v", what, found)
			}
			wantRightOrNamed(t, what, name, sqlerr.DataCorrupted, probe(t, disk, root), want)
			cases++
		}
		t.Log(cases, "cases")
	})
}

// withVersion returns a file as a release with that format version would have sealed it, or nil if it has no version.
func withVersion(name string, data []byte, version uint32) []byte {
	le, end := binary.LittleEndian, len(data)
	sum := func(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }
	switch data = slices.Clone(data); path.Ext(name) {
	case ".seg":
		le.PutUint32(data[end-12:], version)
		le.PutUint32(data[end-8:], sum(data[end-16-int(le.Uint32(data[end-16:])):end-8]))
	case ".manifest":
		le.PutUint32(data[8:], version)
		le.PutUint32(data[4:], sum(data[8:]))
	case ".index": // whose version is read before its checksum
		le.PutUint32(data[8:], version)
	default:
		if !strings.HasPrefix(string(data), "MLR") {
			return nil
		}
		le.PutUint32(data[4:], version)
		le.PutUint32(data[end-4:], sum(data[:end-4]))
	}
	return data
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	eachStoredFile(t, func(t *testing.T, root, name string, files map[string][]byte, want []outcome) {
		if files[name] = withVersion(name, files[name], 99); files[name] == nil {
			return // the log's INDEX has the version of its other files
		}
		disk := diskOf(t, files)
		if found := damageIn(t, disk, root); !slices.Equal(found, []string{"/" + name}) {
			t.Errorf("a check reports %v", found)
		}
		got := probe(t, disk, root)
		if path.Base(name) == "BACKUPS" { // which only a writer needs
			_, got[0].err = tryBackup(openInMemory(t), disk)
		}
		failures := wantRightOrNamed(t, "a newer version", name, sqlerr.FeatureNotSupported, got, want)
		if failures == 0 && path.Ext(name) != ".index" && path.Ext(name) != ".seg" { // the one is made again, the other may be unread
			t.Error("it was not refused")
		}
		for _, o := range got {
			if o.err != nil && !strings.Contains(o.err.Error(), "format version 99, and this build reads up to") {
				t.Error(o.err)
			}
		}
	})
}

func TestANewerRecordOrFieldIsRefusedByName(t *testing.T) {
	files, _ := damageSubject(t)
	disk := diskOf(t, files)
	log, err := file.Open(disk, "/db/shard-0000/log")
	must(t, err)
	sequence, err := log.Append(t.Context(), []byte{99})
	must(t, errors.Join(err, log.Close()))
	failure := wantCode(t, probe(t, disk, "/db")[0].err, sqlerr.FeatureNotSupported)
	if !strings.Contains(failure.Error(), fmt.Sprintf("/db/shard-0000: record %d of the log has format version 99", sequence)) {
		t.Error(&failure)
	}
	for name, data := range files {
		if path.Ext(name) == ".manifest" {
			files[name] = withVersion(name, slices.Concat(data[:13], []byte(`"novelty":1,`), data[13:]), 1)
		}
	}
	failure = wantCode(t, probe(t, diskOf(t, files), "/db")[0].err, sqlerr.FeatureNotSupported)
	if !strings.Contains(failure.Message, `.manifest has the field "novelty"`) {
		t.Error(&failure)
	}
}

func TestADamagedLogOpensOnceItIsCutWhereTheErrorSays(t *testing.T) {
	files, _ := damageSubject(t)
	for name, data := range files {
		if path.Ext(name) != ".log" {
			continue
		}
		data[meaningful(name, data)-1] ^= 1
		failure := wantCode(t, probe(t, diskOf(t, files), "/db")[0].err, sqlerr.DataCorrupted)
		var size int
		_, err := fmt.Sscanf(failure.Hint[strings.Index(failure.Hint, "cut the file"):], "cut the file to %d bytes", &size)
		must(t, err)
		files[name] = data[:size]
		delete(files, path.Dir(name)+"/SYNCED")
	}
	connect(t, open(t, "/db", engine.Options{FS: diskOf(t, files)})).play(`SELECT max(n), (SELECT n FROM t WHERE id = 8) FROM u => 30|0`)
}

// On a real disk a file is mapped, so reading what has been cut off it is a fault.
func TestASegmentThatIsCutWhileOpenFailsOnlyItsQueries(t *testing.T) {
	dir := t.TempDir()
	c := connect(t, open(t, dir, engine.Options{}))
	c.play(`
		CREATE TABLE big (id int PRIMARY KEY, v text); INSERT INTO big SELECT g, 'row ' || g FROM generate_series(1, 40000) g
		CREATE TABLE small (n int); CHECKPOINT; SELECT max(v) FROM big; UPDATE big SET v = '' WHERE id = 1`)
	segment := filepath.Join(dir, "shard-0000", "objects", c.answer(`SELECT file FROM millrace.segments WHERE table_name = 'big' AND file IS NOT NULL`))
	must(t, os.Truncate(segment, 100))
	for _, script := range []string{`SELECT max(v) FROM big`, `SELECT v FROM big WHERE id = 30000`, `VACUUM FULL big`, `INSERT INTO big VALUES (39000, '')`} {
		_, err := c.run(t.Context(), script)
		code := sqlerr.DataCorrupted
		if strings.HasPrefix(script, "INSERT") { // it meets the cut once it is in the log
			code = sqlerr.StatementCompletionUnknown
		}
		e := wantCode(t, err, code)
		if !strings.Contains(e.Message, `cannot read table "big": file `+segment) || !strings.Contains(e.Hint, "TRUNCATE") {
			t.Errorf("%s: %q with the hint %q does not explain %s", script, e.Message, e.Hint, segment)
		}
	}
	c.play(`
		INSERT INTO small VALUES (1); SELECT sum(n) FROM small => 1
		TRUNCATE big
		CHECKPOINT; SELECT count(*) FROM big => 0`)
}

func TestFilesThatAreCutWithinAPageWhileOpenGiveNoWrongAnswer(t *testing.T) {
	for _, suffix := range []string{".seg", ".index"} {
		dir := t.TempDir()
		db := open(t, dir, engine.Options{})
		c := connect(t, db)
		const query = `SELECT count(*), sum(n) FROM t WHERE n = 150`
		c.play("CREATE TABLE t AS SELECT g AS n FROM generate_series(1, 200) g; CREATE INDEX ON t (n); CHECKPOINT\n" + query + " => 1|150")
		names, err := filepath.Glob(filepath.Join(dir, "shard-0000", "objects", "*"+suffix))
		must(t, err)
		must(t, os.Truncate(names[0], 40))
		if got := c.answer(query); got != "1|150" && got != string(sqlerr.DataCorrupted) {
			t.Errorf("with a %s file cut, the answer is %s", suffix, got)
		}
		db.Crash()
	}
}
