package parse

import (
	"cmp"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sql/ast"
)

func TestAViewKeepsItsWholeQuery(t *testing.T) {
	for _, query := range []string{`SELECT 'é;'`, `(SELECT 1 AS "a b")`, `SELECT $x$;$x$`, `SELECT E'\''`, `SELECT U&'\0041'`, `SELECT 1 U&"a"`, "SELECT 'a'\n'b'"} {
		for _, end := range []string{"", " -- done", "; SELECT 1"} {
			statements, err := Parse(`SELECT 'ü'; CREATE VIEW s.as (a) AS /* c */ ` + query + end)
			if err != nil {
				t.Fatal(err)
			}
			if got := statements[1].(*ast.CreateView).SQL; strings.TrimSpace(got) != query {
				t.Errorf("kept %q of %q", got, query+end)
			}
		}
	}
}

func TestRenameColumns(t *testing.T) {
	for sql, want := range map[string]string{
		`a + public.t . a * lower(a)::a`: `"A" + "A" * lower("A")::a`,
		`'a' || a[1] -- a`:               `'a' || "A"[1] -- a`,
		`NOT"b"AND(b)`:                   `NOT b AND(b)`,
		`extract(year FROM t.year)`:      `extract(year FROM year)`,
	} {
		got, err := RenameColumns(sql, func(name string) string { return cmp.Or(map[string]string{"a": "A"}[name], name) })
		if err != nil || got != want {
			t.Errorf("%s gave %s, %v", sql, got, err)
		}
	}
}
