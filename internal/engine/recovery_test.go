package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// Each of these is one commit, or changes nothing.
var workload = []string{
	`CREATE TABLE t (id int PRIMARY KEY, n int)`,
	`INSERT INTO t SELECT g, g FROM generate_series(1, 50) g`,
	`CREATE TABLE log (n int)`,
	`INSERT INTO t VALUES (1, 100), (60, 60); INSERT INTO log VALUES (1), (1)`,
	`CHECKPOINT`,
	`UPDATE t SET id = id + 1`,
	`BEGIN; DELETE FROM t WHERE id % 3 = 0; INSERT INTO log SELECT n FROM t; UPDATE t SET n = 0 WHERE id = 2; COMMIT`,
	`VACUUM`,
	`TRUNCATE log; INSERT INTO log VALUES (7)`,
	`DROP TABLE log`,
}

func (c *client) contents() string {
	return c.answer(`SELECT * FROM t ORDER BY id`) + "\n" + c.answer(`SELECT * FROM log ORDER BY n`)
}

// runUntilFailure returns how many scripts were acknowledged.
func runUntilFailure(t *testing.T, opts engine.Options, scripts []string) int {
	t.Helper()
	db, err := engine.Open("/db", opts)
	if err != nil {
		return 0
	}
	defer db.Crash()
	c := connect(t, db)
	for i, script := range scripts {
		if _, err := c.run(t.Context(), script); err != nil {
			return i
		}
	}
	return len(scripts)
}

func TestAcknowledgedWritesSurvivePowerLoss(t *testing.T) {
	model := connect(t, openInMemory(t))
	states := []string{model.contents()}
	for _, script := range workload {
		model.play(script)
		states = append(states, model.contents())
	}
	for _, bulkRows := range []int{0, 10} {
		for op, acked := 1, 0; acked < len(workload); op++ {
			if op > 2000 {
				t.Fatal("the workload fails on a sound disk")
			}
			disk := faultfs.New(uint64(op)).LosePowerAt(op)
			acked = runUntilFailure(t, engine.Options{FS: disk, BulkRows: bulkRows}, workload)
			db := open(t, "/db", engine.Options{FS: disk.Reboot()})
			if got := connect(t, db).contents(); got != states[acked] && got != states[min(acked+1, len(workload))] {
				t.Fatalf("BulkRows %d, power lost at operation %d, after %d scripts:\n%s\nwant:\n%s", bulkRows, op, acked, got, states[acked])
			}
			db.Crash()
		}
	}
}

func TestInterruptedDDLIsFinishedOnEveryShard(t *testing.T) {
	ddl := []string{`CREATE TABLE t (n int)`, `CREATE TABLE log (n int)`, `DROP TABLE t, log`}
	for op, acked := 1, 0; acked < len(ddl); op++ {
		if op > 1000 {
			t.Fatal("the workload fails on a sound disk")
		}
		disk := faultfs.New(uint64(op)).LosePowerAt(op)
		acked = runUntilFailure(t, engine.Options{FS: disk, Shards: 4}, ddl)
		db := open(t, "/db", engine.Options{FS: disk.Reboot(), Shards: 4})
		connect(t, db).play(`
			CREATE TABLE IF NOT EXISTS t (n int); CREATE TABLE IF NOT EXISTS log (n int)
			TRUNCATE t, log; INSERT INTO log SELECT g FROM generate_series(1, 30) g
			SELECT count(*) FROM log => 30`)
		db.Crash()
	}
}

