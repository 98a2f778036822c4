package parse

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// refusals pairs a statement with the feature that its error names.
var refusals = map[string]string{
	"SELECT (SELECT 1 INTO x)":                                              "SELECT INTO",
	"SELECT 1 FROM t FOR UPDATE":                                            "FOR UPDATE",
	"SELECT 1 ORDER BY 1 USING ~<~":                                         "USING",
	"SELECT 1 FROM a ASOF JOIN b USING (x)":                                 "ASOF JOIN",
	"SELECT 1 FROM a asof /**/ LEFT JOIN b ON true":                         "ASOF JOIN",
	"SELECT 1 FROM db.public.t":                                             "database",
	"SELECT (a).*":                                                          "field",
	"SELECT 1 FROM f() AS (a int)":                                          "column definition list",
	"WITH w AS (DELETE FROM t) SELECT 1":                                    "a write in WITH",
	"SELECT a IS JSON":                                                      "JSON",
	"SELECT B'1'":                                                           "bit string",
	`SELECT a COLLATE "de_DE"`:                                              "de_DE",
	"DELETE FROM t RETURNING WITH (OLD AS o) o.a":                           "RETURNING WITH",
	"INSERT INTO t (a[1]) VALUES (1)":                                       "element",
	"INSERT INTO t VALUES (1) ON CONFLICT ((a + 1)) DO NOTHING":             "ON CONFLICT target",
	"UPDATE t SET a[1:2] = b":                                               "slice",
	"CREATE INDEX ON t (a) WHERE b":                                         "partial index",
	"DELETE FROM t WHERE CURRENT OF c":                                      "CURRENT OF",
	"COPY t TO PROGRAM 'gzip'":                                              "PROGRAM",
	"COPY t FROM STDIN WHERE a":                                             "WHERE",
	"CREATE TEMP TABLE t () ON COMMIT DROP":                                 "ON COMMIT",
	"CREATE TABLE t () PARTITION BY hash(a)":                                "PARTITION BY",
	"CREATE RECURSIVE VIEW v (a) AS SELECT 1":                               "RECURSIVE",
	"SELECT; /* c */ create or replace rule r AS ON INSERT TO t DO NOTHING": "CREATE OR REPLACE RULE",
	"DROP SEQUENCE s":                                                       "DROP SEQUENCE",
	"ALTER SCHEMA s RENAME TO t":                                            "ALTER SCHEMA",
	"COMMENT ON TYPE t IS 'x'":                                              "COMMENT ON TYPE",
	"PREPARE TRANSACTION 'x'":                                               "two-phase",
	"SET TRANSACTION SNAPSHOT 'x'":                                          "SNAPSHOT",
}

func TestRefusalsNameTheFeature(t *testing.T) {
	for sql, feature := range refusals {
		if _, err := Parse(sql); !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), feature) {
			t.Errorf("%s: got %v, want a refusal of %s", sql, err, feature)
		}
	}
}

func TestSessionStatements(t *testing.T) {
	yes, no := true, false
	for sql, want := range map[string]ast.Statement{
		"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY":      &ast.Begin{Modes: ast.Modes{Isolation: "repeatable read", ReadOnly: &yes}},
		"START TRANSACTION NOT DEFERRABLE":                      &ast.Begin{Start: true, Modes: ast.Modes{Deferrable: &no}},
		"SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE": &ast.SetTransaction{Session: true, Modes: ast.Modes{ReadOnly: &no}},
		"END AND CHAIN":             &ast.Commit{Chain: true},
		"ROLLBACK TO a":             &ast.RollbackTo{Name: "a"},
		"SET LOCAL a.b = x, 1, 2.5": &ast.Set{Name: "a.b", Local: true, Values: []string{"x", "1", "2.5"}},
		"SET TIME ZONE -3":          &ast.Set{Name: "timezone", Values: []string{"-3"}},
		`SET "TimeZone" TO DEFAULT`: &ast.Set{Name: "timezone"},
		"RESET ALL":                 &ast.Reset{},
		"SHOW TIME ZONE":            &ast.Show{Name: "timezone"},
		"SHOW ALL":                  &ast.Show{},
		"DEALLOCATE ALL":            &ast.Deallocate{},
		"DISCARD TEMPORARY":         &ast.Discard{What: "TEMP"},
	} {
		if got, err := Parse(sql); err != nil || !reflect.DeepEqual(got, []ast.Statement{want}) {
			t.Errorf("%s: got %+v, %v", sql, got, err)
		}
	}
}

