package bind

import (
	"fmt"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (s *scope) values(list *ast.Values) plan.Node {
	checkRowLengths(list)
	given := mapped(list.Rows, s.in("VALUES").operands)
	rows := mapped(given, func(row []operand) []*expr.Expr { return make([]*expr.Expr, len(row)) })
	var columns []expr.Column
	for i := range given[0] {
		cells := mapped(given, func(row []operand) operand { return row[i] })
		t := commonType(cells, "VALUES")
		columns = append(columns, s.newColumn(fmt.Sprintf("column%d", i+1), t))
		for r, cell := range cells {
			rows[r][i] = s.convert(cell, t, function.Implicit)
		}
	}
	return s.valuesOf(columns, rows)
}

// valuesOf returns the rows in their order. Each that has a subquery is a query of its own.
func (s *scope) valuesOf(columns []expr.Column, rows [][]*expr.Expr) plan.Node {
	hasSubquery := func(row []*expr.Expr) bool {
		return slices.ContainsFunc(row, func(e *expr.Expr) bool { return s.subqueriesIn(e) != nil })
	}
	if !slices.ContainsFunc(rows, hasSubquery) {
		return &plan.Values{Cols: columns, Rows: rows}
	}
	union := &plan.Union{Cols: columns}
	for len(rows) > 0 {
		own, next := s.fresh(columns), slices.IndexFunc(rows, hasSubquery)
		if next == 0 {
			union.Branches, rows = append(union.Branches, s.project(oneRow(), outputsOf(own, rows[0]))), rows[1:]
			continue
		}
		if next < 0 {
			next = len(rows)
		}
		union.Branches, rows = append(union.Branches, &plan.Values{Cols: own, Rows: rows[:next:next]}), rows[next:]
	}
	return union
}

func outputsOf(columns []expr.Column, values []*expr.Expr) []plan.Output {
	outputs := make([]plan.Output, len(columns))
	for i, column := range columns {
		outputs[i] = plan.Output{Column: column, Expr: values[i]}
	}
	return outputs
}

func checkRowLengths(list *ast.Values) {
	width := len(list.Rows[0])
	checkListLength(width, "VALUES lists")
	if i := slices.IndexFunc(list.Rows, func(row []ast.Expr) bool { return len(row) != width }); i >= 0 {
		failf(ast.Start(list.Rows[i][0]), sqlerr.SyntaxError, "VALUES lists must all be the same length")
	}
}
