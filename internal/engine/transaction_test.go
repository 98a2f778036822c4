package engine_test

import (
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// twoClients runs a test on a table t that holds (1, 10) to (5, 50).
func twoClients(t *testing.T, test func(a, b *client)) {
	t.Helper()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		a := connect(t, db)
		a.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, g * 10 FROM generate_series(1, 5) g`)
		test(a, connect(t, db))
	})
}

func TestWritesAreSeenByTheirTransactionAlone(t *testing.T) {
	twoClients(t, func(a, b *client) {
		a.play(`
			BEGIN => BEGIN
			INSERT INTO t VALUES (6, 60), (1, 0)
			UPDATE t SET n = n + 1 => UPDATE 6
			DELETE FROM t WHERE id IN (2, 3) => DELETE 2
			INSERT INTO t VALUES (2, 2), (6, 6) ON CONFLICT DO NOTHING => INSERT 0 1
			SELECT * FROM t ORDER BY id => 1|1; 2|2; 4|41; 5|51; 6|61`)
		b.play(`SELECT count(*), sum(n) FROM t => 5|150
			INSERT INTO t VALUES (9, 9)`)
		a.play(`SELECT count(*) FROM t => 6
			COMMIT => COMMIT`)
		b.play(`SELECT * FROM t ORDER BY id => 1|1; 2|2; 4|41; 5|51; 6|61; 9|9`)
	})
}

func TestSavepointsAndFailure(t *testing.T) {
	twoClients(t, func(a, _ *client) {
		a.play(`
			SAVEPOINT s => 25P01
			BEGIN; DELETE FROM t WHERE id = 1; SAVEPOINT s; TRUNCATE t; SAVEPOINT s; INSERT INTO t VALUES (7, 7)
			SELECT sum(n) FROM t => 7
			SELECT 1 / (n - 7) FROM t => 22012
			SELECT 1 => 25P02
			RELEASE s => 25P02`)
		if a.Status() != engine.Failed {
			t.Fatalf("status %c", a.Status())
		}
		a.play(`
			ROLLBACK TO s => ROLLBACK
			SELECT count(*) FROM t => 0
			RELEASE s; ROLLBACK TO s
			SELECT count(*) FROM t => 4
			COMMIT AND CHAIN
			DELETE FROM t => DELETE 4
			RELEASE s => 3B001
			COMMIT => ROLLBACK
			SELECT count(*) FROM t => 4`)
	})
}

func TestConflictFailsTheWholeCommit(t *testing.T) {
	twoClients(t, func(a, b *client) {
		for _, interference := range []string{`UPDATE t SET n = 0 WHERE id = 4`, `DELETE FROM t WHERE id = 4`} {
			a.play(`BEGIN; UPDATE t SET n = n + 1; INSERT INTO t VALUES (6, 6)`)
			b.play(interference)
			a.play(`COMMIT => 40001
				SELECT sum(n) FROM t => 110`)
		}
		a.play(`BEGIN; INSERT INTO t VALUES (8, 1) ON CONFLICT DO NOTHING`)
		b.play(`INSERT INTO t VALUES (8, 2)`)
		a.play(`COMMIT => 40001
			BEGIN; UPDATE t SET n = 1 WHERE id = 1; INSERT INTO t VALUES (8, 3)`)
		b.play(`UPDATE t SET n = 2 WHERE id > 1; CHECKPOINT
			VACUUM`)
		a.play(`COMMIT
			SELECT * FROM t ORDER BY id => 1|1; 2|2; 3|2; 5|2; 8|3`)
	})
}

func TestRepeatableRead(t *testing.T) {
	twoClients(t, func(a, b *client) {
		a.play(`BEGIN ISOLATION LEVEL SERIALIZABLE => 0A000
			BEGIN ISOLATION LEVEL REPEATABLE READ`)
		b.play(`INSERT INTO t VALUES (6, 60)`)
		a.play(`SELECT sum(n) FROM t => 210`)
		b.play(`DELETE FROM t WHERE id < 3; CHECKPOINT
			VACUUM`)
		a.play(`SELECT sum(n) FROM t => 210
			INSERT INTO t VALUES (3, 1), (7, 1), (3, 2), (7, 2)
			SELECT sum(n) FROM t => 184
			COMMIT
			SELECT sum(n) FROM t => 154
			BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
		b.play(`UPDATE t SET n = 0 WHERE id = 4`)
		a.play(`INSERT INTO t VALUES (4, 41)
			COMMIT => 40001
			BEGIN; SELECT 1
			SET TRANSACTION ISOLATION LEVEL REPEATABLE READ => 25001
			ROLLBACK`)
	})
}

