package optimize

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// An idSource hands out ids that a plan does not use.
type idSource struct {
	lastColumn expr.ColumnID
	lastShared plan.SharedID
}

func idsAfter(root plan.Node) *idSource {
	ids := &idSource{}
	plan.Visit(root, func(node plan.Node) {
		for _, c := range plan.OwnColumns(node) {
			ids.lastColumn = max(ids.lastColumn, c.ID)
		}
		switch n := node.(type) {
		case *plan.With:
			ids.lastShared = max(ids.lastShared, n.ID)
		case *plan.Recursive:
			ids.lastShared = max(ids.lastShared, n.ID)
		}
	})
	return ids
}

func (ids *idSource) column(name string, t types.Type) expr.Column {
	ids.lastColumn++
	return expr.Column{ID: ids.lastColumn, Name: name, Type: t}
}

// columnsLike returns new columns with the names and types of the given ones.
func (ids *idSource) columnsLike(columns []expr.Column) []expr.Column {
	fresh := make([]expr.Column, len(columns))
	for i, c := range columns {
		fresh[i] = ids.column(c.Name, c.Type)
	}
	return fresh
}

// output gives an expression a new column.
func (ids *idSource) output(e *expr.Expr) plan.Output {
	return plan.Output{Column: ids.column(e.String(), e.Type), Expr: e}
}

// duplicate returns a copy of a tree in which all of its own columns have new ids.
func (ids *idSource) duplicate(root plan.Node) plan.Node { return plan.Duplicate(root, ids.column) }
