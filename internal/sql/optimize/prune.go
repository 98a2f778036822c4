package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// pruneColumns removes the columns and aggregate calls that nothing above them reads.
func pruneColumns(root plan.Node) plan.Node {
	needed := uses{}
	for _, column := range root.Columns() {
		needed[column.ID]++
	}
	prune(root, needed)
	return root
}

// prune relies on ids being unique in a statement: one set, which only grows, serves every node.
func prune(node plan.Node, needed uses) {
	switch n := node.(type) {
	case *plan.Scan:
		pruneScan(n, needed)
		return
	case *plan.Values:
		pruneValues(n, needed)
		return
	case *plan.Project:
		n.Outputs = slices.DeleteFunc(n.Outputs, func(o plan.Output) bool { return needed[o.Column.ID] == 0 })
	case *plan.Aggregate:
		n.Calls = slices.DeleteFunc(n.Calls, func(c plan.Call) bool { return needed[c.Column.ID] == 0 })
	case *plan.Sort:
		for _, key := range n.Keys {
			needed[key.Column.ID]++
		}
	}
	needed.add(node.Exprs())
	for _, input := range node.Inputs() {
		prune(*input, needed)
	}
}

func pruneScan(scan *plan.Scan, needed uses) {
	all, filtered := slices.Concat(scan.Read, scan.FilterOnly), uses{}.add(scan.Exprs())
	scan.Read, scan.FilterOnly = nil, nil
	for _, c := range all {
		if needed[c.Column.ID] > 0 {
			scan.Read = append(scan.Read, c)
		} else if filtered[c.Column.ID] > 0 {
			scan.FilterOnly = append(scan.FilterOnly, c)
		}
	}
}

func pruneValues(values *plan.Values, needed uses) {
	for r, row := range values.Rows {
		kept := row[:0]
		for i, cell := range row {
			if needed[values.Cols[i].ID] > 0 {
				kept = append(kept, cell)
			}
		}
		values.Rows[r] = kept
	}
	values.Cols = slices.DeleteFunc(values.Cols, func(c expr.Column) bool { return needed[c.ID] == 0 })
}
