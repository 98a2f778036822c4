//go:build services

package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// topQuery returns a query, and whether it fixes the order of its rows.
func (g *generator) topQuery() (sql string, ordered bool) {
	g.usedBig = false
	e, ts := env{subqueries: g.IntN(3)}, g.someTypes(3)
	switch g.IntN(4) {
	case 0: // the only place where values are shown as they were computed
		from, own := g.from(e)
		list := mapTypes(ts, func(typ string) string { return g.expr(env{own, e.subqueries}, typ, 3) })
		return fmt.Sprintf("SELECT %s FROM %s%s", list, from, g.where(e, own)), false
	case 1:
		derived, own := g.derived(e, ts)
		return fmt.Sprintf("SELECT * FROM %s %s", derived, g.totalOrder(own)), true
	}
	return g.query(e, ts), false
}

func mapTypes(ts []string, write func(typ string) string) string {
	list := make([]string, len(ts))
	for i, typ := range ts {
		list[i] = write(typ)
	}
	return strings.Join(list, ", ")
}

func fieldList(fields []field) string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.sql
	}
	return strings.Join(list, ", ")
}

// query returns canonical values of the given types. It may read the fields of outer.
func (g *generator) query(outer env, ts []string) string {
	deeper := env{outer.fields, outer.subqueries - 1}
	switch n := g.IntN(14); {
	case outer.subqueries <= 0 || n > 4:
		return g.selection(outer, ts)
	case n < 2:
		operator := pick(g, "UNION", "INTERSECT", "EXCEPT") + pick(g, "", " ALL")
		return fmt.Sprintf("(%s) %s (%s)", g.query(deeper, ts), operator, g.query(deeper, ts))
	case n == 2:
		derived, own := g.derived(deeper, ts)
		return fmt.Sprintf("SELECT * FROM %s %s LIMIT %d OFFSET %d", derived, g.totalOrder(own), g.IntN(6), g.IntN(2))
	case n == 3:
		derived, own := g.derived(deeper, ts)
		return fmt.Sprintf("SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s", own[0].sql, derived, fieldList(own))
	}
	return g.with(outer, ts)
}

func (g *generator) with(outer env, ts []string) string {
	shared := table{name: g.name("w"), types: g.someTypes(3)}
	definition := g.query(env{outer.fields, outer.subqueries - 1}, shared.types)
	if g.IntN(3) == 0 {
		shared.types = append([]string{"int"}, shared.types...)
		derived, _ := g.derived(env{fields: outer.fields}, shared.types[1:])
		step := env{fields: shared.fields(shared.name)}
		definition = fmt.Sprintf("SELECT 0, * FROM %s %s SELECT c0 + 1, %s FROM %s WHERE c0 < 2", derived, pick(g, "UNION", "UNION ALL"),
			mapTypes(shared.types[1:], func(typ string) string { return canonical(g.expr(step, typ, 1), typ) }), shared.name)
	}
	defer func(before []table) { g.tables = before }(g.tables)
	g.tables = append(slices.Clone(g.tables), shared, shared, shared)
	return fmt.Sprintf("WITH RECURSIVE %s(%s) AS (%s) %s", shared.name, shared.columnList(), definition,
		g.selection(env{outer.fields, outer.subqueries - 1}, ts))
}

