package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
)

// matching returns the keys of the rows that an UPDATE or DELETE changes, and the scope of those rows.
func (b *binder) matching(table *ast.TableRef, where ast.Expr) (*plan.Project, *scope) {
	s := &scope{binder: b}
	rows := s.from(table)
	r := s.relations[0]
	keys := mapped(r.key, func(c expr.Column) plan.Output { return b.newOutput(c.Name, r.read(c)) })
	return &plan.Project{Input: s.where(rows, where), Outputs: keys}, s
}

func (b *binder) update(statement *ast.Update) *plan.Update {
	node, s := b.matching(statement.Table, statement.Where)
	r := s.relations[0]
	update := &plan.Update{Table: r.table, Node: node}
	for i, value := range s.in("UPDATE").set(r.table, statement.Set) {
		column := r.table.Columns[i]
		if value == nil {
			value = r.read(r.columns[i])
		} else if slices.Contains(r.table.Key, column.ID) {
			update.ChangesKey = true
		}
		node.Outputs = append(node.Outputs, b.newOutput(column.Name, value))
	}
	return update
}

func (b *binder) delete(statement *ast.Delete) *plan.Delete {
	node, s := b.matching(statement.Table, statement.Where)
	return &plan.Delete{Table: s.relations[0].table, Node: node}
}
