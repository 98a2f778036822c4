package optimize

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// inlineShared puts the definition of a With in place of its readers, where filters and joins can reach into it.
// It does so if that repeats no work, or less work than storing the rows would be.
func (ids *idSource) inlineShared(node plan.Node) plan.Node {
	n, ok := node.(*plan.With)
	if !ok {
		return node
	}
	readers, repeated := plan.Readers(n.ID, &n.Body)
	once := len(readers) == 1 && !repeated
	if len(readers) > 0 && (n.Materialized || !once && !isCheap(n.Definition) || plan.IsVolatile(n.Definition)) {
		return node
	}
	for _, reader := range readers {
		rows := n.Definition
		if !once {
			rows = ids.duplicate(rows)
		}
		*reader = &plan.Project{Input: rows, Outputs: plan.Renaming((*reader).Columns(), rows.Columns())}
	}
	return n.Body
}

// isCheap reports whether a tree only scans, filters and computes a little.
func isCheap(root plan.Node) bool {
	room := maxInlined
	return !plan.Any(root, func(node plan.Node) bool {
		switch node.(type) {
		case *plan.Scan, *plan.Values, *plan.Filter, *plan.Project:
			room--
			return anyExpr(node, func(e *expr.Expr) bool { room -= e.Size(); return room < 0 })
		}
		return true
	})
}

// share computes a node's rows once. It returns a With that lacks a Body, and a reader to take the node's place.
func (ids *idSource) share(node plan.Node, name string) (*plan.With, *plan.Shared) {
	ids.lastShared++
	with := &plan.With{ID: ids.lastShared, Name: name, Definition: extended(ids.duplicate(node))}
	return with, &plan.Shared{ID: with.ID, Name: with.Name, Cols: node.Columns()}
}

// readAgain returns another reader of the same rows, and its columns in terms of the first one's ids.
func (ids *idSource) readAgain(first *plan.Shared) (*plan.Shared, definitions) {
	again := &plan.Shared{ID: first.ID, Name: first.Name, Cols: ids.columnsLike(first.Cols)}
	return again, define(plan.Renaming(first.Cols, again.Cols))
}
