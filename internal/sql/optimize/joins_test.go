package optimize

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var joinQueries = flag.Int("queries", 400, "how many random queries with joins to check")

// joinGrammar makes queries that cannot fail and whose rows are determined. Each has the columns a, b and n.
// $1, $2 and $3 are new aliases, and @ is any in scope. A {from} sees none of its own rule's aliases, a {lateral}
// sees $1, a {pair} sees $1 and $2 alone of them, and all else sees every one.
var joinGrammar = map[string][]string{
	"from": {
		"few", "more", "few", "more", "({query})", "({query})", "({query})", "vacant",
	},
	"query": {
		"SELECT $1.* FROM few $1 WHERE {bool}",
		"SELECT $1.* FROM more $1 WHERE $1.a = @.b",
		"SELECT $1.* FROM {from} $1 WHERE $1.b = @.a AND {bool}",
		"SELECT {int} AS a, {int} AS b, @.n FROM {from} $1 WHERE {bool}",
		"SELECT $1.a, {int} AS b, $2.n FROM {from} $1 {kind} JOIN {from} $2 ON {bool}",
		"SELECT $2.a, $1.b, $1.n FROM {from} $1 {kind} JOIN {from} $2 ON $1.a = $2.b AND {bool} WHERE {bool}",
		"SELECT $1.a, $3.b, $2.n FROM {from} $1, {from} $2, {from} $3 WHERE $1.a = $2.a AND $3.b = @.a AND {bool}",
		"SELECT $2.a, $3.b, $1.n FROM {from} $1 {kind} JOIN {from} $2 ON $1.b = $2.b AND {pair} {kind} JOIN {from} $3 ON $3.a = @.a WHERE {bool}",
		"SELECT $1.a, $2.b, $2.n FROM {from} $1, LATERAL ({lateral}) $2",
		"SELECT $2.a, $1.b, $2.n FROM {from} $1 LEFT JOIN LATERAL ({lateral}) $2 ON {bool}",
		"SELECT $1.a, count(*)::int AS b, 1.5 AS n FROM {from} $1 WHERE {bool} GROUP BY $1.a",
		"SELECT $2.a, sum($1.b + @.a * 0)::int AS b, 1.5 AS n FROM {from} $1 {kind} JOIN {from} $2 ON $1.a = $2.b GROUP BY $2.a",
		"SELECT count($1.b)::int AS a, max($1.a + @.b) AS b, sum($1.n) AS n FROM {from} $1 WHERE {bool}",
		"SELECT count(*)::int AS a, min($1.a) AS b, 2.0 AS n FROM {from} $1 WHERE $1.b = @.a HAVING count(*) <> 1",
		"SELECT $1.* FROM {from} $1 WHERE {bool} ORDER BY 2 DESC, 1, $1.n::text {limit}",
		"SELECT $1.a, (rank() OVER (PARTITION BY $1.a ORDER BY $1.b))::int AS b, $1.n FROM {from} $1 WHERE {bool}",
		"({from.query}) UNION ALL ({from.query})",
		"SELECT a, b, 1.0 AS n FROM (SELECT a, b FROM {from} l {setop} SELECT b, a FROM {from} r) q",
		"WITH c AS ({from.query}) SELECT $1.a, $2.b, $1.n FROM c $1 JOIN c $2 ON $1.b = $2.a WHERE {bool}",
		"SELECT g AS a, $1.b, $1.n FROM {from} $1, unnest(ARRAY[$1.a, @.b]) g WHERE {bool}",
		"SELECT * FROM (VALUES ({int}, 1, 1.0), (2, {int}, NULL)) v (a, b, n)",
	},
	"kind":  {"", "LEFT", "", "LEFT", "RIGHT", "FULL"},
	"limit": {"LIMIT 1", "LIMIT 2 OFFSET 1", "OFFSET 2"},
	"setop": {"UNION", "EXCEPT", "INTERSECT ALL"},
	"op":    {"=", "=", "<>", "<", ">=", "IS NOT DISTINCT FROM"},
	"int": {
		"@.a", "@.b", "@.a", "@.b", "1", "coalesce(@.a, 1)", "(@.a + @.b)", "length(@.n::text)",
		"(SELECT count(*) FROM {from} $1 WHERE {bool})::int",
		"(SELECT max($1.b) + 1 FROM {from} $1 WHERE $1.a = @.a)",
		"(SELECT $1.a FROM ({from.query}) $1 ORDER BY 1 LIMIT 1)",
		"(SELECT DISTINCT 2 FROM {from} $1 WHERE {bool})",
		"CASE WHEN {bool} THEN {int} END",
	},
	"bool": {
		"@.a {op} @.b", "@.b {op} 1", "{int} {op} {int}", "@.a IS NULL", "@.n {op} @.n", "true",
		"({bool} AND {bool})", "({bool} OR {bool})", "(@.a = 1 AND {bool} OR @.a = 1 AND @.b = 0)",
		"EXISTS ({query})", "NOT EXISTS ({query})", "@.a IN (SELECT b FROM ({query}) q)", "@.a NOT IN (SELECT b FROM ({query}) q)",
		"@.b >= ALL (SELECT a FROM ({query}) q)", "(@.a, @.b) IN (SELECT b, a FROM ({query}) q)",
	},
}

