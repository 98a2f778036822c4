package table

import (
	"sync"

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
	def       *catalog.Table
	stored    []catalog.Column
	storedIDs []catalog.ColumnID
	key       []catalog.Column
	keyIDs    []catalog.ColumnID
	keyAt     []int                                // the key's positions among the stored columns
	byID      map[catalog.ColumnID]*catalog.Column // of the stored columns
	fills     sync.Map                             // by column id, its Fill in its present type
	lineages  *lineages

	patience *Patience // with which its Parts wait for remote files, or nil
	readers  *layout   // the same for Versions, which never wait
}

func newLayout(def *catalog.Table) *layout {
	l := &layout{def: def, stored: def.StoredColumns(), key: def.KeyColumns(), lineages: new(lineages)}
	l.readers = l
	l.storedIDs, l.keyIDs = catalog.IDs(l.stored), catalog.IDs(l.key)
	l.byID = make(map[catalog.ColumnID]*catalog.Column, len(l.stored))
	for i, c := range l.stored {
		l.byID[c.ID] = &l.stored[i]
	}
	for _, c := range l.key {
		l.keyAt = append(l.keyAt, catalog.Position(l.stored, c.ID))
	}
	return l
}

// KeysOf returns the definition of a table that has only def's key columns. Keys to delete are its rows.
func KeysOf(def *catalog.Table) *catalog.Table {
	keys := &catalog.Table{ID: def.ID, Schema: def.Schema, Name: def.Name, Columns: def.KeyColumns()}
	keys.Key = catalog.IDs(keys.Columns)
	return keys
}
