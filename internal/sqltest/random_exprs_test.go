//go:build services

package sqltest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A generator writes statements whose answers SQL fixes.
type generator struct {
	*rand.Rand
	tables  []table
	names   int
	usedBig bool // by the statement at hand, which keeps joins small
}

// A field is a column in scope. Its values are canonical.
type field struct{ sql, typ string }

// An env is what an expression may use.
type env struct {
	fields     []field
	subqueries int // how deep they may still nest
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) someTypes(most int) []string {
	ts := make([]string, 1+g.IntN(most))
	for i := range ts {
		ts[i] = pick(g, typeNames...)
	}
	return ts
}

func (g *generator) literal(typ string) string {
	switch t, n := sqlTypes[typ], g.IntN(20); {
	case n < 2:
		return "NULL::" + typ
	case n < 4 && t.extreme != nil:
		return fmt.Sprintf("'%s'::%s", pick(g, t.extreme...), typ)
	default:
		return fmt.Sprintf("'%s'::%s", pick(g, t.common...), typ)
	}
}

func canonical(sql, typ string) string {
	if form := sqlTypes[typ].canonical; form != "" {
		return fmt.Sprintf(form, sql)
	}
	return sql
}

func (g *generator) leaf(e env, typ string) string {
	fitting := slices.DeleteFunc(slices.Clone(e.fields), func(f field) bool { return f.typ != typ })
	if len(fitting) == 0 || g.IntN(6) == 0 {
		return g.literal(typ)
	}
	return pick(g, fitting...).sql
}

var placeholder = regexp.MustCompile(`\{[a-z8\[\]]+\}`)

func (g *generator) fill(e env, template string, depth int) string {
	return placeholder.ReplaceAllStringFunc(template, func(p string) string { return "(" + g.expr(e, p[1:len(p)-1], depth) + ")" })
}

func (g *generator) expr(e env, typ string, depth int) string {
	if depth == 0 || g.IntN(4) == 0 {
		return g.leaf(e, typ)
	}
	var template string
	switch n := g.IntN(12); {
	case n == 0 && e.subqueries > 0:
		return g.scalarSubquery(e, typ)
	case typ == "bool" && n < 8:
		return g.condition(e, depth)
	case n < 3:
		template = pick(g, "CASE WHEN {bool} THEN {T} ELSE {T} END", "CASE {int} WHEN 1 THEN {T} WHEN {int} THEN {T} END",
			"coalesce({T}, {T})", "nullif({T}, {T})", "greatest({T}, {T})")
	default:
		template = pick(g, sqlTypes[typ].templates...)
	}
	return "(" + g.fill(e, strings.ReplaceAll(template, "{T}", "{"+typ+"}"), depth-1) + ")"
}

// condition mostly compares a field, so that rows differ.
func (g *generator) condition(e env, depth int) string {
	typ := pick(g, typeNames...)
	if len(e.fields) > 0 {
		typ = pick(g, e.fields...).typ
	}
	var template string
	switch n := g.IntN(10); {
	case n < 2 && depth > 1:
		return fmt.Sprintf("(%s %s %s)", g.condition(e, depth-1), pick(g, "AND", "OR", "OR NOT"), g.condition(e, depth-1))
	case n < 4 && e.subqueries > 0:
		inner := env{e.fields, e.subqueries - 1}
		if g.IntN(3) == 0 {
			return fmt.Sprintf("(%s (%s))", pick(g, "EXISTS", "NOT EXISTS"), g.query(inner, g.someTypes(1)))
		}
		return fmt.Sprintf("(%s %s (%s))", g.expr(e, typ, depth-1), pick(g, "IN", "IN", "NOT IN", "< ANY", ">= ALL"), g.query(inner, []string{typ}))
	case n < 6:
		template = pick(g, "{T} IS NULL", "{T} IS NOT NULL", "{T} IS DISTINCT FROM {T}", "{T} BETWEEN {T} AND {T}", "{T} IN ({T}, {T}, {T})", "{T} NOT IN ({T}, {T})")
	default:
		template = "{T} " + pick(g, "=", "=", "<>", "<", "<=", ">", ">=") + " {T}"
	}
	return "(" + g.fill(e, strings.ReplaceAll(template, "{T}", "{"+typ+"}"), depth-1) + ")"
}

