package hashtable

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Index finds the rows that have a key. It never changes, so goroutines share it, each with a Probe.
type Index struct {
	compound compound // or nil

	table *Table // gives a key's first row; or is nil, and there are cells

	// A key's cell is its place in dense or its rank in sparse, whichever is set; or else zero. One more cell, always
	// empty, takes the keys that have none.
	dense    *intRange
	sparse   *rankedSet
	first    []uint32 // for each cell
	identity bool     // each cell's row has the cell's number

	next []uint32 // for each row; nil while no two share a key
}

// A Probe is one goroutine's scratch memory for an Index or an IntSet. Its zero value is ready.
type Probe struct {
	finder       Finder
	flat, picked vector.Vector
	places       []uint32
	members      vector.Bitmap
	selection    vector.Selection
	entries      probedEntries
	combined     *vector.Batch
}

// probedEntries remembers what an index has for each entry of a dictionary.
type probedEntries struct {
	index   *Index
	dict    *vector.Vector
	rowsMet int
	first   []uint32 // empty until as many rows have been met as there are entries
}

// How far apart integer keys may lie, on average, to need no hashing. Small indexes may spread further.
const (
	denseCellsPerRow = 4
	denseBaseCells   = 1 << 16
	sparseBitsPerRow = 128
)

// NewIndex indexes the rows of a Flat batch of any length, which it borrows, except the skipped ones. Only spread can fail.
func NewIndex(keys *vector.Batch, skipped vector.Bitmap, spread Spread) (x *Index, err error) {
	x = &Index{}
	if skipped.Count() == keys.Len {
		x.first = absent(nil, 1)
		return x, nil
	}
	if len(keys.Cols) > 1 {
		if x.compound = newCompound(keys, skipped); x.compound != nil {
			keys = x.compound.combine(new(Probe), keys)
		}
	}
	if cells, count := x.cellsOf(keys, skipped); cells != nil {
		x.chain(cells, count, skipped)
	} else {
		x.table, x.next, err = tableOver(keys, skipped, spread)
	}
	return x, err
}

// cellsOf chooses what cells are, and returns each row's and how many there are; or nil if keys must be hashed.
func (x *Index) cellsOf(keys *vector.Batch, skipped vector.Bitmap) (cells []uint32, count int) {
	if len(keys.Cols) == 0 {
		return make([]uint32, keys.Len), 1
	}
	key := keys.Cols[0]
	if len(keys.Cols) > 1 || key.Type.Class() != types.IntClass || !covers(skipped, key.Nulls) {
		return nil, 0
	}
	if r, ok := rangeOf(key.Ints, min(denseBaseCells, 64*keys.Len)+denseCellsPerRow*keys.Len); ok {
		x.dense, cells, count = &r, make([]uint32, keys.Len), int(r.size)
		r.place(cells, key, nil)
	} else if set := NewIntSet(key.Ints, sparseBitsPerRow*keys.Len); set != nil {
		x.sparse, cells, count = newRankedSet(set), make([]uint32, keys.Len), set.count
		x.sparse.rank(cells, key, nil)
	}
	return cells, count
}

// chain links the rows of each cell.
func (x *Index) chain(cells []uint32, count int, skipped vector.Bitmap) {
	x.first, x.identity = absent(nil, count+1), count == len(cells) && !skipped.Any()
	for row := len(cells) - 1; row >= 0; row-- {
		if skipped.Get(row) {
			continue
		}
		head := &x.first[cells[row]]
		if *head != Absent && x.next == nil {
			x.next = absent(nil, len(cells))
		}
		if x.next != nil {
			x.next[row] = *head
		}
		*head, x.identity = uint32(row), x.identity && cells[row] == uint32(row)
	}
}

func covers(all, some vector.Bitmap) bool {
	for i, word := range some {
		if word&^all[i] != 0 {
			return false
		}
	}
	return true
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

// First writes into rows the first row that has each key, or Absent, and reports whether all have one.
func (x *Index) First(p *Probe, keys *vector.Batch, rows []uint32) (all bool) {
	if x.compound != nil {
		keys = x.compound.combine(p, keys)
	}
	switch {
	case x.dense != nil:
		if x.dense.place(rows, keys.Cols[0], &p.flat) && x.identity {
			return true
		}
	case x.sparse != nil:
		x.sparse.rank(rows, keys.Cols[0], &p.flat)
	case x.table == nil:
		clear(rows)
	case len(keys.Cols) == 1 && x.knowsEntries(p, keys.Cols[0]):
		keys.Cols[0].Codes.Widen(rows, new([8]uint32))
		return !kernel.Lookup(rows, p.entries.first, rows)
	default:
		x.table.Find(&p.finder, keys, rows)
		_, greatest := kernel.MinMax(rows)
		return greatest != Absent
	}
	return !kernel.Lookup(rows, x.first, rows)
}

// knowsEntries reports whether v has a dictionary whose entries have been looked up, and does so when that is due.
func (x *Index) knowsEntries(p *Probe, v *vector.Vector) bool {
	e := &p.entries
	if v.Form != vector.Dict {
		return false
	}
	if e.index != x || e.dict != v.Dict {
		*e = probedEntries{index: x, dict: v.Dict, first: e.first[:0]}
	}
	if e.rowsMet += v.Len; len(e.first) == 0 && e.rowsMet >= e.dict.Len {
		e.first = vector.Resize(e.first, e.dict.Len)
		for from := 0; from < e.dict.Len; from += vector.BlockRows {
			to := min(from+vector.BlockRows, e.dict.Len)
			p.picked.Slice(e.dict, from, to)
			x.table.Find(&p.finder, &vector.Batch{Len: to - from, Cols: []*vector.Vector{&p.picked}}, e.first[from:to])
		}
	}
	return len(e.first) > 0
}

// A rankedSet numbers the members of a set in their order.
type rankedSet struct {
	*IntSet
	before []uint32 // for each word of the bitmap, the members before it
}

func newRankedSet(set *IntSet) *rankedSet {
	s, count := &rankedSet{set, make([]uint32, len(set.bits))}, 0
	for i, word := range set.bits {
		s.before[i], count = uint32(count), count+bits.OnesCount64(word)
	}
	return s
}

// rank writes the number of each value into dst, or the count of members for one that is none.
func (s *rankedSet) rank(dst []uint32, v, scratch *vector.Vector) {
	s.place(dst, v, scratch)
	words, before, none := s.bits, s.before[:len(s.bits)], uint32(s.count)
	for i, place := range dst {
		upToPlace := words[place>>6] << (63 - place&63)
		rank := before[place>>6] + uint32(bits.OnesCount64(upToPlace)) - 1
		dst[i] = none ^ (none^rank)&uint32(int64(upToPlace)>>63)
	}
}
