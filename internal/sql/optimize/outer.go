package optimize

import (
	"maps"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// narrowOuterJoins stops an outer join from making rows of NULLs that a condition above would remove.
func narrowOuterJoins(root plan.Node) plan.Node {
	narrow(root, columnSet{})
	return root
}

// narrow takes over the set of the columns in which a NULL makes a row of node useless.
func narrow(node plan.Node, required columnSet) {
	switch n := node.(type) {
	case *plan.Filter:
		maps.Copy(required, requiredBy(n.Condition))
	case *plan.Project:
		required = requiredBelow(n.Outputs, required)
	case *plan.Aggregate:
		required = requiredBelow(n.Groups, required)
	case *plan.Join:
		narrowJoin(n, required)
		return
	case *plan.Sort:
	default:
		required = nil
	}
	for _, input := range node.Inputs() {
		own := columnSet{}
		maps.Copy(own, required)
		narrow(*input, own)
	}
}

func requiredBelow(outputs []plan.Output, required columnSet) columnSet {
	below := columnSet{}
	for _, output := range outputs {
		if required.has(output.Column) {
			maps.Copy(below, strictIn(output.Expr))
		}
	}
	return below
}

func narrowJoin(n *plan.Join, required columnSet) {
	requires := func(side plan.Node) bool { return columnsOf(side).overlaps(required) }
	if n.Kind == plan.Full && requires(n.Right) {
		flip(n)
	}
	if n.Kind == plan.Full && requires(n.Left) {
		n.Kind = plan.Left
	}
	if n.Kind == plan.Left && requires(n.Right) {
		n.Kind = plan.Inner
	}
	left, right := required, columnSet{}
	if n.Kind == plan.Inner {
		maps.Copy(right, required)
	}
	if n.Condition != nil && n.Kind != plan.Full {
		own := requiredBy(n.Condition)
		if maps.Copy(right, own); n.Kind.DropsLoneLeft() {
			maps.Copy(left, own)
		}
	}
	narrow(n.Left, left)
	narrow(n.Right, right)
}

// requiredBy returns columns in which a NULL keeps a condition from being true.
func requiredBy(e *expr.Expr) columnSet {
	switch {
	case e.Op == expr.And:
		return inAny(e.Args, requiredBy)
	case e.Op == expr.Or:
		return inAll(e.Args, requiredBy)
	case e.Op == expr.Not && e.Args[0].Op == expr.IsNull:
		return strictIn(e.Args[0].Args[0])
	}
	return strictIn(e)
}

// strictIn returns columns in which a NULL makes e NULL.
func strictIn(e *expr.Expr) columnSet {
	switch {
	case e.Op == expr.Ref:
		return columnSet{e.Column.ID: true}
	case e.Op == expr.Call && !e.Func.SeesNulls, e.Op == expr.Relabel, e.Op == expr.Not, e.Op.IsComparison():
		return inAny(e.Args, strictIn)
	case e.Op == expr.In:
		return strictIn(e.Args[0])
	}
	return nil
}

func inAny(list []*expr.Expr, find func(*expr.Expr) columnSet) columnSet {
	all := columnSet{}
	for _, e := range list {
		maps.Copy(all, find(e))
	}
	return all
}

func inAll(list []*expr.Expr, find func(*expr.Expr) columnSet) columnSet {
	common := find(list[0])
	for _, e := range list[1:] {
		own := find(e)
		maps.DeleteFunc(common, func(id expr.ColumnID, _ bool) bool { return !own[id] })
	}
	return common
}
