package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const backups = "/backups"

func tryBackup(db *engine.DB, disk vfs.FS) (backup.Taken, error) {
	place, lock, err := backup.OpenFolder(disk, backups)
	if err != nil {
		return backup.Taken{}, err
	}
	defer lock.Close()
	return backup.Take(context.Background(), db.BackupSource(), place, func(int, int) {})
}

func takeBackup(t *testing.T, db *engine.DB, disk vfs.FS) backup.Taken {
	t.Helper()
	taken, err := tryBackup(db, disk)
	if err != nil {
		t.Fatal(err)
	}
	return taken
}

func tryRestore(from, to vfs.FS, name string, shards int) error {
	place := backup.ViewFolder(from, backups)
	point, err := backup.Find(context.Background(), place, name)
	if err == nil {
		_, err = datadir.Restore(context.Background(), to, "/db", shards, place, point)
	}
	return err
}

// restore opens a backup on a new disk. The options give its shards.
func restore(t *testing.T, from vfs.FS, name string, opts engine.Options) *engine.DB {
	t.Helper()
	opts.FS = faultfs.New(1)
	if err := tryRestore(from, opts.FS, name, opts.Shards); err != nil {
		t.Fatal(err)
	}
	return open(t, "/db", opts)
}

// A shop is a database with every kind of table, whose clock and topic outlive it.
type shop struct {
	days   atomic.Int64
	broker *streamtest.Broker
}

func (s *shop) options(shards int) engine.Options {
	return engine.Options{FS: faultfs.New(1), Shards: shards, BulkRows: 100, Streams: s.broker, Clock: func() time.Time {
		return time.Date(2026, 6, 15+int(s.days.Load()), 12, 0, 0, 0, time.UTC)
	}}
}

const copyOnce = `COPY notes (n) FROM STDIN (request_id 'once')`

func (s *shop) fill(c *client) {
	s.broker.Produce(0, append(numbered(1, 40), `{"n":"bad"}`)...)
	c.play(`
		CREATE ROLE ann LOGIN PASSWORD 'secret'
		CREATE TABLE orders (id int PRIMARY KEY, city text, cents int, tags text[], doc jsonb) WITH (order_by = 'city', changes = '1 year')
		CREATE INDEX ON orders (cents); GRANT SELECT ON orders TO ann
		CREATE MATERIALIZED VIEW by_city AS SELECT city, count(*) AS n, max(cents) AS most, count(DISTINCT cents % 7) AS kinds FROM orders GROUP BY 1
		INSERT INTO orders SELECT g, 'city ' || g % 5, g, ARRAY['t' || g % 3], jsonb_build_object('g', g) FROM generate_series(1, 9000) g
		ALTER TABLE orders ADD COLUMN rate float8 DEFAULT 0.5; ALTER TABLE orders ALTER COLUMN id TYPE bigint; ALTER TABLE orders DROP COLUMN tags
		CREATE TABLE visits (at date, n int) WITH (time_column = 'at', retention = '10 days')
		CREATE MATERIALIZED VIEW daily AS SELECT at, sum(n) AS total, min(n) AS least FROM visits GROUP BY 1
		INSERT INTO visits SELECT date '2026-06-15' - g % 10, g FROM generate_series(1, 500) g
		CREATE TABLE notes (n int); INSERT INTO notes VALUES (1), (1), (2)
		CREATE TABLE t (n int); ` + subscribe + `)
		` + catchUp + `
		CREATE TEMP TABLE mine AS SELECT 1 AS n`)
	s.days.Add(5)
	c.play(`
		CHECKPOINT
		ALTER TABLE visits SET (retention = '1 year')
		UPDATE orders SET cents = -cents WHERE id % 200 = 0
		DELETE FROM orders WHERE id > 8950
		DELETE FROM visits WHERE n <= 10
		CALL millrace.create_snapshot('before')`)
	c.sending("7\n8\n9\n", copyOnce+" => COPY 3")
}