func TestSyntaxErrorPositionsAreBytes(t *testing.T) {
	const sql = "SELECT 1; SELECT 'žluť' FROM FROM"
	_, err := Parse(sql)
	if e := sqlerr.From(err); e.Code != sqlerr.SyntaxError || e.Offset != strings.LastIndex(sql, "FROM")+1 {
		t.Errorf("got %+v", e)
	}
}

func TestBadBytes(t *testing.T) {
	for _, sql := range []string{"DELETE FROM t\x00 WHERE false", "SELECT 1 -- \xff", `SELECT E'\xff'`} {
		if _, err := Parse(sql); !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

func nested(open, core, closing string, levels int) string {
	return "SELECT " + strings.Repeat(open, levels) + core + strings.Repeat(closing, levels)
}

func TestLimits(t *testing.T) {
	for name, sql := range map[string]string{
		"size":               "SELECT '" + strings.Repeat("x", maxBytes) + "'",
		"parentheses":        nested("(", "1", ")", 20_000),
		"prefix operators":   nested("NOT ", "a", "", 20_000),
		"infix operators":    nested("", "1", "+1", 2*maxDepth),
		"case":               nested("CASE WHEN t.end THEN ", "1", " END", 2*maxDepth),
		"substring":          nested("substring(", "a", ", 1)", 40),
		"overlay":            nested("overlay(", "a", ", 1)", 40),
		"subqueries":         nested("((SELECT ", "1", ") + 1)", 40),
		"many trials":        nested("substring(a, 1), ", "1", "", 20_000),
		"before a bad token": nested("substring(", "a", ", 1)", 40) + " 'open",
		"before a bad byte":  nested("substring(", "a", ", 1)", 40) + `, E'\xff'`,
		"after a long token": "SELECT '" + strings.Repeat("x", 2*scanWindow) + "';" + nested("substring(", "a", ", 1)", 40),
	} {
		if _, err := Parse(sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLargeStatementsWithinLimits(t *testing.T) {
	for name, sql := range map[string]string{
		"or":         nested("a = 1 OR ", "true", "", 5000),
		"list":       "SELECT a IN (" + strings.Repeat("1, ", 20_000) + "1)",
		"arms":       "SELECT CASE " + strings.Repeat("WHEN a THEN 1 ", 5000) + "END",
		"depth":      nested("f(", "1", ")", 900),
		"substring":  nested("substring(", "a", ", 1)", 10),
		"subqueries": nested("* FROM (SELECT ", "1", ") q", 200),
	} {
		if _, err := Parse(sql); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWindowsCutNoToken(t *testing.T) {
	const tail = `1e+5, 'a''b', $x$ ( $x$, /* ( */ "é" <= E'\u00e9\303\251', 'c'` + "\n'd' -- (\n"
	want := slices.Collect(tokens(tail))
	for cut := 0; cut < len(tail); cut += 3 {
		got := slices.Collect(tokens(strings.Repeat(" ", scanWindow-cut) + tail))
		if !slices.EqualFunc(got, want, func(a, b token) bool { return a.kind == b.kind && a.end-a.start == b.end-b.start }) {
			t.Errorf("cut at %d: got %v, want %v", cut, got, want)
		}
	}
	if whole, err := pg.Scan(tail); err != nil || len(whole.Tokens) != len(want)+2 {
		t.Errorf("got %d tokens besides the two comments; the scanner says %v, %v", len(want), whole, err)
	}
}

func TestParseExpr(t *testing.T) {
	if e, err := ParseExpr("now() -- comment"); err != nil || e.(*ast.Call).Name.Name != "now" {
		t.Errorf("got %v, %v", e, err)
	}
	for _, sql := range []string{"", "1, 2", "1), (2", "1); SELECT (1"} {
		if _, err := ParseExpr(sql); !sqlerr.Is(err, sqlerr.SyntaxError) {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

func TestIdentifiers(t *testing.T) {
	for name, want := range map[string]string{
		"city": "city", "year": "year", "user": `"user"`, "time": `"time"`, "A": `"A"`, "1a": `"1a"`, `a"b`: `"a""b"`, "a b": `"a b"`, "": `""`,
	} {
		if got := QuoteIdent(name); got != want {
			t.Errorf("QuoteIdent(%q) = %s, want %s", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for sql := range refusals {
		f.Add(sql)
	}
	f.Add("CREATE TABLE t (a int DEFAULT -1 PRIMARY KEY) WITH (x = 'y'); SET a = 1; VACUUM (FULL) t")
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := Parse(sql); err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || e.Offset < 0 || e.Offset > len(sql)+1 {
				t.Fatalf("%+v", e)
			}
		}
	})
}
