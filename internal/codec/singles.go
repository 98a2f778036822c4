package codec

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var singlesScheme = scheme{encodeSingles, decodeSingles, fetchSingle, func(types.Class) uint32 { return 32 }}

func encodeSingles(v *vector.Vector) []byte {
	if v.Type.Kind != types.Float4 {
		return nil
	}
	encoded, body := newBlock(header{Encoding: singles}, v.Len, v.Nulls, 4*v.Len)
	out := vector.Cast[float32](body)
	for i, x := range v.Floats {
		out[i] = float32(x)
	}
	return encoded
}

func decodeSingles(b block, t types.Type, dst *vector.Vector) error {
	dst.Reset(t, int(b.Rows))
	for i, x := range vector.Cast[float32](b.body) {
		dst.Floats[i] = float64(x)
	}
	return nil
}

func fetchSingle(b *block, row int, _ types.Class, dst *vector.Vector, at int) error {
	dst.Floats[at] = float64(vector.Cast[float32](b.body)[row])
	return nil
}
