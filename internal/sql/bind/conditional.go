package bind

import (
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/types"
)

func (s *scope) caseOf(e *ast.Case) *expr.Expr {
	defer s.forbidSets("CASE")()
	if e.Arg == nil {
		return s.arms(e, func(when ast.When) *expr.Expr { return s.condition(when.Condition, "CASE/WHEN") })
	}
	arg := s.operand(e.Arg)
	return reuse(arg.with(s.settle(arg)), func(arg operand) *expr.Expr {
		return s.arms(e, func(when ast.When) *expr.Expr { return s.compare(expr.Eq, arg, s.operand(when.Condition), when.At()) })
	})
}

func (s *scope) arms(e *ast.Case, condition func(ast.When) *expr.Expr) *expr.Expr {
	// PostgreSQL weighs the ELSE first when it chooses the type.
	results := []operand{{Expr: expr.NewNull(types.Unknown.Type())}}
	var conditions []*expr.Expr
	for _, when := range e.Whens {
		conditions = append(conditions, condition(when))
		results = append(results, s.operand(when.Result))
	}
	if e.Else != nil {
		results[0] = s.operand(e.Else)
	}
	t := commonType(results, "CASE")
	converted := s.convertAll(results, t)
	var args []*expr.Expr
	for i, condition := range conditions {
		args = append(args, condition, converted[i+1])
	}
	return &expr.Expr{Op: expr.Case, Type: t, Args: append(args, converted[0])}
}

func (s *scope) conditional(e *ast.Conditional) *expr.Expr {
	if e.Name == "coalesce" {
		defer s.forbidSets("COALESCE")()
	}
	args := s.operands(e.Args)
	if e.Name == "nullif" {
		return s.nullIf(args[0], args[1], e.At())
	}
	t := commonType(args, strings.ToUpper(e.Name))
	converted := s.convertAll(args, t)
	switch {
	case len(args) == 1:
		return converted[0]
	case e.Name == "coalesce":
		return &expr.Expr{Op: expr.Coalesce, Type: t, Args: converted}
	}
	f, err := function.Resolve(e.Name, mapped(args, func(operand) types.Type { return t.Plain() }))
	check(e.At(), err)
	return expr.NewCall(f, t, converted...)
}

// nullIf has the type that the left side of PostgreSQL's = has. That operator takes two integers, two floats
// or two times as they are, and converts all else.
func (s *scope) nullIf(value, other operand, at int) *expr.Expr {
	t := comparedAs(expr.Eq, value, other, at)
	switch k := value.Type.Kind; {
	case k == t.Kind, k.IsInteger() && t.Kind.IsInteger(), k == types.Float4, k == types.Date, k == types.Timestamp:
		t = value.Type
	}
	return reuse(value.with(s.convert(value, t, function.Implicit)), func(value operand) *expr.Expr {
		return expr.NewIf(s.compare(expr.Eq, value, other, at), expr.NewNull(t), value.Expr)
	})
}
