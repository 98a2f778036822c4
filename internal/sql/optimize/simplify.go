package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

func simplifyExprs(node plan.Node) plan.Node {
	for _, e := range node.Exprs() {
		*e = simplify(*e)
	}
	return node
}

func simplify(e *expr.Expr) *expr.Expr { return e.Rewrite(simplifyNode) }

const maxFoldedBytes = 256 << 10

// simplifyNode simplifies a node whose arguments are simple already.
func simplifyNode(e *expr.Expr) *expr.Expr {
	if isLeaf(e) {
		return e
	}
	if expr.AllConst(e.Args) && (e.Op != expr.Call || e.Func.Volatility == function.Immutable) {
		// What fails stays, to fail only if a row reaches it. So does a long value, for which only a run has memory.
		if value, err := expr.Evaluate(e, &expr.Env{Func: function.Env{Scratch: memory.ScratchOf(maxFoldedBytes)}}); err == nil {
			return expr.NewConst(value)
		}
	}
	switch {
	case e.Op == expr.And, e.Op == expr.Or:
		return junction(e.Op, e.Args)
	case e.Op == expr.Not:
		return negate(e.Args[0])
	case e.Op.IsComparison():
		return simplifyComparison(e)
	case e.Op == expr.In:
		return uncastList(e)
	case e.Op == expr.Case:
		return dropDeadArms(e)
	}
	return e
}

func isNull(e *expr.Expr) bool { return e.Op == expr.Const && e.Value.IsNull(0) }

// is reports whether a boolean is the given constant.
func is(e *expr.Expr, truth bool) bool {
	return e.Op == expr.Const && !e.Value.IsNull(0) && (e.Value.Ints[0] != 0) == truth
}

// junction builds a flat AND or OR without true and false among its terms.
func junction(op expr.Op, args []*expr.Expr) *expr.Expr {
	decisive := op == expr.Or
	var terms []*expr.Expr
	for _, arg := range args {
		switch {
		case is(arg, decisive):
			return arg
		case arg.Op == op:
			terms = append(terms, arg.Args...)
		case !is(arg, !decisive):
			terms = append(terms, arg)
		}
	}
	switch len(terms) {
	case 0:
		return expr.NewBool(!decisive)
	case 1:
		return terms[0]
	}
	return expr.NewPredicate(op, terms...)
}

// negate pushes a NOT inwards, where scans can use the comparisons. All these laws hold with NULLs too.
func negate(e *expr.Expr) *expr.Expr {
	switch {
	case isNull(e):
		return e
	case e.Op == expr.Const:
		return expr.NewBool(is(e, false))
	case e.Op == expr.Not:
		return e.Args[0]
	case e.Op.IsComparison():
		return expr.NewPredicate(e.Op.Negated(), e.Args...)
	case e.Op == expr.And, e.Op == expr.Or:
		terms := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			terms[i] = negate(arg)
		}
		if e.Op == expr.And {
			return junction(expr.Or, terms)
		}
		return junction(expr.And, terms)
	}
	return expr.NewPredicate(expr.Not, e)
}

func simplifyComparison(e *expr.Expr) *expr.Expr {
	if slices.ContainsFunc(e.Args, isNull) {
		return expr.NewNull(e.Type)
	}
	if left, right := e.Args[0], e.Args[1]; (left.Op == expr.Const || left.Op == expr.Param) && right.Op != expr.Const && right.Op != expr.Param {
		e = expr.NewPredicate(e.Op.Mirrored(), right, left)
	}
	if left, right := e.Args[0], e.Args[1]; left.Type.Kind == types.Bool && right.Op == expr.Const && (e.Op == expr.Eq || e.Op == expr.Ne) {
		if is(right, e.Op == expr.Eq) {
			return left
		}
		return negate(left)
	}
	return uncastComparison(e)
}

// dropDeadArms removes the arms of a CASE that a constant condition keeps from being taken.
func dropDeadArms(e *expr.Expr) *expr.Expr {
	var args []*expr.Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		when, then := e.Args[i], e.Args[i+1]
		if is(when, true) {
			otherwise = then
			break
		}
		if when.Op != expr.Const {
			args = append(args, when, then)
		}
	}
	if args == nil {
		return otherwise
	}
	return e.WithArgs(append(args, otherwise))
}
