package vector

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
)

// The methods here pick rows of another vector. They keep its form and borrow its strings and dictionary.

// Gather makes v the given rows of src.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	if src.Form == Flat {
		v.Reset(src.Type, len(rows))
		classOf(src.Type).gather(v, 0, src, rows)
	} else {
		out := v.recode(src, len(rows))
		switch raw := src.Codes.Raw; src.Codes.Width {
		case 1:
			gather(out, raw, rows)
		case 2:
			gather(Cast[uint16](out), Cast[uint16](raw), rows)
		case 4:
			gather(Cast[uint32](out), Cast[uint32](raw), rows)
		case 8:
			gather(Cast[uint64](out), Cast[uint64](raw), rows)
		}
	}
	if src.Nulls != nil {
		nulls := v.OwnNulls(len(rows))
		for i, row := range rows {
			nulls[i>>6] |= src.Nulls[row>>6] >> (row & 63) & 1 << (i & 63)
		}
		v.setNullsIfAny(nulls)
	}
}

// recode gives v the form of a Packed or Dict src, with n codes for the caller to fill.
func (v *Vector) recode(src *Vector, n int) []byte {
	v.shape(src.Type, n, src.Form)
	v.Codes, v.Frame, v.Dict = v.OwnCodes(src.Codes.Width, n), src.Frame, src.Dict
	return v.Codes.Raw
}

func (v *Vector) setNullsIfAny(nulls Bitmap) {
	if nulls.Any() {
		v.Nulls = nulls
	}
}

// A Selection is some rows of a batch. It works out their numbers only if somebody needs them.
type Selection struct {
	Mask  Bitmap
	Count int
	rows  []uint32
}

// Set selects the rows of mask, which it borrows.
func (s *Selection) Set(mask Bitmap) { s.Mask, s.Count, s.rows = mask, mask.Count(), s.rows[:0] }

// CopyMask returns a copy of the mask of a batch of n rows, in dst's memory if it fits. A nil Selection has all rows.
func (s *Selection) CopyMask(dst Bitmap, n int) Bitmap {
	if s == nil {
		return dst.Filled(n)
	}
	return append(dst[:0], s.Mask...)
}

// Rows returns the selected row numbers, in order.
func (s *Selection) Rows() []uint32 {
	if len(s.rows) != s.Count {
		s.rows = Resize(s.rows, s.Count+kernel.Slack)
		s.rows = s.rows[:kernel.Indexes(s.rows, s.Mask)]
	}
	return s.rows
}

// Below one row in sparseShare, fetching each row beats streaming past all of them.
const sparseShare = 16

// Select makes v the selected rows of src.
func (v *Vector) Select(src *Vector, s *Selection) {
	class := src.Type.Class()
	switch {
	case s.Count == src.Len:
		v.View(src)
		return
	case s.Count*sparseShare < src.Len, src.Form == Flat && class != types.IntClass && class != types.FloatClass:
		v.Gather(src, s.Rows())
		return
	case src.Form != Flat:
		out := v.recode(src, s.Count)
		compress(out[:cap(out)], src.Codes, s.Mask)
	default:
		v.Reset(src.Type, s.Count+kernel.Slack)
		compress(v.words().Raw, src.words(), s.Mask)
		v.Len = s.Count
		classOf(v.Type).slice(v, 0, s.Count)
	}
	if src.Nulls != nil {
		nulls := v.OwnNulls(s.Count)
		kernel.CompressBits(nulls, src.Nulls, s.Mask)
		v.setNullsIfAny(nulls)
	}
}

// words views a Flat vector of ints or floats as 8-byte codes.
func (v *Vector) words() Codes {
	if v.Type.Class() == types.IntClass {
		return CodesOf(Cast[uint64](v.Ints))
	}
	return CodesOf(Cast[uint64](v.Floats))
}

func compress(dst []byte, src Codes, mask Bitmap) {
	switch src.Width {
	case 1:
		kernel.Compress(dst, src.Raw, mask)
	case 2:
		kernel.Compress(Cast[uint16](dst), Cast[uint16](src.Raw), mask)
	case 4:
		kernel.Compress(Cast[uint32](dst), Cast[uint32](src.Raw), mask)
	case 8:
		kernel.Compress(Cast[uint64](dst), Cast[uint64](src.Raw), mask)
	}
}

// Slice makes v a view of rows [from, to) of src.
func (v *Vector) Slice(src *Vector, from, to int) {
	v.View(src)
	v.Len, v.Nulls = to-from, nil
	if src.Form == Flat {
		classOf(v.Type).slice(v, from, to)
	} else {
		v.Codes.Raw = src.Codes.Raw[from*src.Codes.Width : to*src.Codes.Width]
	}
	if src.Nulls == nil || from == to {
		return
	}
	nulls, words, shift := v.OwnNulls(v.Len), src.Nulls[from>>6:], from&63
	for i := range nulls {
		if nulls[i] = words[i] >> shift; i+1 < len(words) {
			nulls[i] |= words[i+1] << (64 - shift)
		}
	}
	nulls[len(nulls)-1] &= ^uint64(0) >> (-v.Len & 63)
	v.setNullsIfAny(nulls)
}

// Scatter writes row i of the Flat src to row rows[i] of v, which the caller Reset.
func (v *Vector) Scatter(rows []uint32, src *Vector) {
	classOf(v.Type).scatter(v, rows, src)
	for i := range src.Nulls.Ones() {
		v.SetNull(int(rows[i]))
	}
}

// Place writes the Flat src to v, which the caller Reset, from row at.
func (v *Vector) Place(at int, src *Vector) {
	v.decode(at, src)
	for i := range src.Nulls.Ones() {
		v.SetNull(at + i)
	}
}
