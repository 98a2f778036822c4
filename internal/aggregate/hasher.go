package aggregate

import (
	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A hasher hashes values so that equal ones agree. Stored sketches hold these hashes, so they are a format: see
// docs/formats/sketches.md.
type hasher struct {
	ofRows []uint64
	flat   vector.Vector
	key    []byte

	dict      *vector.Vector
	rowsMet   int      // with that dictionary
	ofEntries []uint64 // empty until there have been as many rows as entries
}

// hashes returns a hash for each row. The result is valid until the next call.
func (h *hasher) hashes(v *vector.Vector) []uint64 {
	if v.Form == vector.Dict {
		if v.Dict != h.dict {
			h.dict, h.rowsMet, h.ofEntries = v.Dict, 0, h.ofEntries[:0]
		}
		if h.rowsMet += v.Len; h.rowsMet >= v.Dict.Len {
			if len(h.ofEntries) == 0 {
				h.ofEntries = h.hashFlat(h.ofEntries, v.Dict)
			}
			h.ofRows = vector.Resize(h.ofRows, v.Len)
			for row := range h.ofRows {
				h.ofRows[row] = h.ofEntries[v.Codes.At(row)]
			}
			return h.ofRows
		}
	}
	h.ofRows = h.hashFlat(h.ofRows, v.Flat(&h.flat))
	return h.ofRows
}

func (h *hasher) hashFlat(hashes []uint64, v *vector.Vector) []uint64 {
	hashes = vector.Resize(hashes, v.Len)
	switch class := v.Type.Class(); {
	case class == types.IntClass:
		for i, x := range v.Ints {
			hashes[i] = splitMix(uint64(x))
		}
	case class == types.FloatClass:
		for i, x := range v.Floats {
			hashes[i] = splitMix(vector.CanonicalFloat(x))
		}
	case v.Type.Kind == types.UUID:
		kernel.FoldPairs(hashes, vector.Cast[uint64](v.Pairs), firstMixer, secondMixer, goldenRatio)
	case class == types.StringClass && !v.Type.Kind.ComparesByKey():
		for i, x := range v.Strings {
			hashes[i] = xxh3.HashString(x)
		}
	default:
		for i := range hashes {
			if !v.IsNull(i) { // a dictionary may have such an entry
				h.key = vector.AppendCanonical(h.key[:0], v, i)
				hashes[i] = xxh3.Hash(h.key)
			}
		}
	}
	return hashes
}

// The constants of SplitMix64.
const (
	goldenRatio = 0x9e3779b97f4a7c15
	firstMixer  = 0xbf58476d1ce4e5b9
	secondMixer = 0x94d049bb133111eb
)

// splitMix is one step of the SplitMix64 generator, in which each bit of x affects every bit of the result.
func splitMix(x uint64) uint64 {
	x += goldenRatio
	x = (x ^ x>>30) * firstMixer
	x = (x ^ x>>27) * secondMixer
	return x ^ x>>31
}
