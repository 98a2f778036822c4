package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestUpsertUpdateDelete(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		connect(t, db).play(`
			CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL DEFAULT 'none', n int) => CREATE TABLE
			CREATE TABLE t (id int) => 42P07
			INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (1, 'c', 3) => INSERT 0 3
			INSERT INTO t (id) VALUES (2), (3) => INSERT 0 2
			SELECT * FROM t ORDER BY id => 1|c|3; 2|none|NULL; 3|none|NULL
			INSERT INTO t VALUES (7, 'x', 1), (8, 'x', 1), (9, 'x', 1), (10, NULL, 1) => 23502
			INSERT INTO t VALUES (NULL, 'x', 1) => 23502
			UPDATE t SET v = NULL WHERE id = 3 => 23502
			UPDATE t SET n = 10 / (id - 3) => 22012
			UPDATE t SET n = id * 2 WHERE id > 1 => UPDATE 2
			UPDATE t SET n = 0 WHERE id > 5 => UPDATE 0
			DELETE FROM t WHERE id = 2 => DELETE 1
			CHECKPOINT => CHECKPOINT
			SELECT * FROM t ORDER BY id => 1|c|3; 3|none|6
			INSERT INTO t SELECT id + 10, v, n FROM t => INSERT 0 2
			VACUUM t => VACUUM
			SELECT count(*), sum(n) FROM t => 4|18
			TRUNCATE t => TRUNCATE TABLE
			SELECT count(*) FROM t => 0
			DROP TABLE t => DROP TABLE
			SELECT * FROM t => 42P01`)
	})
}

func TestOnConflict(t *testing.T) {
	eachLocalLayout(t, func(t *testing.T, db *engine.DB) {
		connect(t, db).play(`
			CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL)
			INSERT INTO t VALUES (1, 1), (2, 2), (1, 9), (3, 3), (2, 9) ON CONFLICT DO NOTHING => INSERT 0 3
			INSERT INTO t VALUES (1, 7), (4, 4) ON CONFLICT (id) DO NOTHING => INSERT 0 1
			INSERT INTO t VALUES (1, NULL) ON CONFLICT DO NOTHING => 23502
			INSERT INTO t VALUES (1, 10), (5, 5), (2, 20) ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n => INSERT 0 3
			SELECT * FROM t ORDER BY id => 1|11; 2|22; 3|3; 4|4; 5|5
			INSERT INTO t VALUES (1, 1), (7, 1), (8, 1), (1, 2) ON CONFLICT (id) DO UPDATE SET n = 0 => 21000
			INSERT INTO t VALUES (6, 1), (6, 2) ON CONFLICT (id) DO UPDATE SET n = 0 => 21000
			INSERT INTO t VALUES (3, 0), (3, 30), (4, 0) ON CONFLICT (id) DO UPDATE SET n = 900 / excluded.n WHERE excluded.n > t.n => INSERT 0 1
			INSERT INTO t VALUES (4, 1) ON CONFLICT (id) DO UPDATE SET n = NULL => 23502
			INSERT INTO t VALUES (4, 1) ON CONFLICT (id) DO UPDATE SET id = 5 => 23505
			INSERT INTO t VALUES (4, 1), (6, 6) ON CONFLICT (id) DO UPDATE SET id = 40 => INSERT 0 2
			SELECT * FROM t ORDER BY id => 1|11; 2|22; 3|30; 5|5; 6|6; 40|4`)
	})
}

func TestChangingKeys(t *testing.T) {
	eachLocalLayout(t, func(t *testing.T, db *engine.DB) {
		connect(t, db).play(`
			CREATE TABLE t (v text, a int, b text, PRIMARY KEY (b, a))
			INSERT INTO t VALUES ('one', 1, 'k'), ('two', 2, 'k'), ('three', 3, 'k'), ('four', 4, 'k')
			UPDATE t SET a = 3 - a WHERE a < 3 => UPDATE 2
			UPDATE t SET a = a + 1 => UPDATE 4
			UPDATE t SET a = 5 WHERE a = 2 => 23505
			UPDATE t SET a = 9 => 23505
			UPDATE t SET a = NULL => 23502
			UPDATE t SET b = 'm' WHERE a = 5 => UPDATE 1
			SELECT * FROM t ORDER BY a => two|2|k; one|3|k; three|4|k; four|5|m
			BEGIN; INSERT INTO t VALUES ('mine', 7, 'k')
			UPDATE t SET a = 7 WHERE a = 2 => 23505
			ROLLBACK`)
	})
}

