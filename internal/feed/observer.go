// Package feed keeps the recent changes of a table, and reads them from a position.
//
// The events lie in a hidden table that Observer fills within the commit that they describe. So they are as durable
// as the rows, and the same after recovery and on every replica. A Reader gives each event after its position once,
// or an error; it never skips one. It holds nothing of the database between calls, so it cannot slow a writer.
package feed

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Kind says what an event is. The numbers are stored.
type Kind uint8

// The kinds. After the last three, the table has to be read again.
const (
	Upsert    Kind = 1 // has the whole new row
	Delete    Kind = 2 // has the key
	Started   Kind = 3 // the feed was added to a table that had rows
	Truncated Kind = 4
	Loaded    Kind = 5 // a write was too large for the log
)

// Names returns what clients call an event of the kind, and for a reset its cause.
func (k Kind) Names() (event, cause string) {
	switch k {
	case Upsert:
		return "upsert", ""
	case Delete:
		return "delete", ""
	case Started:
		return "reset", "start"
	case Truncated:
		return "reset", "truncate"
	}
	return "reset", "bulk"
}

// Observer fills the tables whose role is catalog.Feed.
type Observer struct{}

// Observe appends a commit's events: one reset, or else its deletes and then its upserts.
func (Observer) Observe(c *shard.Observation) error {
	w := eventWriter{Observation: c, stored: c.Table.StoredColumns()}
	upserts := c.CountAdded()
	switch {
	case c.New && c.Before.LiveRows() > 0:
		return w.writeReset(Started)
	case c.Truncated:
		return w.writeReset(Truncated)
	case c.Bulk && (upserts > 0 || c.After.LiveRows() != c.Before.LiveRows()):
		return w.writeReset(Loaded)
	case c.Bulk:
		return nil
	}
	key := c.Table.KeyColumns()
	gone, err := vanishedKeys(c.Delta, key)
	if err != nil {
		return err
	}
	w.left = upserts + gone.Len
	if err := w.write(Delete, key, gone); err != nil {
		return err
	}
	var rows vector.Batch
	for part, added := range c.Added() {
		if err := gather(&rows, part, added, catalog.IDs(w.stored)); err != nil {
			return err
		}
		if err := w.write(Upsert, w.stored, &rows); err != nil {
			return err
		}
	}
	return nil
}

// vanishedKeys returns the keys that had a row and now have none. They are sorted, because the order in which their
// rows lay depends on when this replica flushed and compacted.
func vanishedKeys(delta table.Delta, key []catalog.Column) (*vector.Batch, error) {
	if !delta.Deletes() {
		return new(vector.Batch), nil
	}
	// The sort keeps ties in order, so a key that was written again ends its run as an added one.
	keys, ids := vector.NewBatch(catalog.Types(key)), catalog.IDs(key)
	var block vector.Batch
	collect := func(rows table.RowSets) error {
		for part, some := range rows {
			if err := gather(&block, part, some, ids); err != nil {
				return err
			}
			keys.Append(&block)
		}
		return nil
	}
	if err := collect(delta.Removed()); err != nil {
		return nil, err
	}
	removed := uint32(keys.Len)
	if err := collect(delta.Added()); err != nil {
		return nil, err
	}
	order := make([]vector.SortKey, len(key))
	for i := range order {
		order[i].Column = i
	}
	sorted := vector.SortedRows(keys, order)
	var gone []uint32
	for i, row := range sorted {
		if row < removed && (i+1 == len(sorted) || vector.CompareRows(order, keys, int(row), keys, int(sorted[i+1])) != 0) {
			gone = append(gone, row)
		}
	}
	block.Gather(keys, gone)
	return &block, nil
}

// gather makes dst some rows of a part, reusing its vectors. It borrows their strings.
func gather(dst *vector.Batch, part *table.Part, rows []uint32, columns []catalog.ColumnID) error {
	for dst.Len = len(rows); len(dst.Cols) < len(columns); {
		dst.Cols = append(dst.Cols, new(vector.Vector))
	}
	for i, id := range columns {
		if err := part.Gather(id, rows, dst.Cols[i]); err != nil {
			return err
		}
	}
	return nil
}

// An eventWriter appends the events of one commit.
type eventWriter struct {
	*shard.Observation
	stored []catalog.Column
	left   int // events still to be written
}

func (w *eventWriter) writeReset(kind Kind) error {
	w.left = 1
	return w.write(kind, nil, &vector.Batch{Len: 1})
}

// write appends an event for each row of values, which has the given columns of the table. The others are NULL.
func (w *eventWriter) write(kind Kind, columns []catalog.Column, values *vector.Batch) error {
	n := values.Len
	if n == 0 {
		return nil
	}
	cols := slices.Grow([]*vector.Vector{vector.Constant(n, vector.Of(types.Int2.Type(), int64(kind)))}, len(w.stored)+2)
	for i, c := range w.stored {
		if i >= len(columns) || columns[i].ID != c.ID {
			i = catalog.Position(columns, c.ID)
		}
		if i >= 0 {
			cols = append(cols, values.Cols[i])
		} else {
			cols = append(cols, vector.Constant(n, vector.Null(c.Type)))
		}
	}
	left := new(vector.Vector)
	left.Reset(types.Int8.Type(), n)
	for i := range left.Ints {
		w.left--
		left.Ints[i] = int64(w.left)
	}
	cols = append(cols, vector.Constant(n, vector.Of(types.Int8.Type(), int64(w.Stamp.Sequence))), left)
	return w.Write(table.Edit{Batch: &vector.Batch{Len: n, Cols: cols}})
}
