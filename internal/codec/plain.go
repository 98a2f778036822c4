package codec

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// unframed is the header under which an int64 is its own code.
var unframed = header{Encoding: plain, Step: 1, MaxCode: math.MaxUint64}

var plainScheme = scheme{encodePlain, decodePlain, fetchPlain, plainBits}

func encodePlain(v *vector.Vector) []byte {
	values := vector.Cast[byte](v.Floats)
	if v.Type.Class() == types.PairClass {
		values = vector.Cast[byte](v.Pairs)
	}
	encoded, body := newBlock(header{Encoding: plain}, v.Len, v.Nulls, len(values))
	copy(body, values)
	size := len(values) / v.Len
	for i := range v.Nulls.Ones() {
		clear(body[i*size:][:size]) // whatever lay there must not reach the disk
	}
	return encoded
}

func decodePlain(b block, t types.Type, dst *vector.Vector) error {
	switch t.Class() {
	case types.IntClass:
		vector.SetValues(dst, t, vector.Cast[int64](b.codes(dst).Raw), nil)
	case types.FloatClass:
		vector.SetValues(dst, t, vector.Cast[float64](b.body), nil)
	default:
		vector.SetValues(dst, t, vector.Cast[types.Pair](b.body), nil)
	}
	return nil
}

// fetchPlain never sees an int64, which is fetched as a code.
func fetchPlain(b *block, row int, class types.Class, dst *vector.Vector, at int) error {
	if class == types.FloatClass {
		dst.Floats[at] = vector.Cast[float64](b.body)[row]
	} else {
		dst.Pairs[at] = vector.Cast[types.Pair](b.body)[row]
	}
	return nil
}

func plainBits(class types.Class) uint32 {
	if class == types.FloatClass {
		return 64
	}
	return 128
}
