package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// mergeProjection folds a Project into the Project or Aggregate above it, unless that would repeat work.
func mergeProjection(node plan.Node) plan.Node {
	var input *plan.Node
	switch n := node.(type) {
	case *plan.Project:
		input = &n.Input
	case *plan.Aggregate:
		input = &n.Input
	default:
		return node
	}
	below, ok := (*input).(*plan.Project)
	if !ok {
		return node
	}
	exprs, d := node.Exprs(), define(below.Outputs)
	used := uses{}.add(exprs)
	repeats := func(o plan.Output) bool { return used[o.Column.ID] > 1 && !isLeaf(o.Expr) }
	if slices.ContainsFunc(below.Outputs, repeats) || !d.canInlineAll(exprs) {
		return node
	}
	d.inlineAll(exprs)
	*input = below.Input
	return node
}

// reuseColumns replaces each column that only repeats another by that other: the output of a Project that
// passes a column on, and the result of an aggregate call that is made twice.
func (ids *idSource) reuseColumns(root plan.Node) plan.Node {
	same := definitions{}
	return everywhere(func(node plan.Node) plan.Node {
		same.inlineAll(node.Exprs())
		switch n := node.(type) {
		case *plan.Sort:
			same.renameKeys(n.Keys)
		case *plan.Window:
			same.renameKeys(n.Order)
			for i, c := range n.Partition {
				n.Partition[i] = same.rename(c)
			}
			for i, call := range n.Calls {
				if first := slices.IndexFunc(n.Calls[:i], call.Repeats); first >= 0 {
					same[call.Column.ID] = n.Calls[first].Column.Ref()
				}
			}
		case *plan.Project:
			free := columnsOf(n.Input) // a node's columns have different ids, and none of an outer query
			for i, output := range n.Outputs {
				if source := output.Expr.Column; output.Expr.Op == expr.Ref && free.has(source) {
					free[source.ID], same[output.Column.ID], n.Outputs[i].Column = false, output.Expr, source
				} else if output.Expr.Op == expr.Ref && output.Column.ID == source.ID {
					n.Outputs[i].Column = ids.column(output.Column.Name, output.Column.Type)
				}
			}
		case *plan.Aggregate:
			for i, call := range n.Calls {
				if first := slices.IndexFunc(n.Calls[:i], call.Repeats); first >= 0 {
					same[call.Column.ID] = n.Calls[first].Column.Ref()
				}
			}
		}
		return node
	})(root)
}

func (d definitions) renameKeys(keys []plan.SortKey) {
	for i, key := range keys {
		keys[i].Column = d.rename(key.Column)
	}
}

// dropIdleProjection removes a Project that gives just what it is given.
func dropIdleProjection(node plan.Node) plan.Node {
	passes := func(o plan.Output, c expr.Column) bool { return o.Column.ID == c.ID }
	if n, ok := node.(*plan.Project); ok && slices.EqualFunc(n.Outputs, n.Input.Columns(), passes) {
		return n.Input
	}
	return node
}
