package engine_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const (
	peaksQuery   = `SELECT id % 3 AS g, count(*), max(n), count(DISTINCT n) AS kinds FROM t GROUP BY 1`
	createPeaks  = `CREATE MATERIALIZED VIEW peaks AS ` + peaksQuery
	countEntries = `SELECT entries, dirty_entries FROM millrace.rollups`
)

func TestARollupMadeDuringWritesHasThemOnce(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		copier, open, c := connect(t, db), connect(t, db), connect(t, db)
		c.play(`CREATE TABLE hit (id int PRIMARY KEY); INSERT INTO hit VALUES (1), (-1)`)
		c.play(`CREATE MATERIALIZED VIEW replaced AS SELECT sum(id) FROM hit`)
		open.play(`BEGIN; INSERT INTO hit VALUES (-2), (-3); DELETE FROM hit WHERE id = -1`)
		stdin, pipe := io.Pipe()
		copier.stdin = stdin
		copied := make(chan string)
		go func() { copied <- copier.answer(`COPY hit FROM STDIN`) }()
		send := func(from, to int) {
			for id := from; id <= to; id++ {
				_, _ = fmt.Fprintln(pipe, id) // the COPY's answer tells
			}
		}
		send(1, 500)
		c.play(`
			CREATE MATERIALIZED VIEW hits AS SELECT count(*), min(id) FROM hit
			DROP MATERIALIZED VIEW replaced; CREATE MATERIALIZED VIEW replaced AS SELECT count(*) FROM hit
			SELECT dirty_entries FROM millrace.rollups => 0; 0
			SELECT * FROM hits => 2|-1`)
		send(501, 1000)
		_ = pipe.Close()
		if got := <-copied; got != "COPY 1000" {
			t.Fatal(got)
		}
		open.play(`
			SELECT * FROM hits => 1002|-3
			COMMIT`)
		c.play(`
			SELECT * FROM hits => 1002|-3
			SELECT * FROM replaced => 1002
			CHECKPOINT
			SELECT * FROM hits => 1002|-3
			SET enable_rollups = off; SELECT count(*) FROM hit => 1002`)
	})
}

func TestFoldsAndBuildsBesideWriters(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		writer, c := connect(t, db), connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, g FROM generate_series(1, 100) g`)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		failure := make(chan error, 1)
		go func() {
			var err error
			for i := 0; err == nil && ctx.Err() == nil; i++ {
				script := fmt.Sprintf(`INSERT INTO t VALUES (%d, %d); DELETE FROM t WHERE id = %d`, i*7%150, i%41, i*11%150)
				if i%50 == 49 {
					script = `TRUNCATE t`
				}
				_, err = writer.run(context.Background(), script)
			}
			failure <- err
		}()
		const agree = `SELECT count(*) FROM ((TABLE peaks EXCEPT ALL TABLE truth) UNION ALL (TABLE truth EXCEPT ALL TABLE peaks)) d => 0`
		c.play(`CREATE VIEW truth AS ` + strings.Replace(peaksQuery, "FROM t", "FROM (SELECT * FROM t OFFSET 0) t", 1))
		for range 3 {
			c.play(createPeaks + "\n" + agree + "\nCHECKPOINT\n" + agree + "\nVACUUM t\n" + agree + "\nDROP MATERIALIZED VIEW peaks")
		}
		stop()
		if err := <-failure; err != nil {
			t.Fatal(err)
		}
	})
}

func TestExpiryLeavesARollupWhole(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		c := connect(t, db)
		days.Store(-14)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, at timestamptz, n int) WITH (time_column = 'at', retention = '7 days')
			CREATE MATERIALIZED VIEW monthly AS SELECT date_trunc('month', at), sum(n), max(n), approx_count_distinct(id), count(DISTINCT n) FROM t GROUP BY 1
			INSERT INTO t VALUES (1, '2026-06-01', 10)`)
		days.Store(5)
		c.play(`INSERT INTO t VALUES (2, '2026-06-20', 5)`)
		days.Store(7)
		const june = `SELECT * FROM monthly => 2026-06-01 00:00:00+00|16|10|2|2`
		c.play(`
			VACUUM
			SELECT id FROM t => 2
			INSERT INTO t VALUES (2, '2026-06-20', 6)
			` + june + `
			INSERT INTO t VALUES (1, '2026-06-01', 10)
			CHECKPOINT
			` + june)
		days.Store(1000)
		c.play(`
			VACUUM
			SELECT count(*) FROM t => 0
			` + june + `
			TRUNCATE t
			` + countEntries + ` => 0|0`)
	})
}

