package millrace_test

import (
	"fmt"
	"testing"

	"github.com/millrace-db/millrace"
)

// In process, all batches but the first come to the exporter as they are stored.
func TestBatchesOfStoredColumns(t *testing.T) {
	t.Parallel()
	const setup = `CREATE TABLE t AS
		SELECT i, nullif('kind ' || i % 300, 'kind 7') AS kind, 'same' AS same, i % 3 = 0 AS third, i * 0.5::float8 AS half
		FROM generate_series(1, 20000) i`
	onBoth(t, setup, func(t *testing.T, db *millrace.DB) {
		if _, err := db.Exec(t.Context(), "CHECKPOINT"); err != nil {
			t.Fatal(err)
		}
		rows, err := db.Query(t.Context(), "SELECT * FROM t WHERE i <> 10000")
		if err != nil {
			t.Fatal(err)
		}
		count := 0
		for batch, err := range rows.Batches() {
			if err != nil {
				t.Fatal(err)
			}
			for row := range int(batch.NumRows()) {
				var got []any
				for _, column := range batch.Columns() {
					got = append(got, column.GetOneForMarshal(row))
				}
				i := got[0].(int32)
				want := []any{i, fmt.Sprint("kind ", i%300), "same", i%3 == 0, float64(i) / 2}
				if i%300 == 7 {
					want[1] = nil
				}
				if count++; fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("got %v, not %v", got, want)
				}
			}
		}
		if count != 19999 {
			t.Errorf("got %d rows", count)
		}
	})
}
