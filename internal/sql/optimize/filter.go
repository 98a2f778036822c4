package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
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
		volatile, steady := split(conjuncts(n.Condition), (*expr.Expr).IsVolatile)
		return filtered(push(n.Input, append(steady, terms...)), volatile)
	case *plan.Join:
		return pushJoin(n, terms)
	case *plan.Union:
		for i, branch := range n.Branches {
			d := define(plan.Renaming(n.Cols, branch.Columns()))
			lowered, _ = lower(terms, d, d.canInline)
			n.Branches[i] = push(branch, lowered)
		}
		return n
	case *plan.With:
		n.Definition, n.Body = push(n.Definition, nil), push(n.Body, terms)
		return n
	case *plan.Expand:
		terms, lowered = split(terms, setOf(n.Columns()[len(n.Input.Columns()):]).readBy)
	case *plan.Window:
		lowered, terms = split(terms, func(term *expr.Expr) bool { return decidesWholeGroups(term, setOf(n.Partition)) })
	case *plan.Sort:
		lowered, terms = terms, nil
	case *plan.Project:
		d := define(n.Outputs)
		lowered, terms = lower(terms, d, d.canInline)
	case *plan.Aggregate:
		d, keys := define(n.Groups), setOf(n.Columns()[:len(n.Groups)])
		lowered, terms = lower(terms, d, func(term *expr.Expr) bool { return decidesWholeGroups(term, keys) && d.canInline(term) })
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
func decidesWholeGroups(term *expr.Expr, keys columnSet) bool {
	calls := term.Contains(func(part *expr.Expr) bool { return part.Op == expr.Call })
	return len(keys) > 0 && !slices.ContainsFunc(term.Columns(), func(c expr.Column) bool {
		return !keys.has(c) || calls && !equalMeansSame(c.Type)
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
		if term.Op == expr.Or {
			terms = append(terms, factor(term)...)
		} else if !is(term, true) {
			terms = append(terms, term)
		}
	}
	return terms
}

// maxFactors is how many terms of an OR's first arm are looked for in the others.
const maxFactors = 32

// factor takes the terms that all its arms share out of an OR, where a join can find its keys among them.
func factor(or *expr.Expr) []*expr.Expr {
	among := func(terms []*expr.Expr) func(*expr.Expr) bool {
		return func(e *expr.Expr) bool {
			return slices.ContainsFunc(terms, func(term *expr.Expr) bool { return expr.Equal(term, e) })
		}
	}
	common := expr.Conjuncts(or.Args[0])
	common = common[:min(len(common), maxFactors)]
	for _, arm := range or.Args[1:] {
		if common, _ = split(common, among(expr.Conjuncts(arm))); len(common) == 0 {
			return []*expr.Expr{or}
		}
	}
	if or.IsVolatile() {
		return []*expr.Expr{or}
	}
	arms := make([]*expr.Expr, len(or.Args))
	for i, arm := range or.Args {
		_, rest := split(expr.Conjuncts(arm), among(common))
		arms[i] = junction(expr.And, rest)
	}
	return append(common, conjuncts(junction(expr.Or, arms))...)
}

func filtered(node plan.Node, terms []*expr.Expr) plan.Node {
	if len(terms) == 0 {
		return node
	}
	return &plan.Filter{Input: node, Condition: expr.AllOf(terms)}
}
