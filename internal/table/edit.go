package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Edit is rows to upsert, or keys to delete. They are in Batch or in Files, and the last row of a key
// wins, unless the table has a version column and its version is lower than one before it.
// Rows have the stored columns of the table's present definition or of an earlier one.
type Edit struct {
	Delete  bool
	Expect  Expectation
	Batch   *vector.Batch
	Columns []catalog.ColumnID // of an upsert's Batch; nil means the present ones
	Files   []*File

	// The rest is for upserts.
	Unconditional bool            // versions have no say
	Deletes       vector.Bitmap   // of a Batch, as in Mutations
	Absent        []vector.Bitmap // likewise. Such a value is kept if the key has a row, and so is any that Columns lacks
	Markers       *Table          // the table's delete markers, which a versioned delete needs
}

// An Effect is what an Edit did.
type Effect struct {
	Removed int64 // rows replaced or deleted
	Stale   int64 // rows of the edit that were skipped for their version
	Expired int64 // and those skipped for their time
}

// Rows returns the number of rows or keys.
func (e Edit) Rows() int64 {
	var n int64
	if e.Batch != nil {
		n = int64(e.Batch.Len)
	}
	for _, f := range e.Files {
		n += int64(f.Rows)
	}
	return n
}

// An Expectation is what must hold for every key of an edit. Its zero value expects nothing.
type Expectation struct {
	Kind  ExpectationKind
	Since uint64 // for Unchanged
}

// An ExpectationKind is a condition on a key. The numbers are stored.
type ExpectationKind uint8

// The conditions.
const (
	Anything  ExpectationKind = 0
	Absent    ExpectationKind = 1 // the key has no row
	Unchanged ExpectationKind = 2 // the row that the key had at sequence number Since is still there
)

// appends reports whether e's keys are new by construction: hidden ones that were not read from the table.
func (l *layout) appends(e Edit) bool {
	return len(l.def.Key) == 0 && !e.Delete && e.Expect.Kind == Anything
}

// keysOf returns e as an upsert into a table of keys.
func (l *layout) keysOf(e Edit) Edit {
	if e.Batch == nil || e.Delete {
		return Edit{Batch: e.Batch, Files: e.Files}
	}
	keyAt := l.keyAt
	if e.Columns != nil {
		keyAt = make([]int, len(l.keyIDs))
		for i, id := range l.keyIDs {
			keyAt[i] = slices.Index(e.Columns, id)
		}
	}
	return Edit{Batch: e.Batch.Pick(keyAt)}
}

func (l *layout) newKeySet() *Table { return l.patience.NewTable(KeysOf(l.def), segment.MaxRows, 0) }

// eachKeys visits the edits' keys in no set order, in batches that are worth a call.
func (l *layout) eachKeys(edits []Edit, visit func(keys *vector.Batch) error) error {
	if e := edits[0]; len(edits) == 1 && e.Batch != nil {
		return visit(l.keysOf(e).Batch)
	}
	inline := vector.NewBatch(catalog.Types(l.key))
	var block vector.Batch
	for i, e := range edits {
		if e.Batch != nil {
			inline.Append(l.keysOf(e).Batch)
		}
		if inline.Len >= vector.BlockRows || inline.Len > 0 && i == len(edits)-1 {
			if err := visit(inline); err != nil {
				return err
			}
			inline.Reset(0)
		}
		for _, file := range e.Files {
			p := &Part{layout: l, file: file, rows: file.Rows}
			for b := range p.blocks() {
				err := p.readKeys(b, &block)
				if err == nil {
					err = visit(&block)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
