package catalog

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
)

// A TableID names a table or a view for good.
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
	Comment string     `json:"comment,omitempty"`

	// SQL expressions, evaluated before a write is logged. A column has at most one of them.
	Default   string `json:"default,omitempty"`
	Generated string `json:"generated,omitempty"`

	// Fill is what rows hold that were written before the column was added. It never changes.
	Fill Value `json:"fill,omitempty"`
	// Scale is that of the numeric values written under earlier types of the column. Widen keeps it.
	Scale int `json:"scale,omitempty"`
}

// A Check is a CHECK constraint.
type Check struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

// An Index is a secondary index. It shares the names of its table's schema with tables and views.
type Index struct {
	Name    string  `json:"name"`
	Columns []Order `json:"columns"`
	Unique  bool    `json:"unique,omitempty"` // its columns include the whole key
	Method  string  `json:"method,omitempty"` // as declared, unless that is btree; the columns' types decide how it works
	Comment string  `json:"comment,omitempty"`
}

// An Order is one term of the order_by option or of an index.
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
	KeyName string     `json:"key_name,omitempty"` // of the primary key constraint
	Checks  []Check    `json:"checks,omitempty"`
	Indexes []Index    `json:"indexes,omitempty"`
	Comment string     `json:"comment,omitempty"`
	ACL     ACL        `json:"acl,omitzero"`

	// Changes is how long the table's feed keeps an event, in microseconds, or zero if it has no feed.
	Changes int64 `json:"changes,omitempty"`

	// DateOrder, mdy or dmy, is how a load reads a file whose dates fit both.
	DateOrder string `json:"date_order,omitempty"`

	// VersionColumn, if not 0, makes a write stale whose value there is below the stored row's.
	VersionColumn ColumnID `json:"version_column,omitempty"`
	// TombstoneTTL is how many microseconds a versioned delete stops older writes for. Without one, it is 7 days.
	TombstoneTTL int64 `json:"tombstone_ttl,omitempty"`

	// TimeColumn, if not 0, holds the time by which a row expires once it is older than the Retention.
	TimeColumn ColumnID  `json:"time_column,omitempty"`
	Retention  Retention `json:"retention,omitzero"`

	// Only a hidden table has these. With a Lifetime, a row expires so many microseconds after it was written.
	Role     Role    `json:"role,omitempty"`
	Owner    TableID `json:"owner,omitempty"`
	Lifetime int64   `json:"lifetime,omitempty"`
	Rollup   TableID `json:"rollup,omitempty"` // the view whose ledger it is

	// Catalog.Apply keeps these, whatever an Edit says.
	LastColumnID ColumnID `json:"last_column_id"`
	Strictness   uint32   `json:"strictness,omitempty"` // rises when rows that were valid may no longer be
}

// Clone returns a copy of t to alter. Only the Columns of its Indexes are shared.
func (t *Table) Clone() *Table {
	c := *t
	c.Columns, c.Key, c.OrderBy = slices.Clone(t.Columns), slices.Clone(t.Key), slices.Clone(t.OrderBy)
	c.Checks, c.Indexes = slices.Clone(t.Checks), slices.Clone(t.Indexes)
	return &c
}

// AddColumn appends a column to a table that is not published, under a new id, which it returns.
func (t *Table) AddColumn(c Column) ColumnID {
	t.LastColumnID++
	c.ID = t.LastColumnID
	t.Columns = append(t.Columns, c)
	return c.ID
}

// DropColumn removes a column outside the key from a table that is not published, and with it the indexes and
// the order_by term that name it.
func (t *Table) DropColumn(id ColumnID) {
	names := func(o Order) bool { return o.Column == id }
	t.Columns = slices.DeleteFunc(t.Columns, func(c Column) bool { return c.ID == id })
	t.OrderBy = slices.DeleteFunc(t.OrderBy, names)
	t.Indexes = slices.DeleteFunc(t.Indexes, func(x Index) bool { return slices.ContainsFunc(x.Columns, names) })
}

// IndexOn returns an index that names a column, or nil.
func (t *Table) IndexOn(column ColumnID) *Index {
	i := slices.IndexFunc(t.Indexes, func(x Index) bool {
		return slices.ContainsFunc(x.Columns, func(o Order) bool { return o.Column == column })
	})
	if i < 0 {
		return nil
	}
	return &t.Indexes[i]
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
	if i := int(id) - 1; 0 <= i && i < len(columns) && columns[i].ID == id { // until a column is dropped
		return i
	}
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// IDs returns the columns' ids.
func IDs(columns []Column) []ColumnID {
	ids := make([]ColumnID, len(columns))
	for i, c := range columns {
		ids[i] = c.ID
	}
	return ids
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
