package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
)

// A Version is a table's rows at one moment.
type Version struct {
	*layout
	parts      []*Part
	live       int64
	reached    int64
	lastEdit   uint64
	lastDelete uint64
	lastRetire uint64
	expired    Stamp
	failure    error
}

// Err returns why the table has failed, if it has. A failed table has no parts.
func (v *Version) Err() error { return v.failure }

// HasColumns reports whether these are the stored ones, by id and type.
func (v *Version) HasColumns(columns []catalog.Column) bool {
	return slices.EqualFunc(v.stored, columns, func(a, b catalog.Column) bool { return a.ID == b.ID && a.Type == b.Type })
}

// LastEdit returns the sequence number of the last record that changed the rows.
func (v *Version) LastEdit() uint64 { return v.lastEdit }

// Parts returns the parts, oldest first. The caller must not change the slice.
func (v *Version) Parts() []*Part { return v.parts }

// LiveRows returns the number of rows that are not deleted.
func (v *Version) LiveRows() int64 { return v.live }

// numbered returns the parts under the numbers that locations use, which start at 1.
func numbered(parts []*Part) []*Part { return append([]*Part{nil}, parts...) }