// contents returns all that a restore must keep.
func contents(c *client) string {
	c.tb.Helper()
	var all []string
	for _, query := range []string{
		`SELECT count(*), md5(string_agg(concat_ws(',', id, city, cents, doc, rate, _written_at), ';' ORDER BY id)) FROM orders`,
		`SELECT id FROM orders WHERE cents = -400`,
		`SELECT * FROM orders WHERE id IN (1, 2, 3, 4, 5, 6, 7, 8) ORDER BY id`,
		`SELECT * FROM by_city ORDER BY 1`,
		`SELECT count(*), sum(n), sum(_digest % 1000), max(_written_at) FROM visits`,
		`SELECT * FROM daily ORDER BY 1`,
		`SELECT n, _digest, _written_at FROM notes ORDER BY 2`,
		`SELECT count(*), sum(n) FROM t`,
		`SELECT first_offset, next_offset, applied, rejected FROM millrace.subscription_partitions`,
		`SELECT line, raw FROM millrace.rejects`,
		`SELECT table_name, horizon FROM millrace.tables WHERE schema_name = 'public' ORDER BY 1`,
		`SELECT has_table_privilege('ann', 'orders', 'SELECT'), has_table_privilege('ann', 'notes', 'SELECT')`,
	} {
		answer, err := c.run(context.Background(), query)
		if err != nil {
			c.tb.Fatalf("%s: %v", query, err)
		}
		all = append(all, answer)
	}
	return strings.Join(all, "\n")
}

// compare holds a restored database d to its source c, also after the same writes to both. It then writes to d alone.
func (s *shop) compare(t *testing.T, round int, c, d *client) {
	wantSame := func(when string) {
		t.Helper()
		if got, want := contents(d), contents(c); got != want {
			t.Fatalf("round %d, %s:\n%s\nwant:\n%s", round, when, got, want)
		}
	}
	wantSame("once restored")
	d.play(`
			SELECT count(*), min(total) > 0 FROM daily => 10|t
			SELECT count(DISTINCT at) FROM visits => 6
			SELECT count(*) FROM millrace.snapshots => 0
			SELECT count(*) FROM pg_class WHERE relname = 'mine' => 0
			SELECT ready FROM millrace.indexes => t`)
	s.broker.Produce(0, numbered(100+round, 100+round)...)
	for _, each := range []*client{c, d} {
		each.notices = nil
		each.sending("7\n8\n9\n", copyOnce+" => COPY 3")
		each.play(fmt.Sprintf(`
				UPDATE orders SET cents = cents - 1 WHERE id %% 1000 = 949
				INSERT INTO orders VALUES (%d, 'new', 5)
				DELETE FROM visits WHERE n = %d => DELETE 1
				INSERT INTO visits VALUES ('2026-06-07', 1)
				%s`, round+1, 20+round, catchUp))
		each.wantNotices("NOTICE this request has been carried out already, so nothing was written", "WARNING 1 expired row was skipped")
	}
	wantSame("after writes")
	d.play(`CHECKPOINT
			SELECT sum(dirty_entries) FROM millrace.rollups => 0`)
	wantSame("after folds")
	d.play(`INSERT INTO notes SELECT g FROM generate_series(1, 10) g
			SELECT count(*) - count(DISTINCT _digest) FROM notes => 0`)
}

func TestBackupsRestoreAtAnyShardCount(t *testing.T) {
	t.Parallel()
	s := &shop{broker: streamtest.NewBroker(1)}
	db := open(t, "/db", s.options(1))
	c := connect(t, db)
	s.fill(c)
	for round, shards := range []int{1, 4, 2, 2} {
		disk := faultfs.New(1)
		takeBackup(t, db, disk)
		next := restore(t, disk, "", s.options(shards))
		d := connect(t, next)
		s.compare(t, round, c, d)
		db, c = next, d
	}
}

func TestARestoreKeepsDeleteMarkers(t *testing.T) {
	b, disk := streamtest.NewBroker(1), faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: faultfs.New(1), Streams: b})
	b.Change(func() {
		for id := range 20 {
			b.Push(0, fmt.Appendf(nil, `{"id":%d}`, id), nil)
		}
	})
	connect(t, db).play(`
		CREATE TABLE t (id int PRIMARY KEY, rev bigint) WITH (version_column = 'rev')
		` + subscribe + `, columns = 'rev = @offset')
		` + catchUp)
	takeBackup(t, db, disk)
	connect(t, restore(t, disk, "", engine.Options{Shards: 4})).play(`
		INSERT INTO t SELECT g, 10 FROM generate_series(0, 19) g
		SELECT count(*), max(id) FROM t => 11|10`)
}

