package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// aggregates are the calls that one query has made so far. In its expressions, each stands as its column.
type aggregates struct{ calls []plan.Call }

func (a *aggregates) isResult(e *expr.Expr) bool {
	return e.Op == expr.Ref && slices.ContainsFunc(a.calls, func(c plan.Call) bool { return c.Column.ID == e.Column.ID })
}

const inAggregate = "an aggregate"

func (s *scope) aggregate(call *ast.Call) *expr.Expr {
	name := call.Name.Name
	args := s.in(inAggregate).operands(call.Args)
	f, err := aggregate.Resolve(name, typesOf(args))
	check(call.At(), err)
	switch {
	case len(args) == 0 && !call.Star:
		failf(call.At(), sqlerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name)
	case s.clause == inAggregate:
		failf(call.At(), sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case s.aggregates == nil:
		failf(call.At(), sqlerr.GroupingError, "aggregate functions are not allowed in %s", s.clause)
	}
	bound := plan.Call{Func: f, Args: s.pass(args, f.Args), Distinct: call.Distinct}
	if call.Filter != nil {
		bound.Filter = s.in("FILTER").condition(call.Filter, "FILTER")
	}
	i := slices.IndexFunc(s.aggregates.calls, bound.Repeats)
	if i < 0 {
		bound.Column = s.newColumn(bound.String(), f.Result)
		i, s.aggregates.calls = len(s.aggregates.calls), append(s.aggregates.calls, bound)
		checkListLength(i+1, "lists of aggregates")
	}
	e := s.aggregates.calls[i].Column.Ref()
	s.positions[e] = call.At()
	return e
}

// A grouping rewrites expressions over a query's rows into expressions over its groups.
type grouping struct {
	*selection
	node *plan.Aggregate
}

// group puts an Aggregate, and a Filter for having, between the selection's input and its outputs.
func (s *selection) group(terms []ast.Expr, having *expr.Expr) {
	checkListLength(len(terms), "GROUP BY lists")
	g := grouping{s, &plan.Aggregate{Input: s.input, Calls: s.aggregates.calls}}
	for _, term := range terms {
		g.key(g.term(term))
	}
	for i := range s.outputs {
		s.outputs[i].Expr = g.lift(s.outputs[i].Expr)
	}
	s.input = g.node
	if having != nil {
		s.input = &plan.Filter{Input: g.node, Condition: g.lift(having)}
	}
}

// term binds one term of GROUP BY, where a column of the input hides an alias of the same name.
func (g grouping) term(term ast.Expr) *expr.Expr {
	if ref, ok := term.(*ast.ColumnRef); ok && ref.Table.Name == "" {
		if e := g.find(g.relations, ref); e != nil {
			return e
		}
	}
	listed := g.listed(term, "GROUP BY")
	if listed < 0 {
		return g.settle(g.in("GROUP BY").operand(term))
	}
	e := g.outputs[listed].Expr
	e.Contains(func(part *expr.Expr) bool {
		if g.aggregates.isResult(part) {
			failf(g.positions[part], sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
		}
		return false
	})
	return e
}

// key makes e a group key, unless it is one, and returns its column.
func (g grouping) key(e *expr.Expr) expr.Column {
	i := indexOf(g.node.Groups, e)
	if i < 0 {
		i, g.node.Groups = len(g.node.Groups), append(g.node.Groups, g.newOutput(e.String(), e))
	}
	return g.node.Groups[i].Column
}

func (g grouping) lift(e *expr.Expr) *expr.Expr {
	if e.Op == expr.Const || e.Op == expr.Param {
		return e
	}
	if i := indexOf(g.node.Groups, e); i >= 0 {
		return g.node.Groups[i].Column.Ref()
	}
	if e.Op != expr.Ref {
		return e.WithArgs(mapped(e.Args, g.lift))
	}
	for _, r := range g.relations {
		if expr.Position(r.columns, e.Column.ID) < 0 {
			continue
		}
		if !g.hasKeyOf(r) {
			failf(g.positions[e], sqlerr.GroupingError,
				`column "%s.%s" must appear in the GROUP BY clause or be used in an aggregate function`, r.name, e.Column.Name)
		}
		return g.key(e).Ref() // it has one value in each group, so grouping by it changes nothing
	}
	return e
}

func (g grouping) hasKeyOf(r *relation) bool {
	return r.key != nil && !slices.ContainsFunc(r.key, func(c expr.Column) bool { return indexOf(g.node.Groups, c.Ref()) < 0 })
}