func TestKeylessRowsStayApartAcrossRestarts(t *testing.T) {
	for name, opts := range layouts {
		t.Run(name, func(t *testing.T) {
			opts.FS = faultfs.New(1)
			for restart := range 4 {
				db := open(t, "/db", opts)
				connect(t, db).play(`
					CREATE TABLE IF NOT EXISTS t (n int)
					INSERT INTO t VALUES (1), (1), (2)
					UPDATE t SET n = 3 WHERE n = 2 => UPDATE 1`)
				if restart%2 == 0 {
					db.Crash()
				} else if err := db.Close(); err != nil {
					t.Fatal(err)
				}
			}
			connect(t, open(t, "/db", opts)).play(`
				SELECT count(*), count(DISTINCT _digest), sum(n) FROM t => 12|12|20
				DELETE FROM t WHERE n = 1 => DELETE 8
				SELECT count(*) FROM t => 4`)
		})
	}
}

func TestCopy(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, v text, tag text DEFAULT 'new', r float8 DEFAULT random())`)
		c.stdin = strings.NewReader("a,1\nb,2\nc,1\nd,3\n")
		c.play(`
			COPY t (v, id) FROM STDIN (FORMAT csv) => COPY 4
			SELECT id, v, tag FROM t ORDER BY id => 1|c|new; 2|b|new; 3|d|new
			SELECT count(DISTINCT r) FROM t => 3`)
		c.stdin = strings.NewReader("4\n5\n6\nseven\n")
		c.play(`COPY t (id) FROM STDIN => 22P02`)
		c.stdin = strings.NewReader("no key\n")
		c.play(`
			COPY t (v) FROM STDIN => 23502
			SELECT count(*) FROM t => 3`)
	})
}

func randomStatement(r *rand.Rand) string {
	table, k, n := []string{"keyed", "keyless"}[r.IntN(2)], r.IntN(60), r.IntN(40)
	source := fmt.Sprintf("SELECT g * 7 %% 61, g FROM generate_series(%d, %d) g", k, k+2*n)
	statements := []string{
		fmt.Sprintf("INSERT INTO %s %s", table, source),
		fmt.Sprintf("INSERT INTO %s %s ON CONFLICT DO NOTHING", table, source),
		fmt.Sprintf("INSERT INTO keyed %s ON CONFLICT (k) DO UPDATE SET v = keyed.v + excluded.v WHERE keyed.v %% 3 > 0", source),
		fmt.Sprintf("UPDATE %s SET v = v + 1 WHERE k BETWEEN %d AND %d", table, k, k+n),
		fmt.Sprintf("UPDATE %s SET k = k + %d WHERE k >= %d", table, n%5-2, k),
		fmt.Sprintf("DELETE FROM %s WHERE k %% 5 = %d OR v < %d", table, k%5, n),
		fmt.Sprintf("DELETE FROM %s WHERE k = %d", table, k),
		"BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT s", "ROLLBACK TO s",
		[]string{"TRUNCATE " + table, "CHECKPOINT", "VACUUM"}[n%3],
	}
	return statements[r.IntN(len(statements))]
}

func TestLayoutsAgree(t *testing.T) {
	t.Parallel()
	clients := map[string]*client{}
	for name, opts := range layouts {
		opts.FS = faultfs.New(1)
		clients[name] = connect(t, open(t, "/db", opts))
		clients[name].play(`CREATE TABLE keyed (k int PRIMARY KEY, v bigint); CREATE TABLE keyless (k int, v bigint)`)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for step := range 300 {
		for _, sql := range []string{randomStatement(r), "SELECT * FROM keyed ORDER BY k", "SELECT * FROM keyless ORDER BY k, v"} {
			want := clients["plain"].answer(sql)
			if want == "40001" || want == "XX000" {
				t.Fatalf("step %d: %s failed with %s", step, sql, want)
			}
			for name, c := range clients {
				if name == "plain" {
					continue
				}
				if got := c.answer(sql); got != want {
					t.Fatalf("step %d: %s\n%s: %s\nplain: %s", step, sql, name, got, want)
				}
			}
		}
	}
}