func TestReadOnly(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`CREATE TABLE t (id int)`)
	for _, write := range []string{
		"INSERT INTO t VALUES (1)", "UPDATE t SET id = 1", "DELETE FROM t", "TRUNCATE t", "COPY t FROM STDIN",
		"DROP TABLE t", "CREATE TABLE u (id int)", "EXPLAIN ANALYZE DELETE FROM t",
	} {
		c.play("BEGIN READ ONLY; EXPLAIN DELETE FROM t\n" + write + " => 25006\nROLLBACK")
	}
	c.play(`
		SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY
		SHOW transaction_read_only => on
		DELETE FROM t => 25006
		BEGIN READ WRITE; DELETE FROM t; COMMIT
		DELETE FROM t => 25006`)
}

func TestScriptIsOneTransaction(t *testing.T) {
	twoClients(t, func(a, _ *client) {
		a.play(`
			DELETE FROM t; SET application_name = 'x'; SELECT 1 / 0 => 22012
			SELECT count(*), current_setting('application_name') FROM t => 5|
			DELETE FROM t WHERE id = 1; COMMIT; DELETE FROM t; SELECT nonsense => 42703
			DELETE FROM t WHERE id = 2; BEGIN; DELETE FROM t WHERE id = 3
			ROLLBACK
			SELECT count(*) FROM t => 4`)
		a.wantNotices("WARNING there is no transaction in progress")
	})
}

func TestDDLCommitsAtOnce(t *testing.T) {
	twoClients(t, func(a, b *client) {
		a.play(`BEGIN; CREATE TABLE u (id int); INSERT INTO u VALUES (1)`)
		b.play(`SELECT count(*) FROM u => 0`)
		a.play(`ROLLBACK
			SELECT count(*) FROM u => 0`)
		a.wantNotices("WARNING the rollback did not undo CREATE TABLE u")
		a.play(`
			BEGIN; INSERT INTO u VALUES (1); DELETE FROM t WHERE id = 1; DROP TABLE u; CREATE TABLE u (v text)
			INSERT INTO u VALUES ('new'); COMMIT
			SELECT * FROM u => new
			BEGIN; DELETE FROM t; INSERT INTO u VALUES ('lost')`)
		b.play(`DROP TABLE u`)
		a.play(`COMMIT => 42P01
			SELECT count(*) FROM t => 4`)
	})
}

func TestResultsEndWithTheirTransaction(t *testing.T) {
	twoClients(t, func(a, _ *client) {
		query := a.prepare("", `SELECT sum(n) FROM t`)
		outside := a.execute(query)
		a.play(`BEGIN; UPDATE t SET n = 1`)
		before := a.execute(query)
		a.play(`SAVEPOINT s; UPDATE t SET n = 2`)
		after := a.execute(query)
		a.play(`ROLLBACK TO s; UPDATE t SET n = 3`)
		_, err := after.Next()
		wantCode(t, err, sqlerr.InvalidCursorName)
		if got, err := a.read(before); got != "5" {
			t.Errorf("a result from before the savepoint gave %q, %v", got, err)
		}
		a.play(`COMMIT`)
		if got, err := a.read(outside); got != "150" {
			t.Errorf("a result from before the transaction gave %q, %v", got, err)
		}
	})
}

func TestInsertsThatShareAChangeKeepTheirOrder(t *testing.T) {
	twoClients(t, func(a, _ *client) {
		a.play(`
			CREATE TABLE u (n int)
			BEGIN; INSERT INTO t VALUES (1, 1); INSERT INTO u VALUES (1); INSERT INTO t VALUES (1, 2), (6, 6)
			INSERT INTO u SELECT n FROM t WHERE id = 1
			INSERT INTO t VALUES (7, 7); SAVEPOINT s; INSERT INTO t VALUES (8, 8)
			INSERT INTO t SELECT g, 100 / (15 - g) FROM generate_series(9, 15) g => 22012
			ROLLBACK TO s
			SELECT count(*), sum(n) FROM t => 7|155
			INSERT INTO t VALUES (9, 9); TRUNCATE t; INSERT INTO t VALUES (2, 2); INSERT INTO t VALUES (2, 3); COMMIT
			SELECT * FROM t => 2|3
			SELECT sum(n) FROM u => 3`)
	})
}

func BenchmarkTransaction(b *testing.B) {
	for name, sql := range map[string]string{
		"insert":   `INSERT INTO t VALUES ($1, 1)`,
		"conflict": `INSERT INTO t VALUES ($1, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1`,
		"update":   `UPDATE t SET n = n + 1 WHERE id = $1`,
	} {
		b.Run(name, func(b *testing.B) {
			c := connect(b, openInMemory(b))
			c.play(`CREATE TABLE t (id bigint PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(0, 99999) g`)
			p := c.prepare("", sql)
			c.play(`BEGIN`)
			b.ReportAllocs()
			b.ResetTimer()
			for i := range int64(b.N) {
				c.execute(p, vector.Of(p.Params[0], i))
			}
			c.play(`COMMIT`)
		})
	}
}