func TestDamagedSegmentFailsOnlyItsQueries(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, engine.Options{})
	connect(t, db).play(`
		CREATE TABLE big (v text); INSERT INTO big SELECT 'row ' || g FROM generate_series(1, 20000) g
		CREATE TABLE small (n int); INSERT INTO small VALUES (1)`)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	var largest string
	var contents []byte
	paths, _ := filepath.Glob(filepath.Join(dir, "shard-*", "objects", "*"))
	for _, path := range paths {
		if data, _ := os.ReadFile(path); len(data) > len(contents) {
			largest, contents = path, data
		}
	}
	flipped := []byte(string(contents))
	flipped[len(flipped)/3] ^= 1
	for _, damaged := range [][]byte{flipped, contents[:len(contents)/2]} {
		if err := os.WriteFile(largest, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		db := open(t, dir, engine.Options{})
		c := connect(t, db)
		_, err := c.run(t.Context(), `SELECT max(v) FROM big`)
		e := wantCode(t, err, sqlerr.DataCorrupted)
		if !strings.HasPrefix(e.Message, `cannot read table "big": file `+largest) || !strings.Contains(e.Hint, "TRUNCATE") {
			t.Errorf("%q with the hint %q does not explain %s", e.Message, e.Hint, largest)
		}
		c.play(`INSERT INTO small VALUES (0); SELECT sum(n) FROM small => 1`)
		db.Crash()
	}
}

func TestDirectoryIsChecked(t *testing.T) {
	dir := t.TempDir()
	_, err := engine.Open(dir, engine.Options{Shards: 3})
	wantCode(t, err, sqlerr.InvalidParameterValue)

	db, url := open(t, dir, engine.Options{Shards: 2}), "postgres://millrace@127.0.0.1:5544/millrace"
	if err := db.Advertise(url); err != nil {
		t.Fatal(err)
	}
	_, err = engine.Open(dir, engine.Options{})
	if e := wantCode(t, err, sqlerr.ObjectInUse); !strings.Contains(e.Hint, "--url "+url) {
		t.Errorf("hint: %s", e.Hint)
	}
	db.Crash()
	_, err = engine.Open(dir, engine.Options{Shards: 4})
	wantCode(t, err, sqlerr.InvalidParameterValue)

	marker := filepath.Join(dir, "FORMAT")
	newer := vfs.Envelope{Magic: [4]byte([]byte("MLRD")), Version: 2}
	if err := os.WriteFile(marker, newer.Wrap(nil), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = engine.Open(dir, engine.Options{})
	wantCode(t, err, sqlerr.FeatureNotSupported)
	if err := os.Remove(marker); err != nil {
		t.Fatal(err)
	}
	_, err = engine.Open(dir, engine.Options{})
	wantCode(t, err, sqlerr.DataCorrupted)
}

func TestDirectoryOfOtherFilesIsLeftAlone(t *testing.T) {
	for name, accepted := range map[string]bool{"notes.txt": false, ".keep": true, "lost+found": true, "LOCK": true, "FORMAT.new.draft~": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if accepted {
			if !open(t, dir, engine.Options{}).Created() {
				t.Errorf("no database was created beside %s", name)
			}
			continue
		}
		_, err := engine.Open(dir, engine.Options{})
		wantCode(t, err, sqlerr.WrongObjectType)
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the directory now holds %v", entries)
		}
	}
}

func TestLostLogIsNotANewDatabase(t *testing.T) {
	for _, pattern := range []string{"shard-0000/log/*", "shard-0000/log", "shard-0000"} {
		dir := t.TempDir()
		db := open(t, dir, engine.Options{})
		connect(t, db).play(`CREATE TABLE t (n int)`)
		db.Crash()
		lost, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range lost {
			if err := os.RemoveAll(path); err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			_, err := engine.Open(dir, engine.Options{})
			if e := wantCode(t, err, sqlerr.DataCorrupted); !strings.Contains(e.Message, filepath.Join(dir, "shard-0000", "log")) {
				t.Errorf("without %s: %v", pattern, e)
			}
		}
	}
}

func TestFullDiskFailsWritesWhole(t *testing.T) {
	disk := faultfs.New(1)
	c := connect(t, open(t, "/db", engine.Options{FS: disk, BulkRows: 1000}))
	c.play(`CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (0, 'first')`)
	insert := `INSERT INTO t SELECT g, 'row ' || g FROM generate_series(1, %d) g`
	disk.SetCapacity(1)
	c.play(fmt.Sprintf(insert+" => 53100\nSELECT count(*) FROM t => 1", 5000))
	disk.SetCapacity(1 << 40)
	c.play(fmt.Sprintf(insert+"\nSELECT count(*) FROM t => 5001", 5000))
}
