package expr

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// comparePacked handles Eq, Lt and Le without decoding: values rise with their codes, so the rows that pass
// have a range of codes. Often that is none of the block's or all, and no row is read.
func comparePacked(yes vector.Bitmap, op Op, v, constant *vector.Vector) {
	order := codeOrder(v, constant)
	codes := v.Frame.MaxCode + 1
	var from, to uint64
	switch op {
	case Lt:
		to = firstCode(codes, order, 0)
	case Le:
		to = firstCode(codes, order, 1)
	default:
		from, to = firstCode(codes, order, 0), firstCode(codes, order, 1)
	}
	switch raw := v.Codes.Raw; {
	case from == to:
		clear(yes)
	case to-from == codes:
		yes.Filled(v.Len)
	case v.Codes.Width == 0:
		if clear(yes); from == 0 {
			yes.Invert(v.Len)
		}
	case v.Codes.Width == 1:
		codesBetween(yes, raw, from, to-1)
	case v.Codes.Width == 2:
		codesBetween(yes, vector.Cast[uint16](raw), from, to-1)
	case v.Codes.Width == 4:
		codesBetween(yes, vector.Cast[uint32](raw), from, to-1)
	default:
		codesBetween(yes, vector.Cast[uint64](raw), from, to-1)
	}
}

func codesBetween[T kernel.Code](yes vector.Bitmap, codes []T, lo, hi uint64) {
	if largest := uint64(^T(0)); lo > largest {
		clear(yes)
	} else {
		kernel.Between(yes, codes, T(lo), T(min(hi, largest)))
	}
}

// codeOrder returns a function that compares a code's value with the constant.
func codeOrder(v, constant *vector.Vector) func(code uint64) int {
	frame := v.Frame
	switch v.Type.Class() {
	case types.IntClass:
		c := vector.At[int64](constant, 0)
		return func(code uint64) int { return cmp.Compare(frame.Value(code), c) }
	case types.FloatClass:
		c, kind := vector.FloatRank(vector.At[float64](constant, 0)), v.Type.Kind
		return func(code uint64) int { return cmp.Compare(vector.FloatRank(frame.Float(code, kind)), c) }
	}
	c := vector.At[numeric.Decimal](constant, 0)
	return func(code uint64) int { return frame.Decimal(code).Cmp(c) }
}

// firstCode returns the least code whose order is at least want, or codes if there is none.
func firstCode(codes uint64, order func(uint64) int, want int) uint64 {
	if order(0) >= want {
		return 0
	}
	if order(codes-1) < want {
		return codes
	}
	below, at := uint64(0), codes-1
	for at-below > 1 {
		if middle := below + (at-below)/2; order(middle) >= want {
			at = middle
		} else {
			below = middle
		}
	}
	return at
}
