package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
)

// An editable points at what tables, views and indexes have in common, in a copy that is part of the edit.
type editable struct {
	schema, name, comment *string
	columns               []catalog.Column
	view                  *catalog.View // or nil
}

func (d *definition) editable(r catalog.Relation) editable {
	if r.View != nil {
		view := *r.View
		view.Columns, d.Edit.Views = slices.Clone(view.Columns), append(d.Edit.Views, &view)
		return editable{&view.Schema, &view.Name, &view.Comment, view.Columns, &view}
	}
	t := r.Table.Clone()
	if d.draft = t; r.Index != nil {
		index := &t.Indexes[slices.IndexFunc(t.Indexes, func(x catalog.Index) bool { return x.Name == r.Index.Name })]
		return editable{name: &index.Name, comment: &index.Comment}
	}
	return editable{&t.Schema, &t.Name, &t.Comment, t.Columns, nil}
}

func (e editable) column(name string) *catalog.Column {
	names := catalog.Names(e.columns)
	i := slices.Index(names, name)
	if i < 0 {
		fail(0, noSuchColumn(name, *e.name, names))
	}
	return &e.columns[i]
}
