package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

const inDefault = "DEFAULT expressions"

func (b *binder) defaultOf(column catalog.Column) *expr.Expr {
	if e := b.defaults[column.ID]; e != nil {
		return e
	}
	e := expr.NewNull(column.Type)
	if column.Default != "" {
		inStored("default of column "+column.Name, func() { e = b.bindDefault(parseStored(column.Default), column) })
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
	refuseGenerated(column, ast.Start(value))
	return s.assign(s.operand(value), column, "expression")
}

func refuseGenerated(column catalog.Column, at int) {
	if column.Generated != "" {
		fail(at, sqlerr.New(sqlerr.GeneratedAlways, "cannot write a non-DEFAULT value to column %q", column.Name).
			WithDetail("It is a generated column."))
	}
}

// set returns an expression for each of the table's columns, given those of the old row. It is nil where the
// clause has none.
func (s *scope) set(table *catalog.Table, old []expr.Column, clause []ast.Assignment) []*expr.Expr {
	row, whole := make([]*expr.Expr, len(table.Columns)), make([]bool, len(table.Columns))
	var fields []operand
	for _, a := range clause {
		column := writable(table, a.Column)
		i := catalog.Position(table.Columns, column.ID)
		if row[i] != nil && (whole[i] || a.Subscripts == nil) {
			failf(a.Column.At(), sqlerr.SyntaxError, "multiple assignments to same column %q", column.Name)
		}
		if whole[i] = a.Subscripts == nil; whole[i] && a.Width == 0 {
			row[i] = s.stored(a.Value, column)
			continue
		}
		refuseGenerated(column, a.Column.At())
		if a.Width == 0 {
			fields = []operand{s.operand(a.Value)}
		} else if a.Field == 0 {
			if fields = s.rowOf(a.Value); len(fields) != a.Width {
				failf(a.Value.At(), sqlerr.SyntaxError, "number of columns does not match number of values")
			}
		}
		value := fields[a.Field]
		if !whole[i] {
			value = value.with(s.withElement(cmp.Or(row[i], s.read(old[i])), a, value))
		}
		row[i] = s.assign(value, column, "expression")
	}
	return row
}

// withElement returns an array or a jsonb document with one element set.
func (s *scope) withElement(whole *expr.Expr, a ast.Assignment, value operand) *expr.Expr {
	at, path, element := a.Column.At(), s.operands(a.Subscripts), catalog.Column{Name: a.Column.Name, Type: whole.Type}
	name := function.SetJSONBPath
	switch {
	case whole.Type.Kind == types.JSONB:
	case !whole.Type.IsArray():
		failf(at, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", whole.Type)
	case len(path) > 1:
		fail(at, multidimensional())
	default:
		name, element.Type = function.SetElement, whole.Type.Elem()
		path[0].Expr = s.argument(path[0], types.Int4, "array subscript")
	}
	value.Expr = s.assign(value, element, "expression")
	return s.apply(name, at, slices.Concat([]operand{{Expr: whole}}, path, []operand{value})...)
}

func writable(table *catalog.Table, name ast.Ident) catalog.Column {
	column, ok := table.Column(name.Name)
	if !ok {
		if slices.Contains(reservedNames, name.Name) {
			failf(name.At(), sqlerr.FeatureNotSupported, "cannot assign to system column %q", name.Name)
		}
		fail(name.At(), noSuchColumn(name.Name, table.Name, catalog.Names(table.Columns)))
	}
	return column
}

func noSuchColumn(name, relation string, known []string) *sqlerr.Error {
	return suggesting(sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, relation), name, known)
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
