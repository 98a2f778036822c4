package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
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
		p.guardBranch(sub, place)
	}
}
