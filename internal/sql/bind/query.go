package bind

import (
	"fmt"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A selection is a query while it is bound.
type selection struct {
	*scope
	input   plan.Node
	outputs []plan.Output // the select list, then what only ORDER BY needs
	shown   int           // the length of the select list
}

// query returns a node whose columns are the query's result, under their names. An untyped literal or
// parameter in the select list takes its type from wanted, if that is long enough, and else is text.
// Clauses are bound in PostgreSQL's order, which decides the first error and the types of parameters.
func (b *binder) query(q *ast.Query, parent *scope, wanted []types.Type) plan.Node {
	s := &selection{scope: &scope{binder: b, parent: parent, aggregates: &aggregates{}}}
	body, isSelect := q.Body.(*ast.Select)
	if isSelect {
		s.input = s.from(body.From)
	} else {
		s.input = s.values(q.Body.(*ast.Values))
		s.relations = []*relation{newRelation("*VALUES*", ast.Alias{}, s.input.Columns())}
		body = &ast.Select{Targets: []ast.Target{{Expr: &ast.Star{}}}}
	}
	s.selectList(body.Targets, wanted)
	s.input = s.where(s.input, body.Where)
	var having *expr.Expr
	if body.Having != nil {
		having = s.condition(body.Having, "HAVING")
	}
	keys := s.orderBy(q.OrderBy, body.Distinct)
	if body.Grouped || having != nil || s.aggregates.calls != nil {
		s.group(body.GroupBy, having)
	}

	var node plan.Node = &plan.Project{Input: s.input, Outputs: s.outputs}
	if body.Distinct {
		node = s.distinct(node)
	}
	node = s.limit(sorted(node, keys), q)
	if len(s.outputs) > s.shown {
		node = &plan.Project{Input: node, Outputs: s.renew(node.Columns()[:s.shown])}
	}
	return node
}

// renew passes columns on under new ids.
func (b *binder) renew(columns []expr.Column) []plan.Output {
	return mapped(columns, func(c expr.Column) plan.Output { return b.newOutput(c.Name, c.Ref()) })
}

func (s *scope) where(input plan.Node, condition ast.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return &plan.Filter{Input: input, Condition: s.in("WHERE").condition(condition, "WHERE")}
}

func (s *selection) distinct(input plan.Node) plan.Node {
	if s.shown == 0 {
		failf(0, sqlerr.SyntaxError, "SELECT DISTINCT must have at least one column")
	}
	return &plan.Aggregate{Input: input, Groups: s.renew(input.Columns())}
}

func (s *selection) limit(input plan.Node, q *ast.Query) plan.Node {
	limit := &plan.Limit{Input: input, Offset: s.rowCount(q.Offset, "OFFSET"), Count: s.rowCount(q.Limit, "LIMIT")}
	if limit.Count == nil && limit.Offset == nil {
		return input
	}
	return limit
}

// rowCount returns nil for a clause that is absent, ALL or NULL.
func (s *selection) rowCount(count ast.Expr, clause string) *expr.Expr {
	if count == nil {
		return nil
	}
	e := s.argument(s.in(clause).operand(count), types.Int8, clause)
	if e.Columns() != nil {
		failf(ast.Start(count), sqlerr.InvalidColumnReference, "argument of %s must not contain variables", clause)
	}
	if e.Op == expr.Const && e.Value.IsNull(0) {
		return nil
	}
	return e
}

func (s *scope) values(list *ast.Values) plan.Node {
	checkRowLengths(list)
	rows := mapped(list.Rows, s.in("VALUES").operands)
	node := &plan.Values{Rows: mapped(rows, func(row []operand) []*expr.Expr { return make([]*expr.Expr, len(row)) })}
	for i := range rows[0] {
		cells := mapped(rows, func(row []operand) operand { return row[i] })
		t := commonType(cells, "VALUES")
		node.Cols = append(node.Cols, s.newColumn(fmt.Sprintf("column%d", i+1), t))
		for r, cell := range cells {
			node.Rows[r][i] = s.convert(cell, t, function.Implicit)
		}
	}
	return node
}

func checkRowLengths(list *ast.Values) {
	width := len(list.Rows[0])
	checkListLength(width, "VALUES lists")
	if i := slices.IndexFunc(list.Rows, func(row []ast.Expr) bool { return len(row) != width }); i >= 0 {
		failf(ast.Start(list.Rows[i][0]), sqlerr.SyntaxError, "VALUES lists must all be the same length")
	}
}

func checkListLength(entries int, lists string) {
	if entries > maxListEntries {
		failf(0, sqlerr.TooManyColumns, "%s can have at most %d entries", lists, maxListEntries)
	}
}
