package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// placeAggregate runs an aggregate at the sites if each has whole groups. Otherwise they send states, if the calls have any.
func (d *distributor) placeAggregate(n *plan.Aggregate) (_ plan.Node, atSites bool) {
	d.aggregateBelowOuterJoin(n)
	if n.Input, atSites = d.place(n.Input); !atSites {
		return n, false
	}
	switch {
	case !canTravel(n):
	case fixesShard(n.Input, plan.ExprsOf(n.Groups)):
		return n, true
	case canSplit(n):
		d.split(n)
	}
	n.Input = d.gather(n.Input)
	return n, false
}

func canSplit(n *plan.Aggregate) bool {
	return !slices.ContainsFunc(n.Calls, func(c plan.Call) bool {
		return !c.Mergeable() && (!c.Distinct || anyExpr(n, (*expr.Expr).IsVolatile))
	})
}

// split makes n merge the groups of an Aggregate that it puts below itself.
func (d *distributor) split(n *plan.Aggregate) {
	partial, groups := &plan.Aggregate{Input: n.Input, Groups: n.Groups}, define(n.Groups)
	n.Input, n.Groups = partial, plan.Passing(partial.Columns())
	distinctAtSites := !slices.ContainsFunc(n.Calls, func(c plan.Call) bool {
		return c.Distinct && (!c.Func.Mergeable() || len(c.Order) > 0 || !fixesShard(partial.Input, slices.Concat(plan.ExprsOf(partial.Groups), c.Args)))
	})
	for i, call := range n.Calls {
		if call.Distinct && !distinctAtSites {
			d.groupArguments(&n.Calls[i], partial, groups)
			continue
		}
		own := []plan.Call{call}
		own[0].State, own[0].Negated = nil, false
		n.Calls[i] = plan.SplitCalls(d.ids.column, own)[0]
		n.Calls[i].State, n.Calls[i].Negated = call.State, call.Negated
		partial.Calls = append(partial.Calls, own[0])
	}
}

// groupArguments has a DISTINCT call read more groups of the partial aggregate, so that each site sends a value once.
// A call may read its own Aggregate's groups, which a group may not.
func (d *distributor) groupArguments(call *plan.Call, partial *plan.Aggregate, groups definitions) {
	grouped := func(e *expr.Expr) *expr.Expr {
		e = groups.inline(e)
		i := slices.IndexFunc(partial.Groups, func(o plan.Output) bool { return expr.Equal(o.Expr, e) })
		if i < 0 {
			i, partial.Groups = len(partial.Groups), append(partial.Groups, d.ids.output(e))
		}
		return partial.Groups[i].Column.Ref()
	}
	filter := call.Filter
	argument := func(e *expr.Expr) *expr.Expr {
		if filter != nil { // the other rows must not reach it, since it could fail on them
			e = e.OnlyIf(filter)
		}
		return grouped(e)
	}
	for i, arg := range call.Args {
		call.Args[i] = argument(arg)
	}
	for i, key := range call.Order {
		call.Order[i].Expr = argument(key.Expr)
	}
	if filter != nil {
		call.Filter = grouped(filter)
	}
}

// aggregateBelowOuterJoin serves a join that keeps its right rows, and so runs on the asking node. It has the left side
// reduced to a state for each set of values that the join and the groups read, which n then merges.
func (d *distributor) aggregateBelowOuterJoin(n *plan.Aggregate) {
	join, ok := n.Input.(*plan.Join)
	if !ok || join.Kind != plan.Right && join.Kind != plan.Full || !plan.Any(join.Left, isStoredScan) ||
		anyExpr(join, (*expr.Expr).IsVolatile) || anyExpr(n, (*expr.Expr).IsVolatile) {
		return
	}
	left := columnsOf(join.Left)
	distinct, calls := split(n.Calls, func(c plan.Call) bool { return c.Distinct })
	read := uses{}.add(join.Exprs()).add((&plan.Aggregate{Groups: n.Groups, Calls: distinct}).Exprs())
	keys, _ := split(join.Left.Columns(), read.has)
	if len(keys) == 0 || fixesShard(join.Left, expr.Refs(keys)) ||
		slices.ContainsFunc(keys, func(c expr.Column) bool { return !equalMeansSame(c.Type) }) ||
		slices.ContainsFunc(calls, func(c plan.Call) bool { return !canRunBelowOuterJoin(c, left) }) {
		return
	}
	join.Left = &plan.Aggregate{Input: join.Left, Groups: plan.Passing(keys), Calls: calls}
	merges := plan.SplitCalls(d.ids.column, calls)
	for i, call := range n.Calls {
		if call.Distinct {
			continue
		}
		if n.Calls[i], merges = merges[0], merges[1:]; len(call.Args) == 0 { // count(*), to which a lone right row is one
			n.Calls[i].Args[0] = n.Calls[i].Args[0].OrElse(expr.NewInt(types.Int8, 1))
		}
	}
}

// canRunBelowOuterJoin reports whether a call is count(*), or else reads only left columns, ignores a row of NULLs and
// computes nothing that could fail on a row without a match.
func canRunBelowOuterJoin(c plan.Call, left columnSet) bool {
	if !c.Mergeable() || c.Merges || c.State != nil || c.Filter != nil || !c.Func.IsCompact() {
		return false
	}
	if len(c.Args) == 0 {
		return c.Func.CountsOnly
	}
	isLeft := func(e *expr.Expr) bool { return e.Bare().Op == expr.Ref && left.has(e.Bare().Column) }
	return !c.Func.IsNullable(0) && !slices.ContainsFunc(c.Args, func(e *expr.Expr) bool { return !isLeft(e) })
}
