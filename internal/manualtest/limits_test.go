//go:build unix

package manualtest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// series joins n copies of a term, in which # stands for the copy's number.
func series(n int, term, separator string) string {
	terms := make([]string, n)
	for i := range terms {
		terms[i] = strings.ReplaceAll(term, "#", strconv.Itoa(i+1))
	}
	return strings.Join(terms, separator)
}

func nested(n int, before, core, after string) string {
	return strings.Repeat(before, n) + core + strings.Repeat(after, n)
}

// probes have the start of a row of docs/limits.md, and make SQL that takes n of what the row limits.
// Limits that are slow to reach are left to the tests of their packages.
var probes = []struct {
	row string
	sql func(n int) string
}{
	{"Columns of a table", func(n int) string { return "CREATE TABLE wide (" + series(n, "c# int", ",") + ")" }},
	{"Columns of an index", func(n int) string { return "CREATE INDEX ON wide (" + series(n, "c#", ",") + ")" }},
	{"Checks of a table", func(n int) string { return "CREATE TABLE checked (c int, " + series(n, "CHECK (c <> #)", ",") + ")" }},
	{"Checks of a table", func(n int) string { return "ALTER TABLE checked " + series(n, "ALTER c SET DEFAULT #", ",") }},
	{"Bytes of a password", func(n int) string { return "CREATE USER ann PASSWORD '" + strings.Repeat("x", n) + "'" }},
	{"The length of a `varchar", func(n int) string { return fmt.Sprintf("SELECT ''::varchar(%d)", n) }},
	{"The precision of a `numeric", func(n int) string { return fmt.Sprintf("SELECT 1::numeric(%d)", n) }},
	{"Parameters", func(n int) string {
		return fmt.Sprintf("PREPARE p (%s) AS SELECT $%d::int", series(n-1, "int", ","), n)
	}},
	{"Entries of a select list", func(n int) string { return "SELECT " + series(n, "#", ",") }},
	{"Entries of a select list", func(n int) string { return "SELECT 1 FROM checked GROUP BY " + series(n, "c + #", ",") }},
	{"Entries of a select list", func(n int) string { return "SELECT 1 FROM checked ORDER BY " + series(n-1, "c + #", ",") }},
	{"`FROM` items and subqueries of one", func(n int) string { return "SELECT 1 FROM " + series(n, "checked t#", ",") }},
	{"`FROM` items, subqueries and `WITH`", func(n int) string { return "WITH " + series(n, "w# AS (SELECT 1)", ",") + " SELECT 1" }},
	{"Columns of a join", func(n int) string {
		return "SELECT 1 FROM (" + series(n/1600, "wide t#", " CROSS JOIN ") + " CROSS JOIN (SELECT " + series(n%1600, "# AS c#", ",") + ") rest) j"
	}},
	{"Queries and views inside", func(n int) string { return nested(n-1, "SELECT * FROM (", "SELECT 1", ") q") }},
	{"Terms of `UNION`", func(n int) string { return series(n, "SELECT #", " UNION ALL ") }},
	{"Windows of one", func(n int) string {
		return "SELECT " + series(n, "rank() OVER (ORDER BY c + #)", ",") + " FROM checked"
	}},
	{"Grouping sets", func(n int) string {
		return "SELECT 1 FROM checked GROUP BY GROUPING SETS (" + series(n, "c", ",") + ")"
	}},
	{"Items of one `CUBE`", func(n int) string { return "EXPLAIN SELECT 1 FROM wide GROUP BY CUBE (" + series(n, "c#", ",") + ")" }},
	{"Arguments of `GROUPING`", func(n int) string { return "SELECT GROUPING(" + series(n, "c", ",") + ") FROM checked GROUP BY c" }},
	{"Digits of a `numeric`", func(n int) string { return "SELECT " + strings.Repeat("9", n) + " > 0" }},
	{"Its depth", func(n int) string { return "SELECT '" + nested(n, "[", "", "]") + "'::jsonb" }},
	{"Wildcards of a `LIKE`", func(n int) string { return `SELECT 'a' LIKE '\%` + strings.Repeat("%a", n) + "'" }},
	{"A regular expression", func(n int) string { return "SELECT 'a' ~ '" + strings.Repeat("(a)", n) + "'" }},
}

var (
	figure   = regexp.MustCompile(`\d[\d,]*`)
	sqlState = regexp.MustCompile(`\b\d[\dA-Z]{4}\b`)
)

// limit returns the first figure and the SQLSTATE of a table's row.
func (p page) limit(t *testing.T, row string) (most int, code string) {
	t.Helper()
	cells := regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(row) + `[^|]*\|([^|]*)\|([^|]*)\|`).FindStringSubmatch(p.prose)
	if cells == nil {
		t.Fatalf("%s has no row for %q", p.path, row)
	}
	most, err := strconv.Atoi(strings.ReplaceAll(figure.FindString(cells[1]), ",", ""))
	if err != nil {
		t.Fatal(err)
	}
	return most, sqlState.FindString(cells[2])
}

func TestLimitsAreAsStated(t *testing.T) {
	t.Parallel()
	r, limits := newReader(t, "limits"), readPage(t, "docs/limits.md")
	for _, probe := range probes {
		most, code := limits.limit(t, probe.row)
		if err := r.do(step{sql: true, input: probe.sql(most + 1), shown: "ERROR " + code + ": ..."}); err != nil {
			t.Errorf("%s, at %d: %.300v", probe.row, most+1, err)
		}
		if err := r.do(step{sql: true, input: probe.sql(most)}); err != nil {
			t.Errorf("%s, at %d: %.300v", probe.row, most, err)
		}
	}
}
