package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// A site has neither the session nor its view of the catalog. What needs those travels only if the asking node can
// compute it beforehand, as it can current_setting('app.tenant')::int.

// canTravel reports whether a site can compute a node's own expressions.
func canTravel(node plan.Node) bool {
	if n, ok := node.(*plan.Expand); ok && slices.ContainsFunc(n.Calls, func(c plan.SetCall) bool { return c.Func.NeedsSession() }) {
		return false
	}
	return !anyExpr(node, func(e *expr.Expr) bool { return !travels(e) })
}

func travels(e *expr.Expr) bool {
	switch {
	case !e.Contains(needsSession), !variesByRow(e):
		return true
	case needsSession(e):
		return false
	case e.Op == expr.Case || e.Op == expr.Coalesce: // a branch that no row takes must not fail
		return travels(e.Args[0]) && !slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return arg.Contains(needsSession) })
	}
	return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !travels(arg) })
}

func needsSession(e *expr.Expr) bool { return e.Op == expr.Call && e.Func.NeedsSession() }

// give moves the parts that need the session out of an expression that travels.
func (ids *idSource) give(e *expr.Expr, given *[]plan.Output) *expr.Expr {
	if !e.Contains(needsSession) {
		return e
	}
	if !variesByRow(e) {
		output := ids.output(e)
		*given = append(*given, output)
		return output.Column.Ref()
	}
	args := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = ids.give(arg, given)
	}
	return e.WithArgs(args)
}
