package optimize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// grammar makes queries that cannot fail and whose rows are determined. Each has the columns a, b and d.
var grammar = map[string][]string{
	"query": {
		"SELECT nullif(g % 7, 3) - 2 AS a, nullif(g % 5, 0) AS b, date '2020-01-01' + nullif(g % 4, 1) AS d FROM generate_series(1, 40) g",
		"SELECT * FROM (VALUES (1, 2, date '2020-01-02'), (NULL, 2, NULL), (-1, NULL, 'infinity')) v (a, b, d)",
		"SELECT {int} AS a, {int} AS b, d FROM ({query}) q WHERE {bool}",
		"SELECT b AS a, b, d FROM ({query}) q WHERE {bool} ORDER BY {int} + 0",
		"SELECT DISTINCT {int} AS a, b, d FROM ({query}) q",
		"SELECT a, b, d FROM ({query}) q ORDER BY b DESC, a, d LIMIT 9 OFFSET 1",
		"SELECT a, count(*) FILTER (WHERE {bool})::int AS b, max(d) AS d FROM ({query}) q GROUP BY a HAVING a IS NULL OR sum({int}) > 0",
		"SELECT min({int}) AS a, min({int}) AS b, min(d) AS d FROM ({query}) q",
	},
	"int": {
		"a", "b", "1", "NULL::int", "({int} + {int})", "coalesce({int}, 2)", "nullif({int}, 1)",
		"CASE WHEN {bool} THEN {int} ELSE {int} END", "CASE {int} + b + a WHEN 1 THEN {int} WHEN {int} THEN 2 END",
	},
	"op":   {"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"},
	"real": {"1.0", "-0.5", "2.5", "1e30", "'NaN'::numeric", "2::float8", "-1.5::float8", "NULL::numeric"},
	"time": {"timestamp '2020-01-03'", "timestamp '2020-01-03 00:01'", "timestamp 'infinity'"},
	"bool": {
		"true", "(1 > 2)", "NULL::bool", "({int} {op} {int})", "({int} {op} {real})", "({real} {op} a)", "(d {op} {time})",
		"({int} IN ({real}, {real}))", "({int} NOT BETWEEN 0 AND {int})", "(NOT {bool})", "({bool} AND {bool})", "({bool} OR {bool})",
		"({bool} IS TRUE)", "({bool} IS NOT FALSE)", "({int} IS NULL)", "({bool} {op} false)",
	},
}

func generate(r *rand.Rand, symbol string, depth int) string {
	choices := grammar[symbol]
	if depth <= 0 && symbol != "op" {
		choices = choices[:2]
	}
	var text strings.Builder
	for rest := choices[r.IntN(len(choices))]; rest != ""; {
		before, after, found := strings.Cut(rest, "{")
		text.WriteString(before)
		if symbol, rest, _ = strings.Cut(after, "}"); found {
			text.WriteString(generate(r, symbol, depth-1))
		}
	}
	return text.String()
}

func answer(t *testing.T, sql string, node plan.Node) []string {
	return answerWith(t, sql, node, testData().config())
}

func answerWith(t *testing.T, sql string, node plan.Node, config exec.Config) []string {
	var rows []string
	err := run(node, config, func(b *vector.Batch) {
		texts := make([]string, b.Len)
		for _, column := range b.Cols {
			flat := column.Clone()
			for i := range texts {
				if texts[i] += "|"; !flat.IsNull(i) {
					texts[i] += string(format.TextPrinter(flat.Type, nil)(nil, flat, i))
				}
			}
		}
		rows = append(rows, texts...)
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	slices.Sort(rows)
	return rows
}

func TestAnswersDoNotChange(t *testing.T) {
	const queries = 400
	r, answered := rand.New(rand.NewPCG(1, 2)), 0
	for range queries {
		sql := fmt.Sprintf("SELECT %s, %s FROM (%s) q WHERE %s",
			generate(r, "int", 2), generate(r, "bool", 3), generate(r, "query", 4), generate(r, "bool", 2))
		want, got := answer(t, sql, *bound(t, sql).Rows()), answer(t, sql, optimized(*bound(t, sql).Rows()))
		if !slices.Equal(got, want) {
			t.Fatalf("%s\n got %v\nwant %v", sql, got, want)
		}
		answered += min(len(want), 1)
	}
	if answered < queries/4 {
		t.Errorf("only %d of %d queries gave rows", answered, queries)
	}
}

func TestVolatileOperandsRunOnce(t *testing.T) {
	const sql = `SELECT count(CASE floor(random() * 2) WHEN 0 THEN 'a' WHEN 1 THEN 'b' END),
		coalesce(max(nullif(floor(random() * 2), 1)), 0) FROM generate_series(1, 1000)`
	for _, node := range []plan.Node{*bound(t, sql).Rows(), optimized(*bound(t, sql).Rows())} {
		if got := answer(t, sql, node); !slices.Equal(got, []string{"|1000|0"}) {
			t.Errorf("got %v", got)
		}
	}
}
