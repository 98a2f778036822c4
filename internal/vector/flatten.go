package vector

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// Flat returns v if it is Flat, and otherwise decodes it into scratch. Strings are not copied.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Form == Flat {
		return v
	}
	scratch.Reset(v.Type, v.Len)
	scratch.decode(0, v)
	scratch.Nulls = v.NullRows(&scratch.own.nulls)
	return scratch
}

// NullRows returns the bitmap of v's NULL rows, or nil if none is. It may build it in scratch.
func (v *Vector) NullRows(scratch *Bitmap) Bitmap {
	if v.Form != Dict || v.Dict.Nulls == nil {
		return v.Nulls
	}
	*scratch = Resize(*scratch, Words(v.Len))
	if v.Codes.Member(*scratch, v.Len, v.Dict.Nulls); !scratch.Any() {
		return nil
	}
	return *scratch
}

// decode writes src's values, but not its NULLs, into the Flat v from row at.
func (v *Vector) decode(at int, src *Vector) {
	if src.Form != Packed {
		classOf(v.Type).expand(v, at, src)
		return
	}
	switch raw := src.Codes.Raw; src.Codes.Width {
	case 0:
		for done := 0; done < src.Len; done += len(zeroCodes) {
			unpack(v, at+done, zeroCodes[:min(len(zeroCodes), src.Len-done)], src.Frame)
		}
	case 1:
		unpack(v, at, raw, src.Frame)
	case 2:
		unpack(v, at, Cast[uint16](raw), src.Frame)
	case 4:
		unpack(v, at, Cast[uint32](raw), src.Frame)
	default:
		unpack(v, at, Cast[uint64](raw), src.Frame)
	}
}

func unpack[C kernel.Code](dst *Vector, at int, codes []C, frame Frame) {
	switch dst.Type.Class() {
	case types.IntClass:
		kernel.Unpack(dst.Ints[at:at+len(codes)], codes, frame.Base, frame.Step)
	case types.FloatClass:
		out := dst.Floats[at : at+len(codes)]
		kernel.UnpackFloat(out, codes, frame.Base, frame.Step, math.Pow10(int(frame.Exp)))
		if dst.Type.Kind == types.Float4 {
			for i, x := range out {
				out[i] = float64(float32(x))
			}
		}
	default:
		for i, code := range codes {
			dst.Decimals[at+i] = frame.Decimal(uint64(code))
		}
	}
}

// At returns row i of a vector in any form. It is for single look-ups: a loop flattens first.
func At[T Value](v *Vector, i int) T {
	switch v.Form {
	case Flat:
		return Values[T](v)[i]
	case Dict:
		return Values[T](v.Dict)[v.Codes.At(i)]
	}
	var value T
	switch code := v.Codes.At(i); out := any(&value).(type) {
	case *int64:
		*out = v.Frame.Value(code)
	case *float64:
		*out = v.Frame.Float(code, v.Type.Kind)
	case *numeric.Decimal:
		*out = v.Frame.Decimal(code)
	}
	return value
}
