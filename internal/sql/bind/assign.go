package bind

import (
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const inDefault = "DEFAULT expressions"

// Default returns what a column gets when a write leaves it out: an expression of its type that reads no
// column, and a NULL if it has no default.
func Default(column catalog.Column, zone *time.Location) (e *expr.Expr, _ error) {
	if err := try(func() { e = newBinder(Context{Zone: zone}).defaultOf(column) }); err != nil {
		return nil, err
	}
	return e, nil
}

func (b *binder) defaultOf(column catalog.Column) *expr.Expr {
	if e := b.defaults[column.ID]; e != nil {
		return e
	}
	e := expr.NewNull(column.Type)
	if column.Default != "" {
		err := try(func() {
			syntax, err := parse.ParseExpr(column.Default)
			check(0, err)
			e = b.bindDefault(syntax, column)
		})
		if err != nil {
			err.Offset = 0 // it counts in another text
			fail(0, err.In("default of column %s", column.Name))
		}
	}
	b.defaults[column.ID] = e
	return e
}

func (b *binder) bindDefault(syntax ast.Expr, column catalog.Column) *expr.Expr {
	s := scope{binder: b, clause: inDefault}
	return b.assign(s.operand(syntax), column, "default expression")
}

// assign converts a value to be stored in a column.
func (b *binder) assign(value operand, column catalog.Column, noun string) *expr.Expr {
	if !function.CanCast(value.Type, column.Type, function.Assignment) {
		fail(value.at(), sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but %s is of type %s",
			column.Name, column.Type.Kind, noun, value.Type.Kind).WithHint("You will need to rewrite or cast the expression."))
	}
	return b.convert(value, column.Type, function.Assignment)
}

// stored binds a value of VALUES or SET, which may be DEFAULT.
func (s *scope) stored(value ast.Expr, column catalog.Column) *expr.Expr {
	if _, ok := value.(*ast.Default); ok {
		return s.defaultOf(column)
	}
	return s.assign(s.operand(value), column, "expression")
}

// set returns an expression for each of the table's columns, which is nil where the clause has none.
func (s *scope) set(table *catalog.Table, clause []ast.Assignment) []*expr.Expr {
	row := make([]*expr.Expr, len(table.Columns))
	for _, assignment := range clause {
		column := writable(table, assignment.Column)
		i := catalog.Position(table.Columns, column.ID)
		if row[i] != nil {
			failf(assignment.Column.At(), sqlerr.SyntaxError, "multiple assignments to same column %q", column.Name)
		}
		row[i] = s.stored(assignment.Value, column)
	}
	return row
}

func writable(table *catalog.Table, name ast.Ident) catalog.Column {
	column, ok := table.Column(name.Name)
	if !ok {
		if slices.Contains(catalog.Names(catalog.VisibleHidden), name.Name) {
			failf(name.At(), sqlerr.FeatureNotSupported, "cannot assign to system column %q", name.Name)
		}
		err := sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, table.Name)
		fail(name.At(), suggesting(err, name.Name, catalog.Names(table.Columns)))
	}
	return column
}

// columnList resolves the columns that INSERT or COPY names. No list means all.
func columnList(table *catalog.Table, names []ast.Ident) []catalog.Column {
	if names == nil {
		return table.Columns
	}
	var columns []catalog.Column
	for _, name := range names {
		column := writable(table, name)
		if catalog.Position(columns, column.ID) >= 0 {
			fail(name.At(), repeatedColumn(name.Name))
		}
		columns = append(columns, column)
	}
	return columns
}

func repeatedColumn(name string) error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name)
}
