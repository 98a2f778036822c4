package shard

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
)

// markers returns the table of a table's delete markers, or nil.
func (m *machine) markers(owner catalog.TableID) *table.Table {
	if def := m.catalog.Hidden(owner, catalog.Markers); def != nil {
		return m.table(def.ID)
	}
	return nil
}

func (st *state) markers(owner catalog.TableID) *table.Version {
	if def := st.catalog.Hidden(owner, catalog.Markers); def != nil {
		return st.version(def.ID)
	}
	return nil
}

// probe reads what applying a change would read, of its table and of the hidden ones that it consults.
func (st *state) probe(c Change) error {
	v := st.version(c.Table)
	if c.kind == claim {
		return v.ProbeColumns(catalog.IDs(st.catalog.Table(c.Table).Columns)...)
	}
	if v == nil || !c.HasRows() {
		return nil
	}
	if err := v.Probe(c.edit()); err != nil {
		return err
	}
	if markers := st.markers(c.Table); markers != nil && c.kind == upsertRows && !c.data.Unconditional {
		columns := catalog.IDs(st.catalog.Hidden(c.Table, catalog.Markers).Columns)
		return markers.ProbeColumns(append(columns, catalog.WrittenAtColumn)...)
	}
	return nil
}