func TestADroppedBucketStaysDropped(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		c := connect(t, db)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, at timestamptz, n int)
			CREATE MATERIALIZED VIEW daily WITH (retention = '2 days') AS SELECT at::date AS day, sum(n), max(n) FROM t GROUP BY 1
			INSERT INTO t VALUES (1, '2026-06-14', 1), (2, '2026-06-14', 2), (3, '2026-06-15', 3), (4, NULL, 4)
			SELECT rollup_name, table_name, retention, time_zone FROM millrace.rollups => daily|t|2 days|UTC`)
		days.Store(2)
		const kept = `SELECT * FROM daily ORDER BY 1 => 2026-06-15|3|3; NULL|4|4`
		c.play(`
			CHECKPOINT
			` + countEntries + ` => 2|0
			INSERT INTO t VALUES (5, '2026-06-14', 5), (1, '2026-06-14', 9)
			` + kept + `
			CHECKPOINT
			` + kept + `
			` + countEntries + ` => 2|0`)
	})
}

func TestAFailingRowFailsOnlyReads(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		const create = `CREATE MATERIALIZED VIEW shares AS SELECT sum(100 / n) FROM t`
		c := connect(t, db)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, at date DEFAULT '2026-06-15', n int) WITH (time_column = 'at', retention = '1 day')
			INSERT INTO t (id, n) VALUES (1, 0), (2, 50)
			` + create + ` => 22012
			SELECT count(*) FROM millrace.rollups => 0
			UPDATE t SET n = 100 WHERE id = 1
			` + create + `
			INSERT INTO t (id, n) VALUES (3, 0)
			CHECKPOINT
			SELECT * FROM shares => 22012
			UPDATE t SET n = 10 WHERE id = 3
			SELECT * FROM shares => 13
			CHECKPOINT
			SELECT dirty_entries FROM millrace.rollups => 0
			INSERT INTO t (id, n) VALUES (4, 0), (5, 1)`)
		days.Store(5)
		c.play(`
			VACUUM
			SELECT * FROM shares => 113
			SELECT dirty_entries FROM millrace.rollups => 0`)
	})
}

// A clock is read when the roll-up's record is logged and when its build begins, so it can cancel between the two.
func TestACancelledBuildLeavesNothing(t *testing.T) {
	var hook atomic.Pointer[func()]
	db := open(t, "/db", engine.Options{FS: faultfs.New(1), Clock: func() time.Time {
		if h := hook.Load(); h != nil {
			(*h)()
		}
		return time.Now()
	}})
	c := connect(t, db)
	c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)`)
	for reads := int64(1); ; reads++ {
		ctx, cancel := context.WithCancel(t.Context())
		var seen atomic.Int64
		hook.Store(new(func() {
			if seen.Add(1) == reads {
				cancel()
			}
		}))
		_, err := c.run(ctx, createPeaks)
		if cancel(); err == nil {
			break
		}
		wantCode(t, err, sqlerr.QueryCanceled)
		c.play(`SELECT * FROM peaks => 42P01`)
	}
	c.play(`SELECT * FROM peaks => 1|1|1|1`)
}

func TestUnchangedColumnsDirtyNothing(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY, n int, note text); INSERT INTO t SELECT g, g FROM generate_series(1, 9000) g
		CREATE MATERIALIZED VIEW top AS SELECT id % 3, max(n) FROM t GROUP BY 1
		CHECKPOINT
		UPDATE t SET note = 'seen' WHERE id % 2 = 0
		INSERT INTO t VALUES (1, 1), (3, 3)
		` + countEntries + ` => 3|0
		UPDATE t SET n = n - (id = 9000)::int * 100
		SELECT max FROM top ORDER BY 1 => 8997; 8998; 8999`)
}

func TestTheBackgroundFoldsRepairsAndThenRests(t *testing.T) {
	t.Parallel()
	disk := faultfs.New(1)
	c := connect(t, open(t, "/db", engine.Options{FS: disk}))
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY, day date, n int)
		CREATE MATERIALIZED VIEW daily AS SELECT day, max(100 / n) FROM t GROUP BY 1`)
	for id := range 40 {
		c.play(fmt.Sprintf(`INSERT INTO t VALUES (%d, date '2026-01-01' + %[1]d %% 4, %[1]d + 1)`, id))
	}
	settle := func(script, want string) {
		t.Helper()
		c.play(script)
		eventually(t, "the entries are "+want, func() bool { return c.answer(countEntries) == want })
		ops := disk.Ops()
		if time.Sleep(300 * time.Millisecond); disk.Ops() != ops {
			t.Fatalf("after %s, an idle database went on writing", script)
		}
	}
	settle(`DELETE FROM t WHERE id = 0`, "4|0")
	settle(`INSERT INTO t VALUES (0, '2026-01-01', 0)`, "1|1")
	settle(`DELETE FROM t WHERE id = 0`, "4|0")
	c.play(`SELECT max FROM daily ORDER BY day => 20; 50; 33; 25`)
}

func TestShutdownRepairs(t *testing.T) {
	opts := engine.Options{FS: faultfs.New(1)}
	db := open(t, "/db", opts)
	connect(t, db).play(`
		CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2)
		` + createPeaks + `
		UPDATE t SET n = 0`)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	connect(t, open(t, "/db", opts)).play(countEntries + ` => 4|0`)
}

func TestABulkWriteOfManyGroupsIsLeftToAFold(t *testing.T) {
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), MemoryLimit: 32 << 20}))
	c.play(`
		CREATE TABLE t (id int)
		CREATE MATERIALIZED VIEW each_id AS SELECT id, count(*) FROM t GROUP BY 1
		INSERT INTO t SELECT generate_series(1, 60000)
		SELECT count(*), sum(count) FROM each_id => 60000|60000
		CHECKPOINT
		` + countEntries + ` => 60000|0`)
}
