package millrace_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/split"
)

// All readers of a scan run the same plans, so no expression may keep its working state in one. Each filter has some that
// build such state, and the race detector sees what the answers might not.
func TestReadersShareAScansPlans(t *testing.T) {
	t.Parallel()
	odd := millrace.Scalar("odd", func(n int64) (bool, error) { return n%2 == 1, nil })
	db, err := millrace.Open(t.TempDir(), millrace.WithFunctions(odd))
	must(t, err)
	defer db.Close()
	const rows = `INSERT INTO t SELECT n, n * 7919 %% 10007, 'c' || n %% 50, n / 7.0, timestamptz '2020-01-01Z' + n * interval '1 hour',
		ARRAY[n %% 1000], jsonb_build_object('k', n %% 1000) FROM generate_series(%d, %d) n`
	exec(t, db, "CREATE TABLE t (id bigint PRIMARY KEY, a int, city text, price numeric(12, 2), at timestamptz, tags int[], doc jsonb)")
	exec(t, db, "CREATE INDEX ON t (a, tags, doc)")
	exec(t, db, fmt.Sprintf(rows, 1, 10_000))
	exec(t, db, "CHECKPOINT")
	exec(t, db, fmt.Sprintf(rows, 9_500, 10_500)) // these stay in a memtable

	for i, filter := range []string{
		`city ~ '^c[12]$' OR city LIKE '%7' OR upper(city) IN ('C3', 'C4')`,
		`a IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610) OR a = ANY ('{4, 6}')`,
		`tags && '{1, 2}' OR doc @> '{"k": 3}'`,
		`odd(id) AND CASE WHEN price * 2 > 100 THEN to_char(at, 'DD') = '01' ELSE date_trunc('day', at) < '2020-01-03' END`,
		`id IN (1, 2, 9999, 10001) OR _partition < 100`,
	} {
		want := get[[]int](t, db, "SELECT array_agg(id ORDER BY id) FROM t WHERE "+filter)
		scan, err := db.StartScan(t.Context(), "t", millrace.ScanOptions{Columns: []string{"id"}, Filter: filter})
		must(t, err)
		splits, err := split.Divide(8, []split.Scheme{split.Exact, split.Sliced}[i%2])
		must(t, err)
		found := make([][]int, len(splits))
		var readers sync.WaitGroup
		for j, s := range splits {
			readers.Go(func() { found[j] = readSplit(t, db, scan.For(s), []int{5, 40, millrace.WholeSplit}[j%3]) })
		}
		exec(t, db, "UPDATE t SET a = a + 1 WHERE a < 50")
		readers.Wait()
		if got := slices.Sorted(slices.Values(slices.Concat(found...))); !slices.Equal(got, want) {
			t.Errorf("%s gave %d rows, want %d", filter, len(got), len(want))
		}
	}
}

func readSplit(t *testing.T, db *millrace.DB, token millrace.Token, rows int) (ids []int) {
	for token != "" {
		chunk, err := db.Chunk(t.Context(), token, rows)
		if err != nil {
			t.Error(err)
			return nil
		}
		for id, err := range millrace.All[int](chunk.Rows) {
			if err != nil {
				t.Error(err)
				return nil
			}
			ids = append(ids, id)
		}
		token = chunk.Token()
	}
	return ids
}
