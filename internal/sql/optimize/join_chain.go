package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// chainLargeJoins serves inner joins of more relations than a joinGraph holds, which are ordered a piece at a
// time. It lines them up so that each shares a term with an earlier one, and no piece needs a cross product.
func chainLargeJoins(node plan.Node) plan.Node {
	inputs, terms := innerInputs(&node)
	if len(inputs) == 1 {
		inputs = node.Inputs()
	}
	for _, input := range inputs {
		*input = chainLargeJoins(*input)
	}
	if len(inputs) <= maxRelations || len(terms) == 0 {
		return node
	}
	owners, neighbors := map[expr.ColumnID]int{}, make([][]int, len(inputs))
	for i, input := range inputs {
		for _, c := range (*input).Columns() {
			owners[c.ID] = i
		}
	}
	for _, term := range terms {
		if columns := term.Columns(); len(columns) > 1 {
			a, b := owners[columns[0].ID], owners[columns[len(columns)-1].ID]
			neighbors[a], neighbors[b] = append(neighbors[a], b), append(neighbors[b], a)
		}
	}
	chain, linked := *inputs[0], make([]bool, len(inputs))
	var link func(i int)
	link = func(i int) {
		if linked[i] = true; i > 0 {
			chain = &plan.Join{Left: chain, Right: *inputs[i]}
		}
		for _, neighbor := range neighbors[i] {
			if !linked[neighbor] {
				link(neighbor)
			}
		}
	}
	for i := 0; i >= 0; i = slices.Index(linked, false) {
		link(i)
	}
	return filtered(chain, terms)
}

// innerInputs returns what a tree of inner joins joins, and on which terms.
func innerInputs(node *plan.Node) (inputs []*plan.Node, terms []*expr.Expr) {
	n, ok := (*node).(*plan.Join)
	if !ok || n.Kind != plan.Inner || !canMove(n) {
		return []*plan.Node{node}, nil
	}
	inputs, terms = innerInputs(&n.Left)
	rightInputs, rightTerms := innerInputs(&n.Right)
	return append(inputs, rightInputs...), append(append(terms, rightTerms...), expr.Conjuncts(n.Condition)...)
}
