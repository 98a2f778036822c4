package plan

import (
	"reflect"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/types"
)

// A NewColumn hands out columns whose ids a plan does not use.
type NewColumn func(name string, t types.Type) expr.Column

// Numbering returns the NewColumn of a plan that starts empty.
func Numbering() NewColumn {
	var last expr.ColumnID
	return func(name string, t types.Type) expr.Column {
		last++
		return expr.Column{ID: last, Name: name, Type: t}
	}
}

// like returns new columns with the names and types of the given ones.
func (ids NewColumn) like(columns []expr.Column) []expr.Column {
	fresh := make([]expr.Column, len(columns))
	for i, c := range columns {
		fresh[i] = ids(c.Name, c.Type)
	}
	return fresh
}

// OwnColumns returns at least the columns that first appear at a node.
func OwnColumns(node Node) []expr.Column {
	switch n := node.(type) {
	case *Filter, *Sort, *Limit, *With:
		return nil
	case *Gather:
		return outputColumns(n.Given)
	case *Join:
		if n.Kind == Mark {
			return []expr.Column{n.Mark}
		}
		return nil
	case *Scan:
		columns := n.Columns()
		for _, c := range n.FilterOnly {
			columns = append(columns, c.Column)
		}
		return columns
	}
	return node.Columns()
}

// Duplicate returns a copy of a tree in which all of its own columns have new ids.
func Duplicate(root Node, ids NewColumn) Node {
	renamed := newIDs{}
	renamed.add(root, ids)
	renamed.detach(reflect.ValueOf(&root).Elem())
	return root
}

// Copy returns a tree that shares no node with the given one.
func Copy(root Node) Node {
	newIDs{}.detach(reflect.ValueOf(&root).Elem())
	return root
}

// newIDs maps the ids of a tree to those of its copy.
type newIDs map[expr.ColumnID]expr.ColumnID

func (m newIDs) add(node Node, ids NewColumn) {
	for _, c := range OwnColumns(node) {
		if _, known := m[c.ID]; !known {
			m[c.ID] = ids(c.Name, c.Type).ID
		}
	}
	for _, input := range node.Inputs() {
		m.add(*input, ids)
	}
}

func (m newIDs) column(c expr.Column) expr.Column {
	if id, known := m[c.ID]; known {
		c.ID = id
	}
	return c
}

func (m newIDs) expr(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(part *expr.Expr) *expr.Expr {
		if _, known := m[part.Column.ID]; !known || part.Op != expr.Ref {
			return part
		}
		return m.column(part.Column).Ref()
	})
}

var planPackage = reflect.TypeFor[Join]().PkgPath()

// detach replaces all of a plan that v points to by copies, with their columns renamed. Plans are plain data,
// so reflection serves every kind of node.
func (m newIDs) detach(v reflect.Value) {
	switch field := v.Addr().Interface().(type) {
	case *expr.Column:
		*field = m.column(*field)
		return
	case **expr.Column:
		if *field != nil {
			*field = new(m.column(**field))
		}
		return
	case **expr.Expr:
		if *field != nil {
			*field = m.expr(*field)
		}
		return
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if target := reflect.Indirect(v.Elem()); target.IsValid() && target.Type().PkgPath() == planPackage {
			fresh := reflect.New(target.Type())
			fresh.Elem().Set(target)
			m.detach(fresh.Elem())
			v.Set(fresh)
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			m.detach(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			m.detach(v.Field(i))
		}
	}
}
