package optimize

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

type columnSet map[expr.ColumnID]bool

func setOf(columns []expr.Column) columnSet {
	s := make(columnSet, len(columns))
	for _, c := range columns {
		s[c.ID] = true
	}
	return s
}

// columnsOf returns what a node produces. Unlike Columns it does not copy a list at each level of a tree of joins.
func columnsOf(node plan.Node) columnSet {
	s := columnSet{}
	s.addOutput(node)
	return s
}

func (s columnSet) addOutput(node plan.Node) {
	n, ok := node.(*plan.Join)
	if !ok {
		for _, c := range node.Columns() {
			s[c.ID] = true
		}
		return
	}
	if n.Kind.OutputsLeft() {
		s.addOutput(n.Left)
	}
	if n.Kind.OutputsRight() {
		s.addOutput(n.Right)
	} else if n.Kind == plan.Mark {
		s[n.Mark.ID] = true
	}
}

func (s columnSet) overlaps(other columnSet) bool {
	for id := range s {
		if other[id] {
			return true
		}
	}
	return false
}

func (s columnSet) has(c expr.Column) bool { return s[c.ID] }

func (s columnSet) readBy(e *expr.Expr) bool {
	return e.Contains(func(part *expr.Expr) bool { return part.Op == expr.Ref && s[part.Column.ID] })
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
		definition := d[part.Column.ID]
		if part.Op != expr.Ref || definition == nil {
			return part
		}
		if c := definition.Column; definition.Op == expr.Ref && strings.HasSuffix(part.Column.Name, "."+c.Name) {
			c.Name = part.Column.Name // EXPLAIN keeps the table's name
			return c.Ref()
		}
		return definition
	})
}

func (d definitions) inlineAll(exprs []**expr.Expr) {
	for _, e := range exprs {
		*e = d.inline(*e)
	}
}

// rename returns the column that stands for c, where every definition is just a column.
func (d definitions) rename(c expr.Column) expr.Column { return d.inline(c.Ref()).Column }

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

func (d definitions) canInlineAll(exprs []**expr.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e **expr.Expr) bool { return !d.canInline(*e) })
}

func isLeaf(e *expr.Expr) bool { return e.Op == expr.Ref || e.Op == expr.Const || e.Op == expr.Param }

// extended returns node with more columns.
func extended(node plan.Node, outputs ...plan.Output) *plan.Project {
	return &plan.Project{Input: node, Outputs: append(plan.Passing(node.Columns()), outputs...)}
}

// equalMeansSame reports whether nothing can tell two equal values of a type apart. A function can tell
// 1.0 from 1.00, 0 from -0 and a day from 24 hours.
func equalMeansSame(t types.Type) bool {
	switch t.Kind {
	case types.Text, types.Varchar, types.UUID:
		return true
	case types.Numeric:
		return t.Mod != 0
	}
	return t.Class() == types.IntClass
}

// uses counts how often each column is read.
type uses map[expr.ColumnID]int

func (u uses) add(exprs []**expr.Expr) uses {
	for _, e := range exprs {
		(*e).Visit(func(part *expr.Expr) {
			if part.Op == expr.Ref {
				u[part.Column.ID]++
			}
		})
	}
	return u
}

func (u uses) has(c expr.Column) bool { return u[c.ID] > 0 }
