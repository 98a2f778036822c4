package hashtable

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// An intRange is size integers from lowest on. The place of each is its distance from lowest; that of any other
// value, and of NULL, is size.
type intRange struct {
	lowest int64
	size   uint32
}

// rangeOf returns the range that just holds some values, unless it is longer than limit.
func rangeOf(values []int64, limit int) (_ intRange, ok bool) {
	lowest, highest := kernel.MinMaxInt(values)
	return intRange{lowest, uint32(highest-lowest) + 1}, uint64(highest-lowest) < uint64(min(limit, math.MaxInt32))
}

// offsetOf returns what turns v's codes into distances from lowest, if an addition in 32 bits does.
func (r intRange) offsetOf(v *vector.Vector) (offset int64, ok bool) {
	offset = v.Frame.Base - r.lowest
	return offset, v.Form == vector.Packed && (v.Frame.Step == 1 || v.Frame.MaxCode == 0) &&
		v.Codes.Width < 8 && v.Frame.MaxCode <= math.MaxInt32 && offset == int64(int32(offset))
}

// place writes the place of each value into dst, and reports whether v's form shows that all are in the range.
func (r intRange) place(dst []uint32, v, scratch *vector.Vector) (inside bool) {
	if offset, ok := r.offsetOf(v); ok {
		o := uint32(offset)
		v.Codes.Widen(dst, &[8]uint32{o, o, o, o, o, o, o, o})
		if inside = offset >= 0 && offset+int64(v.Frame.MaxCode) < int64(r.size); !inside {
			kernel.Clamp(dst, r.size)
		}
	} else {
		v = v.Flat(scratch)
		for i, x := range v.Ints[:len(dst)] {
			dst[i] = uint32(min(uint64(x-r.lowest), uint64(r.size)))
		}
	}
	for i := range v.Nulls.Ones() {
		dst[i] = r.size
	}
	return inside && v.Nulls == nil
}

// An IntSet is integers that lie close together, as a bitmap. It never changes, so goroutines share it, each with a Probe.
type IntSet struct {
	intRange
	bits  vector.Bitmap // for each place
	count int
}

// NewIntSet returns the set of some values, or nil if it would take more than so many bits.
func NewIntSet(values []int64, maxBits int) *IntSet {
	r, ok := rangeOf(values, maxBits)
	if !ok {
		return nil
	}
	s := &IntSet{intRange: r, bits: vector.Bitmap(nil).Cleared(int(r.size) + 1)}
	for _, x := range values {
		s.bits.Set(int(x - r.lowest))
	}
	s.count = s.bits.Count()
	return s
}

// Density returns which part of the integers from its least to its greatest are in the set.
func (s *IntSet) Density() float64 { return float64(s.count) / float64(s.size) }

// Below one row in sparseShare, fetching each row beats testing all of them.
const sparseShare = 4

// Keep clears the bits of the rows whose values are not in the set.
func (s *IntSet) Keep(p *Probe, rows vector.Bitmap, v *vector.Vector) {
	if s.missesFrameOf(v) {
		clear(rows)
		return
	}
	p.selection.Set(rows)
	if p.selection.Count*sparseShare >= v.Len {
		rows.And(s.members(p, v))
		return
	}
	numbers := p.selection.Rows()
	p.picked.Gather(v, numbers)
	clear(rows)
	for i := range s.members(p, &p.picked).Ones() {
		rows.Set(int(numbers[i]))
	}
}

func (s *IntSet) members(p *Probe, v *vector.Vector) vector.Bitmap {
	p.places, p.members = vector.Resize(p.places, v.Len), vector.Resize(p.members, vector.Words(v.Len))
	s.place(p.places, v, &p.flat)
	kernel.Member(p.members, p.places, s.bits)
	return p.members
}

// missesFrameOf reports whether no member is near v's least and greatest values, which is common if v is in order.
func (s *IntSet) missesFrameOf(v *vector.Vector) bool {
	offset, ok := s.offsetOf(v)
	if !ok || v.Frame.MaxCode > 8*uint64(v.Len) {
		return false
	}
	from, to := max(offset, 0), min(offset+int64(v.Frame.MaxCode), int64(s.size))
	return from > to || !slices.ContainsFunc(s.bits[from>>6:to>>6+1], func(word uint64) bool { return word != 0 })
}
