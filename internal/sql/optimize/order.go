package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/window"
)

// dropIdleSort removes a Sort whose order the node above it discards.
func dropIdleSort(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Aggregate:
		if !slices.ContainsFunc(n.Calls, plan.Call.ShowsInputOrder) {
			dropSort(&n.Input)
		}
	case *plan.Join:
		dropSort(&n.Right)
	}
	return node
}

func dropSort(node *plan.Node) {
	switch n := (*node).(type) {
	case *plan.Sort:
		*node = n.Input
		dropSort(node)
	case *plan.Project, *plan.Filter:
		dropSort(n.Inputs()[0])
	}
}

// showsOrder reports whether a node's rows come in an order that a query can count on.
func showsOrder(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Sort, *plan.Expand, *plan.Series, *plan.ReadFiles, *plan.SystemCall, *plan.Union, *plan.Shared:
		return true
	case *plan.Values:
		return len(n.Rows) > 1
	case *plan.Project, *plan.Filter, *plan.Limit, *plan.Window:
		return showsOrder(*n.Inputs()[0])
	case *plan.With:
		return showsOrder(n.Body)
	}
	return false
}

// lowerLimit moves a Limit below projections, where it may meet a Sort and run as a top-N.
func lowerLimit(node plan.Node) plan.Node {
	limit, ok := node.(*plan.Limit)
	if !ok {
		return node
	}
	project, ok := limit.Input.(*plan.Project)
	if !ok {
		return node
	}
	limit.Input = project.Input
	project.Input = lowerLimit(limit)
	return project
}

// limitRanking tells a Window that the filter above it keeps only the first places of each partition.
func limitRanking(node plan.Node) plan.Node {
	filter, ok := node.(*plan.Filter)
	if !ok {
		return node
	}
	n, ok := filter.Input.(*plan.Window)
	if !ok || slices.ContainsFunc(n.Calls, func(c plan.WindowCall) bool { return c.Func.Ranking() == window.NoRanking }) {
		return node
	}
	for _, term := range expr.Conjuncts(filter.Condition) {
		if term.Op != expr.Le && term.Op != expr.Lt && term.Op != expr.Eq {
			continue
		}
		place, bound := term.Args[0].Bare(), term.Args[1].Bare()
		call := slices.IndexFunc(n.Calls, func(c plan.WindowCall) bool { return place.Op == expr.Ref && c.Column.ID == place.Column.ID })
		if call >= 0 && (bound.Op == expr.Const || bound.Op == expr.Param) {
			n.Calls[call].AtMost = bound
			break
		}
	}
	return node
}