func (g *generator) scalarSubquery(e env, typ string) string {
	inner := env{e.fields, e.subqueries - 1}
	if g.IntN(2) == 0 {
		return fmt.Sprintf("(SELECT * FROM (%s) %s ORDER BY 1 LIMIT 1)", g.query(inner, []string{typ}), g.name("s"))
	}
	from, own := g.from(inner)
	return fmt.Sprintf("(SELECT %s FROM %s%s)", g.aggregate(own, typ), from, g.where(inner, own))
}

// aggregate reads only its own query's fields, or it would belong to an outer one.
func (g *generator) aggregate(own []field, typ string) string {
	e, t := env{fields: own}, sqlTypes[typ]
	call := g.fill(e, pick(g, t.aggregates...), 1)
	if t.ordered != nil && g.IntN(2) == 0 {
		call = strings.Replace(g.fill(e, pick(g, t.ordered...), 1), "%s", g.totalOrder(own), 1)
	}
	if g.IntN(4) == 0 {
		call += " FILTER (WHERE " + g.condition(e, 1) + ")"
	}
	return call
}

func (g *generator) direction() string {
	return pick(g, "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}

// totalOrder leaves ties only between rows that are the same.
func (g *generator) totalOrder(fields []field) string {
	var terms []string
	for _, i := range g.Perm(len(fields)) {
		terms = append(terms, fields[i].sql+g.direction())
	}
	return "ORDER BY " + strings.Join(terms, ", ")
}

// window returns a call that gives equal rows interchangeable values, provided that it is the only one
// of its query to tell them apart.
func (g *generator) window(own []field, typ string) string {
	e, partition := env{fields: own}, ""
	if g.IntN(3) > 0 {
		partition = "PARTITION BY " + pick(g, own...).sql + " "
	}
	byPeers := "ORDER BY " + pick(g, own...).sql + g.direction()
	call := g.fill(e, pick(g, sqlTypes[typ].aggregates...), 1)
	bounds := " BETWEEN " + pick(g, "UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW") + " AND " + pick(g, "CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING") +
		pick(g, "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES")
	switch n := g.IntN(6); {
	case n == 0 && typ == "bigint":
		return fmt.Sprintf("%s OVER (%s%s)", pick(g, "rank()", "dense_rank()", "row_number()"), partition, g.totalOrder(own))
	case n < 2 || strings.Contains(call, "DISTINCT") || strings.Contains(call, "WITHIN") || strings.HasPrefix(call, "to_jsonb"):
		call = g.fill(e, strings.ReplaceAll(pick(g, "lag({T})", "lead({T}, 2, {T})", "first_value({T})", "last_value({T})", "nth_value({T}, 2)"), "{T}", "{"+typ+"}"), 1)
		return fmt.Sprintf("%s OVER (%s%s ROWS%s)", call, partition, g.totalOrder(own), bounds)
	case n == 2:
		return fmt.Sprintf("%s OVER (%s%s ROWS%s)", call, partition, g.totalOrder(own), bounds)
	case n == 3:
		return fmt.Sprintf("%s OVER (%s%s GROUPS%s)", call, partition, byPeers, bounds)
	case n == 4:
		return fmt.Sprintf("%s OVER (%sORDER BY %s + 0::bigint%s RANGE%s)", call, partition, g.leaf(e, "int"), g.direction(), bounds)
	}
	return fmt.Sprintf("%s OVER (%s%s)", call, partition, pick(g, "", byPeers))
}
