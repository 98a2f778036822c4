package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestAHeldCursorOutlivesItsTable(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		connect(t, db).play(`
			CREATE TABLE t AS SELECT 'v' || g AS s FROM generate_series(1, 9) g; CHECKPOINT
			BEGIN; DECLARE held CURSOR WITH HOLD FOR SELECT s FROM t ORDER BY 1; DECLARE brief CURSOR FOR TABLE t
			FETCH 2 held => v1; v2
			COMMIT; DROP TABLE t; CHECKPOINT
			FETCH brief => 34000
			BEGIN; FETCH held => v3
			ROLLBACK; MOVE 4 held => MOVE 4
			FETCH ALL held => v8; v9
			DECLARE failing CURSOR WITH HOLD FOR SELECT 1 / (g - 2) FROM generate_series(1, 2) g => 22012
			FETCH failing => 34000
			BEGIN; CREATE TABLE u (a int); INSERT INTO u VALUES (0); DECLARE failing CURSOR WITH HOLD FOR SELECT 1 / a FROM u
			COMMIT => 22012
			SELECT count(*) FROM u => 0`)
	})
}

func TestAFailedHeldCursorDoesNotFailItsCommit(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		CREATE TABLE t (n int)
		BEGIN; INSERT INTO t VALUES (1); DECLARE c CURSOR WITH HOLD FOR SELECT 1 / (n - 1) FROM t; SAVEPOINT s
		FETCH c => 22012
		ROLLBACK TO s; COMMIT => COMMIT
		TABLE t => 1
		FETCH c => 34000`)
}

// Nothing ends an idle session that has no transaction, so what its cursors keep from other queries must be small.
func TestHeldCursorsKeepLittleMemory(t *testing.T) {
	db := openInMemory(t)
	c := connect(t, db)
	for i := range 8 {
		c.play(fmt.Sprintf(`DECLARE c%d CURSOR WITH HOLD FOR SELECT generate_series(1, 20000)`, i))
	}
	if used := db.MemoryUsed(); used > 256<<10 {
		t.Errorf("idle cursors hold %d bytes", used)
	}
	for i := range 8 {
		c.play(fmt.Sprintf(`MOVE 19999 c%d; FETCH ALL c%[1]d => 20000`, i))
	}
	if used := db.MemoryUsed(); used != 0 {
		t.Errorf("cursors that have given all their rows hold %d bytes", used)
	}
	for i := 8; i < 1000; i++ {
		c.play(fmt.Sprintf(`DECLARE c%d CURSOR WITH HOLD FOR SELECT 1`, i))
	}
	c.play(`
		DECLARE more CURSOR WITH HOLD FOR SELECT 1 => 54000
		BEGIN; DECLARE brief CURSOR FOR SELECT 1; COMMIT
		CLOSE c0; DECLARE more CURSOR WITH HOLD FOR SELECT 1`)
}

func TestATimeoutStopsAFetch(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		BEGIN; DECLARE slow CURSOR FOR SELECT pg_sleep(1000); SAVEPOINT s
		SET statement_timeout = 20; FETCH slow => 57014
		ROLLBACK TO s; FETCH slow => 55000`)
}

func TestKeptRowsGoPastTheMemoryLimit(t *testing.T) {
	const rows = 100_000
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), MemoryLimit: 1 << 20}))
	c.play(`CREATE TABLE t (n int, s text)`)
	for _, script := range []string{
		`INSERT INTO t SELECT g, 'row ' || g FROM generate_series(1, 100000) g RETURNING n, s`,
		`DECLARE c CURSOR WITH HOLD FOR SELECT g, 'row ' || g FROM generate_series(1, 100000) g; COMMIT; FETCH ALL c`,
	} {
		seen := 0
		err := c.Run(t.Context(), script, func(r *engine.Result) error {
			for {
				batch, err := r.Next()
				if batch == nil {
					return err
				}
				for i := range batch.Len {
					if seen++; batch.Cols[0].Ints[i] != int64(seen) || batch.Cols[1].Strings[i] != "row "+strconv.Itoa(seen) {
						t.Fatalf("row %d is %s", seen, c.print(batch, i))
					}
				}
			}
		})
		if err != nil || seen != rows {
			t.Errorf("%s gave %d rows, %v", script, seen, err)
		}
	}
}

func TestOnlyTheCommittedTryReturnsRows(t *testing.T) {
	const writers, each = 4, 25
	db := openInMemory(t)
	connect(t, db).play(`CREATE TABLE counter AS SELECT 0 AS n`)
	tickets := make([]int, writers*each)
	var all sync.WaitGroup
	for w := range writers {
		c := connect(t, db)
		all.Go(func() {
			for i := range each {
				tickets[w*each+i], _ = strconv.Atoi(c.answer(`UPDATE counter SET n = n + 1 RETURNING n`))
			}
		})
	}
	all.Wait()
	slices.Sort(tickets)
	for i, ticket := range tickets {
		if ticket != i+1 {
			t.Fatalf("the tickets are %v", tickets)
		}
	}
}
