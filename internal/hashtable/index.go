package hashtable

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Index finds the rows that have a key. It never changes, so goroutines share it, each with a Finder.
type Index struct {
	// A key's cell is its number in table; or, for one dense integer, its distance from lowest; or,
	// without key columns, zero. One more cell, always empty, takes the keys that have none.
	table  *Table
	lowest int64
	first  []uint32
	next   []uint32 // nil while no two rows share a key
}

// An integer key is dense if its range is within this much, and a little more for each row.
const (
	denseBaseCells   = 1 << 16
	denseCellsPerRow = 8
)

// NewIndex indexes the rows of a Flat batch of any length, except the skipped ones.
func NewIndex(keys *vector.Batch, skipped vector.Bitmap) *Index {
	x, cells, count := &Index{}, make([]uint32, keys.Len), 1
	if span, dense := denseSpan(keys, &x.lowest); dense {
		count = span + 1
		for i, key := range keys.Cols[0].Ints {
			cells[i] = uint32(key - x.lowest)
		}
	} else if len(keys.Cols) > 0 && skipped.Count() < keys.Len {
		x.table = New(keys.Types())
		var block vector.Batch
		for from := 0; from < keys.Len; from += vector.BlockRows {
			block.Slice(keys, from, min(from+vector.BlockRows, keys.Len))
			x.table.Insert(&block, cells[from:])
		}
		count = x.table.Len()
	} else if skipped.Count() == keys.Len {
		count = 0
	}
	x.first = absent(nil, count+1)
	for row := keys.Len - 1; row >= 0; row-- {
		if skipped.Get(row) {
			continue
		}
		head := &x.first[cells[row]]
		if *head != Absent && x.next == nil {
			x.next = absent(nil, keys.Len)
		}
		if x.next != nil {
			x.next[row] = *head
		}
		*head = uint32(row)
	}
	return x
}

func denseSpan(keys *vector.Batch, lowest *int64) (span int, dense bool) {
	if len(keys.Cols) != 1 || keys.Len == 0 || keys.Cols[0].Type.Class() != types.IntClass || keys.Cols[0].Nulls != nil {
		return 0, false
	}
	lo, hi := kernel.MinMaxInt(keys.Cols[0].Ints)
	*lowest = lo
	return int(hi - lo), uint64(hi-lo) < uint64(min(denseBaseCells, 64*keys.Len)+denseCellsPerRow*keys.Len)
}

// absent returns n times Absent, in the memory of cells if it fits.
func absent(cells []uint32, n int) []uint32 {
	cells = vector.Resize(cells, n)
	cells[0] = Absent
	for filled := 1; filled < n; filled *= 2 {
		copy(cells[filled:], cells[:filled])
	}
	return cells
}

// Unique reports whether no two rows share a key.
func (x *Index) Unique() bool { return x.next == nil }

// Next returns the next row with the same key, or Absent. It is not for a Unique index.
func (x *Index) Next(row uint32) uint32 { return x.next[row] }

// First writes into rows the first row that has each key, or Absent.
func (x *Index) First(f *Finder, keys *vector.Batch, rows []uint32) {
	empty := uint32(len(x.first) - 1)
	switch {
	case len(keys.Cols) == 0 || empty == 0:
		clear(rows)
	case x.table != nil:
		x.table.Find(f, keys, rows)
	default:
		f.flat.Flatten(keys)
		for i, key := range f.flat.Cols[0].Ints {
			rows[i] = uint32(min(uint64(key-x.lowest), uint64(empty)))
		}
		for i := range f.flat.Cols[0].Nulls.Ones() {
			rows[i] = empty
		}
	}
	for i, cell := range rows {
		rows[i] = x.first[min(cell, empty)]
	}
}
