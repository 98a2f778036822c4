package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// These rules add filters that change no answer, but remove rows before a join has to look at them.

// deriveFilters gives each side of a join whose lone rows leave no trace the terms that derive finds for it.
func deriveFilters(node plan.Node, derive func(term *expr.Expr, side, other joinSide) []*expr.Expr) plan.Node {
	n, ok := node.(*plan.Join)
	if !ok || n.Kind == plan.Full || n.Condition == nil {
		return node
	}
	apply := func(side, other joinSide) {
		var derived []*expr.Expr
		for _, term := range expr.Conjuncts(n.Condition) {
			derived = append(derived, derive(term, side, other)...)
		}
		if len(derived) > 0 {
			*side.node = push(*side.node, derived)
		}
	}
	left, right := joinSide{&n.Left, columnsOf(n.Left)}, joinSide{&n.Right, columnsOf(n.Right)}
	if apply(right, left); n.Kind.DropsLoneLeft() {
		apply(left, right)
	}
	return n
}

type joinSide struct {
	node    *plan.Node
	columns columnSet
}

// implyFilters finds what every arm of an OR demands of one side: (a = 1 AND b = 2) OR (a = 3 AND b = 4)
// implies a = 1 OR a = 3.
func implyFilters(node plan.Node) plan.Node {
	return deriveFilters(node, func(term *expr.Expr, _, other joinSide) []*expr.Expr {
		if term.Op != expr.Or || term.IsVolatile() {
			return nil
		}
		arms := make([]*expr.Expr, len(term.Args))
		for i, arm := range term.Args {
			_, own := split(expr.Conjuncts(arm), other.columns.readBy)
			if arms[i] = expr.AllOf(own); arms[i] == nil {
				return nil
			}
		}
		return conjuncts(junction(expr.Or, arms))
	})
}

// maxBounds is how many of a column's bounds are copied.
const maxBounds = 8

// copyBounds carries comparisons with constants across an equality: a = b AND a < 5 implies b < 5.
func copyBounds(node plan.Node) plan.Node {
	return deriveFilters(node, func(term *expr.Expr, side, other joinSide) (copied []*expr.Expr) {
		if term.Op != expr.Eq {
			return nil
		}
		key, ok := asKey(term, side.columns, other.columns)
		if !ok || key.Left.Bare().Op != expr.Ref {
			return nil
		}
		known, offered := boundsOf(*side.node, key.Left), boundsOf(*other.node, key.Right)
		for _, bound := range offered[:min(len(offered), maxBounds)] {
			same := func(e *expr.Expr) bool {
				return e.Op == bound.Op && slices.EqualFunc(e.Args[1:], bound.Args[1:], expr.Equal)
			}
			if bound.Args[0].Type.Kind == key.Right.Type.Kind && !slices.ContainsFunc(known, same) {
				copied = append(copied, bound.WithArgs(append([]*expr.Expr{key.Left}, bound.Args[1:]...)))
			}
		}
		return copied
	})
}

// boundsOf returns comparisons with constants that hold for e in every row of node in which it is not NULL.
func boundsOf(node plan.Node, e *expr.Expr) []*expr.Expr {
	if e == nil || e.Bare().Op != expr.Ref {
		return nil
	}
	id := e.Bare().Column.ID
	among := func(terms []*expr.Expr) []*expr.Expr {
		bounds, _ := split(terms, func(term *expr.Expr) bool {
			return (term.Op.IsComparison() || term.Op == expr.In) && term.Args[0].Bare().Op == expr.Ref &&
				term.Args[0].Bare().Column.ID == id && !slices.ContainsFunc(term.Args[1:], variesByRow)
		})
		return bounds
	}
	switch n := node.(type) {
	case *plan.Scan:
		return among(n.Filters)
	case *plan.Filter:
		return append(among(expr.Conjuncts(n.Condition)), boundsOf(n.Input, e)...)
	case *plan.Project:
		return boundsOf(n.Input, define(n.Outputs)[id])
	case *plan.Aggregate:
		return boundsOf(n.Input, define(n.Groups)[id])
	case *plan.Join:
		return append(boundsOf(n.Right, e), boundsOf(n.Left, e)...)
	}
	return nil
}

func variesByRow(e *expr.Expr) bool { return len(e.Columns()) > 0 || e.IsVolatile() }
