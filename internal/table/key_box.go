package table

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A keyBox bounds some keys, with a range for each key column. Where keys grow with time, the boxes of segments hardly
// overlap, and tell without an index which segment may hold a key.
type keyBox []keyRange

// A keyRange lies between two rows of Flat vectors. They are nil if it is unknown.
type keyRange struct {
	lowest, highest *vector.Vector
	low, high       int
}

// rangeAround returns the range from the least of some values to the greatest of as many others.
func rangeAround(lowest, highest *vector.Vector) keyRange {
	if lowest.Len == 0 || lowest.Nulls.Any() || highest.Nulls.Any() {
		return keyRange{}
	}
	if lowest == highest && lowest.Len > 1 && lowest.Type.Class() == types.IntClass {
		least, greatest := kernel.MinMaxInt(lowest.Ints)
		ends := new(vector.Vector)
		vector.SetValues(ends, lowest.Type, []int64{least, greatest}, nil)
		return keyRange{ends, ends, 0, 1}
	}
	r := keyRange{lowest: lowest, highest: highest}
	for i := 1; i < lowest.Len; i++ {
		if vector.Compare(lowest, i, lowest, r.low) < 0 {
			r.low = i
		}
		if vector.Compare(highest, i, highest, r.high) > 0 {
			r.high = i
		}
	}
	return r
}

// boxAround returns the box of Flat keys, which it borrows, in the memory of another.
func boxAround(keys *vector.Batch, buffer keyBox) keyBox {
	box := buffer[:0]
	for _, col := range keys.Cols {
		box = append(box, rangeAround(col, col))
	}
	return box
}

// keyBox returns the box of a segment's keys, deleted ones too.
func (p *Part) keyBox() (keyBox, error) {
	if box := p.file.keyBox.Load(); box != nil {
		return *box, nil
	}
	if p.file.err != nil {
		return nil, p.file.err
	}
	box := make(keyBox, len(p.keyIDs))
	for i, id := range p.keyIDs {
		lowest, highest, err := p.file.bounds(p.access(), id)
		if err != nil {
			return nil, err
		}
		box[i] = rangeAround(lowest, highest)
	}
	p.file.keyBox.Store(&box)
	return box, nil
}

func (r keyRange) isBelow(other keyRange) bool {
	return r.lowest != nil && other.lowest != nil && vector.Compare(r.highest, r.high, other.lowest, other.low) < 0
}

// meets reports whether a key could lie in both boxes.
func (b keyBox) meets(other keyBox) bool {
	for i, r := range b {
		if r.isBelow(other[i]) || other[i].isBelow(r) {
			return false
		}
	}
	return true
}

// A sieve picks the keys that lie in a box. Its zero value is ready.
type sieve struct {
	inside, inRange vector.Bitmap
	picked          vector.Selection
}

// pick returns the positions of those among Flat keys, which are valid until the next call.
func (s *sieve) pick(keys *vector.Batch, box keyBox) []uint32 {
	s.inside = s.inside.Filled(keys.Len)
	for c, r := range box {
		switch col := keys.Cols[c]; {
		case r.lowest == nil:
		case col.Type.Class() == types.IntClass:
			s.inRange = vector.Resize(s.inRange, len(s.inside))
			kernel.Between(s.inRange, vector.Cast[uint64](col.Ints), uint64(r.lowest.Ints[r.low]), uint64(r.highest.Ints[r.high]))
			s.inside.And(s.inRange)
		default:
			for i := range keys.Len {
				if s.inside.Get(i) && (vector.Compare(col, i, r.lowest, r.low) < 0 || vector.Compare(col, i, r.highest, r.high) > 0) {
					s.inside.Unset(i)
				}
			}
		}
	}
	s.picked.Set(s.inside)
	return s.picked.Rows()
}
