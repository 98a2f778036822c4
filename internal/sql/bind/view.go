package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A view is kept as its text and what each name in that meant when it was made. It is always bound against those
// names, so no rename, added column or search path changes it.

const maxViewBytes = 16 << 20 // for one statement, each reading counted

// uses collects the names of a view that is being made. A nil one collects nothing.
type uses struct {
	list      []catalog.Use
	functions []string // the signatures of custom ones
}

func (u *uses) call(signature string) {
	if u != nil && !slices.Contains(u.functions, signature) {
		u.functions = append(u.functions, signature)
	}
}

func findUse(list []catalog.Use, name ast.Name) int {
	return slices.IndexFunc(list, func(u catalog.Use) bool { return u.Name == name.Name && u.Schema == name.Schema })
}

func (u *uses) add(name ast.Name, r catalog.Relation) {
	if u == nil || findUse(u.list, name) >= 0 {
		return
	}
	use := catalog.Use{Schema: name.Schema, Name: name.Name}
	var columns []catalog.Column
	if r.View != nil {
		use.Relation, use.Home, columns = r.View.ID, r.View.Schema, r.View.Columns
	} else {
		use.Relation, use.Home, columns = min(r.Table.ID, catalog.FirstVirtualTable), r.Table.Schema, r.Table.Columns
	}
	use.Columns = mapped(columns, func(c catalog.Column) catalog.UsedColumn { return catalog.UsedColumn{ID: c.ID, Name: c.Name} })
	u.list = append(u.list, use)
}

// read notes that the view depends on a column.
func (u *uses) read(table catalog.TableID, column catalog.ColumnID) {
	if u == nil {
		return
	}
	for _, use := range u.list {
		for i := range use.Columns {
			if use.Relation == table && use.Columns[i].ID == column {
				use.Columns[i].Read = true
			}
		}
	}
}

// asUsed returns a table or view with the names that the view under expansion knows it by.
func (b *binder) asUsed(name ast.Name) (*catalog.Table, *catalog.View) {
	use := b.expanding.Uses[findUse(b.expanding.Uses, name)]
	asThen := func(now []catalog.Column) []catalog.Column {
		return mapped(use.Columns, func(used catalog.UsedColumn) catalog.Column {
			column := catalog.Column{ID: used.ID, Type: types.Text.Type()} // if it was dropped, the view does not read it
			if i := catalog.Position(now, used.ID); i >= 0 {
				column = now[i]
			}
			column.Name = used.Name
			return column
		})
	}
	if now := b.Catalog.View(use.Relation); now != nil {
		view := *now
		view.Schema, view.Name, view.Columns = use.Home, use.Name, asThen(now.Columns)
		return nil, &view
	}
	now := b.Catalog.Table(use.Relation)
	if use.Relation.IsVirtual() {
		now = b.relation(use.Home, use.Name).Table
	}
	table := *now
	table.Schema, table.Name, table.Columns = use.Home, use.Name, asThen(table.Columns)
	return &table, nil
}

// viewRows returns a node with the view's columns.
func (b *binder) viewRows(view *catalog.View) plan.Node {
	if b.expanded += len(view.SQL); b.expanded > maxViewBytes {
		failf(0, sqlerr.StatementTooComplex, "the views that the statement reads have more than %d MiB of text", maxViewBytes>>20)
	}
	outer, uses, moments := b.expanding, b.uses, b.moments
	b.expanding, b.uses, b.moments = view, nil, nil
	defer func() { b.expanding, b.uses, b.moments = outer, uses, moments }()

	var rows plan.Node
	if view.Rollup != nil {
		b.need(0, b.Catalog.Table(view.Rollup.Table).Object(), catalog.Select)
		rows = storedRollup(b.Catalog, b.Functions, view).Rows(b.newColumn)
	} else {
		inStored("view "+view.Name, func() { rows = b.viewQuery() })
	}
	given := rows.Columns()
	outputs := make([]plan.Output, len(view.Columns))
	for i, column := range view.Columns {
		outputs[i] = b.newOutput(column.Name, given[i].Ref())
	}
	return &plan.Project{Input: rows, Outputs: outputs}
}

func (d *definition) createView(s *ast.CreateView) {
	d.uses = new(uses)
	var rows plan.Node
	sql := d.withMomentsFixed(s.SQL, s.SQLAt, func() { rows = d.query(s.Query, nil, nil) })
	if len(s.Columns) > len(rows.Columns()) {
		failf(0, sqlerr.SyntaxError, "CREATE VIEW specifies more column names than columns")
	}
	view := &catalog.View{ID: d.Catalog.LastTableID + 1, Name: s.Name.Name.Name, SQL: sql, Uses: d.uses.list, Functions: d.uses.functions}
	view.Columns = columnsOf(rows.Columns(), s.Columns)

	name := s.Name
	if !name.Temporary && slices.ContainsFunc(view.Uses, func(u catalog.Use) bool { return u.Home == d.TempSchema }) {
		name.Temporary = true
		d.notice(sqlerr.SuccessfulCompletion, "view %q will be a temporary view", view.Name)
	}
	view.Schema = d.homeOf(name)
	if old := d.Catalog.Lookup(view.Schema, view.Name); old.Exists() && s.Replace {
		checkKind(old, name.Name, ast.ViewKind)
		d.replaceView(old.View, view)
	}
	d.Edit.Views = append(d.Edit.Views, view)
}

// columnsOf defines columns for a query's result, with other names for the leading ones.
func columnsOf(result []expr.Column, names []string) []catalog.Column {
	columns, taken := make([]catalog.Column, len(result)), map[string]bool{}
	for i, c := range result {
		if i < len(names) {
			c.Name = names[i]
		}
		if taken[c.Name] {
			fail(0, repeatedColumn(c.Name))
		}
		taken[c.Name] = true
		columns[i] = catalog.Column{ID: catalog.ColumnID(i + 1), Name: c.Name, Type: c.Type}
	}
	return columns
}

// replaceView makes view the successor of old, whose readers must find their columns unchanged.
func (d *definition) replaceView(old, view *catalog.View) {
	view.ID, view.Comment, view.ACL = old.ID, old.Comment, old.ACL
	if len(view.Columns) < len(old.Columns) {
		failf(0, sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch now := &view.Columns[i]; {
		case now.Name != was.Name:
			fail(0, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change name of view column %q to %q", was.Name, now.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN."))
		case now.Type != was.Type:
			failf(0, sqlerr.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s", was.Name, was.Type, now.Type)
		default:
			now.Comment = was.Comment
		}
	}
	for _, reader := range append(d.Catalog.Dependents(old.ID), old) {
		if slices.ContainsFunc(view.Uses, func(u catalog.Use) bool { return u.Relation == reader.ID }) {
			failf(0, sqlerr.InvalidObjectDefinition, "view %q would read itself", view.Name)
		}
	}
}
