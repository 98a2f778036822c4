package hashtable

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A compound makes one integer of a key of several, which then needs one comparison and perhaps no hash. Each column's
// place in its range is a digit.
type compound []intRange

// newCompound returns nil unless the Flat keys are integers whose digits fit in one, and only skipped rows have a NULL.
func newCompound(keys *vector.Batch, skipped vector.Bitmap) (c compound) {
	room := uint64(math.MaxInt64)
	for _, key := range keys.Cols {
		if key.Type.Class() != types.IntClass || !covers(skipped, key.Nulls) {
			return nil
		}
		r, ok := rangeOf(key.Ints, math.MaxInt32)
		if room /= uint64(r.size) + 1; !ok || room == 0 {
			return nil
		}
		c = append(c, r)
	}
	return c
}

// combine returns the keys as one column, in p's memory.
func (c compound) combine(p *Probe, keys *vector.Batch) *vector.Batch {
	if p.combined == nil {
		p.combined = vector.NewBatch([]types.Type{types.Int8.Type()})
	}
	p.combined.Reset(keys.Len)
	p.places = vector.Resize(p.places, keys.Len)
	whole := p.combined.Cols[0].Ints
	clear(whole)
	for i, r := range c {
		r.place(p.places, keys.Cols[i], &p.flat)
		radix := int64(r.size) + 1
		for row, place := range p.places {
			whole[row] = whole[row]*radix + int64(place)
		}
	}
	return p.combined
}
