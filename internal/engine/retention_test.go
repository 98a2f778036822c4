package engine_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// eachLayoutInTime is eachLayout with a clock that starts at noon on 2026-06-15, and that the test moves by days.
func eachLayoutInTime(t *testing.T, test func(t *testing.T, db *engine.DB, days *atomic.Int64)) {
	t.Helper()
	for name, opts := range layouts {
		t.Run(name, func(t *testing.T) {
			var days atomic.Int64
			opts.FS = faultfs.New(1)
			opts.Clock = func() time.Time { return time.Date(2026, 6, 15+int(days.Load()), 12, 0, 0, 0, time.UTC) }
			test(t, open(t, "/db", opts), &days)
		})
	}
}

func TestRowsExpireByTheirOwnTime(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		c := connect(t, db)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, at timestamptz) WITH (time_column = 'at', retention = '1 month')
			CREATE TABLE d (day date) WITH (time_column = 'day', retention = '12 hours')
			INSERT INTO t VALUES (1, '2026-05-15 12:00'), (2, '2026-05-16 12:00'), (3, NULL), (4, 'infinity')
			INSERT INTO d VALUES ('2026-06-15'), ('2026-06-16')
			VACUUM
			SELECT horizon FROM millrace.tables WHERE schema_name = 'public' ORDER BY table_name => 2026-06-15 00:00:00+00; 2026-05-15 12:00:00+00
			SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM d) => 4|2`)
		days.Add(1)
		c.play(`
			VACUUM
			SELECT id FROM t ORDER BY id => 2; 3; 4
			SELECT * FROM d => 2026-06-16
			DELETE FROM t WHERE id = 1 => DELETE 0`)
		days.Add(1000)
		c.play(`
			VACUUM
			SELECT id FROM t ORDER BY id => 3; 4
			SELECT rows, bytes, segments FROM millrace.tables WHERE table_name = 'd' => 0|0|0`)
		c.wantNotices()
	})
}

func TestWritersAreWarnedOfExpiredRows(t *testing.T) {
	for _, shape := range []string{"(id int PRIMARY KEY, at date) WITH (", "(id int PRIMARY KEY, at date) WITH (order_by = 'at', ", "(id int, at date) WITH ("} {
		eachLayoutInTime(t, func(t *testing.T, db *engine.DB, _ *atomic.Int64) {
			c := connect(t, db)
			c.stdin = strings.NewReader("1\t2020-01-01\n2\t2020-01-01\n3\t2020-01-01\n")
			c.play(`CREATE TABLE t ` + shape + `time_column = 'at', retention = '10 days')
				INSERT INTO t SELECT g, date '2026-06-15' - g FROM generate_series(1, 100) g
				COPY t FROM STDIN
				UPDATE t SET at = '2020-01-01' WHERE id = 1
				BEGIN; UPDATE t SET at = at - 5; INSERT INTO t VALUES (9, '2020-01-01')
				SELECT count(*), sum(date '2026-06-15' - at) FROM t => 10|80
				COMMIT
				SELECT count(*), sum(date '2026-06-15' - at) FROM t => 10|80`)
			c.wantNotices("WARNING 90 expired rows were skipped", "WARNING 3 expired rows were skipped",
				"WARNING 1 expired row was skipped", "WARNING 6 expired rows were skipped")
		})
	}
}

// The transaction's own skipped write does not excuse it from noticing that the row which it updated has changed.
func TestAnExpiredWriteHidesNoConflict(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		a, b := connect(t, db), connect(t, db)
		a.play(`
			CREATE TABLE t (id int PRIMARY KEY, at date, n int) WITH (time_column = 'at', retention = '1 day')
			INSERT INTO t VALUES (1, '2026-06-15', 0)
			BEGIN; INSERT INTO t VALUES (1, '2020-01-01', 100); UPDATE t SET n = n + 1`)
		b.play(`UPDATE t SET n = n + 1`)
		a.play(`
			COMMIT => 40001
			BEGIN; UPDATE t SET at = '2026-07-01'`)
		days.Add(2)
		b.play(`VACUUM`)
		a.play(`COMMIT => 40001`) // or the expired row would come back, and count twice
	})
}

func TestARowBehindAHeldHorizonReplacesNone(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, _ *atomic.Int64) {
		const write = `INSERT INTO t VALUES (1, '2026-06-15'), (1, '2026-06-01'), (2, '2026-06-15')`
		connect(t, db).play(`
			CREATE TABLE t (id int PRIMARY KEY, at date) WITH (time_column = 'at', retention = '1 day', order_by = 'at')
			CREATE MATERIALIZED VIEW r AS SELECT count(*), min(at) FROM t
			ALTER TABLE t RESET (retention)
			BEGIN; SAVEPOINT s; TRUNCATE t; ROLLBACK TO s; ` + write + `; COMMIT
			TABLE r => 2|2026-06-15
			TRUNCATE t; ` + write + `
			TABLE r => 2|2026-06-01`)
	})
}

// Each shard agrees to a commit before any logs it, and no row may expire in between.
func TestExpirySplitsNoCommit(t *testing.T) {
	t.Parallel()
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		writer, c := connect(t, db), connect(t, db)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, at date, n int) WITH (time_column = 'at', retention = '1 day')
			INSERT INTO t SELECT g, date '2026-06-15' + g, 0 FROM generate_series(0, 59) g`)
		for day := range 40 {
			days.Store(int64(day) + 2)
			writer.play(`BEGIN; DELETE FROM t WHERE id <= ` + fmt.Sprint(day) + `; UPDATE t SET n = n + 1`)
			checkpointed := make(chan string)
			go func() { checkpointed <- c.answer(`CHECKPOINT`) }()
			runtime.Gosched()
			if got, other := writer.answer(`COMMIT`), <-checkpointed; got != "COMMIT" && got != "40001" || other != "CHECKPOINT" {
				t.Fatalf("on day %d the commit gave %s, and the checkpoint %s", day, got, other)
			}
		}
		c.play(`SELECT count(*), count(DISTINCT n) FROM t => 20|1`)
	})
}

