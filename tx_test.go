package millrace_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/millrace-db/millrace"
)

const counter = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)"

func TestTransactKeepsAllOrNothing(t *testing.T) {
	t.Parallel()
	mine := errors.New("mine")
	onBoth(t, counter, func(t *testing.T, db *millrace.DB) {
		ctx := t.Context()
		var kept *millrace.Tx
		attempt := func(then func(*millrace.Tx) error) error {
			return db.Transact(ctx, func(tx *millrace.Tx) error {
				kept = tx
				_, err := tx.Exec(ctx, "UPDATE t SET n = n + $1", 1)
				must(t, err)
				var inside int
				must(t, tx.QueryRow(ctx, "SELECT n FROM t").Scan(&inside))
				if outside := get[int](t, db, "SELECT n FROM t"); inside != 1 || outside != 0 {
					t.Errorf("n is %d inside and %d outside", inside, outside)
				}
				return then(tx)
			})
		}
		ignoring := func(sql string, args ...any) func(*millrace.Tx) error {
			return func(tx *millrace.Tx) error { _, _ = tx.Exec(ctx, sql, args...); return nil }
		}
		if err := attempt(func(*millrace.Tx) error { return mine }); !errors.Is(err, mine) {
			t.Errorf("got %v", err)
		}
		wantCode(t, attempt(ignoring("SELECT 1 / 0")), "25P02")
		wantCode(t, attempt(ignoring("SELECT $1::int", "one")), "25P02")
		wantCode(t, attempt(ignoring("SELECT $1::int", 1.5, 2.5)), "25P02")
		wantCode(t, attempt(ignoring("ROLLBACK")), "25P01")
		func() {
			defer func() { _ = recover() }()
			t.Error(attempt(func(*millrace.Tx) error { panic(mine) }))
		}()
		must(t, attempt(func(tx *millrace.Tx) error {
			_, _ = tx.Exec(ctx, "SAVEPOINT s; UPDATE t SET n = 9; SELECT 1 / 0")
			_, err := tx.Exec(ctx, "ROLLBACK TO s")
			return err
		}))
		wantAll(t, db, "SELECT n FROM t", 1)
		_, err := kept.Exec(ctx, "DELETE FROM t")
		wantCode(t, err, "25P01")
	})
}

func TestTransactLosesNoUpdate(t *testing.T) {
	t.Parallel()
	onBoth(t, counter, func(t *testing.T, db *millrace.DB) {
		ctx := t.Context()
		increment := func(tx *millrace.Tx) error {
			if _, err := tx.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
				return err
			}
			var n int
			if err := tx.QueryRow(ctx, "SELECT n FROM t").Scan(&n); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "UPDATE t SET n = $1", n+1)
			return err
		}
		var writers sync.WaitGroup
		for range 40 {
			writers.Go(func() { wantCode(t, db.Transact(ctx, increment), "") })
		}
		writers.Wait()
		wantAll(t, db, "SELECT n FROM t", 40)
	})
}

func TestATransactionWritesWhileItsRowsAreOpen(t *testing.T) {
	t.Parallel()
	onBoth(t, "CREATE TABLE t (n int)", func(t *testing.T, db *millrace.DB) {
		ctx := t.Context()
		const long = "SELECT generate_series(1, 30000)"
		var forgotten *millrace.Rows
		must(t, db.Transact(ctx, func(tx *millrace.Tx) error {
			must(t, tx.QueryRow(ctx, long).Scan(new(int)))
			rows, err := tx.Query(ctx, long)
			must(t, err)
			sum := 0
			for n, err := range millrace.All[int](rows) {
				if sum += n; err == nil && n%10000 == 1 {
					_, err = tx.Exec(ctx, "INSERT INTO t VALUES ($1)", n)
				}
				must(t, err)
			}
			if sum != 30000*30001/2 {
				t.Errorf("the rows add up to %d", sum)
			}
			forgotten, err = tx.Query(ctx, long)
			return err
		}))
		wantAll(t, db, "SELECT n FROM t ORDER BY n", 1, 10001, 20001)
		if wantCode(t, forgotten.Err(), "34000"); forgotten.Next() {
			t.Error("rows outlived their transaction")
		}
	})
}

func TestARollbackDoesNotReadOpenRows(t *testing.T) {
	onBoth(t, counter, func(t *testing.T, db *millrace.DB) {
		var endless *millrace.Rows
		err := db.Transact(t.Context(), func(tx *millrace.Tx) (err error) {
			_, err = tx.Exec(t.Context(), "DELETE FROM t")
			must(t, err)
			endless, err = tx.Query(t.Context(), "SELECT generate_series(1, 1000000000000)")
			must(t, err)
			return errors.ErrUnsupported
		})
		if !errors.Is(err, errors.ErrUnsupported) || endless.Next() {
			t.Errorf("got %v, or a row after it", err)
		}
		wantCode(t, endless.Err(), "34000")
		wantAll(t, db, "SELECT count(*) FROM t", 1)
	})
}
