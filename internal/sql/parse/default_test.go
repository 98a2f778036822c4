package parse

import (
	"fmt"
	"testing"

	"github.com/millrace-db/millrace/internal/sql/ast"
)

func TestADefaultKeepsTheParenthesesThatItNeeds(t *testing.T) {
	for _, statement := range []string{
		`CREATE TABLE t (a text DEFAULT %s)`,
		`CREATE TABLE t (a text CHECK (a > '') CONSTRAINT c DEFAULT %s /* , */ NOT NULL, b int DEFAULT 1)`,
		`CREATE TABLE t (a text DEFAULT %s COLLATE "C" NULL); SELECT 1`,
		`ALTER TABLE t ADD a text DEFAULT %s, ADD b int`,
		`SELECT 1; ALTER TABLE t ALTER a SET DEFAULT %s; SELECT 2`,
		`ALTER TABLE t ALTER a SET DEFAULT %s, ALTER b SET DEFAULT 1`,
	} {
		for _, e := range []string{
			`((true OR false) IS NULL)`, `((NOT true) IS NULL)`, `((1 IS NULL) IS NULL)`,
			`'x' || ((true OR true) = ANY (ARRAY[false, false]))`, `ARRAY[true, (1 IS NULL) IS NULL]::text`,
			`(now() AT TIME ZONE ('Asia/' || 'Tokyo'))`,
		} {
			sql := fmt.Sprintf(statement, e)
			if got := firstDefault(t, sql); got != e {
				t.Errorf("%s stores %s", sql, got)
			}
		}
	}
	if got := firstDefault(t, `CREATE TABLE t (a bool DEFAULT (( 1+2  in (3,4) AND array[1] = '{}' )))`); got != `1 + 2 IN (3, 4) AND ARRAY[1] = '{}'` {
		t.Errorf("an ordinary default is stored as %s", got)
	}
}

func firstDefault(t *testing.T, sql string) string {
	statements, err := Parse(sql)
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.CreateTable:
			return s.Columns[0].Default.SQL
		case *ast.Alter:
			if add, ok := s.Actions[0].(*ast.Add); ok {
				return add.Columns[0].Default.SQL
			}
			return s.Actions[0].(*ast.SetDefault).Default.SQL
		}
	}
	t.Fatalf("%s: %v", sql, err)
	return ""
}
