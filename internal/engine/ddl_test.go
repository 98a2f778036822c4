package engine_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestTemporaryTablesArePrivate(t *testing.T) {
	eachLocalLayout(t, func(t *testing.T, db *engine.DB) {
		a, b := connect(t, db), connect(t, db)
		a.play(`CREATE TABLE base (n int); CREATE TEMP TABLE t AS SELECT 1 AS n; CREATE TEMP VIEW v AS TABLE base`)
		b.play(`
			TABLE t => 42P01
			TABLE pg_temp_1.t => 0A000
			SET search_path = pg_temp_1, public; TABLE t => 42P01
			CREATE TEMP TABLE t AS SELECT 2 AS n; TABLE t => 2
			DROP TABLE base => 2BP01
			DISCARD ALL
			TABLE t => 42P01`)
		a.play(`TABLE t => 1`)
		a.Close()
		b.play(`DROP TABLE base`)
	})
}

func TestACascadeNamesEachViewOnce(t *testing.T) {
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1)}))
	c.play(`CREATE TABLE t (id int, n int, twice int GENERATED ALWAYS AS (2 * n) STORED); CREATE VIEW v AS SELECT n, twice FROM t
		ALTER TABLE t DROP n CASCADE`)
	c.wantNotices("NOTICE drop cascades to column twice of table t, view v")
}

func TestTemporaryTablesDoNotSurviveACrash(t *testing.T) {
	disk := faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: disk})
	connect(t, db).play(`CREATE TEMP TABLE t AS SELECT 1 AS n`)
	db.Crash()
	connect(t, open(t, "/db", engine.Options{FS: disk.Reboot()})).play(`TABLE t => 42P01`) // a session of the same number
}

func TestTransactionsCrossAnAlter(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		good, bad, pinned, ddl := connect(t, db), connect(t, db), connect(t, db), connect(t, db)
		ddl.play(`CREATE TABLE t (id int PRIMARY KEY, n int, gone text); INSERT INTO t VALUES (1, 1, 'a')`)
		good.play(`BEGIN; INSERT INTO t VALUES (2, -2, 'b'), (3, 3, 'c'), (4, 4, 'd'); UPDATE t SET n = 2 WHERE id = 2`)
		bad.play(`BEGIN; INSERT INTO t VALUES (5, -5, 'e')`)
		pinned.play(`BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t => 1|1|a`)
		ddl.play(`ALTER TABLE t DROP gone, ADD extra int DEFAULT 9, ALTER n TYPE numeric, ADD CHECK (n > 0); ALTER TABLE t RENAME TO u`)
		good.play(`
			INSERT INTO u VALUES (6, 0.5, 0); SELECT sum(n), sum(extra) FROM u => 10.5|36
			COMMIT`)
		bad.play(`COMMIT => 23514`)
		pinned.play(`
			UPDATE t SET n = 7 RETURNING * => 1|7|a
			COMMIT`)
		ddl.play(`SELECT * FROM u ORDER BY id => 1|7|9; 2|2|9; 3|3|9; 4|4|9; 6|0.5|0`)
	})
}

// A hook is an empty reader that runs when it is reached.
type hook func()

func (h hook) Read([]byte) (int, error) {
	h()
	return 0, io.EOF
}

func TestCopyCrossesAnAlter(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c, ddl := connect(t, db), connect(t, db)
		c.play(`CREATE TABLE t (n int)`)
		copyAcross := func(alter, data, want string) {
			c.stdin = io.MultiReader(strings.NewReader(data), hook(func() {
				if tag := ddl.answer(alter); tag != "ALTER TABLE" {
					t.Errorf("%s gave %s", alter, tag)
				}
			}))
			c.play(`COPY t (n) FROM STDIN => ` + want)
		}
		copyAcross(`ALTER TABLE t ADD m int NOT NULL`, "1\n2\n3\n", "23502")
		copyAcross(`ALTER TABLE t ALTER m DROP NOT NULL`, "", "COPY 0")
		copyAcross(`ALTER TABLE t ADD CHECK (n < 5), ADD k int DEFAULT 1`, "1\n2\n3\n", "COPY 3")
		copyAcross(`ALTER TABLE t ADD CHECK (n < 4)`, "1\n2\n4\n", "23514")
		c.play(`SELECT sum(n), sum(k) FROM t => 6|3`)
	})
}

func TestAConstraintRacesAWriter(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		writer, ddl := connect(t, db), connect(t, db)
		for round := range 20 {
			ddl.play(`DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT g AS n FROM generate_series(1, 100) g`)
			var altered, inserted string
			var both sync.WaitGroup
			both.Go(func() { altered = ddl.answer(`ALTER TABLE t ADD CHECK (n > 0)`) })
			both.Go(func() { inserted = writer.answer(fmt.Sprintf(`INSERT INTO t SELECT generate_series(0, %d)`, round)) })
			both.Wait()
			if (altered == "23514") == (inserted == "23514") {
				t.Fatalf("the ALTER gave %s, and the INSERT %s", altered, inserted)
			}
		}
	})
}

func TestADefinitionReportsEveryMistake(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`CREATE TABLE t (a int)`)
	for _, sql := range []string{
		`CREATE TABLE u (a intt CHECK (a > 0), b int CHECK (one > 0), c int GENERATED ALWAYS AS (two) STORED, d int UNIQUE)`,
		`ALTER TABLE t ADD b intt, DROP one, ADD CHECK (two > 0), ADD UNIQUE (a)`,
	} {
		_, err := c.run(context.Background(), sql)
		e := sqlerr.From(err)
		all := e.Message + "\n" + e.Detail
		for _, word := range []string{"intt", "one", "two", "UNIQUE"} {
			if !strings.Contains(all, word) || strings.Count(all, "Also") != 3 {
				t.Errorf("%s: no %s among four mistakes:\n%s", sql, word, all)
			}
		}
	}
}

func TestPreparedStatementsFollowDefinitions(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		CREATE TABLE t (a int); CREATE SCHEMA s; CREATE TABLE s.t (a int)
		PREPARE put AS INSERT INTO t VALUES ($1); PREPARE get AS TABLE t
		EXECUTE put(1); ALTER TABLE t ADD CHECK (a > 0)
		EXECUTE put(0) => 23514
		SET search_path = s; EXECUTE put(0); EXECUTE get => 0
		CREATE TEMP TABLE t AS SELECT 5 AS a; EXECUTE get => 5
		EXPLAIN (VERBOSE, COSTS off) EXECUTE get => Scan on t;   Columns: a
		ALTER TABLE t ADD b int; EXECUTE get => 0A000`)
}

func TestLongViewsAreNotExpandedWithoutEnd(t *testing.T) {
	t.Parallel()
	c := connect(t, openInMemory(t))
	c.play(`CREATE VIEW v AS SELECT /*` + strings.Repeat(" ", 1<<20) + `*/ 1`)
	c.play(`TABLE v` + strings.Repeat(` UNION TABLE v`, 500) + ` => 54001`)
}

func TestErrReportsAFailedLog(t *testing.T) {
	disk := faultfs.New(1)
	db, err := engine.Open("/db", engine.Options{FS: disk})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Crash()
	c := connect(t, db)
	if c.play(`CREATE TABLE t (a int)`); db.Err() != nil {
		t.Fatal(db.Err())
	}
	disk.FailSyncAt(disk.Ops())
	c.answer(`INSERT INTO t VALUES (1)`)
	for deadline := time.Now().Add(time.Minute); db.Err() == nil && time.Now().Before(deadline); { // the shard learns of it in the background
		runtime.Gosched()
	}
	wantCode(t, db.Err(), sqlerr.IOError)
}
