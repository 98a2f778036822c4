package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

var comparisons = map[string]expr.Op{"=": expr.Eq, "<>": expr.Ne, "<": expr.Lt, "<=": expr.Le, ">": expr.Gt, ">=": expr.Ge}

func (s *scope) operator(e *ast.Operator) *expr.Expr {
	if e.Left == nil {
		return s.apply(e.Name, e.At(), s.operand(e.Right))
	}
	if _, isSubquery := e.Right.(*ast.Subquery); isRow(e.Left) && (isSubquery || isRow(e.Right)) {
		return s.compareRows(e.Name, s.fields(e.Left), s.rowOf(e.Right), e.At())
	}
	left, right := s.operand(e.Left), s.operand(e.Right)
	if op, ok := comparisons[e.Name]; ok {
		return s.compare(op, left, right, e.At())
	}
	return s.apply(e.Name, e.At(), left, right)
}

func (b *binder) compare(op expr.Op, left, right operand, at int) *expr.Expr {
	t := comparedAs(op, left, right, at)
	return expr.NewPredicate(op, b.side(left, t), b.side(right, t))
}

func comparedAs(op expr.Op, left, right operand, at int) types.Type {
	t, ok := function.Comparable(left.Type, right.Type)
	if !ok {
		if op == expr.Distinct {
			op = expr.Eq
		}
		fail(at, sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s %s %s", left.Type.Kind, op, right.Type.Kind).
			WithHint("No operator matches the given name and argument types. %s", castHint))
	}
	return t
}

// side prepares one side of a comparison in type t. Integers of any width compare as they are, which lets a
// scan work on a column's stored form.
func (b *binder) side(o operand, t types.Type) *expr.Expr {
	if o.Type.Kind.IsInteger() && t.Kind.IsInteger() {
		return o.Expr
	}
	return b.fit(o, t)
}

func (s *scope) inList(e *ast.In) *expr.Expr {
	if isRow(e.Arg) && allRows(e.List...) {
		return s.rowIn(e)
	}
	return s.memberOf(s.operand(e.Arg), s.operands(e.List), e.At())
}

func (s *scope) memberOf(arg operand, items []operand, at int) *expr.Expr {
	all := append([]operand{arg}, items...)
	if len(items) == 1 {
		return s.compare(expr.Eq, arg, items[0], at)
	}
	if t, ok := function.CommonType(typesOf(all)); ok {
		if t.Kind == types.Varchar {
			t.Kind = types.Text
		}
		return expr.NewPredicate(expr.In, mapped(all, func(o operand) *expr.Expr { return s.side(o, t.Plain()) })...)
	}
	// Only an untyped argument can be compared with each item of such a list.
	return expr.NewPredicate(expr.Or, mapped(items, func(item operand) *expr.Expr { return s.compare(expr.Eq, arg, item, at) })...)
}

func (s *scope) between(e *ast.Between) *expr.Expr {
	if allRows(e.Arg, e.Low, e.High) {
		return s.rowBetween(e)
	}
	arg, low, high := s.operand(e.Arg), s.operand(e.Low), s.operand(e.High)
	within := func(arg, low, high operand) *expr.Expr {
		return expr.NewPredicate(expr.And, s.compare(expr.Ge, arg, low, e.At()), s.compare(expr.Le, s.retyped(arg), high, e.At()))
	}
	if !e.Symmetric {
		return reuse(arg, func(arg operand) *expr.Expr { return within(arg, low, high) })
	}
	return reuse(arg, func(arg operand) *expr.Expr {
		return expr.NewPredicate(expr.Or, within(arg, low, high), within(s.retyped(arg), s.again(high), s.again(low)))
	})
}
