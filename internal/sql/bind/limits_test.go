package bind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// numbered joins n copies of a text, in which # stands for the copy's number.
func numbered(text, separator string, n int) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, separator)
}

func TestQueriesReachTheirLimitsAndNoFurther(t *testing.T) {
	context := testContext(t)
	for name, c := range map[string]struct {
		limit int
		sql   func(n int) string
	}{
		"relations": {maxJoined, func(n int) string { return "SELECT 1 FROM " + numbered("t t#", ", ", n) }},
		"merged columns": {maxJoined, func(n int) string {
			return "SELECT id FROM t " + numbered("FULL JOIN t t# USING (id)", " ", n-1)
		}},
		"subqueries": {maxJoined, func(n int) string { return "SELECT " + numbered("(SELECT i + #)", ", ", n-1) + " FROM t" }},
		"with":       {maxRelations, func(n int) string { return "WITH " + numbered("w# AS (SELECT 1)", ", ", n) + " SELECT 1" }},
		"nesting": {maxNesting, func(n int) string {
			return "SELECT " + strings.Repeat("(SELECT ", n-1) + "i" + strings.Repeat(")", n-1) + " FROM t"
		}},
		"set terms": {1000, func(n int) string { return numbered("SELECT i FROM t WHERE i = # + 1", " UNION ", n) }},
		"windows":   {maxWindows, func(n int) string { return "SELECT " + numbered("rank() OVER (ORDER BY i + #)", ", ", n) + " FROM t" }},
		"grouping sets": {maxCubeItems, func(n int) string {
			return "SELECT count(*) FROM t GROUP BY " + numbered("ROLLUP (i + #)", ", ", n)
		}},
	} {
		if _, _, err := bindSQL(context, c.sql(c.limit)); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		if _, _, err := bindSQL(context, c.sql(c.limit+1)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s past the limit: got %v", name, err)
		}
	}
}

func TestNestedRowComparisonsCannotDoubleForever(t *testing.T) {
	sql := "SELECT " + strings.Repeat("(", 60) + "b" + strings.Repeat(", i) < (b, 1)", 60) + " FROM t"
	if _, _, err := bindSQL(testContext(t), sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}
