// Package optimize rewrites a plan into one that gives the same rows with less work.
//
// Each rule stands alone, and a plan is valid before and after it. A rewrite never repeats a volatile call
// and never lets a plan grow without bound. As in PostgreSQL, only CASE guards against errors: a condition may
// meet rows that another would have removed. What depends on a run, such as parameters, now() and the order
// of filters, is left to the executor.
//
// Between normalize and orderJoins a join has no Keys and does not keep its right rows alone, and whatever reads
// columns by position has a Project of its own below it. So rules are free to add and reorder columns.
package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// A rule may change the nodes that it is given, and returns the new root.
type rule func(plan.Node) plan.Node

// Optimize takes a plan over, and returns one whose columns have the same order and types. If the plan has
// joins or windows, it may sample their tables in source, and returns the sizes that it relied on. If source is a
// RollupSource, aggregates may read roll-ups in place of their tables.
func Optimize(node plan.Node, source plan.Source) (plan.Node, Sizes) {
	return Until(nil, node, source)
}

// Until is Optimize, but gives up at the next rule once done is closed. The plan is then of no use.
func Until(done <-chan struct{}, node plan.Node, source plan.Source) (plan.Node, Sizes) {
	ids, stats := idsAfter(node), newStatistics(source)
	for _, apply := range []rule{
		normalize,
		everywhere(simplifyExprs),
		everywhere(ids.inlineShared),
		when(hasAnyJoin, everywhere(relaxSingleJoin), narrowOuterJoins),
		pushFilters,
		everywhere(ids.useRollups(source)),
		when(hasJoins,
			everywhere(lowerLimit),
			downwards(ids.decorrelate),
			everywhere(simplifyExprs),
			everywhere(ids.inlineShared),
			chainLargeJoins,
			narrowOuterJoins,
			pushFilters,
			everywhere(copyBounds),
			downwards(copyBounds),
			downwards(implyFilters),
			everywhere(limitExistence),
		),
		when(isLayered,
			everywhere(dropIdleSort),
			pruneColumns, // so that unused outputs do not keep projections apart
			everywhere(mergeProjection),
			everywhere(simplifyExprs),
			everywhere(lowerLimit),
		),
		ids.reuseColumns,
		when(hasJoins, pruneColumns, orderJoins(ids, stats)),
		everywhere(keyFixedJoin),
		joinTotals(ids, stats),
		pruneColumnsAndJoins,
		everywhere(dropIdleProjection),
		everywhere(limitRanking),
	} {
		select {
		case <-done:
		default:
			node = apply(node)
		}
	}
	return node, stats.sizes()
}

// when applies rules only to plans that pass a test.
func when(test func(plan.Node) bool, rules ...rule) rule {
	return func(node plan.Node) plan.Node {
		if test(node) {
			for _, apply := range rules {
				node = apply(node)
			}
		}
		return node
	}
}

// everywhere applies a rule for one node to all of them, inputs first.
func everywhere(apply rule) rule {
	var walk rule
	walk = func(node plan.Node) plan.Node {
		for _, input := range node.Inputs() {
			*input = walk(*input)
		}
		return apply(node)
	}
	return walk
}

// downwards applies a rule for one node to all of them, inputs last.
func downwards(apply rule) rule {
	var walk rule
	walk = func(node plan.Node) plan.Node {
		node = apply(node)
		for _, input := range node.Inputs() {
			*input = walk(*input)
		}
		return node
	}
	return walk
}

// anyExpr reports whether match holds for one of node's own expressions.
func anyExpr(node plan.Node, match func(*expr.Expr) bool) bool {
	return slices.ContainsFunc(node.Exprs(), func(e **expr.Expr) bool { return match(*e) })
}

// hasJoins overlooks Fixed joins, which leave nothing to choose, so that reading a roll-up samples no table.
func hasJoins(node plan.Node) bool {
	return plan.Any(node, func(n plan.Node) bool {
		join, ok := n.(*plan.Join)
		return ok && !join.Fixed
	})
}

func hasAnyJoin(node plan.Node) bool {
	return plan.Any(node, func(n plan.Node) bool {
		_, ok := n.(*plan.Join)
		return ok
	})
}

// isLayered reports whether a plan is more than a projection of a scan. Such a one may take longer to plan than to run.
func isLayered(node plan.Node) bool {
	project, ok := node.(*plan.Project)
	if ok {
		_, ok = project.Input.(*plan.Scan)
	}
	return !ok
}

// split returns the items that pass a test, and the others.
func split[T any](items []T, test func(T) bool) (passed, failed []T) {
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}
