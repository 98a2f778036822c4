// Package optimize rewrites a plan into one that gives the same rows with less work.
//
// Each rule stands alone, and a plan is valid before and after it. A rewrite never repeats a volatile call
// and never lets a plan grow without bound. As in PostgreSQL, only CASE guards against errors: a condition may
// meet rows that another would have removed. What depends on a run, such as parameters, now() and the order
// of filters, is left to the executor.
package optimize

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// A rule may change the nodes that it is given, and returns the new root.
type rule func(plan.Node) plan.Node

var rules = []rule{
	everywhere(simplifyExprs),
	pushFilters,
	everywhere(dropIdleSort),
	pruneColumns, // so that unused outputs do not keep projections apart
	everywhere(mergeProjection),
	everywhere(simplifyExprs),
	everywhere(lowerLimit),
	reuseColumns,
	pruneColumns,
	everywhere(dropIdleProjection),
}

// Optimize takes a plan over, and returns one whose columns have the same order and types.
func Optimize(node plan.Node) plan.Node {
	for _, apply := range rules {
		node = apply(node)
	}
	return node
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

// definitions say how columns are computed from those below them.
type definitions map[expr.ColumnID]*expr.Expr

func define(outputs []plan.Output) definitions {
	d := definitions{}
	for _, output := range outputs {
		d[output.Column.ID] = output.Expr
	}
	return d
}

// inline replaces the defined columns in e by their definitions.
func (d definitions) inline(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(part *expr.Expr) *expr.Expr {
		if part.Op == expr.Ref && d[part.Column.ID] != nil {
			return d[part.Column.ID]
		}
		return part
	})
}

// maxInlined is the size up to which inlining may grow an expression.
const maxInlined = 256

// canInline reports whether e stays small, and calls nothing volatile twice, with the definitions in it.
func (d definitions) canInline(e *expr.Expr) bool {
	room := maxInlined - e.Size()
	return !e.Contains(func(part *expr.Expr) bool {
		definition := d[part.Column.ID]
		if part.Op != expr.Ref || definition == nil || isLeaf(definition) {
			return false
		}
		room -= definition.Size()
		return room < 0 || definition.IsVolatile()
	})
}

func isLeaf(e *expr.Expr) bool { return e.Op == expr.Ref || e.Op == expr.Const || e.Op == expr.Param }

// uses counts how often each column is read.
type uses map[expr.ColumnID]int

func (u uses) add(exprs []**expr.Expr) uses {
	for _, e := range exprs {
		(*e).Contains(func(part *expr.Expr) bool {
			if part.Op == expr.Ref {
				u[part.Column.ID]++
			}
			return false
		})
	}
	return u
}
