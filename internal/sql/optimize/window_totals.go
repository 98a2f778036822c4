package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/window"
)

const (
	minTotalledRows = 10_000 // fewer are soon sorted
	minTotalledSize = 4      // rows of a partition, on average
)

// joinTotals replaces a Window whose calls are all totals of whole partitions by an Aggregate, which is joined to a
// second scan. Nothing is sorted then, and no partition need fit in memory.
func joinTotals(ids *idSource, stats *statistics) rule {
	return everywhere(func(node plan.Node) plan.Node {
		n, ok := node.(*plan.Window)
		if !ok || slices.ContainsFunc(n.Calls, func(c plan.WindowCall) bool { return !isTotal(n, c) }) || !plan.OnlyScans(n.Input) {
			return node
		}
		p := newPlanner(ids, stats)
		if _, input := p.plan(n.Input); input.rows < max(minTotalledRows, minTotalledSize*p.combinations(plan.Passing(n.Partition))) {
			return node
		}
		totals := &plan.Aggregate{Input: ids.duplicate(n.Input)}
		join := &plan.Join{Left: n.Input, Right: totals}
		for _, c := range n.Partition {
			key := ids.output(c.Ref())
			totals.Groups = append(totals.Groups, key)
			join.Keys = append(join.Keys, plan.JoinKey{Left: c.Ref(), Right: key.Column.Ref(), NullsMatch: true})
		}
		for _, c := range n.Calls {
			totals.Calls = append(totals.Calls, plan.Call{Column: c.Column, Func: c.Func.Aggregate, Args: c.Args, Filter: c.Filter})
		}
		define(plan.Renaming(n.Input.Columns(), totals.Input.Columns())).inlineAll(totals.Exprs())
		return join
	})
}

// isTotal reports whether a call gives each row an aggregate of its whole partition, in any order.
func isTotal(n *plan.Window, c plan.WindowCall) bool {
	reachesEnd := c.Frame.End == window.UnboundedFollowing || c.Frame == window.DefaultFrame && len(n.Order) == 0
	return c.Func.IsAggregate() && c.Func.Aggregate.Mergeable() && !slices.ContainsFunc(c.Args, (*expr.Expr).IsVolatile) &&
		(c.Filter == nil || !c.Filter.IsVolatile()) &&
		c.Frame.Start == window.UnboundedPreceding && reachesEnd && c.Frame.Exclude == window.ExcludeNoOthers
}
