package hashtable

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Grouper is a Table with a short cut for keys that come as small codes. It combines a row's codes into
// an index into an array of key numbers, and hashes a key only the first time that its cell is met.
type Grouper struct {
	table *Table
	coder *Cells

	cells  []uint32 // for those that the coder has adopted; or empty
	credit int      // cells that may be cleared, earned by rows, so that ever-changing domains cost little

	indexes, ids    []uint32
	mask            vector.Bitmap
	unknown         vector.Selection // the rows whose cells were empty
	missed, learned []uint32         // one row for each such cell, and its key's number
	picked          vector.Batch
}

const (
	maxCells    = 1 << 21
	cellsPerRow = 16
	claimedCell = Absent - 1
)

// NewGrouper returns an empty Grouper for keys of the given types.
func NewGrouper(keyTypes []types.Type) *Grouper {
	return &Grouper{table: New(keyTypes), coder: NewCells(keyTypes)}
}

// Keys returns the keys as Flat columns: row i is key number i.
func (g *Grouper) Keys() *vector.Batch { return g.table.Keys() }

// Bytes returns the memory that grows with the keys.
func (g *Grouper) Bytes() int64 { return g.table.Bytes() }

// Assign returns the number of each row's key, adding the keys that are new. The result is valid until the
// next call.
func (g *Grouper) Assign(keys *vector.Batch) []uint32 {
	if !g.prepareCells(keys) {
		return g.Insert(keys, nil)
	}
	g.ids, g.indexes = vector.Resize(g.ids, keys.Len), vector.Resize(g.indexes, keys.Len)
	g.coder.Number(g.indexes, [8]uint32{})
	if kernel.Lookup(g.ids, g.cells, g.indexes) {
		g.fillCells(keys)
	}
	return g.ids
}

// Insert is Assign without the short cut. Flat keys may come with the tags that Tags or a Replay gave.
func (g *Grouper) Insert(keys *vector.Batch, tags []uint32) []uint32 {
	if g.ids = vector.Resize(g.ids, keys.Len); tags == nil {
		g.table.Insert(keys, g.ids)
	} else {
		g.table.resolve(&g.table.inserter, keys, tags, g.ids, true)
	}
	return g.ids
}

// Tags returns the tag of each key, without hashing it again.
func (g *Grouper) Tags() []uint32 {
	tags := make([]uint32, 1+g.table.Len()) // the first is for the empty slots
	for _, slot := range g.table.slots {
		tags[uint32(slot)] = uint32(slot >> 32)
	}
	return tags[1:]
}

// Expect makes room for so many keys in all, which is cheaper than growing in steps.
func (g *Grouper) Expect(keys int) { g.table.reserve(keys) }

// BorrowStrings stops the copying of keys' strings, which must then last until the next Reset.
func (g *Grouper) BorrowStrings() { g.table.borrows = true }

// Reset forgets all keys, and keeps their memory.
func (g *Grouper) Reset() {
	g.cells = g.cells[:0]
	g.table.keys.Reset(0)
	clear(g.table.slots)
}

// prepareCells reports whether the keys can go through the array.
func (g *Grouper) prepareCells(keys *vector.Batch) bool {
	g.credit = min(g.credit+cellsPerRow*keys.Len, maxCells)
	if keys.Len < MinCodedRows && len(g.cells) == 0 {
		return false
	}
	cells, same := g.coder.Admit(keys.Cols, maxCells)
	if same && len(g.cells) > 0 {
		return true
	}
	if cells == 0 || cells > g.credit {
		return false
	}
	g.coder.Adopt()
	g.credit -= cells
	g.cells = absent(g.cells, cells)
	return true
}

// fillCells looks up one row for each empty cell that the batch met, and completes ids.
func (g *Grouper) fillCells(keys *vector.Batch) {
	g.mask = vector.Resize(g.mask, vector.Words(keys.Len))
	kernel.Between(g.mask, g.ids, Absent, Absent)
	g.unknown.Set(g.mask)
	cells, indexes, missed := g.cells, g.indexes, g.missed[:0]
	for _, row := range g.unknown.Rows() {
		if cell := &cells[indexes[row]]; *cell == Absent {
			*cell, missed = claimedCell, append(missed, row)
		}
	}
	g.missed, g.learned = missed, vector.Resize(g.learned, len(missed))
	g.picked.Gather(keys, missed)
	g.table.Insert(&g.picked, g.learned)
	for i, row := range missed {
		cells[indexes[row]] = g.learned[i]
	}
	for _, row := range g.unknown.Rows() {
		g.ids[row] = cells[indexes[row]]
	}
}
