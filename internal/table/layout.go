package table

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/types"
)

var (
	stampColumns = []catalog.Column{
		{ID: catalog.WrittenAtColumn, Type: types.TimestampTZ.Type()},
		{ID: catalog.SequenceColumn, Type: types.Int8.Type()},
	}
	digestColumn = catalog.Column{ID: catalog.DigestColumn, Type: types.Int8.Type()}
)

// A layout is a table's definition with what follows from it worked out once.
type layout struct {
	def    *catalog.Table
	stored []catalog.Column
	key    []catalog.Column
	keyIDs []catalog.ColumnID
	keyAt  []int // the key's positions among the stored columns
}

func newLayout(def *catalog.Table) *layout {
	l := &layout{def: def, stored: def.StoredColumns(), key: def.KeyColumns()}
	for _, c := range l.key {
		l.keyIDs = append(l.keyIDs, c.ID)
		l.keyAt = append(l.keyAt, catalog.Position(l.stored, c.ID))
	}
	return l
}

// KeysOf returns the definition of a table that has only def's key columns. Keys to delete are its rows.
func KeysOf(def *catalog.Table) *catalog.Table {
	l := newLayout(def)
	return &catalog.Table{ID: def.ID, Schema: def.Schema, Name: def.Name, Columns: l.key, Key: l.keyIDs}
}
