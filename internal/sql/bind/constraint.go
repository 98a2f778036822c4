package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
)

const (
	inCheck     = "check constraint"
	inGenerated = "column generation expression"
)

// target binds what every write to a table must do.
func (b *binder) target(table *catalog.Table) plan.Target {
	row := b.newRow(table)
	generated := mapped(table.Columns, func(column catalog.Column) (e *expr.Expr) {
		if column.Generated != "" {
			inStored("generated column "+column.Name, func() { e = b.bindGenerated(parseStored(column.Generated), column, table, row) })
		}
		return e
	})
	return plan.Target{Table: table, Row: row, Generated: generated, Checks: b.checksOf(table, row)}
}

func (b *binder) newRow(table *catalog.Table) []expr.Column {
	return mapped(table.Columns, func(c catalog.Column) expr.Column { return b.newColumn(c.Name, c.Type) })
}

// rowByID numbers a table's columns as the catalog does, so that expressions on two versions of it can be compared.
func rowByID(table *catalog.Table) []expr.Column {
	return mapped(table.Columns, func(c catalog.Column) expr.Column {
		return expr.Column{ID: expr.ColumnID(c.ID), Name: c.Name, Type: c.Type}
	})
}

// checksOf returns a table's checks in order of name, as PostgreSQL tries them.
func (b *binder) checksOf(table *catalog.Table, row []expr.Column) []plan.Check {
	checks := mapped(table.Checks, func(c catalog.Check) plan.Check {
		bound := plan.Check{Name: c.Name}
		inStored("constraint "+c.Name, func() { bound.Fails = expr.NewPredicate(expr.Not, b.bindCheck(parseStored(c.SQL), table, row)) })
		return bound
	})
	slices.SortFunc(checks, func(a, b plan.Check) int { return strings.Compare(a.Name, b.Name) })
	return checks
}

// rowScope sees one row of a table, and allows no subquery.
func (b *binder) rowScope(table *catalog.Table, row []expr.Column, clause string) *scope {
	return &scope{binder: b, relations: []*relation{newRelation(table.Name, ast.Alias{}, row)}, clause: clause}
}

func (b *binder) bindCheck(e ast.Expr, table *catalog.Table, row []expr.Column) *expr.Expr {
	return b.rowScope(table, row, inCheck).condition(e, "CHECK")
}

func (b *binder) bindGenerated(e ast.Expr, column catalog.Column, table *catalog.Table, row []expr.Column) *expr.Expr {
	return b.assign(b.rowScope(table, row, inGenerated).operand(e), column, "generation expression")
}
