package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// pushFilters moves each term of each condition as near to its rows as it can go, best of all into the scan.
func pushFilters(node plan.Node) plan.Node { return push(node, nil) }

// push returns node with the terms applied to it. None of them is volatile.
func push(node plan.Node, terms []*expr.Expr) plan.Node {
	if slices.ContainsFunc(terms, func(term *expr.Expr) bool { return isNull(term) || is(term, false) }) {
		return &plan.Values{Cols: node.Columns()}
	}
	var lowered []*expr.Expr
	switch n := node.(type) {
	case *plan.Scan:
		n.Filters = append(n.Filters, terms...)
		return n
	case *plan.Filter:
		own := conjuncts(n.Condition)
		steady := slices.DeleteFunc(slices.Clone(own), (*expr.Expr).IsVolatile)
		volatile := slices.DeleteFunc(own, func(term *expr.Expr) bool { return !term.IsVolatile() })
		return filtered(push(n.Input, append(steady, terms...)), volatile)
	case *plan.Sort:
		lowered, terms = terms, nil
	case *plan.Project:
		d := define(n.Outputs)
		lowered, terms = lower(terms, d, d.canInline)
	case *plan.Aggregate:
		d := define(n.Groups)
		lowered, terms = lower(terms, d, func(term *expr.Expr) bool { return decidesWholeGroups(term, d) && d.canInline(term) })
	}
	for _, input := range node.Inputs() {
		*input = push(*input, lowered)
	}
	return filtered(node, terms)
}

// lower rewrites the terms that can pass a node over its input, and returns the others as they are.
func lower(terms []*expr.Expr, d definitions, canPass func(*expr.Expr) bool) (lowered, kept []*expr.Expr) {
	for _, term := range terms {
		if canPass(term) {
			lowered = append(lowered, conjuncts(simplify(d.inline(term)))...)
		} else {
			kept = append(kept, term)
		}
	}
	return lowered, kept
}

// decidesWholeGroups reports whether a term reads only group keys, and says the same of every row of a group.
func decidesWholeGroups(term *expr.Expr, keys definitions) bool {
	calls := term.Contains(func(part *expr.Expr) bool { return part.Op == expr.Call })
	return len(keys) > 0 && !slices.ContainsFunc(term.Columns(), func(c expr.Column) bool {
		// A function can tell 1.0 from 1.00, 0 from -0 and a day from 24 hours, which group together.
		k := c.Type.Kind
		return keys[c.ID] == nil || calls && (k == types.Numeric || k == types.Interval || k.Class() == types.FloatClass)
	})
}

// conjuncts splits a condition, for which NULL is as good as false, into the terms that may fail it.
func conjuncts(condition *expr.Expr) []*expr.Expr {
	var terms []*expr.Expr
	for _, term := range expr.Conjuncts(condition) {
		if term.Op == expr.Not && term.Args[0].Op == expr.Distinct {
			if sides := term.Args[0].Args; sides[1].Op == expr.Const && !isNull(sides[1]) {
				terms = append(terms, conjuncts(simplifyNode(expr.NewPredicate(expr.Eq, sides...)))...)
				continue
			}
		}
		if !is(term, true) {
			terms = append(terms, term)
		}
	}
	return terms
}

func filtered(node plan.Node, terms []*expr.Expr) plan.Node {
	if len(terms) == 0 {
		return node
	}
	return &plan.Filter{Input: node, Condition: expr.AllOf(terms)}
}
