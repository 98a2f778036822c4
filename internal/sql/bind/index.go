package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func (d *definition) createIndex(s *ast.CreateIndex) {
	if kindOf(d.lookUp(s.Table)) == ast.RollupKind {
		fail(s.Table.At(), sqlerr.Unsupported("an index on a materialized view").WithHint("Leave it out: a roll-up is stored in the order of its groups."))
	}
	d.draft = d.table(s.Table).Clone()
	index, words := catalog.Index{Name: s.Name, Unique: s.Unique, Method: s.Method}, []string{d.draft.Name}
	if len(s.Columns) > maxIndexColumns {
		failf(0, sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	for _, term := range s.Columns {
		d.attempt(func() {
			column := d.named(term.Name, "index", 0)
			if s.Method != "" && !column.Type.IsArray() && column.Type.Kind != types.JSONB {
				fail(0, sqlerr.New(sqlerr.UndefinedObject, "data type %s has no default operator class for access method %q", column.Type.Kind, s.Method).
					WithHint("Leave out USING: %s is for arrays and jsonb.", s.Method))
			}
			index.Columns = append(index.Columns, catalog.Order{Column: column.ID, Descending: term.Descending})
		})
		words = append(words, term.Name)
	}
	d.report()
	if index.Name == "" {
		index.Name = ChooseName(words, "idx", func(name string) bool { return d.Catalog.Lookup(d.draft.Schema, name).Exists() })
	}
	if !d.isFree(d.draft.Schema, index.Name, s.IfNotExists) {
		d.draft = nil
		return
	}
	leftOut := func(id catalog.ColumnID) bool {
		return !slices.ContainsFunc(index.Columns, func(o catalog.Order) bool { return o.Column == id })
	}
	if s.Unique && (len(d.draft.Key) == 0 || slices.ContainsFunc(d.draft.Key, leftOut)) {
		fail(0, sqlerr.Unsupported("a unique index that does not hold the primary key").
			WithHint("Leave UNIQUE out, or make these columns the table's key."))
	}
	d.draft.Indexes = append(d.draft.Indexes, index)
}

func (d *definition) dropIndex(r catalog.Relation) {
	i := slices.IndexFunc(d.Edit.Tables, func(t *catalog.Table) bool { return t.ID == r.Table.ID })
	if i < 0 {
		i, d.Edit.Tables = len(d.Edit.Tables), append(d.Edit.Tables, r.Table.Clone())
	}
	table := d.Edit.Tables[i]
	table.Indexes = slices.DeleteFunc(table.Indexes, func(x catalog.Index) bool { return x.Name == r.Index.Name })
}