func (g *generator) selection(outer env, ts []string) string {
	from, own := g.from(outer)
	all, where := env{slices.Concat(own, own, outer.fields), outer.subqueries}, g.where(outer, own)
	list := func(write func(typ string) string) string {
		return mapTypes(ts, func(typ string) string { return canonical(write(typ), typ) })
	}
	switch g.IntN(6) {
	case 0, 1:
		var keys []field
		for _, i := range g.Perm(len(own))[:min(g.IntN(3), len(own))] {
			keys = append(keys, own[i])
		}
		tail := ""
		if keys != nil {
			tail = " GROUP BY " + fmt.Sprintf(pick(g, "%s", "%s", "%s", "ROLLUP (%s)", "CUBE (%s)"), fieldList(keys))
		}
		if keys == nil || g.IntN(4) == 0 {
			tail += fmt.Sprintf(" HAVING %s %s %d", g.aggregate(own, "bigint"), pick(g, "<>", ">=", "<"), g.IntN(4))
		}
		return fmt.Sprintf("SELECT %s FROM %s%s%s", list(func(typ string) string {
			if slices.ContainsFunc(keys, func(f field) bool { return f.typ == typ }) {
				return g.expr(env{fields: keys}, typ, 1)
			}
			return g.aggregate(own, typ)
		}), from, where, tail)
	case 2:
		windows := 0
		return fmt.Sprintf("SELECT %s FROM %s%s", list(func(typ string) string {
			if windows++; windows == 1 {
				return g.window(own, typ)
			}
			return g.leaf(all, typ)
		}), from, where)
	}
	return fmt.Sprintf("SELECT %s%s FROM %s%s", pick(g, "", "", "DISTINCT "), list(func(typ string) string { return g.expr(all, typ, 2) }), from, where)
}

// where often ties the query's own fields to outer ones.
func (g *generator) where(outer env, own []field) string {
	var terms []string
	if len(outer.fields) > 0 && g.IntN(3) > 0 {
		terms = append(terms, g.link(own, outer.fields, "=", "=", "=", "<", "IS NOT DISTINCT FROM"))
	}
	if g.IntN(2) == 0 {
		terms = append(terms, g.condition(env{slices.Concat(own, outer.fields), outer.subqueries}, 2))
	}
	if terms == nil {
		return ""
	}
	return " WHERE " + strings.Join(terms, " AND ")
}

// link compares a field of each side, if two have one type.
func (g *generator) link(left, right []field, operators ...string) string {
	for range 20 {
		if l, r := pick(g, left...), pick(g, right...); l.typ == r.typ {
			return fmt.Sprint(l.sql, " ", pick(g, operators...), " ", r.sql)
		}
	}
	return "true"
}

func (g *generator) from(outer env) (string, []field) {
	sql, own := g.item(outer)
	for joins := 0; joins < 2 && g.IntN(3) == 0; joins++ {
		kind, scope := pick(g, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"), outer
		lateral := (kind == "JOIN" || kind == "LEFT JOIN") && g.IntN(4) == 0
		var next string
		var fields []field
		if scope.fields = slices.Concat(own, outer.fields); lateral && g.IntN(3) == 0 {
			alias := g.name("u")
			next, fields = fmt.Sprintf("unnest(%s) %s(c0)", g.expr(env{fields: own}, "int[]", 1), alias), []field{{alias + ".c0", "int"}}
		} else if lateral {
			next, fields = g.derived(env{fields: scope.fields}, g.someTypes(2))
			next = "LATERAL " + next
		} else {
			next, fields = g.item(outer)
		}
		on := g.link(own, fields, "=")
		if own = slices.Concat(own, fields); kind != "FULL JOIN" && g.IntN(3) == 0 {
			on += pick(g, " AND ", " AND ", " OR ") + g.condition(env{fields: own}, 1)
		}
		sql = fmt.Sprintf("%s %s %s ON %s", sql, kind, next, on)
	}
	return sql, own
}

func (g *generator) item(outer env) (string, []field) {
	if outer.subqueries > 0 && g.IntN(4) == 0 {
		return g.derived(env{outer.fields, outer.subqueries - 1}, g.someTypes(4))
	}
	t := pick(g, g.tables...)
	for t.big && g.usedBig {
		t = pick(g, g.tables...)
	}
	g.usedBig = g.usedBig || t.big
	alias := g.name("r")
	return t.name + " " + alias, t.fields(alias)
}

func (g *generator) derived(outer env, ts []string) (string, []field) {
	t := table{name: g.name("d"), types: ts}
	return fmt.Sprintf("(%s) %s(%s)", g.query(outer, ts), t.name, t.columnList()), t.fields(t.name)
}