func TestShardsThatStoodApartReadNoMessageTwice(t *testing.T) {
	b, disk := streamtest.NewBroker(2), faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: faultfs.New(1), Shards: 2, Streams: b})
	c := connect(t, db)
	b.Produce(0, numbered(1, 30)...)
	c.play(`CREATE TABLE t (n int); CREATE MATERIALIZED VIEW total AS SELECT count(*) AS rows, sum(n) FROM t
		` + subscribe + ")\n" + catchUp)
	earlier := takeBackup(t, db, disk)
	b.Produce(0, append(numbered(31, 60), "{", "{", "{", "{", "{", "{")...)
	b.Produce(1, numbered(61, 100)...)
	c.play(catchUp)
	later := takeBackup(t, db, disk)
	for ahead := range 2 {
		apart := backup.Point{Snapshot: later.Snapshot, Manifests: append([]string(nil), earlier.Manifests...)}
		apart.Manifests[ahead] = later.Manifests[ahead]
		for _, shards := range []int{1, 4} {
			opts := engine.Options{FS: faultfs.New(1), Streams: b}
			if _, err := datadir.Restore(t.Context(), opts.FS, "/db", shards, backup.ViewFolder(disk, backups), apart); err != nil {
				t.Fatal(err)
			}
			connect(t, open(t, "/db", opts)).play(catchUp + `
				SELECT count(*), sum(n) FROM t => 100|5050
				SELECT * FROM total => 100|5050
				SELECT count(*) FROM millrace.rejects => 6`)
		}
	}
}

func TestKeyedMessagesThatAreReadAgainLeaveTheSameRows(t *testing.T) {
	b, disk := streamtest.NewBroker(1), faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: faultfs.New(1), Shards: 2, Streams: b})
	c := connect(t, db)
	c.play(`CREATE TABLE t (id int PRIMARY KEY, a int, b int); CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(a) AS a, max(b) AS b FROM t
		` + subscribe + ", partial = true)")
	apart := takeBackup(t, db, disk).Point
	for i := range 200 {
		key, value := fmt.Append(nil, i%13), fmt.Appendf(nil, `{"id": %d, "%c": %d}`, i%13, "ab"[i%2], i)
		if i%7 == 0 {
			value = nil
		}
		b.Change(func() { b.Push(0, key, value) })
	}
	c.play(catchUp)
	later := takeBackup(t, db, disk)
	apart.Snapshot, apart.Manifests[1] = later.Snapshot, later.Manifests[1]
	opts := engine.Options{FS: faultfs.New(1), Streams: b}
	if _, err := datadir.Restore(t.Context(), opts.FS, "/db", 1, backup.ViewFolder(disk, backups), apart); err != nil {
		t.Fatal(err)
	}
	const all = `SELECT * FROM t, total ORDER BY id`
	connect(t, open(t, "/db", opts)).play(catchUp + "\n" + all + " => " + c.answer(all) + "\nSELECT count(*) FROM millrace.rejects => 0")
}

func TestTokensAndPositionsDoNotOutliveARestore(t *testing.T) {
	disk, db := faultfs.New(1), openInMemory(t)
	c := connect(t, db)
	position := func(c *client) string {
		r, err := c.Changes(t.Context(), "t", "now", false)
		if err != nil {
			t.Fatal(err)
		}
		page, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return string(page.AppendPosition(nil, 0))
	}
	c.play(`CREATE TABLE t (n int) WITH (changes = '1 day')`)
	stale := []string{position(c)}
	c.play(`INSERT INTO t VALUES (1)`)
	stale = append(stale, position(c))
	token := c.answer(`SELECT token FROM millrace.start_scan('t')`)
	takeBackup(t, db, disk)

	d := connect(t, restore(t, disk, "", engine.Options{Shards: 1}))
	fresh := position(d)
	for range 3 {
		for _, from := range stale {
			_, err := d.Changes(t.Context(), "t", from, false)
			wantCode(t, err, sqlerr.SnapshotTooOld)
		}
		d.play(`INSERT INTO t VALUES (2)`)
	}
	d.play(`SELECT * FROM millrace.chunk('` + token + `') => 72000`)
	r, err := d.Changes(t.Context(), "t", fresh, false)
	if err != nil {
		t.Fatal(err)
	}
	if page, err := r.Read(t.Context()); err != nil || len(page.Events) != 3 {
		t.Fatalf("a position from after the restore gave %v, %v", page, err)
	}
}

func TestABackupIsOneMomentWhileWritesGoOn(t *testing.T) {
	t.Parallel()
	disk, db := faultfs.New(1), open(t, "/db", engine.Options{FS: faultfs.New(1), Shards: 4, FlushBytes: 2000})
	writer := connect(t, db)
	writer.play(`CREATE TABLE accounts (id int PRIMARY KEY, cents int); INSERT INTO accounts SELECT g, 0 FROM generate_series(0, 99) g`)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			if _, err := writer.run(ctx, fmt.Sprintf(`UPDATE accounts SET cents = cents + (id %% 2 * 2 - 1) WHERE id / 10 = %d`, n%10)); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}
	})
	c := connect(t, db)
	for range 4 {
		name := takeBackup(t, db, disk).Name()
		c.play(`SELECT count(*) > 0, count(damage) FROM millrace.check_files() => t|0`)
		connect(t, restore(t, disk, name, engine.Options{Shards: 2})).play(`SELECT count(*), sum(cents) FROM accounts => 100|0`)
	}
	c.play(`SELECT count(*) FROM millrace.snapshots => 0`)
}