func TestASubscriptionCountsExpiredMessages(t *testing.T) {
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(0, `{"id":1,"at":"2900-01-01"}`, `{"id":1,"at":"1900-01-01","n":1}`, `{"id":2,"at":"1900-01-01"}`, `{"id":1,"n":2}`)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, at date, n int) WITH (time_column = 'at', retention = '1 day')
			` + subscribe + `, partial = true)
			` + catchUp + `
			TABLE t => 1|2900-01-01|2
			SELECT applied, expired FROM millrace.subscriptions => 2|2`)
	})
}

func TestAReplayCountsNothingTwice(t *testing.T) {
	eachLayoutInTime(t, func(t *testing.T, db *engine.DB, days *atomic.Int64) {
		const replay = `INSERT INTO t SELECT date '2026-06-15' - g FROM generate_series(1, 30) g`
		c := connect(t, db)
		c.play(`
			CREATE TABLE t (at date) WITH (time_column = 'at')
			` + replay + `
			CREATE MATERIALIZED VIEW r AS SELECT count(*), min(at) FROM t
			ALTER TABLE t SET (retention = '29 days')
			VACUUM
			SELECT count(*) FROM t => 29`)
		days.Add(30)
		c.play(`
			ALTER TABLE t RESET (retention)
			` + replay + `
			VACUUM
			SELECT count(*) FROM t => 0
			TABLE r => 30|2026-05-16
			ALTER TABLE t RESET (time_column) => 2BP01
			TRUNCATE t
			` + replay + `
			TABLE r => 30|2026-05-16`)
		c.wantNotices("WARNING 30 expired rows were skipped")
	})
}
