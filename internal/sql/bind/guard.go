package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// A subquery is a join, so it also runs for the rows that never reach its branch of a CASE. A guard keeps those rows
// from making it fail.

// A branch is a place in an expression that only some rows reach. A nil branch is reached by all.
type branch struct {
	outer *branch
	of    *expr.Expr // a Case, Coalesce or Let
	arg   int
}

// reached returns the condition under which a row gets to the branch and passes inner.
func (b *branch) reached(inner *expr.Expr) *expr.Expr {
	if b == nil {
		return inner
	}
	args, no := b.of.Args, expr.NewBool(false)
	switch b.of.Op {
	case expr.Let:
		if inner.Op != expr.Const {
			inner = expr.NewPredicate(expr.Let, args[0], inner)
		}
	case expr.Coalesce:
		var arms []*expr.Expr
		for _, earlier := range args[:b.arg] {
			arms = append(arms, expr.NewPredicate(expr.Not, expr.NewPredicate(expr.IsNull, earlier)), no)
		}
		inner = expr.NewPredicate(expr.Case, append(arms, inner)...)
	default:
		var arms []*expr.Expr
		for i := 0; i+1 < b.arg; i += 2 {
			arms = append(arms, args[i], no)
		}
		if isResult := b.arg%2 == 1; isResult {
			arms, inner = append(arms, args[b.arg-1], inner), no
		}
		inner = expr.NewPredicate(expr.Case, append(arms, inner)...)
	}
	return b.outer.reached(inner)
}

// guardBranch takes a subquery that has just been joined.
func (b *binder) guardBranch(sub *subquery, place *branch) {
	join, g := sub.join, &guard{binder: b, sub: sub, place: place, inner: map[expr.ColumnID]bool{}}
	if atMostOne, _ := plan.OneRow(join.Right); join.Kind == plan.Single && !atMostOne || join.MarkTest != nil && join.MarkTest.Contains(isCall) {
		join.Condition = g.reached()
	}
	if join.Lateral || !plan.IsVolatile(join.Right) { // or it would no longer run just once
		g.protect(join.Right)
	}
}

type guard struct {
	*binder
	sub   *subquery
	place *branch
	inner map[expr.ColumnID]bool // whether a column of the subquery owes nothing to the outer row
}

// reached returns the condition for one more use, or nil if it cannot be known beforehand or always holds.
func (g *guard) reached() *expr.Expr {
	condition := g.place.reached(expr.NewBool(true))
	if condition.Op == expr.Const || condition.IsVolatile() {
		return nil
	}
	g.repeat(condition.Size(), g.sub.at)
	return condition
}

// ifReached returns e, or NULL for the rows that do not reach the branch.
func (g *guard) ifReached(e *expr.Expr) *expr.Expr {
	condition := g.reached()
	if condition == nil {
		return e
	}
	g.sub.join.Lateral = true
	return e.OnlyIf(condition)
}

// protect guards what a tree computes from the outer row, and a scalar subquery's result. It leaves windows and limits
// alone, for which a NULL is an error or lifts the limit.
func (g *guard) protect(node plan.Node) {
	for _, input := range node.Inputs() {
		g.protect(*input)
	}
	switch n := node.(type) {
	case *plan.Project:
		isResult := node == g.sub.join.Right && g.sub.join.Kind == plan.Single
		for i, output := range n.Outputs {
			if g.inner[output.Column.ID] = !g.readsOuter(output.Expr); isResult && output.Expr.Contains(isCall) {
				n.Outputs[i].Expr = g.ifReached(output.Expr)
			} else {
				n.Outputs[i].Expr = g.calls(output.Expr)
			}
		}
	case *plan.Aggregate:
		for i, group := range n.Groups {
			n.Groups[i].Expr = g.calls(group.Expr)
		}
		for i, call := range n.Calls {
			if slices.ContainsFunc(call.Args, g.readsOuter) || call.Filter != nil && g.readsOuter(call.Filter) {
				n.Calls[i].Filter = g.ifReached(cmp.Or(call.Filter, expr.NewBool(true)))
			}
		}
	case *plan.Expand, *plan.Series: // a NULL argument gives no rows
		for _, arg := range node.Exprs() {
			if g.readsOuter(*arg) {
				*arg = g.ifReached(*arg)
			}
		}
	case *plan.Filter, *plan.Join, *plan.Values:
		for _, e := range node.Exprs() {
			*e = g.calls(*e)
		}
	}
	for _, c := range plan.OwnColumns(node) {
		if _, known := g.inner[c.ID]; !known {
			g.inner[c.ID] = true
		}
	}
}

// calls guards each outermost call that reads the outer row. An equality with one can still be the key of a join.
func (g *guard) calls(e *expr.Expr) *expr.Expr {
	switch {
	case !g.readsOuter(e):
		return e
	case isCall(e):
		return g.ifReached(e)
	}
	return e.WithArgs(mapped(e.Args, g.calls))
}

func (g *guard) readsOuter(e *expr.Expr) bool {
	return slices.ContainsFunc(e.Columns(), func(c expr.Column) bool { return !g.inner[c.ID] })
}

func isCall(e *expr.Expr) bool { return e.Op == expr.Call }
