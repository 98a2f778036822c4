package optimize

import (
	"bytes"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/plan"
)

func FuzzSerializedPlan(f *testing.F) {
	for _, sql := range []string{
		"SELECT city, sum(n) FILTER (WHERE b), rank() OVER (ORDER BY city) FROM t WHERE i IN (1, 2) GROUP BY 1 ORDER BY 2 LIMIT 3",
		"WITH RECURSIVE r(a) AS (VALUES (1) UNION SELECT a + 1 FROM r) SELECT unnest(ARRAY[a]), 1.5 FROM r JOIN few USING (a)",
	} {
		f.Add(must(plan.Marshal(optimized(*must(testData().bind(sql)).Rows()))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Frugal(t, len(data))
		node, err := plan.Unmarshal(data, nil)
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		data = must(plan.Marshal(node))
		if again := must(plan.Marshal(must(plan.Unmarshal(data, nil)))); !bytes.Equal(again, data) {
			t.Fatalf("%x came back as %x", data, again)
		}
	})
}
