package optimize

import (
	"reflect"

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
	visit(root, func(node plan.Node) {
		for _, c := range ownColumns(node) {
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

// ownColumns returns at least the columns that first appear at a node.
func ownColumns(node plan.Node) []expr.Column {
	switch n := node.(type) {
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.With:
		return nil
	case *plan.Join:
		if n.Kind == plan.Mark {
			return []expr.Column{n.Mark}
		}
		return nil
	case *plan.Scan:
		columns := n.Columns()
		for _, c := range n.FilterOnly {
			columns = append(columns, c.Column)
		}
		return columns
	}
	return node.Columns()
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
func (ids *idSource) duplicate(root plan.Node) plan.Node {
	renamed := definitions{}
	visit(root, func(node plan.Node) {
		for _, c := range ownColumns(node) {
			if renamed[c.ID] == nil {
				renamed[c.ID] = ids.column(c.Name, c.Type).Ref()
			}
		}
	})
	renamed.detach(reflect.ValueOf(&root).Elem())
	return root
}

var planPackage = reflect.TypeFor[plan.Join]().PkgPath()

// detach replaces all of a plan that v points to by copies, with their columns renamed. Plans are plain data,
// so reflection serves every kind of node.
func (d definitions) detach(v reflect.Value) {
	switch field := v.Addr().Interface().(type) {
	case *expr.Column:
		*field = d.rename(*field)
		return
	case **expr.Expr:
		if *field != nil {
			*field = d.inline(*field)
		}
		return
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if target := reflect.Indirect(v.Elem()); target.IsValid() && target.Type().PkgPath() == planPackage {
			fresh := reflect.New(target.Type())
			fresh.Elem().Set(target)
			d.detach(fresh.Elem())
			v.Set(fresh)
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			d.detach(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			d.detach(v.Field(i))
		}
	}
}
