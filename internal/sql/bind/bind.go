// Package bind resolves a statement's names and types against a catalog, by PostgreSQL's rules.
//
// It reads the syntax tree and the catalog and changes neither. What it returns is a plan that runs as it is;
// every conversion in it is explicit, and every column has an id of its own.
package bind

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/udf"
)

// PostgreSQL's limits.
const (
	maxTableColumns = 1600
	maxListEntries  = 1664 // of a select list, and here of a query's group keys and aggregates too
	maxIndexColumns = 32
	maxParams       = 65535
)

// A Context is what a statement's meaning depends on.
type Context struct {
	Catalog *catalog.Catalog
	Virtual []*catalog.Table // the system tables that are computed
	Params  []types.Type     // of $1, $2 and so on; those that are Unknown or missing are inferred
	Zone    *time.Location   // in which timestamptz literals are read

	SearchPath []string // its schemas need not exist
	TempSchema string   // the session's own, whether or not that exists

	InspectFiles FileInspector // for read_csv and its like
	Functions    udf.Set
	Procedures   []Procedure

	SystemFunctions []SystemFunction

	Interrupted func() error // if not nil, it is asked now and then, and may stop the work

	User    catalog.UserID           // who CURRENT_USER is in a definition
	Require func(catalog.Need) error // if not nil, it is told each privilege that the statement needs, and may refuse
}

// Bind resolves any statement but an ast.SessionStatement or an ast.Definition. It also returns the type of each parameter.
func Bind(statement ast.Statement, context Context) (bound plan.Statement, params []types.Type, err error) {
	b := newBinder(context)
	if err := try(func() { bound = b.statement(statement) }); err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(b.Params, isUnknown); i >= 0 {
		return nil, nil, sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	return bound, b.Params, nil
}

// A binder holds the state of one statement. It fails by a panic that try recovers.
type binder struct {
	Context
	queryState
	lastID   expr.ColumnID
	defaults map[catalog.ColumnID]*expr.Expr // of the table that is written

	records [][]function.SetColumn // the fields of each type of record

	expanding *catalog.View  // whose query is being bound
	expanded  int            // bytes of views
	uses      *uses          // while a view is made
	moments   map[int]string // by position, while SQL that is to be stored is bound
}

func newBinder(context Context) *binder {
	context.Params = slices.Clone(context.Params)
	return &binder{Context: context, defaults: map[catalog.ColumnID]*expr.Expr{}, queryState: newQueryState()}
}

func (b *binder) statement(statement ast.Statement) plan.Statement {
	switch s := statement.(type) {
	case *ast.Query:
		return b.result(s)
	case *ast.Declare:
		return &plan.Declare{Query: *b.result(s.Query), Name: s.Name, Hold: s.Hold}
	case *ast.Insert:
		return b.insert(s)
	case *ast.Update:
		return b.update(s)
	case *ast.Delete:
		return b.delete(s)
	case *ast.CopyFrom:
		return b.copyFrom(s)
	case *ast.CopyTo:
		return b.copyTo(s)
	case *ast.CreateTableAs:
		return b.createTableAs(s)
	case *ast.Truncate:
		return &plan.Truncate{Tables: b.needEach(b.tables(s.Tables), catalog.Truncate)}
	case *ast.CallProcedure:
		return b.callProcedure(s)
	case *ast.Checkpoint:
		return &plan.Checkpoint{}
	case *ast.Vacuum:
		return b.vacuum(s)
	case *ast.Explain:
		return b.explain(s)
	}
	panic(fmt.Sprintf("%T cannot be bound", statement))
}

func (b *binder) result(q *ast.Query) *plan.Query {
	s := b.selection(q, nil, purpose{})
	return &plan.Query{Node: s.input, Names: mapped(s.input.Columns(), func(c expr.Column) string { return c.Name }), Origins: s.origins()}
}

func (b *binder) newColumn(name string, t types.Type) expr.Column {
	b.lastID++
	return expr.Column{ID: b.lastID, Name: name, Type: t}
}

func (b *binder) newOutput(name string, e *expr.Expr) plan.Output {
	return plan.Output{Column: b.newColumn(name, e.Type), Expr: e}
}

type failure struct{ err *sqlerr.Error }

func try(work func()) (err *sqlerr.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failed, ok := cause.(failure)
			if !ok {
				panic(cause)
			}
			err = failed.err
		}
	}()
	work()
	return nil
}

// fail stops binding with err, pointing at a position if it has none.
func fail(at int, err error) { panic(failure{sqlerr.From(err).At(at)}) }

func failf(at int, code sqlerr.Code, format string, args ...any) {
	fail(at, sqlerr.New(code, format, args...))
}

func check(at int, err error) {
	if err != nil {
		fail(at, err)
	}
}

// suggesting returns err with the nearest known name as its hint.
func suggesting(err *sqlerr.Error, name string, known []string) *sqlerr.Error {
	return err.WithHint("%s", sqlerr.Suggest(name, known))
}

func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, x := range list {
		converted[i] = convert(x)
	}
	return converted
}
