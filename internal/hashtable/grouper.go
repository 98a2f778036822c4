package hashtable

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Grouper is a Table with a short cut for keys that come as small codes. It combines a row's codes into
// an index into an array of key numbers, and hashes a key only the first time that its cell is met.
type Grouper struct {
	table   *Table
	domains []domain

	cells  []uint32 // empty if the domains have changed since it was filled
	credit int      // cells that may be cleared, earned by rows, so that ever-changing domains cost little

	indexes []uint32
	ids     []uint32
	missed  []uint32
	picked  vector.Batch
}

const (
	maxCells     = 1 << 21
	cellsPerRow  = 16
	claimedCell  = Absent - 1
	minCodedRows = 64 // a smaller batch is quicker to hash than to prepare for
)

// NewGrouper returns an empty Grouper for keys of the given types.
func NewGrouper(keyTypes []types.Type) *Grouper {
	return &Grouper{table: New(keyTypes), domains: make([]domain, len(keyTypes))}
}

// Keys returns the keys as Flat columns: row i is key number i.
func (g *Grouper) Keys() *vector.Batch { return g.table.Keys() }

// Bytes returns the memory that grows with the keys.
func (g *Grouper) Bytes() int64 { return g.table.Bytes() }

// Assign returns the number of each row's key, adding the keys that are new. The result is valid until the
// next call.
func (g *Grouper) Assign(keys *vector.Batch) []uint32 {
	g.ids = vector.Resize(g.ids, keys.Len)
	if !g.prepareCells(keys) {
		g.table.Insert(keys, g.ids)
		return g.ids
	}
	g.indexes = vector.Resize(g.indexes, keys.Len)
	for i := range g.domains {
		g.domains[i].combine(g.indexes, i == 0)
	}
	if kernel.Lookup(g.ids, g.cells, g.indexes) {
		g.fillCells(keys)
	}
	return g.ids
}

// prepareCells reports whether the keys can go through the array.
func (g *Grouper) prepareCells(keys *vector.Batch) bool {
	g.credit = min(g.credit+cellsPerRow*keys.Len, maxCells)
	if keys.Len < minCodedRows && len(g.cells) == 0 {
		return false
	}
	cells := 1
	for i, col := range keys.Cols {
		d := &g.domains[i]
		ok, changed := d.admit(col)
		if changed {
			g.cells = g.cells[:0]
		}
		if cells *= d.size; !ok || cells > maxCells {
			return false
		}
	}
	if len(g.cells) > 0 {
		return true
	}
	if cells > g.credit {
		return false
	}
	g.credit -= cells
	g.cells = absent(g.cells, cells)
	return true
}

// fillCells looks up one row for each empty cell that the batch met, and completes ids.
func (g *Grouper) fillCells(keys *vector.Batch) {
	cells, indexes, missed := g.cells, g.indexes, g.missed[:0]
	for row, id := range g.ids {
		if id == Absent && cells[indexes[row]] == Absent {
			cells[indexes[row]] = claimedCell
			missed = append(missed, uint32(row))
		}
	}
	g.missed = missed
	g.picked.Gather(keys, missed)
	g.table.Insert(&g.picked, g.ids)
	for i, row := range missed {
		cells[indexes[row]] = g.ids[i]
	}
	kernel.Lookup(g.ids, cells, indexes)
}
