package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
)

// Visit calls look for a node, and then for everything below it.
func Visit(node Node, look func(Node)) {
	look(node)
	for _, input := range node.Inputs() {
		Visit(*input, look)
	}
}

// VisitExprs points look at each expression of a tree.
func VisitExprs(root Node, look func(**expr.Expr)) {
	Visit(root, func(node Node) {
		for _, e := range node.Exprs() {
			look(e)
		}
	})
}

// Any reports whether match holds for a node or anything below it.
func Any(node Node, match func(Node) bool) bool {
	return match(node) || slices.ContainsFunc(node.Inputs(), func(input *Node) bool { return Any(*input, match) })
}

// Reads returns those of the columns that an expression in a tree reads.
func Reads(root Node, columns []expr.Column) []expr.Column {
	read := map[expr.ColumnID]bool{}
	VisitExprs(root, func(e **expr.Expr) {
		for _, c := range (*e).Columns() {
			read[c.ID] = true
		}
	})
	return slices.DeleteFunc(slices.Clone(columns), func(c expr.Column) bool { return !read[c.ID] })
}

// IsVolatile reports whether a tree has effects, or may give other rows when it runs again.
func IsVolatile(root Node) bool {
	return Any(root, func(node Node) bool {
		_, hasEffects := node.(*SystemCall)
		return hasEffects || anyVolatile(node.Exprs())
	})
}

// OnlyScans reports whether a tree is a Scan with filters and projections that gives the same rows each time it runs.
func OnlyScans(node Node) bool {
	switch node.(type) {
	case *Scan:
		return !anyVolatile(node.Exprs())
	case *Filter, *Project:
		return !anyVolatile(node.Exprs()) && OnlyScans(*node.Inputs()[0])
	}
	return false
}

// OneRow reports whether a node is sure to give no more than one row, and whether it is sure to give one.
func OneRow(node Node) (atMost, exactly bool) {
	switch n := node.(type) {
	case *Values:
		return len(n.Rows) <= 1, len(n.Rows) == 1
	case *Aggregate:
		return len(n.Groups) == 0, len(n.Groups) == 0
	case *Project, *Sort:
		return OneRow(*n.Inputs()[0])
	case *Filter:
		atMost, _ = OneRow(n.Input)
	case *Limit:
		count, known := RowCount(n.Count)
		atMost = known && count <= 1
	}
	return atMost, false
}

// RowCount returns the value of a LIMIT or OFFSET, if it is a valid constant.
func RowCount(e *expr.Expr) (count int64, known bool) {
	if e == nil || e.Op != expr.Const || e.Value.IsNull(0) {
		return 0, false
	}
	return e.Value.Ints[0], e.Value.Ints[0] >= 0
}

// Readers returns the nodes that read shared rows, and whether one of them may run more than once.
func Readers(id SharedID, node *Node) (readers []*Node, repeated bool) {
	var loop *Node
	switch n := (*node).(type) {
	case *Shared:
		if n.ID == id {
			return []*Node{node}, false
		}
	case *Recursive:
		loop = &n.Step
	case *Join:
		if n.Lateral {
			loop = &n.Right
		}
	}
	for _, input := range (*node).Inputs() {
		found, again := Readers(id, input)
		readers, repeated = append(readers, found...), repeated || again || input == loop && len(found) > 0
	}
	return readers, repeated
}
