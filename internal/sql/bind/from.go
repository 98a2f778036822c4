package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// An item is a bound part of FROM. Its node gains columns for as long as expressions are bound.
type item struct {
	node      plan.Node
	relations []*relation
	before    expr.ColumnID // the last column that is older than the item
	reads     []outerRead   // of such columns

	// For functions: their rows for each row of an input that has the columns which they read.
	expand func(s *scope, input plan.Node) plan.Node
}

// from joins a FROM list to the rows of the scope's relations, which are nil if it has none, and adds its own.
func (s *scope) from(rows plan.Node, list []ast.From) plan.Node {
	all := item{node: rows, relations: s.relations, before: s.lastOuter}
	for _, from := range list {
		next := s.in("FROM clause of their own query level").item(from)
		if all.node == nil {
			all.node, all.relations = s.rowsOf(next), next.relations
		} else {
			all.relations = beside(all.relations, next.relations)
			all.node = s.joinNode(plan.Inner, all, next, nil)
		}
		s.relations = all.relations
	}
	if all.node == nil {
		return oneRow()
	}
	return all.node
}

func oneRow() plan.Node { return &plan.Values{Rows: [][]*expr.Expr{nil}} }

// rowsOf returns the node of an item that stands by itself.
func (s *scope) rowsOf(i item) plan.Node {
	if i.expand != nil {
		return i.expand(s.seeing(nil, i.before), nil)
	}
	return i.node
}

// item binds one part of FROM. If that is lateral, it sees the scope's relations.
func (s *scope) item(from ast.From) item {
	i, start := item{before: s.lastID}, len(s.outerReads)
	var r *relation
	switch from := from.(type) {
	case *ast.Join:
		i.node, i.relations = s.join(from)
	case *ast.TableRef:
		s.countJoined(from.Name.At())
		if i.node, r = s.namedRows(from); from.Sample != nil {
			i.node = s.sampled(r, from.Sample)
		}
	case *ast.Derived:
		s.countJoined(0)
		parent := s
		if !from.Lateral {
			parent = s.seeing(nil, s.lastOuter)
		}
		i.node = s.query(from.Query, parent, nil)
		r = newRelation("", from.Alias, i.node.Columns())
	case *ast.TableFunc:
		s.countJoined(from.Calls[0].At())
		if call := fileCall(from); call != nil {
			i.node, r = s.readFiles(call, from.Alias)
		} else if s.callsSystem(from) {
			i.node, r = s.systemCall(from)
		} else {
			i.expand, r = s.tableFunc(from)
		}
	}
	if r != nil {
		i.relations, s.level.seen = []*relation{r}, append(s.level.seen, r)
	}
	i.reads = s.readsSince(start, i.before)
	return i
}

func (s *scope) namedRows(ref *ast.TableRef) (plan.Node, *relation) {
	var node plan.Node
	if common := s.commonTable(ref.Name); common != nil {
		node = s.readCommon(common, ref.Name.At())
	} else if table, view := s.relationNamed(ref.Name); view != nil {
		s.need(ref.Name.At(), view.Object(), catalog.Select)
		node = s.viewRows(view)
	} else {
		s.need(ref.Name.At(), table.Object(), catalog.Select)
		r := s.scanTable(table, ref.Alias)
		return r.scan, r
	}
	return node, newRelation(ref.Name.Name, ref.Alias, node.Columns())
}

// A storedColumn is a table's column that joins its scan at its first use.
type storedColumn struct {
	scan   *plan.Scan
	stored catalog.ColumnID
}

func (b *binder) scanTable(table *catalog.Table, alias ast.Alias) *relation {
	scan := &plan.Scan{Table: table.ID, Name: table.Name, Indexes: table.Indexes}
	if !table.ID.IsSystem() && table.Role == "" {
		scan.PlacedBy = catalog.IDs(table.KeyColumns())
	}
	column := func(c catalog.Column) expr.Column {
		made := b.newColumn(c.Name, c.Type)
		b.unread[made.ID] = storedColumn{scan, c.ID}
		return made
	}
	columns := mapped(table.Columns, column)
	var hidden, key []expr.Column
	if !table.ID.IsVirtual() {
		if hidden = mapped(catalog.VisibleHidden, column); len(table.Key) == 0 {
			key = mapped(table.KeyColumns(), column)
			hidden = append(hidden, key...)
		} else {
			key = mapped(table.Key, func(id catalog.ColumnID) expr.Column { return columns[catalog.Position(table.Columns, id)] })
		}
	} else if last := len(columns) - 1; columns[last].Name == catalog.ChangeMark {
		columns, hidden = columns[:last:last], columns[last:]
	}
	r := newRelation(table.Name, alias, columns, hidden...)
	r.table, r.scan, r.key = table, scan, key
	return r
}

// beside returns both lists of relations. Only tables of different schemas may share a name.
func beside(left, right []*relation) []*relation {
	isUnaliased := func(r *relation) bool { return r.table != nil && r.table.Name == r.name }
	for _, a := range left {
		for _, b := range right {
			if a.name == b.name && a.name != "" && (!isUnaliased(a) || !isUnaliased(b) || a.table.ID == b.table.ID) {
				failf(0, sqlerr.DuplicateAlias, "table name %q specified more than once", a.name)
			}
		}
	}
	return slices.Concat(left, right)
}
