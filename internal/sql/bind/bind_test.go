package bind

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

var update = flag.Bool("update", false, "rewrite the expected outcomes")

const schema = `
	CREATE TABLE t (id bigint PRIMARY KEY, s smallint, i int DEFAULT 7, r real, f float8, n numeric(12,2),
		city text, v varchar(5), b bool, d date, ts timestamp, tz timestamptz, u uuid);
	CREATE TABLE pair (a int, b int, c text NOT NULL, PRIMARY KEY (b, a));
	CREATE TABLE log (at timestamptz DEFAULT now(), line text)`

func testContext(t testing.TB) Context {
	context := Context{Catalog: catalog.New(), Zone: time.UTC, SearchPath: []string{"public"}, TempSchema: "pg_temp_1"}
	for sql := range strings.SplitSeq(schema, ";") {
		var err error
		if context.Catalog, err = context.Catalog.Apply(mustDefine(t, context, sql)); err != nil {
			t.Fatal(err)
		}
	}
	return context
}

func mustDefine(t testing.TB, context Context, sql string) catalog.Edit {
	t.Helper()
	statements, err := parse.Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	defined, err := Define(statements[0].(ast.Definition), context, nil)
	if err != nil {
		t.Fatal(err)
	}
	return defined.Edit
}

func bindSQL(context Context, sql string) (plan.Statement, []types.Type, error) {
	statements, err := parse.Parse(sql)
	if err != nil {
		return nil, nil, err
	}
	if definition, ok := statements[0].(ast.Definition); ok {
		_, err := Define(definition, context, nil)
		return nil, nil, err
	}
	return Bind(statements[0], context)
}

func mustBind[T plan.Statement](t testing.TB, context Context, sql string) T {
	t.Helper()
	bound, _, err := bindSQL(context, sql)
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return bound.(T)
}

// describe spells what a client learns from preparing a statement.
func describe(names []string, columns, params []types.Type) string {
	parts := []string{"ok"}
	for i, name := range names {
		parts = append(parts, fmt.Sprintf("%s %s", name, columns[i]))
	}
	for i, t := range params {
		parts = append(parts, fmt.Sprintf("$%d %s", i+1, t))
	}
	return strings.Join(parts, " | ")
}

func outcome(context Context, sql string, advice bool) string {
	bound, params, err := bindSQL(context, sql)
	if err != nil {
		e := sqlerr.From(err)
		text := fmt.Sprintf("%s at %d: %s", e.Code, e.Offset, e.Message)
		if advice {
			text += " " + e.Hint + " " + e.Detail
		}
		return strings.Join(strings.Fields(text), " ")
	}
	if query, ok := bound.(*plan.Query); ok {
		return describe(query.Names, expr.Types(query.Node.Columns()), params)
	}
	return describe(nil, nil, params)
}

