package millrace_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
)

func TestDriver(t *testing.T) {
	t.Parallel()
	onBoth(t, counter, func(t *testing.T, base *millrace.DB) {
		ctx, db := t.Context(), sql.OpenDB(base.Connector())
		insert, err := db.PrepareContext(ctx, "INSERT INTO t SELECT unnest($1::int[]), $2")
		must(t, err)
		for _, commit := range []bool{false, true} {
			tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
			must(t, err)
			result, err := tx.Stmt(insert).Exec([]int{2, 3}, sql.Null[int]{})
			must(t, err)
			if n, err := result.RowsAffected(); n != 2 || err != nil {
				t.Errorf("%d rows were written: %v", n, err)
			}
			if wantAll(t, base, "SELECT id FROM t", 1); commit {
				must(t, tx.Commit())
			} else {
				must(t, tx.Rollback())
			}
		}
		rows, err := db.QueryContext(ctx, "SELECT id, n, timestamptz 'epoch' AS at FROM t WHERE id = $1", 3)
		must(t, err)
		columns, err := rows.ColumnTypes()
		must(t, err)
		var id int
		var n *int
		var at time.Time
		rows.Next()
		must(t, rows.Scan(&id, &n, &at))
		if id != 3 || n != nil || at.Unix() != 0 || columns[2].Name() != "at" || columns[2].DatabaseTypeName() != "TIMESTAMPTZ" || rows.Next() {
			t.Errorf("got %v, %v, %v and %+v", id, n, at, columns[2])
		}

		readOnly, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
		must(t, err)
		_, err = readOnly.Exec("DELETE FROM t")
		wantCode(t, err, "25006")
		wantCode(t, readOnly.Commit(), "25P02")
		_, err = db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
		wantCode(t, err, "0A000")
		_, err = db.ExecContext(ctx, "SELECT $1", sql.Named("a", 1))
		wantCode(t, err, "0A000")
		_, err = db.PrepareContext(ctx, "SELEC")
		wantCode(t, err, "42601")
		must(t, db.Close())
		wantAll(t, base, "SELECT count(*) FROM t", 3)
	})
}

func TestDriverOpensAndClosesItsSource(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ name, code string }{{dir, ""}, {dir, ""}, {serve(t).url(), ""}, {"", "22023"}, {"mysql://x", "22023"}} {
		db, err := sql.Open("millrace", c.name)
		must(t, err)
		if held, err := db.Conn(t.Context()); err == nil { // so that Ping needs another
			defer held.Close()
		}
		if err := db.Ping(); codeOf(err) != c.code {
			t.Errorf("%q: %v", c.name, err)
		}
		must(t, db.Close())
	}
}