func TestAnInterruptedBackupHarmsNoOther(t *testing.T) {
	t.Parallel()
	db := openInMemory(t)
	c := connect(t, db)
	c.play(`CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b (n int)`)
	for op := 0; ; op++ {
		disk := faultfs.New(uint64(op))
		c.play(`TRUNCATE b`)
		first := takeBackup(t, db, disk)
		c.play(`INSERT INTO b VALUES (2)`)
		second, err := tryBackup(db, disk.LosePowerAt(disk.Ops()+op))
		if err == nil {
			if second.Files != 3 || second.Copied != 2 {
				t.Errorf("copied %d of %d files, want a segment and a manifest of 3", second.Copied, second.Files)
			}
			return
		}
		disk = disk.Reboot()
		if damaged := damageIn(t, disk, backups); len(damaged) > 0 {
			t.Fatalf("power lost at operation %d: %v", op, damaged)
		}
		connect(t, restore(t, disk, first.Name(), engine.Options{Shards: 1})).play(`SELECT n, (SELECT count(*) FROM b) FROM a => 1|0`)
		takeBackup(t, db, disk)
		connect(t, restore(t, disk, "", engine.Options{Shards: 1})).play(`SELECT * FROM a, b => 1|2`)
	}
}

func TestAnInterruptedRestoreLeavesNoDatabase(t *testing.T) {
	saved, db := faultfs.New(1), openInMemory(t)
	connect(t, db).play(`CREATE TABLE t AS SELECT g FROM generate_series(1, 20) g`)
	takeBackup(t, db, saved)
	for op := 0; ; op += 2 {
		disk := faultfs.New(uint64(op)).LosePowerAt(op)
		if tryRestore(saved, disk, "", 2) == nil {
			return
		}
		disk = disk.Reboot()
		if names, _ := disk.List("/db"); strings.Contains(strings.Join(names, " "), "FORMAT.restoring ") {
			_, err := engine.Open("/db", engine.Options{FS: disk})
			wantCode(t, err, sqlerr.ObjectNotInPrerequisiteState)
		}
		if err := tryRestore(saved, disk, "", 1); err != nil && !strings.Contains(err.Error(), "holds a database already") {
			t.Fatalf("power lost at operation %d: %v", op, err)
		}
		connect(t, open(t, "/db", engine.Options{FS: disk})).play(`SELECT sum(g) FROM t => 210`)
	}
}

func TestPruningKeepsWhatTheRemainingBackupsNeed(t *testing.T) {
	disk, db := faultfs.New(1), openInMemory(t)
	c := connect(t, db)
	c.play(`CREATE TABLE same AS SELECT 0 AS n; CREATE TABLE t (n int)`)
	var names []string
	for n := range 3 {
		c.play(fmt.Sprintf(`TRUNCATE t; INSERT INTO t VALUES (%d)`, n))
		names = append(names, takeBackup(t, db, disk).Name())
	}
	deleted, err := backup.Prune(t.Context(), backup.ViewFolder(disk, backups), names[2], 2)
	if left := filesUnder(disk, backups); err != nil || len(deleted) != 1 || len(left) != 1+2*3+1 {
		t.Fatalf("deleted %v and left %v, with error %v", deleted, left, err)
	}
	wantCode(t, tryRestore(disk, faultfs.New(1), names[0], 1), sqlerr.UndefinedObject)
	connect(t, restore(t, disk, names[1], engine.Options{Shards: 1})).play(`SELECT * FROM same, t => 0|1`)
}

func TestBackupFunctionsRefuseBadArguments(t *testing.T) {
	c := connect(t, openInMemory(t))
	snapshot := c.answer(`SELECT snapshot FROM millrace.start_backup()`)
	c.play(`
		SELECT name FROM millrace.snapshots => backup_` + snapshot + `
		SELECT * FROM millrace.backup_file(` + snapshot + `, 0, '../HEAD') => 22023
		SELECT * FROM millrace.backup_file(` + snapshot + `, 1, 'a.seg') => 22023
		SELECT * FROM millrace.backup_file(` + snapshot + `, 0, 'a.seg') => XX001
		SELECT * FROM millrace.backup_file(1, 0, 'a.seg') => 72000
		SELECT * FROM millrace.check_files(1) => 42883`)
}

