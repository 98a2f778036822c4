package expr

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// comparePacked handles Eq, Lt and Le without decoding: values rise with their codes, so the rows that pass
// have a range of codes. Often that is none of the block's or all, and no row is read.
func comparePacked(yes vector.Bitmap, op Op, v, constant *vector.Vector) {
	codes := v.Frame.MaxCode + 1
	from, to := equalCodes(v, constant)
	switch op {
	case Lt:
		from, to = 0, from
	case Le:
		from = 0
	}
	switch {
	case from == to:
		clear(yes)
	case to-from == codes:
		yes.Filled(v.Len)
	default:
		v.Codes.Between(yes, v.Len, from, to-1)
	}
}

// equalCodes returns the range [from, to) of the codes whose value is the constant. An empty one is where it would be.
func equalCodes(v, constant *vector.Vector) (from, to uint64) {
	frame, codes := v.Frame, v.Frame.MaxCode+1
	var order func(code uint64) int
	switch v.Type.Class() {
	case types.IntClass:
		switch c := vector.At[int64](constant, 0); {
		case c < frame.Base:
			return 0, 0
		case c > frame.Value(frame.MaxCode):
			return codes, codes
		default:
			distance, step := uint64(c-frame.Base), uint64(frame.Step)
			return distance/step + min(distance%step, 1), distance/step + 1
		}
	case types.FloatClass:
		c, kind := vector.FloatRank(vector.At[float64](constant, 0)), v.Type.Kind
		order = func(code uint64) int { return cmp.Compare(vector.FloatRank(frame.Float(code, kind)), c) }
	default:
		c := vector.At[numeric.Decimal](constant, 0)
		order = func(code uint64) int { return frame.Decimal(code).Cmp(c) }
	}
	return firstCode(codes, order, 0), firstCode(codes, order, 1)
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