type joinGenerator struct {
	*rand.Rand
	aliases int
}

func (g *joinGenerator) generate(symbol string, outer []string, depth int) string {
	choices := joinGrammar[symbol]
	if depth <= 0 {
		choices = choices[:2]
	}
	rest, scope := choices[g.IntN(len(choices))], slices.Clone(outer)
	for i := 1; strings.Contains(rest, fmt.Sprint("$", i)); i++ {
		g.aliases++
		scope = append(scope, fmt.Sprint("t", g.aliases))
		rest = strings.ReplaceAll(rest, fmt.Sprint("$", i), scope[len(scope)-1])
	}
	var text strings.Builder
	for rest != "" {
		before, after, found := strings.Cut(rest, "{")
		for strings.Contains(before, "@") {
			before = strings.Replace(before, "@", scope[max(g.IntN(len(scope)), g.IntN(len(scope)))], 1)
		}
		text.WriteString(before)
		switch symbol, rest, _ = strings.Cut(after, "}"); {
		case !found:
		case symbol == "from":
			text.WriteString(g.generate(symbol, outer, depth))
		case symbol == "from.query":
			text.WriteString(g.generate("query", outer, depth-1))
		case symbol == "lateral":
			text.WriteString(g.generate("query", scope[:len(outer)+1], depth-1))
		case symbol == "pair":
			text.WriteString(g.generate("bool", scope[:len(outer)+2], depth-1))
		case len(scope) == 0 && symbol == "int":
			text.WriteString("0")
		case symbol == "int", symbol == "bool", symbol == "query":
			text.WriteString(g.generate(symbol, scope, depth-1))
		default:
			text.WriteString(g.generate(symbol, scope, 1))
		}
	}
	return text.String()
}

func isLateral(node plan.Node) bool {
	return plan.Any(node, func(n plan.Node) bool {
		join, ok := n.(*plan.Join)
		return ok && join.Lateral
	})
}

func TestJoinAnswersDoNotChange(t *testing.T) {
	var answered, correlated, stillCorrelated int
	for seed := range *joinQueries {
		g := &joinGenerator{Rand: rand.New(rand.NewPCG(3, uint64(seed)))}
		sql := g.generate("query", nil, 2+seed%3)
		if _, err := testData().bind(sql); err != nil && sqlerr.From(err).Code == sqlerr.FeatureNotSupported {
			continue // a FULL JOIN with some kinds of subquery in its condition
		}
		plain, better := *bound(t, sql).Rows(), optimized(*bound(t, sql).Rows())
		want, got := answer(t, sql, plain), answer(t, sql, better)
		if !slices.Equal(got, want) {
			t.Fatalf("%s\n got %v\nwant %v\n%s", sql, got, want, explain(&plan.Query{Node: better}))
		}
		if answered += min(len(want), 1); isLateral(plain) {
			correlated++
		}
		if isLateral(better) {
			stillCorrelated++
		}
	}
	if answered < *joinQueries/3 || correlated < *joinQueries/5 || stillCorrelated > correlated/5 {
		t.Errorf("%d queries gave rows; %d were correlated, and %d still are", answered, correlated, stillCorrelated)
	}
}

func TestManyJoinsNeedNoCrossProduct(t *testing.T) {
	for _, count := range []int{maxExhaustive, maxExhaustive + 1, maxRelations, 2 * maxRelations} {
		tables, terms := make([]string, count), []string{"t0.usr = 7"}
		for i, place := range rand.New(rand.NewPCG(4, 5)).Perm(count) {
			if tables[place] = fmt.Sprint("users t", i); i > 0 {
				terms = append(terms, fmt.Sprintf("t%d.usr = t%d.age", i, i-1))
			}
		}
		sql := "SELECT count(*) FROM " + strings.Join(tables, ", ") + " WHERE " + strings.Join(terms, " AND ")
		root := optimized(*bound(t, sql).Rows())
		if plan.Any(root, func(n plan.Node) bool { join, ok := n.(*plan.Join); return ok && join.Keys == nil }) {
			t.Fatalf("the join of %d tables has a cross product", count)
		}
		if got := answer(t, sql, root); !slices.Equal(got, []string{"|1"}) {
			t.Errorf("the join of %d tables gave %v", count, got)
		}
	}
}
