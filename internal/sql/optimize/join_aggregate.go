package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

const (
	minReduction = 16      // how many times fewer rows a join must see for aggregating twice to pay
	minFanOut    = 2       // pairs for each streamed row, from which on the pairs are the cost
	manyCells    = 1 << 16 // combinations of keys, past which each row is hashed
)

// aggregateBelowJoin has the streamed side of the join under n reduced to a state for each of its keys, which n then
// merges. That pays if the join multiplies rows, or if n's keys cannot be grouped by their codes.
func (p *planner) aggregateBelowJoin(n *plan.Aggregate, joined estimate) {
	join, ok := n.Input.(*plan.Join)
	if !ok || !canAggregateBelow(n, join) {
		return
	}
	read := uses{}.add(join.Exprs()).add(n.Exprs()[:len(n.Groups)])
	keys, _ := split(join.Left.Columns(), read.has)
	if slices.ContainsFunc(keys, func(c expr.Column) bool { return !equalMeansSame(c.Type) }) ||
		minReduction*max(p.combinations(plan.Passing(keys)), joined.held) > joined.rows ||
		joined.rows < minFanOut*joined.streamed && (len(n.Groups) < 2 || p.combinations(n.Groups) <= manyCells) {
		return
	}
	if join.Kind == plan.Inner {
		// A row without a match must not reach the calls, which could fail on it.
		with, held := p.ids.share(join.Right, "held rows")
		again, renamed := p.ids.readAgain(held)
		semi := &plan.Join{Kind: plan.Semi, Left: join.Left, Right: again}
		for _, key := range join.Keys {
			semi.Keys = append(semi.Keys, plan.JoinKey{Left: key.Left, Right: renamed.inline(key.Right), NullsMatch: key.NullsMatch})
		}
		join.Left, join.Right, with.Body, n.Input = semi, held, join, with
	}
	partial := &plan.Aggregate{Input: join.Left, Groups: plan.Renaming(p.ids.columnsLike(keys), keys), Calls: n.Calls}
	regrouped := define(plan.Renaming(keys, partial.Columns()))
	join.Left, n.Calls = partial, plan.SplitCalls(p.ids.column, partial.Calls)
	regrouped.inlineAll(join.Exprs())
	regrouped.inlineAll(n.Exprs())
}

func canAggregateBelow(n *plan.Aggregate, join *plan.Join) bool {
	if join.Kind != plan.Inner && join.Kind != plan.Left || !canMove(join) || join.Keys == nil || join.Condition != nil {
		return false
	}
	held := columnsOf(join.Right)
	return !anyExpr(n, (*expr.Expr).IsVolatile) &&
		!slices.ContainsFunc(n.Exprs()[len(n.Groups):], func(e **expr.Expr) bool { return held.readBy(*e) }) &&
		!slices.ContainsFunc(n.Calls, func(c plan.Call) bool { return !c.Mergeable() || !c.Func.IsCompact() || c.Merges || c.State != nil })
}

// combinations returns how many different rows the outputs could make.
func (e *estimator) combinations(outputs []plan.Output) float64 {
	product := 1.0
	for _, output := range outputs {
		product = min(product*e.distinct(output.Expr), maxRows)
	}
	return product
}
