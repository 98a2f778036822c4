package bind

import (
	"cmp"
	"math"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func multidimensional() error { return sqlerr.Unsupported("an array of several dimensions") }

func checkNoArray(element operand) {
	if element.Type.IsArray() {
		fail(element.at(), multidimensional())
	}
}

func (s *scope) elements(e *ast.Array) []operand {
	elements := s.operands(e.Elements)
	for _, element := range elements {
		checkNoArray(element)
	}
	return elements
}

func (s *scope) array(e *ast.Array) *expr.Expr {
	if e.Elements == nil {
		fail(e.At(), sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
	}
	elements := s.elements(e)
	t := commonType(elements, "ARRAY")
	return s.arrayOf(t, s.convertAll(elements, t))
}

// castArray binds ARRAY[...]::t, which casts each element by itself.
func (s *scope) castArray(e *ast.Array, t types.Type) *expr.Expr {
	return s.arrayOf(t.Elem(), mapped(s.elements(e), func(o operand) *expr.Expr { return s.convert(o, t.Elem(), function.Explicit) }))
}

func (b *binder) arrayOf(t types.Type, elements []*expr.Expr) *expr.Expr {
	if len(elements) == 0 {
		return emptyArray(types.ArrayOf(t))
	}
	f, err := function.Resolve(function.ArrayConstructor, mapped(elements, func(*expr.Expr) types.Type { return t.Plain() }))
	check(0, err)
	return expr.NewCall(f, types.ArrayOf(t), elements...)
}

func (s *scope) subscript(e *ast.Subscript) *expr.Expr {
	arg := s.operand(e.Arg)
	if inner, ok := e.Arg.(*ast.Subscript); ok && e.Follows && (inner.Slice || arg.Type.Kind != types.JSONB) {
		fail(arg.at(), multidimensional())
	}
	switch {
	case arg.Type.Kind == types.JSONB:
		return s.jsonbSubscript(arg, e)
	case !arg.Type.IsArray():
		failf(arg.at(), sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", arg.Type.Kind)
	}
	var call *expr.Expr
	if e.Slice {
		call = s.apply(function.Slice, e.At(), arg, s.arrayIndex(e.Index, 1), s.arrayIndex(e.To, math.MaxInt32))
	} else {
		call = s.apply(function.Subscript, e.At(), arg, s.arrayIndex(e.Index, 0))
	}
	call.Type.Mod = arg.Type.Mod
	return call
}

func (s *scope) arrayIndex(syntax ast.Expr, omitted int64) operand {
	if syntax == nil {
		return operand{Expr: expr.NewInt(types.Int4, omitted)}
	}
	index := s.operand(syntax)
	if !function.CanCast(index.Type, types.Int4.Type(), function.Assignment) {
		failf(index.at(), sqlerr.DatatypeMismatch, "array subscript must have type integer")
	}
	return index.with(s.convert(index, types.Int4.Type(), function.Assignment))
}

func (s *scope) jsonbSubscript(arg operand, e *ast.Subscript) *expr.Expr {
	if e.Slice {
		failf(ast.Start(cmp.Or(e.To, e.Index, e.Arg)), sqlerr.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	step, text := s.operand(e.Index), types.Text.Type()
	if !function.CanCast(step.Type, text, function.Implicit) && !function.CanCast(step.Type, types.Int4.Type(), function.Implicit) {
		fail(step.at(), sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", step.Type.Kind).
			WithHint("jsonb subscript must be coercible to either integer or text."))
	}
	return s.apply("jsonb_extract_path", e.At(), arg, step.with(s.convert(step, text, function.Explicit)))
}

func (s *scope) quantifiedArray(e *ast.Quantified) *expr.Expr {
	left, array := s.operand(e.Left), s.operand(e.Array)
	if !array.Type.IsArray() && !isUnknown(array.Type) {
		failf(e.At(), sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	op, isComparison := comparisons[e.Operator]
	if isComparison && !isUnknown(array.Type) {
		comparedAs(op, left, operand{Expr: expr.NewNull(array.Type.Elem())}, e.At())
	}
	call := s.apply(function.Quantified(e.Operator, e.All), e.At(), left, array)
	if isUnknown(array.Type) {
		array.Expr = call.Args[1]
	}

	// As a list, the elements let a scan skip blocks.
	if isIn, isNotIn := op == expr.Eq && !e.All, op == expr.Ne && e.All; isIn || isNotIn {
		if items := knownElements(array.Expr); items != nil && isIn {
			return s.memberOf(s.retyped(left), items, e.At())
		} else if items != nil {
			return expr.NewPredicate(expr.Not, s.memberOf(s.retyped(left), items, e.At()))
		}
	}
	return call
}

// maxListed is the most elements of a constant that are worth an expression each.
const maxListed = 1000

// knownElements returns those of a constructor or a short constant, or nil.
func knownElements(array *expr.Expr) (items []operand) {
	switch {
	case array.Op == expr.Call && array.Func.Name == function.ArrayConstructor:
		return mapped(array.Args, func(e *expr.Expr) operand { return operand{Expr: e} })
	case array.Op == expr.Const && !array.Value.IsNull(0) && vector.ArrayLen(array.Value.Strings[0]) <= maxListed:
		for i := range vector.ArrayLen(array.Value.Strings[0]) {
			one := vector.New(array.Type.Elem())
			one.AppendElements(array.Value.Strings[0], i, i+1)
			items = append(items, operand{Expr: expr.NewConst(one)})
		}
	}
	return items
}
