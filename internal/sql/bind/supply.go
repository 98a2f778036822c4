package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/types"
)

// supply joins to input the subqueries that the expressions wait for.
func (s *scope) supply(input plan.Node, exprs ...*expr.Expr) plan.Node {
	if len(s.subqueries) == 0 {
		return input
	}
	p := supplier{s, input}
	for _, e := range exprs {
		if e != nil {
			p.walk(e, nil)
		}
	}
	return p.rows
}

// supplied is supply for the expressions of a node that has one input.
func supplied[N plan.Node](s *scope, node N) N {
	input := node.Inputs()[0]
	*input = s.supply(*input, mapped(node.Exprs(), func(e **expr.Expr) *expr.Expr { return *e })...)
	return node
}

func (s *scope) project(input plan.Node, outputs []plan.Output) *plan.Project {
	return supplied(s, &plan.Project{Input: input, Outputs: outputs})
}

func (s *scope) where(input plan.Node, condition ast.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return s.filter(input, s.in("WHERE").condition(condition, "WHERE"))
}

// filter takes a condition that may be nil.
func (s *scope) filter(input plan.Node, condition *expr.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return supplied(s, &plan.Filter{Input: input, Condition: condition})
}

func (s *scope) attachAll(input plan.Node, subqueries []*subquery) plan.Node {
	for _, sub := range subqueries {
		sub.join.Left, sub.join.Lateral = input, firstAfter(sub.reads, s.lastOuter) != nil
		input = sub.join
	}
	return input
}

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

type supplier struct {
	*scope
	rows plan.Node
}

func (p *supplier) walk(e *expr.Expr, place *branch) {
	for i, arg := range e.Args {
		if i > 0 && (e.Op == expr.Case || e.Op == expr.Coalesce || e.Op == expr.Let) {
			p.walk(arg, &branch{place, e, i})
		} else {
			p.walk(arg, place)
		}
	}
	sub := p.waiting(e)
	if sub == nil {
		return
	}
	if test := sub.join.MarkTest; test != nil {
		p.walk(test, place)
	}
	p.rows = p.attachAll(p.rows, []*subquery{sub})
	if place != nil {
		p.guard(sub, place)
	}
}

// guard keeps a subquery from failing for rows that never reach it, in the two ways for which people write a CASE:
// it gives several rows, or it computes its result or its test from the outer row.
func (p *supplier) guard(sub *subquery, place *branch) {
	join := sub.join
	top, isProject := join.Right.(*plan.Project)
	guardsRows := join.Kind == plan.Single && !givesOneRow(join.Right)
	guardsOutput := join.Kind == plan.Single && isProject && len(top.Outputs) == 1 && join.Lateral && computesFrom(top.Outputs[0].Expr, top.Input)
	guardsTest := join.MarkTest != nil && join.MarkTest.Contains(mayFail)
	if !guardsRows && !guardsOutput && !guardsTest {
		return
	}
	reached := place.reached(expr.NewBool(true))
	if reached.Op == expr.Const || reached.IsVolatile() {
		return
	}
	p.repeat(reached.Size(), sub.at)
	if guardsRows || guardsTest {
		join.Condition = reached
	}
	if guardsOutput {
		value := top.Outputs[0].Expr
		top.Outputs[0].Expr = choose(reached, value, expr.NewNull(value.Type))
	}
}

func choose(condition, then, otherwise *expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.Case, Type: then.Type, Args: []*expr.Expr{condition, then, otherwise}}
}

func mayFail(e *expr.Expr) bool { return e.Op == expr.Call }

// computesFrom reports whether e calls a function and reads a column that does not come from its input.
func computesFrom(e *expr.Expr, input plan.Node) bool {
	if !e.Contains(mayFail) {
		return false
	}
	own := input.Columns()
	return e.Contains(func(part *expr.Expr) bool { return part.Op == expr.Ref && expr.Position(own, part.Column.ID) < 0 })
}

// givesOneRow reports whether a node plainly has at most one row.
func givesOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Aggregate:
		return len(n.Groups) == 0
	case *plan.Values:
		return len(n.Rows) <= 1
	case *plan.Limit:
		return expr.Equal(n.Count, expr.NewInt(types.Int8, 1))
	case *plan.Project, *plan.Filter, *plan.Sort:
		return givesOneRow(*n.Inputs()[0])
	}
	return false
}
