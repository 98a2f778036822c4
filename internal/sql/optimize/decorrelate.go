package optimize

import (
	"cmp"
	"context"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// decorrelate rewrites a lateral join so that its right side runs once, after Neumann and Kemper's "Unnesting
// Arbitrary Queries". What it cannot rewrite stays as it is.
func (ids *idSource) decorrelate(node plan.Node) plan.Node {
	n, ok := node.(*plan.Join)
	if !ok || !n.Lateral {
		return node
	}
	outer := plan.Reads(n.Right, n.Left.Columns())
	if len(outer) == 0 {
		n.Lateral = false
		return n
	}
	u := &unnester{ids: ids, left: n.Left, outer: outer, isOuter: setOf(outer)}
	result := u.rejoin(ids.peel(n))
	if u.failed {
		return n
	}
	if u.with == nil {
		return result
	}
	u.with.Body = result
	return u.with
}

// A subquery is a copy of a lateral join's right side, whose top nodes have become expressions of the join.
type subquery struct {
	kind    plan.JoinKind
	rows    plan.Node
	terms   []*expr.Expr  // what a match must pass
	outputs []plan.Output // the columns that the join takes from it
	mark    expr.Column
	test    *expr.Expr
}

func (s *subquery) exprs() (all []**expr.Expr) {
	for i := range s.terms {
		all = append(all, &s.terms[i])
	}
	for i := range s.outputs {
		all = append(all, &s.outputs[i].Expr)
	}
	if s.test != nil {
		all = append(all, &s.test)
	}
	return all
}

func (ids *idSource) peel(n *plan.Join) *subquery {
	s := &subquery{kind: n.Kind, rows: ids.duplicate(n.Right), terms: expr.Conjuncts(n.Condition), mark: n.Mark, test: n.MarkTest}
	outputs := plan.Renaming(n.Right.Columns(), s.rows.Columns())
	if define(outputs).inlineAll(s.exprs()); n.Kind.OutputsRight() {
		s.outputs = outputs
	}
	for s.absorb(s.rows) {
		s.rows = *s.rows.Inputs()[0]
	}
	return s
}

// absorb takes over the work of a node, if it can.
func (s *subquery) absorb(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Sort:
		return true
	case *plan.Limit:
		count, known := plan.RowCount(n.Count)
		return known && count > 0 && n.Offset == nil && !s.kind.OutputsRight() && len(s.exprs()) == 0
	case *plan.Filter:
		if !n.Condition.IsVolatile() {
			s.terms = append(expr.Conjuncts(n.Condition), s.terms...)
			return true
		}
	case *plan.Project:
		if d := define(n.Outputs); d.canInlineAll(s.exprs()) {
			d.inlineAll(s.exprs())
			return true
		}
	}
	return false
}

// rejoin returns what the lateral join did.
func (u *unnester) rejoin(s *subquery) plan.Node {
	if plan.IsVolatile(s.rows) && u.correlated(s.rows) {
		u.failed = true
		return nil
	}
	switch n := s.rows.(type) {
	case *plan.Values:
		if len(n.Rows) == 1 {
			return s.overOneRow(extended(u.left, rowOf(n, 0).Outputs...))
		}
	case *plan.Aggregate:
		if len(n.Groups) == 0 {
			return s.overOneRow(u.joinTotals(n, s))
		}
	case *plan.Expand:
		if s.kind == plan.Inner {
			n.Input = &plan.Join{Left: u.left, Right: n.Input, Lateral: true}
			return s.overOneRow(n)
		}
	}
	rows, terms := u.lift(s.rows)
	if u.failed {
		return nil
	}
	if s.kind == plan.Left || s.kind == plan.Single {
		rows = u.guardOutputs(s, rows)
	}
	join := &plan.Join{Kind: s.kind, Left: u.left, Right: rows, Condition: expr.AllOf(append(terms, s.terms...)), Mark: s.mark, MarkTest: s.test}
	if !s.kind.OutputsRight() {
		return join
	}
	return &plan.Project{Input: join, Outputs: append(plan.Passing(u.left.Columns()), s.outputs...)}
}

// guardOutputs sees to it that the outputs, which are now computed above an outer join, are NULL without a match.
func (u *unnester) guardOutputs(s *subquery, rows plan.Node) plan.Node {
	columns, matched := columnsOf(rows), u.ids.output(expr.NewBool(true))
	matched.Column.Name = "matched"
	for i, output := range s.outputs {
		if !strictIn(output.Expr).overlaps(columns) {
			s.outputs[i].Expr = output.Expr.OnlyIf(matched.Column.Ref())
		}
	}
	return extended(rows, matched)
}

// overOneRow finishes the join, given its left rows each paired with the one candidate that it has.
func (s *subquery) overOneRow(pairs plan.Node) plan.Node {
	matches := junction(expr.And, s.terms)
	switch s.kind {
	case plan.Inner, plan.Semi:
		pairs = filtered(pairs, s.terms)
	case plan.Anti:
		return &plan.Filter{Input: pairs, Condition: expr.NewPredicate(expr.Distinct, matches, expr.NewBool(true))}
	case plan.Mark:
		test := cmp.Or(s.test, expr.NewBool(true))
		return extended(pairs, plan.Output{Column: s.mark, Expr: expr.NewIf(matches, test, expr.NewBool(false))})
	default:
		for i, output := range s.outputs {
			s.outputs[i].Expr = output.Expr.OnlyIf(matches)
		}
	}
	return extended(pairs, s.outputs...)
}

// joinTotals pairs each left row with the result of an Aggregate without groups. Where its rows were none there
// is no group to join, and the calls get what they make of no rows: 0 for count.
func (u *unnester) joinTotals(n *plan.Aggregate, s *subquery) plan.Node {
	if !u.correlated(n) {
		return &plan.Join{Left: u.left, Right: n}
	}
	terms := u.liftAggregate(n)
	totals := definitions{}
	for _, call := range n.Calls {
		if call.State != nil {
			continue // NULL is the state of no rows
		}
		empty, err := resultOfNoRows(call)
		if u.failed = u.failed || err != nil; err == nil && !empty.IsNull(0) {
			totals[call.Column.ID] = call.Column.Ref().OrElse(expr.NewConst(empty))
		}
	}
	totals.inlineAll(s.exprs())
	return &plan.Join{Kind: plan.Left, Left: u.left, Right: n, Condition: expr.AllOf(terms)}
}

// rowOf returns one row of a Values as a projection of nothing.
func rowOf(n *plan.Values, row int) *plan.Project {
	project := &plan.Project{Input: &plan.Values{Rows: [][]*expr.Expr{nil}}}
	for i, cell := range n.Rows[row] {
		project.Outputs = append(project.Outputs, plan.Output{Column: n.Cols[i], Expr: cell})
	}
	return project
}

func resultOfNoRows(call plan.Call) (*vector.Vector, error) {
	if call.Func.OrderedSet {
		return vector.Null(call.Column.Type), nil
	}
	site := function.Site{Env: &function.Env{Context: context.Background()}, Result: call.Column.Type, Consts: make([]*vector.Vector, len(call.Args))}
	for _, arg := range call.Args {
		site.Args = append(site.Args, arg.Type)
	}
	if call.Merges {
		site.Args = call.Func.Args
	}
	accumulator := call.Func.New(site)
	accumulator.Grow(1)
	result, err := accumulator.Result()
	if err != nil {
		return nil, err
	}
	return result.Clone(), nil
}
