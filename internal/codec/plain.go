package codec

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// unframed is the header under which an int64 is its own code.
var unframed = header{Encoding: plain, Step: 1, MaxCode: math.MaxUint64}

// encodePlain encodes a Flat vector of any class but int, and of any length, without compressing it.
func encodePlain(v *vector.Vector) []byte {
	switch class := v.Type.Class(); {
	case v.Type.Kind == types.Float4:
		encoded, body := newBlock(header{Encoding: singles}, v.Len, v.Nulls, 4*v.Len)
		out := vector.Cast[float32](body)
		for i, x := range v.Floats {
			out[i] = float32(x)
		}
		return encoded
	case class == types.FloatClass:
		return encodeArray(v, vector.Cast[byte](v.Floats))
	case class == types.PairClass:
		return encodeArray(v, vector.Cast[byte](v.Pairs))
	case class == types.DecimalClass:
		return encodeText(v, decimalTexts(v))
	}
	return encodeText(v, v.Strings)
}

func encodeArray(v *vector.Vector, values []byte) []byte {
	encoded, body := newBlock(header{Encoding: plain}, v.Len, v.Nulls, len(values))
	copy(body, values)
	size := len(values) / v.Len
	for i := range v.Nulls.Ones() {
		clear(body[i*size:][:size]) // whatever lay there must not reach the disk
	}
	return encoded
}

func decimalTexts(v *vector.Vector) []string {
	texts := make([]string, v.Len)
	var all []byte
	for i, x := range v.Decimals {
		if start := len(all); !v.IsNull(i) {
			all = x.AppendText(all)
			texts[i] = vector.AsString(all[start:])
		}
	}
	return texts
}

// encodeText stores texts, except those of v's NULL rows. Offsets count from the start of the body.
func encodeText(v *vector.Vector, texts []string) []byte {
	at := 4 * (v.Len + 1)
	size := at
	for i, s := range texts {
		if v.Nulls == nil || !v.Nulls.Get(i) {
			size += len(s)
		}
	}
	encoded, body := newBlock(header{Encoding: text}, v.Len, v.Nulls, size)
	offsets := vector.Cast[uint32](body)
	offsets[0] = uint32(at)
	for i, s := range texts {
		if v.Nulls == nil || !v.Nulls.Get(i) {
			at += copy(body[at:], s)
		}
		offsets[i+1] = uint32(at)
	}
	return encoded
}