// damageIn returns the paths that a check of a database or of backups complains of.
func damageIn(t *testing.T, disk vfs.FS, path string) (damaged []string) {
	t.Helper()
	note := func(v backup.Verdict) error {
		if v.Err != nil {
			damaged = append(damaged, v.Path)
		}
		return nil
	}
	var err error
	if path == backups {
		var verdicts []backup.Verdict
		verdicts, err = backup.Check(t.Context(), backup.ViewFolder(disk, path))
		for _, v := range verdicts {
			_ = note(v)
		}
	} else {
		err = datadir.Check(t.Context(), disk, path, note)
	}
	if err != nil {
		return []string{err.Error()}
	}
	return damaged
}

func filesUnder(disk vfs.FS, path string) (files []string) {
	names, err := disk.List(path)
	if err != nil {
		return []string{path}
	}
	for _, name := range names {
		if name != vfs.LockFile {
			files = append(files, filesUnder(disk, path+"/"+name)...)
		}
	}
	return files
}

// tamper replaces a file by what change makes of it, or removes it for nil, and returns how to undo that.
func tamper(t *testing.T, disk vfs.FS, path string, change func([]byte) []byte) (undo func()) {
	t.Helper()
	write := func(data []byte) {
		draft, err := vfs.DraftOf(disk, path, data)
		if err != nil || draft.Commit() != nil {
			t.Fatal("cannot write", path, err)
		}
	}
	data, release, err := disk.Map(path)
	if err != nil {
		t.Fatal(err)
	}
	original := append([]byte{}, data...)
	release()
	if changed := change(append([]byte{}, original...)); changed != nil {
		write(changed)
	} else if err := disk.Remove(path); err != nil {
		t.Fatal(err)
	}
	return func() { write(original) }
}

// An ailingStore cannot be reached for objects of one kind.
type ailingStore struct {
	store.Store
	suffix string
}

func (s ailingStore) Open(ctx context.Context, name string) ([]byte, func(), error) {
	if strings.HasSuffix(name, s.suffix) {
		return nil, nil, sqlerr.New(sqlerr.IOError, "the store did not answer")
	}
	return s.Store.Open(ctx, name)
}

func TestCheckTakesNoOutageForDamage(t *testing.T) {
	db, disk := openInMemory(t), faultfs.New(1)
	connect(t, db).play("CREATE TABLE t AS SELECT 1 AS n")
	takeBackup(t, db, disk)
	for _, suffix := range []string{".backup", ".manifest", ".seg"} {
		_, err := backup.Check(t.Context(), backup.Place{Store: ailingStore{backup.ViewFolder(disk, backups), suffix}})
		wantCode(t, err, sqlerr.IOError)
	}
}

func TestADescriptorNamesNothingOutsideItsPlace(t *testing.T) {
	disk := faultfs.New(1)
	path := backups + "/" + takeBackup(t, openInMemory(t), disk).Name() + ".backup"
	tamper(t, disk, path, func(data []byte) []byte {
		return vfs.Envelope{Magic: [4]byte(data), Version: 1}.Wrap([]byte(`{"manifests": ["../db/FORMAT"]}`))
	})
	wantCode(t, tryRestore(disk, faultfs.New(1), "", 1), sqlerr.DataCorrupted)
	if damaged := damageIn(t, disk, backups); len(damaged) != 1 || damaged[0] != path {
		t.Errorf("got %v, want %s", damaged, path)
	}
}

func TestABackupRefusesADamagedSegment(t *testing.T) {
	disk := faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: disk})
	c := connect(t, db)
	c.play("CREATE TABLE t AS SELECT g FROM generate_series(1, 100) g\nCHECKPOINT")
	path := "/db/shard-0000/objects/" + c.answer(`SELECT file FROM millrace.segments`)
	tamper(t, disk, path, func(data []byte) []byte { return append([]byte{^data[0]}, data[1:]...) })
	_, err := tryBackup(db, disk)
	if failure := wantCode(t, err, sqlerr.DataCorrupted); !strings.Contains(failure.Message, path) {
		t.Errorf("%v does not name %s", err, path)
	}
	wantCode(t, tryRestore(disk, faultfs.New(1), "", 1), sqlerr.UndefinedFile)
	c.play(`SELECT file FROM millrace.check_files() WHERE damage IS NOT NULL => ` + path + `
		SELECT count(*) FROM millrace.snapshots => 0`)
}
