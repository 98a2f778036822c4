package engine_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestSnapshotIsOneMomentOnAllShards(t *testing.T) {
	eachLocalLayout(t, func(t *testing.T, db *engine.DB) {
		c, writer := connect(t, db), connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 40) g`)
		var writing sync.WaitGroup
		var done atomic.Bool
		writing.Go(func() {
			for !done.Load() {
				if got := writer.answer(`UPDATE t SET n = n + 1`); got != "UPDATE 40" {
					t.Errorf("got %s", got)
					return
				}
			}
		})
		const query = `SET millrace.snapshot = 's%d'; SELECT count(*), count(DISTINCT n), min(n) FROM t`
		var seen []string
		for i := range 10 {
			c.answer(fmt.Sprintf(`RESET millrace.snapshot; CALL millrace.create_snapshot('s%d')`, i))
			seen = append(seen, c.answer(fmt.Sprintf(query, i)))
		}
		done.Store(true)
		writing.Wait()
		writer.play(`VACUUM`)
		for i, first := range seen {
			c.play(fmt.Sprintf(query+" => %s\nSELECT count(*), count(DISTINCT n) FROM t => 40|1", i, first))
		}
	})
}

func TestSnapshotsExpire(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		c, reader := connect(t, db), connect(t, db)
		c.play(`
			CREATE TABLE t (at timestamptz) WITH (time_column = 'at', retention = '1 day')
			CREATE MATERIALIZED VIEW hourly WITH (retention = '1 day') AS SELECT date_trunc('hour', at) AS h, count(*) FROM t GROUP BY 1
			INSERT INTO t VALUES (now())
			CALL millrace.create_snapshot('short', '1 day'); CALL millrace.create_snapshot('long', '1 day')
			CALL millrace.extend_snapshot('long', '1 month')
			SELECT name, created_at, expires_at FROM millrace.snapshots => short|2026-06-15 12:00:00+00|2026-06-16 12:00:00+00; long|2026-06-15 12:00:00+00|2026-07-15 12:00:00+00`)
		reader.play(`SET millrace.snapshot = 'short'`)
		days.Add(5)
		reader.play(`SELECT count(*) FROM t => 72000`)
		c.play(`
			SELECT name FROM millrace.snapshots => long
			CALL millrace.extend_snapshot('short', '1 day') => 42704
			VACUUM
			SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM hourly) => 0|0
			CALL millrace.create_snapshot('short')`)
		reader.play(`
			SELECT count(*) FROM t => 72000
			SET millrace.snapshot = 'short'; SELECT count(*) FROM t => 0
			SET millrace.snapshot = 'long'; SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM hourly), now() => 1|1|2026-06-15 12:00:00+00
			CALL millrace.extend_snapshot('long', 'infinity')`)
		days.Add(-10)
		c.play(`
			CALL millrace.create_snapshot('clock_set_back', '1 hour'); INSERT INTO t VALUES (NULL)
			SELECT name, expires_at FROM millrace.snapshots => long|NULL; short|NULL; clock_set_back|2026-06-20 13:00:00+00`)
	})
}

func TestSessionReadsASnapshot(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2)
			CALL millrace.create_snapshot('s')
			PREPARE total AS SELECT sum(n) FROM t
			UPDATE t SET n = 10
			BEGIN; SET LOCAL millrace.snapshot = 's'; DECLARE old CURSOR FOR SELECT n FROM t ORDER BY id
			EXECUTE total => 3
			SET LOCAL millrace.snapshot = ''; EXECUTE total => 20`)
		other, err := db.NewSession(engine.Client{Settings: map[string]string{"millrace.snapshot": "s"}})
		if err != nil {
			t.Fatal(err)
		}
		defer other.Close()
		if _, row, err := other.Get(t.Context(), "t", []string{"2"}); err != nil || c.print(row, 0) != "2|2" {
			t.Errorf("got %v, %v", row, err)
		}
		_, _, err = other.Delete(t.Context(), "t", []string{"2"}, nil)
		wantCode(t, err, sqlerr.ReadOnlyTransaction)

		connect(t, db).play("CALL millrace.drop_snapshot('s')\nVACUUM")
		c.play(`FETCH ALL old => 1; 2`)
		_, _, err = other.Get(t.Context(), "t", []string{"2"})
		wantCode(t, err, sqlerr.SnapshotTooOld)
		_, err = db.NewSession(engine.Client{Settings: map[string]string{"millrace.snapshot": "s"}})
		wantCode(t, err, sqlerr.UndefinedObject)

		c.play(`CALL millrace.create_snapshot('kept'); ROLLBACK; SELECT name FROM millrace.snapshots => kept`)
		c.wantNotices("WARNING the rollback did not undo create_snapshot kept")
	})
}

func TestSnapshotShowsNoTemporaryTableOfAnEarlierSession(t *testing.T) {
	opts := engine.Options{FS: faultfs.New(1)}
	db := open(t, "/db", opts)
	connect(t, db).play(`
		CREATE TEMP TABLE mine AS SELECT 1 AS n
		CALL millrace.create_snapshot('s'); SET millrace.snapshot = 's'; TABLE mine => 1`)
	db.Crash()
	connect(t, open(t, "/db", opts)).play(`
		SET millrace.snapshot = 's'
		TABLE mine => 42P01
		TABLE pg_temp.mine => 42P01
		SELECT count(*) FROM millrace.tables WHERE table_name = 'mine' => 0`)
}

func TestSnapshotsAreLimited(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it creates a thousand")
	}
	c := connect(t, openInMemory(t))
	for i := range 1000 {
		c.play(fmt.Sprintf(`CALL millrace.create_snapshot('s%d')`, i))
	}
	c.play(`
		CALL millrace.create_snapshot('more') => 54000
		CALL millrace.drop_snapshot('s7'); CALL millrace.create_snapshot('more')
		SELECT count(DISTINCT id) FROM millrace.snapshots => 1000`)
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

func TestInterruptedChangeToASnapshotIsSettledOnEveryShard(t *testing.T) {
	t.Parallel()
	scripts := []string{
		`CREATE TABLE t AS SELECT g FROM generate_series(1, 30) g`,
		`CALL millrace.create_snapshot('s', '1 day')`,
		`CALL millrace.extend_snapshot('s', 'infinity')`,
		`CALL millrace.drop_snapshot('s')`,
	}
	states := []string{"", "", "f", "t", "", ""}
	for op, acked := 1, 0; acked < len(scripts); op++ {
		if op > 1000 {
			t.Fatal("the workload fails on a sound disk")
		}
		disk := faultfs.New(uint64(op)).LosePowerAt(op)
		if acked = runUntilFailure(t, engine.Options{FS: disk, Shards: 4}, scripts); acked == 0 {
			continue
		}
		db := open(t, "/db", engine.Options{FS: disk.Reboot()})
		c := connect(t, db)
		got := c.answer(`SELECT expires_at IS NULL FROM millrace.snapshots`)
		if got != states[acked] && got != states[acked+1] || !db.ShardsHaveTheSamePins() {
			t.Fatalf("power lost at operation %d, after %d scripts: got %q", op, acked, got)
		}
		if got != "" {
			c.play(`TRUNCATE t; SET millrace.snapshot = 's'; SELECT count(*) FROM t => 30`)
		}
		db.Crash()
	}
}
