package millrace_test

import (
	"testing"

	"github.com/millrace-db/millrace"
)

// The sketches of all groups together are several times the limit.
func TestSketchesSpill(t *testing.T) {
	t.Parallel()
	db, err := millrace.Open(t.TempDir(), millrace.WithMemoryLimit(8<<20))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const groups = `SELECT approx_count_distinct(i) AS a, hll_sketch_agg(i) AS h, approx_percentile(i / 20000, 0.5) AS p,
		approx_top_k(i / 20000 / 8, 1) AS top FROM generate_series(0, 199999) i GROUP BY i % 20000`
	var right int64
	err = db.QueryRow(t.Context(), `SELECT count(*) FROM (`+groups+`) g
		WHERE a = 10 AND hll_sketch_estimate(h) = 10 AND p = 4 AND top = '[{"value": 0, "count": 8, "max_count": 8}]'`).Scan(&right)
	if err != nil || right != 20000 {
		t.Errorf("%d groups are right: %v", right, err)
	}
}
