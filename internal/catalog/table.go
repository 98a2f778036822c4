// Package catalog describes a database's tables.
//
// A published Catalog and its Tables never change: DDL makes a copy. Tables and columns have ids that are
// never reused, and everything stored refers to them by id, never by name or position.
package catalog

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
)

// A TableID names a table for good.
type TableID uint32

// A ColumnID names a column of one table for good. Users' columns count from 1; hidden ones are negative.
type ColumnID int32

// The hidden columns. The numbers are stored.
const (
	DigestColumn    ColumnID = -1 // recomputed from the key
	PartitionColumn ColumnID = -2 // the digest's top 12 bits
	WrittenAtColumn ColumnID = -3 // the time of the record that wrote the row
	SequenceColumn  ColumnID = -4 // the sequence number of that record
	BatchColumn     ColumnID = -5 // with OrdinalColumn, the key of a table that declares none
	OrdinalColumn   ColumnID = -6
)

// VisibleHidden lists the hidden columns that SQL can name.
var VisibleHidden = []Column{
	{ID: DigestColumn, Name: "_digest", Type: types.Int8.Type(), NotNull: true},
	{ID: PartitionColumn, Name: "_partition", Type: types.Int4.Type(), NotNull: true},
	{ID: WrittenAtColumn, Name: "_written_at", Type: types.TimestampTZ.Type(), NotNull: true},
}

var hiddenKey = []Column{
	{ID: BatchColumn, Name: "_batch", Type: types.Int8.Type(), NotNull: true},
	{ID: OrdinalColumn, Name: "_ordinal", Type: types.Int8.Type(), NotNull: true},
}

// A Column is one column's definition.
type Column struct {
	ID      ColumnID   `json:"id"`
	Name    string     `json:"name"`
	Type    types.Type `json:"type"`
	NotNull bool       `json:"not_null,omitempty"`
	Default string     `json:"default,omitempty"` // a SQL expression, evaluated before a write is logged
}

// An Order is one term of the order_by option.
type Order struct {
	Column     ColumnID `json:"column"`
	Descending bool     `json:"descending,omitempty"`
}

// A Table is one table's definition.
type Table struct {
	ID      TableID    `json:"id"`
	Schema  string     `json:"schema"`
	Name    string     `json:"name"`
	Columns []Column   `json:"columns"`
	Key     []ColumnID `json:"key,omitempty"`      // empty when the table declares none
	OrderBy []Order    `json:"order_by,omitempty"` // how rows lie within a segment
}

// StoredColumns returns the columns of a written row: the user's, then the hidden key if there is one.
func (t *Table) StoredColumns() []Column {
	if len(t.Key) > 0 {
		return t.Columns
	}
	return slices.Concat(t.Columns, hiddenKey)
}

// KeyColumns returns the columns that identify a row, declared or hidden, in key order.
func (t *Table) KeyColumns() []Column {
	if len(t.Key) == 0 {
		return hiddenKey
	}
	key := make([]Column, len(t.Key))
	for i, id := range t.Key {
		key[i] = t.Columns[Position(t.Columns, id)]
	}
	return key
}

// Column finds one of the user's columns by name.
func (t *Table) Column(name string) (Column, bool) {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return Column{}, false
	}
	return t.Columns[i], true
}

// Position returns the index of the column with the given id, or -1.
func Position(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// Names returns the columns' names.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Types returns the columns' types.
func Types(columns []Column) []types.Type {
	ts := make([]types.Type, len(columns))
	for i, c := range columns {
		ts[i] = c.Type
	}
	return ts
}
