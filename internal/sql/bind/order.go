package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A sortTerm orders by one of a selection's outputs.
type sortTerm struct {
	ast.Order
	output int
}

// orderBy adds to the outputs whatever the terms need that is not there.
func (s *selection) orderBy(orders []ast.Order, distinct bool) []sortTerm {
	checkListLength(len(orders), "ORDER BY lists")
	var terms []sortTerm
	for _, order := range orders {
		output := s.listed(order.Expr, "ORDER BY")
		if output < 0 {
			e := s.settle(s.operand(order.Expr))
			if output = indexOf(s.outputs, e); output < 0 {
				if distinct {
					failf(ast.Start(order.Expr), sqlerr.InvalidColumnReference,
						"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
				}
				output = len(s.outputs)
				s.addOutput(e.String(), e)
			}
		}
		if !slices.ContainsFunc(terms, func(t sortTerm) bool { return t.output == output }) {
			terms = append(terms, sortTerm{order, output})
		}
	}
	return terms
}

func sorted(input plan.Node, terms []sortTerm) plan.Node {
	if terms == nil {
		return input
	}
	columns := input.Columns()
	return &plan.Sort{Input: input, Keys: mapped(terms, func(t sortTerm) plan.SortKey {
		return plan.SortKey{Column: columns[t.output], Descending: t.Descending, NullsFirst: t.NullsFirst}
	})}
}
