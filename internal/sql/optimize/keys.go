package optimize

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// asEquality takes = or IS NOT DISTINCT FROM apart.
func asEquality(term *expr.Expr) (key plan.JoinKey, ok bool) {
	if key.NullsMatch = term.Op == expr.Not && term.Args[0].Op == expr.Distinct; key.NullsMatch {
		term = term.Args[0]
	} else if term.Op != expr.Eq {
		return key, false
	}
	key.Left, key.Right = term.Args[0], term.Args[1]
	return key, !term.IsVolatile()
}

// asKey takes apart an equality between an expression of the left columns and one of the right ones.
func asKey(term *expr.Expr, left, right columnSet) (plan.JoinKey, bool) {
	key, ok := asEquality(term)
	if !ok {
		return key, false
	}
	if right.readBy(key.Left) {
		key.Left, key.Right = key.Right, key.Left
	}
	return key, left.readBy(key.Left) && right.readBy(key.Right) && !right.readBy(key.Left) && !left.readBy(key.Right)
}

func equalityOf(key plan.JoinKey) *expr.Expr {
	if key.NullsMatch {
		return expr.NewPredicate(expr.Not, expr.NewPredicate(expr.Distinct, key.Left, key.Right))
	}
	return expr.NewPredicate(expr.Eq, key.Left, key.Right)
}

// extractKeys turns the equalities in a join's condition into the keys of its hash table.
func extractKeys(n *plan.Join) {
	left, right := columnsOf(n.Left), columnsOf(n.Right)
	var rest []*expr.Expr
	for _, term := range expr.Conjuncts(n.Condition) {
		if key, ok := asKey(term, left, right); ok {
			n.Keys = append(n.Keys, key)
		} else {
			rest = append(rest, term)
		}
	}
	n.Condition = expr.AllOf(rest)
}
