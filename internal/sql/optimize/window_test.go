package optimize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/plan"
)

// TestFirstPlacesDoNotChange selects only what the order determines, since row_number may take any of several peers.
func TestFirstPlacesDoNotChange(t *testing.T) {
	partitions := []string{"", "g % 7", "nullif(g % 900, 3)", "g / 5", "(g % 50)::text, g % 2"}
	values := []string{
		"g", "g % 4", "nullif(g * 7919 % 1009, 5)", "'a long shared prefix ' || g % 300", "(g % 500 / 7.0)::numeric(9, 2)",
		"(ARRAY['NaN', '-Infinity', 0, 1.5, NULL]::float8[])[1 + g % 5]", "(g % 40)::text::char(3)",
		"(ARRAY[-9223372036854775808, 9223372036854775807, NULL, 0])[1 + g % 4]",
	}
	r := rand.New(rand.NewPCG(6, 7))
	oneOf := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for i := range 48 {
		keys, order := oneOf(partitions...), "ORDER BY v "+oneOf("", "DESC", "NULLS FIRST", "DESC NULLS LAST")+oneOf("", "", ", w DESC")
		over, shown := order, "v"
		if strings.Contains(order, "w") {
			shown = "v, w"
		} else if keys != "" && i%7 == 0 {
			over, shown = "", "1"
		}
		if keys != "" {
			over, shown = "PARTITION BY "+keys+" "+over, shown+", "+keys
		}
		sql := fmt.Sprintf(`SELECT * FROM (SELECT %s, %s() OVER o AS place, rank() OVER o
			FROM (SELECT g, %s AS v, g %% 11 AS w FROM generate_series(1, %s) g) q WINDOW o AS (%s)) q WHERE place %s %s`,
			shown, oneOf("row_number", "row_number", "rank", "dense_rank"), values[i%len(values)], oneOf("900", "17000"), over,
			oneOf("<=", "<", "="), oneOf("1", "2", "5", "300"))
		better := optimized(*bound(t, sql).Rows())
		if text := explain(&plan.Query{Node: better}); !strings.Contains(text, "Top:") {
			t.Fatalf("%s\n%s", sql, text)
		}
		if got, want := answer(t, sql, better), answer(t, sql, *bound(t, sql).Rows()); !slices.Equal(got, want) {
			t.Fatalf("%s\ngave %d rows, want %d", sql, len(got), len(want))
		}
	}
}

func TestJoinedTotalsDoNotChange(t *testing.T) {
	const whole = " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
	for over, joined := range map[string]bool{
		"":                                 true,
		"PARTITION BY nullif(buyer, 7)":    true,
		"PARTITION BY buyer, buyer":        false, // too many partitions, as far as it knows
		"PARTITION BY cents::text" + whole: true,
		"PARTITION BY cents ORDER BY ord" + whole:                          true,
		"PARTITION BY cents ORDER BY ord":                                  false,
		"PARTITION BY cents ORDER BY ord" + whole + " EXCLUDE CURRENT ROW": false,
	} {
		sql := fmt.Sprintf(`SELECT ord, count(*) OVER w, avg(nullif(cents, 5)) OVER w, max(ord::text) FILTER (WHERE buyer > 90) OVER w
			FROM orders WHERE ord %% 3 > 0 WINDOW w AS (%s)`, over)
		better := optimized(*bound(t, sql).Rows())
		if text := explain(&plan.Query{Node: better}); strings.Contains(text, "Join") != joined {
			t.Errorf("%s\n%s", sql, text)
		}
		if !slices.Equal(answer(t, sql, better), answer(t, sql, *bound(t, sql).Rows())) {
			t.Errorf("%s\ngave other rows", sql)
		}
	}
}