// checkFile compares each statement of a file, one a line, with the indented outcome below it.
func checkFile(t *testing.T, path string, rewrite bool, outcome func(sql string) string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var fresh strings.Builder
	lines := strings.Split(string(data), "\n")
	for i, line := range lines[:len(lines)-1] {
		if strings.HasPrefix(line, "\t") {
			continue
		}
		fresh.WriteString(line + "\n")
		if line == "" || line[0] == '#' {
			continue
		}
		got := "\t" + outcome(line)
		fresh.WriteString(got + "\n")
		if got != lines[i+1] && !rewrite {
			t.Errorf("%s:%d: %s\n got%s\nwant%s", path, i+1, line, got, lines[i+1])
		}
	}
	if rewrite {
		if err := os.WriteFile(path, []byte(fresh.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

var postgresFiles = []string{"testdata/postgres.txt", "testdata/queries.txt"}

func TestOutcomesArePostgres(t *testing.T) {
	context := testContext(t)
	for _, path := range postgresFiles {
		checkFile(t, path, false, func(sql string) string { return outcome(context, sql, false) })
	}
}

func TestOwnOutcomes(t *testing.T) {
	context := testContext(t)
	checkFile(t, "testdata/own.txt", *update, func(sql string) string { return outcome(context, sql, true) })
}

func TestCreateTable(t *testing.T) {
	context := testContext(t)
	context.Zone = time.FixedZone("", 2*60*60)
	got := mustDefine(t, context, `CREATE TABLE x (a int DEFAULT 1+2, "B" varchar(3) NOT NULL,
		c timestamptz DEFAULT '2020-01-01 12:00', PRIMARY KEY (c, a)) WITH (order_by = '"B" DESC, a')`).Tables[0]
	want := &catalog.Table{
		ID: context.Catalog.LastTableID + 1, Schema: "public", Name: "x", KeyName: "x_pkey", LastColumnID: 3,
		Columns: []catalog.Column{
			{ID: 1, Name: "a", Type: types.Int4.Type(), NotNull: true, Default: "1 + 2"},
			{ID: 2, Name: "B", Type: types.VarcharOf(3), NotNull: true},
			{ID: 3, Name: "c", Type: types.TimestampTZ.Type(), NotNull: true, Default: "'2020-01-01 10:00:00+00'::timestamptz"},
		},
		Key:     []catalog.ColumnID{3, 1},
		OrderBy: []catalog.Order{{Column: 2, Descending: true}, {Column: 1}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	load, err := Load(got, nil, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"1 + 2", "NULL", "'2020-01-01 10:00:00+00'::timestamptz"} {
		if e := load.Defaults[i]; e.String() != want || e.Type != got.Columns[i].Type {
			t.Errorf("default of column %d: got %v, want %s", i, e, want)
		}
	}
}

func TestCopy(t *testing.T) {
	got := mustBind[*plan.CopyFrom](t, testContext(t),
		`COPY log (line) FROM STDIN (QUOTE '''', FORMAT csv, HEADER match, NULL '-', FORCE_NULL *, FORCE_NOT_NULL (line))`)
	want := plan.CopyOptions{
		Format: plan.CopyCSV, Delimiter: ',', Quote: '\'', Escape: '\'', Null: "-", Header: true, MatchHeader: true,
		ForceNull: []catalog.ColumnID{2}, ForceNotNull: []catalog.ColumnID{2},
	}
	if !reflect.DeepEqual(got.Options, want) || got.Defaults[0].String() != "now()" {
		t.Errorf("got %+v with defaults %v", got.Options, got.Defaults)
	}
}

func TestChangesKey(t *testing.T) {
	context := testContext(t)
	for set, want := range map[string]bool{"c = 'x'": false, "a = 1": true, "(c, b) = ('x', 2)": true} {
		update := mustBind[*plan.Update](t, context, "UPDATE pair SET "+set)
		insert := mustBind[*plan.Insert](t, context, "INSERT INTO pair VALUES (1, 2, '') ON CONFLICT (a, b) DO UPDATE SET "+set)
		if update.ChangesKey != want || insert.OnConflict.ChangesKey != want {
			t.Errorf("SET %s: got %v and %v, want %v", set, update.ChangesKey, insert.OnConflict.ChangesKey, want)
		}
	}
}

func TestIntegerColumnsStayBare(t *testing.T) {
	context := testContext(t)
	context.Params = []types.Type{types.Int8.Type()}
	for _, condition := range []string{"s = 5000000000", "$1 < s", "s IN (1, $1)", "s BETWEEN '1' AND $2", "v = 'x'"} {
		filter := mustBind[*plan.Query](t, context, "SELECT FROM t WHERE "+condition).Node.(*plan.Project).Input.(*plan.Filter)
		if filter.Condition.Contains(func(e *expr.Expr) bool { return e.Op == expr.Call || e.Op == expr.Relabel }) {
			t.Errorf("%s holds a conversion", condition)
		}
	}
}

func TestNestingCannotExplode(t *testing.T) {
	const levels = 100
	nested := func(shape string) string {
		sql := "b"
		for range levels {
			sql = fmt.Sprintf(shape, sql)
		}
		return "SELECT " + sql + " FROM t"
	}
	context := testContext(t)
	for _, shape := range []string{"nullif(%s, true)", "(%s BETWEEN b AND b)", "CASE %s WHEN b THEN b WHEN true THEN b END"} {
		project := mustBind[*plan.Query](t, context, nested(shape)).Node.(*plan.Project)
		if size := project.Outputs[0].Expr.Size(); size > levels*len(shape) {
			t.Errorf("%s grew to %d nodes", shape, size)
		}
	}
	if _, _, err := bindSQL(context, nested("(b BETWEEN SYMMETRIC %s AND b)")); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}

func FuzzBind(f *testing.F) {
	data, err := os.ReadFile("testdata/postgres.txt")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line[0] >= 'A' {
			f.Add(line)
		}
	}
	context := testContext(f)
	f.Fuzz(func(t *testing.T, sql string) {
		statements, _ := parse.Parse(sql)
		for _, statement := range statements {
			if _, unbound := statement.(ast.SessionStatement); unbound {
				continue
			}
			if _, _, err := Bind(statement, context); sqlerr.Is(err, sqlerr.InternalError) {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkInsertValues(b *testing.B) {
	context := testContext(b)
	for _, rows := range []int{1, 1000, 10_000} {
		const row = "(1, 2, 3, 4.5, 6.25, 7.75, 'Oslo', 'abc', true, '2020-01-01')"
		sql := "INSERT INTO t VALUES " + row + strings.Repeat(","+row, rows-1)
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustBind[*plan.Insert](b, context, sql)
			}
		})
	}
}

func TestBindingCanBeInterrupted(t *testing.T) {
	statements, err := parse.Parse("SELECT 1, 2, 3")
	if err != nil {
		t.Fatal(err)
	}
	context, asked := testContext(t), 0
	context.Interrupted = func() error {
		if asked++; asked < 2 {
			return nil
		}
		return sqlerr.New(sqlerr.QueryCanceled, "stop")
	}
	if _, _, err := Bind(statements[0], context); !sqlerr.Is(err, sqlerr.QueryCanceled) || asked != 2 {
		t.Errorf("got %v after %d questions", err, asked)
	}
}
