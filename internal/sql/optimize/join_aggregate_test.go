package optimize

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/plan"
)

func TestAggregatingBelowAJoinChangesNoAnswer(t *testing.T) {
	const (
		facts   = "(SELECT amount, nullif(of_ord % 7, 0) AS x FROM items WHERE of_ord < 800) f"
		repeats = "(SELECT home, age FROM users WHERE usr < 250) d"
		// Each side has duplicates, NULLs and keys without a match.
		left, right = "nullif(amount, 3)", "nullif(age + 1, 5)"
		calls       = `count(*), count(x), sum(x), avg(x * 0.5), min(x), max(x) FILTER (WHERE x < 4), sum(x::float8), bool_or(x = 6)`
	)
	for _, c := range []struct {
		keys, calls, join string
		below             bool
	}{
		{"", calls, "JOIN %s ON f.k = d.k", true},
		{"d.home", calls + ", sum(60 / amount)", "JOIN %s ON f.k = d.k", true}, // no row with a zero has a match
		{"d.age + f.amount, f.k", calls, "LEFT JOIN %s ON f.k = d.k", true},
		{"d.k", "count(*), sum(x)", "JOIN %s ON f.k IS NOT DISTINCT FROM d.k", true},
		{"", "count(*), sum(x)", "JOIN %s ON f.k = d.k + 100", true},
		{"d.home", "sum(x + d.age)", "JOIN %s ON f.k = d.k", false},
		{"d.home", "count(DISTINCT x)", "JOIN %s ON f.k = d.k", false},
		{"d.home", "count(*)", "FULL JOIN %s ON f.k = d.k", false},
	} {
		sql := fmt.Sprintf("SELECT %s FROM %s "+c.join, c.calls, facts, repeats)
		if c.keys != "" {
			sql = strings.Replace(sql, "SELECT ", "SELECT "+c.keys+", ", 1) + " GROUP BY " + c.keys
		}
		sql = strings.NewReplacer("f.k", left, "d.k", right).Replace(sql)
		better := optimized(*bound(t, sql).Rows())
		if text := explain(&plan.Query{Node: better}); strings.Contains(text, "state of") != c.below {
			t.Errorf("%s\n%s", sql, text)
		}
		if got, want := answer(t, sql, better), answer(t, sql, *bound(t, sql).Rows()); !slices.Equal(got, want) {
			t.Errorf("%s\n got %v\nwant %v", sql, got, want)
		}
	}
}
