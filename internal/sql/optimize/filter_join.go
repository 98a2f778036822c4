package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// pushJoin moves the terms from above a join, and those of its own condition, to the side that they concern.
func pushJoin(n *plan.Join, above []*expr.Expr) plan.Node {
	if settled := settleMark(n, above); settled != nil {
		return push(settled, above)
	}
	left, right := columnsOf(n.Left), columnsOf(n.Right)
	if n.Kind == plan.Mark {
		right[n.Mark.ID] = true
	}
	volatile, own := split(conjuncts(n.Condition), (*expr.Expr).IsVolatile)
	if n.Kind == plan.Inner {
		own, above = append(own, above...), nil
	}
	var toLeft, toRight []*expr.Expr
	if n.Kind.DropsLoneLeft() {
		own, toLeft = split(own, right.readBy)
	}
	if n.Kind != plan.Full {
		var passed []*expr.Expr
		above, passed = split(above, right.readBy)
		own, toRight = split(own, left.readBy)
		toLeft = append(toLeft, passed...)
	}
	toRight = append(toRight, mirroredTerms(n, toLeft, left, right)...)
	n.Left, n.Right = push(n.Left, toLeft), push(n.Right, toRight)
	n.Condition = expr.AllOf(append(own, volatile...))
	return filtered(n, above)
}

// settleMark returns a semi or anti join in place of a Mark join whose mark must be true or must be false,
// and otherwise nil. NOT IN stays a Mark join, since a NULL in its list must remove every row.
func settleMark(n *plan.Join, terms []*expr.Expr) plan.Node {
	if n.Kind != plan.Mark {
		return nil
	}
	demands := func(e *expr.Expr) bool {
		return slices.ContainsFunc(terms, func(term *expr.Expr) bool { return expr.Equal(term, e) })
	}
	switch mark := n.Mark.Ref(); {
	case demands(mark):
		n.Kind, n.Condition = plan.Semi, expr.AllOf(append(expr.Conjuncts(n.Condition), expr.Conjuncts(n.MarkTest)...))
	case n.MarkTest == nil && demands(negate(mark)):
		n.Kind = plan.Anti
	default:
		return nil
	}
	known := plan.Output{Column: n.Mark, Expr: expr.NewBool(n.Kind == plan.Semi)}
	n.Mark, n.MarkTest = expr.Column{}, nil
	return extended(n, known)
}

// limitExistence stops at the first row of a subquery that is only asked whether it has any.
func limitExistence(node plan.Node) plan.Node {
	if n, ok := node.(*plan.Join); ok && !n.Kind.OutputsRight() && n.Condition == nil && n.MarkTest == nil {
		n.Right = &plan.Limit{Input: n.Right, Count: expr.NewInt(types.Int8, 1)}
	}
	return node
}
