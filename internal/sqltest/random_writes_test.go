//go:build services

package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// A table has the columns c0, c1 and so on. A stored one's c0 is an int, and its key if it has one.
type table struct {
	name       string
	types      []string
	keyed, big bool
}

func (t table) fields(alias string) []field {
	fields := make([]field, len(t.types))
	for i, typ := range t.types {
		fields[i] = field{fmt.Sprintf("%s.c%d", alias, i), typ}
	}
	return fields
}

func (t table) columnList() string { return strings.ReplaceAll(fieldList(t.fields("")), ".", "") }

// setUp returns the statements that make and fill the tables. The last one starts empty.
func (g *generator) setUp() []string {
	script := []string{fmt.Sprintf("SET TIME ZONE '%s'", pick(g, zones...))}
	for i, rows := range []int{150, 14, 8, 3, 0} {
		t := table{name: fmt.Sprint("t", i), keyed: g.IntN(3) > 0, big: i == 0}
		t.types = slices.Concat([]string{"int", "int"}, g.someTypes(3), g.someTypes(3))
		var columns []string
		for c, typ := range t.types {
			columns = append(columns, fmt.Sprintf("c%d %s", c, pick(g, sqlTypes[typ].columns...)))
		}
		if t.keyed {
			columns[0] += " PRIMARY KEY"
		}
		script = append(script, fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.Join(columns, ", ")))
		if g.tables = append(g.tables, t); rows > 0 {
			script = append(script, fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, g.rows(t, g.Perm(rows))))
		}
	}
	return script
}

func (g *generator) rows(t table, keys []int) string {
	rows := make([]string, len(keys))
	for i, key := range keys {
		rows[i] = fmt.Sprintf("(%d, %s)", key, mapTypes(t.types[1:], g.literal))
	}
	return strings.Join(rows, ", ")
}

// write returns one change of a table, as Millrace and as PostgreSQL spell it.
func (g *generator) write(t table) (ours, theirs string) {
	g.usedBig = t.big
	own := env{t.fields(t.name), g.IntN(2)}
	assignment := func(e env) string {
		c := 1 + g.IntN(len(t.types)-1)
		return fmt.Sprintf("c%d = %s", c, canonical(g.expr(e, t.types[c], 2), t.types[c]))
	}
	insert := fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, g.rows(t, g.Perm(16)[:1+g.IntN(3)]))
	returning := pick(g, "", " RETURNING "+fieldList(own.fields))
	switch n := g.IntN(8); {
	case n < 2 && t.keyed:
		replace := fmt.Sprintf(" ON CONFLICT (c0) DO UPDATE SET (%s) = (%s)", t.columnList(), fieldList(t.fields("excluded")))
		return insert + returning, insert + replace + returning
	case n == 2 && t.keyed:
		both := env{fields: slices.Concat(own.fields, t.fields("excluded"))}
		ours = insert + " ON CONFLICT (c0) DO " + pick(g, "NOTHING", "UPDATE SET "+assignment(both)+" WHERE "+g.condition(both, 1))
	case n < 3:
		ours = insert
	case n < 5:
		ours = fmt.Sprintf("UPDATE %s SET %s WHERE %s", t.name, assignment(own), g.condition(own, 2))
	case n == 5: // several rows may match, so the new value does not depend on which
		from, fields := g.item(env{})
		ours = fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s", t.name, assignment(own), from, g.link(own.fields, fields, "="))
	case n == 6:
		ours = fmt.Sprintf("DELETE FROM %s WHERE c0 %% 4 = %d AND %s", t.name, g.IntN(4), g.condition(own, 2))
	default:
		from, fields := g.item(env{})
		ours = fmt.Sprintf("DELETE FROM %s USING %s WHERE %s.c0 %% 5 = %d AND %s", t.name, from, t.name, g.IntN(5), g.link(own.fields, fields, "="))
	}
	return ours + returning, ours + returning
}
