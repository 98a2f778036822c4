package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// This file refuses the queries that writes could not keep up to date, each with its reason and what to write instead.

func refuseInRollup(what, why, instead string) {
	fail(0, sqlerr.Unsupported("%s in a materialized view", what).WithDetail("%s", why).WithHint("%s", instead))
}

const (
	rowByRow      = "A roll-up is kept from each written row alone, without reading any other."
	groupByGroup  = "A roll-up keeps each group by itself, and this depends on the other groups."
	inViewOverIt  = "Leave it out, and put it in an ordinary view over the roll-up."
	inRankingView = "Keep all groups in the roll-up, and rank them in an ordinary view over it, with ORDER BY and LIMIT or with rank() OVER (...)."
)

func refuseSubquery() {
	refuseInRollup("a subquery or WITH", rowByRow, "Aggregate the table directly, and put the rest in an ordinary view over the roll-up.")
}

func refuseGroupingSets() {
	refuseInRollup("GROUPING SETS, ROLLUP or CUBE", "A roll-up has one set of groups.",
		"Group by all of the columns, and take the sets in an ordinary view over it; or make a roll-up for each set.")
}

func checkRollupClauses(s *ast.CreateRollup) {
	q := s.Query
	body, isSelect := q.Body.(*ast.Select)
	switch {
	case q.With != nil:
		refuseSubquery()
	case !isSelect:
		refuseInRollup("UNION, INTERSECT, EXCEPT or VALUES", "A roll-up aggregates one table.",
			"Make a roll-up for each SELECT, and combine them in an ordinary view.")
	case !q.IsBare():
		refuseInRollup("ORDER BY, LIMIT or OFFSET", "A correction can bring any group to the top, so a roll-up keeps them all, in no order.", inRankingView)
	case body.Distinct || body.DistinctOn != nil:
		refuseInRollup("SELECT DISTINCT", "A row can only be taken back from a group that counts its rows.", "GROUP BY those columns, and add count(*).")
	case slices.ContainsFunc(body.GroupBy, func(e ast.Expr) bool { _, ok := e.(*ast.GroupingSets); return ok }):
		refuseGroupingSets()
	case slices.ContainsFunc(body.From, isDerived):
		refuseSubquery()
	}
}

func isDerived(from ast.From) bool {
	if join, ok := from.(*ast.Join); ok {
		return isDerived(join.Left) || isDerived(join.Right)
	}
	_, ok := from.(*ast.Derived)
	return ok
}

// checkMaintainable passes only a Project, over HAVING if any, over an Aggregate of one table's own rows.
func (d *definition) checkMaintainable(rows plan.Node) {
	if len(d.subqueries) > 0 {
		refuseSubquery()
	}
	for _, use := range d.uses.list {
		d.checkBase(use)
	}
	var groups *plan.Aggregate
	for node := rows; node != nil; {
		switch n := node.(type) {
		case *plan.Project, *plan.Filter:
		case *plan.Aggregate:
			groups = n
		case *plan.Expand:
			if groups == nil && plan.Any(n, isAggregate) {
				refuseInRollup("a set-returning function over groups", "A roll-up has one row for each group.", inViewOverIt)
			}
			for _, call := range n.Calls {
				checkImmutable(call.Func)
			}
		case *plan.Scan:
			checkNoHiddenColumns(n)
		case *plan.Window:
			refuseInRollup("a window function", groupByGroup, inRankingView)
		case *plan.With, *plan.Union:
			refuseGroupingSets()
		case *plan.Join:
			refuseInRollup("a join", rowByRow, "Roll up one table by the join's key, and join the roll-up in an ordinary view. "+
				"To expand a row's own array or jsonb, list the function after the table and a comma.")
		default:
			refuseInRollup("a query that reads no table", "A roll-up is kept by the writes to its table.", "Use CREATE TABLE AS or CREATE VIEW.")
		}
		inputs := node.Inputs()
		if node = nil; len(inputs) > 0 {
			node = *inputs[0]
		}
	}
	if groups == nil || len(groups.Calls) == 0 {
		refuseInRollup("a query without an aggregate", "A roll-up stores the totals of groups, not a copy of rows.",
			"Add an aggregate such as count(*); or use CREATE VIEW, or CREATE TABLE AS for a copy.")
	}
	for _, call := range groups.Calls {
		checkMergeable(call)
	}
	plan.VisitExprs(rows, func(e **expr.Expr) {
		(*e).Visit(func(part *expr.Expr) {
			if part.Op == expr.Call {
				checkImmutable(part.Func)
			}

		})
	})
}

func isAggregate(node plan.Node) bool {
	_, is := node.(*plan.Aggregate)
	return is
}

func (d *definition) checkBase(use catalog.Use) {
	const ownWrites = "A roll-up is kept by the writes to its table, and nothing writes to this."
	switch view := d.Catalog.View(use.Relation); {
	case view != nil && view.Rollup != nil:
		refuseInRollup("reading "+describeView(view), ownWrites,
			"Define it on the base table, "+d.Catalog.Table(view.Rollup.Table).Name+", or use an ordinary view.")
	case view != nil:
		refuseInRollup("reading "+describeView(view), ownWrites, "Define it on the base table, with the view's expressions and conditions written out.")
	case use.Relation.IsSystem():
		refuseInRollup("reading system table "+use.Name, "Only a user's table can have roll-ups.", "Use CREATE VIEW.")
	case use.Home == d.TempSchema:
		refuseInRollup("reading temporary table "+use.Name, "The table ends with the session.", "Use a temporary view, or a table that is not temporary.")
	}
}

func checkNoHiddenColumns(scan *plan.Scan) {
	for _, c := range scan.Read {
		if c.Stored < 0 {
			refuseInRollup("hidden column "+c.Column.Name, "It describes how a row was stored, and is not part of what was written.",
				"Use a column of the table. One with DEFAULT now() can stand for _written_at.")
		}
	}
}

func checkImmutable(f *function.Func) {
	if f.Name == function.Sampled {
		refuseInRollup("TABLESAMPLE", "A roll-up counts every row that is written.", "Leave it out, or choose the rows with WHERE.")
	}
	if f.Volatility != function.Immutable && !f.ReadsOnlyZone() {
		refuseInRollup(f.Name+"()", "Its value can change while the rows stay the same.",
			"Group by a time bucket or a stored column, and apply the function in a query or an ordinary view over the roll-up. "+
				"To forget old groups, give the roll-up a retention.")
	}
}

// mergeableStandIns says what to use for the aggregates that keep all of their rows.
var mergeableStandIns = map[string]string{
	"percentile_cont": "Use approx_percentile.",
	"percentile_disc": "Use approx_percentile.",
	"mode":            "Use approx_top_k, or group by the value too and rank the counts in an ordinary view.",
}

func checkMergeable(call plan.Call) {
	switch f := call.Func; {
	case !f.Mergeable():
		refuseInRollup("aggregate "+f.Name, "It needs all of a group's rows, or their order, so its parts cannot be merged.",
			cmp.Or(mergeableStandIns[f.Name], "Group by the value too, and collect the groups in an ordinary view over the roll-up."))
	case len(call.Order) > 0:
		refuseInRollup("ORDER BY within "+f.Name, "A roll-up merges its parts in any order.", "Leave it out: the aggregate does not depend on it.")
	case call.Distinct && (len(call.Args) != 1 || f.IsNullable(0)):
		refuseInRollup("DISTINCT within "+f.Name, "A roll-up counts the distinct values of one argument only.",
			"Group by the arguments too, and aggregate the groups in an ordinary view over the roll-up.")
	}
}
