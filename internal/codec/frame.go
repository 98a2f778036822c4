package codec

import (
	"math"
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// frameOf returns the header of the tightest frame around xs, whose extremes are given. There is none
// if their difference overflows.
func frameOf(xs []int64, lowest, highest int64) (h header, ok bool) {
	span := highest - lowest
	if span < 0 {
		return header{}, false
	}
	step := commonDivisor(xs, lowest, uint64(span))
	return header{Encoding: framed, Base: lowest, Step: int64(step), MaxCode: uint64(span) / step}, true
}

// commonDivisor returns the greatest number that divides span and every distance from base.
func commonDivisor(xs []int64, base int64, span uint64) uint64 {
	if span <= 1 {
		return 1
	}
	step := span
	d, limit := newDivider(step), math.MaxUint64/step
	for _, x := range xs {
		distance := uint64(x - base)
		if d.divide(distance) <= limit {
			continue
		}
		for distance != 0 {
			step, distance = distance, step%distance
		}
		if step == 1 {
			break
		}
		d, limit = newDivider(step), math.MaxUint64/step
	}
	return step
}

// A divider divides by one number with a multiplication and a rotation, several times faster than the
// hardware's division.
type divider struct {
	inverse uint64 // of the number's odd part, modulo 2^64
	twos    int
}

func newDivider(n uint64) divider {
	twos := bits.TrailingZeros64(n)
	odd := n >> twos
	inverse := odd // right in its lowest three bits; each of Newton's steps doubles that
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	return divider{inverse, twos}
}

// divide returns x/n if n divides x, and otherwise something above MaxUint64/n.
func (d divider) divide(x uint64) uint64 { return bits.RotateLeft64(x*d.inverse, -d.twos) }

// pack writes the code of each value in the header's frame.
func pack[C kernel.Code](codes []C, xs []int64, h *header) {
	if h.Step == 1 {
		kernel.Pack(codes, xs, h.Base)
		return
	}
	d, base := newDivider(uint64(h.Step)), h.Base
	codes = codes[:len(xs)]
	for i, x := range xs {
		codes[i] = C(d.divide(uint64(x - base)))
	}
}

// maxFloatExp is the greatest power of ten that a float64 holds exactly.
const maxFloatExp = 22

// floatDigits finds the least exp at which every float is, to the bit, an integer divided by 10^exp,
// and writes those integers to digits.
func floatDigits(digits []int64, xs []float64, kind types.Kind) (exp uint8, ok bool) {
	for done := 0; exp <= maxFloatExp; exp++ {
		// The row that failed last is the likeliest to fail again, so it goes first.
		if scaleFloats(digits[done:], xs[done:done+1], powerOfTen(exp), kind) == 0 {
			continue
		}
		if done = scaleFloats(digits, xs, powerOfTen(exp), kind); done == len(xs) {
			return exp, true
		}
	}
	return 0, false
}

// scaleFloats writes xs times power to digits, and returns how many come back unchanged before one does not.
func scaleFloats(digits []int64, xs []float64, power float64, kind types.Kind) int {
	digits = digits[:len(xs)]
	for i, x := range xs {
		scaled := math.RoundToEven(x * power)
		digits[i] = int64(scaled)
		if !(math.Abs(scaled) <= 1<<53) || math.Float64bits(floatOf(digits[i], power, kind)) != math.Float64bits(x) {
			return i
		}
	}
	return len(xs)
}

// decimalDigits writes the coefficients of xs to digits, if they fit and share one small scale.
func decimalDigits(digits []int64, xs []numeric.Decimal) (scale uint8, ok bool) {
	shared := xs[0].Scale()
	for i, x := range xs {
		if digits[i], ok = x.Small(); !ok || x.Scale() != shared {
			return 0, false
		}
	}
	return uint8(shared), shared <= math.MaxUint8
}

// withoutNulls returns v's values with each NULL row repeating a neighbour, so that it neither widens a frame
// nor breaks a run. If there are NULLs the result lies in scratch.
func withoutNulls[T vector.Value](v, scratch *vector.Vector) []T {
	if v.Nulls == nil {
		return vector.Values[T](v)
	}
	scratch.Reset(v.Type, v.Len)
	xs := vector.Values[T](scratch)
	copy(xs, vector.Values[T](v))
	first := 0
	for first < v.Len && v.Nulls.Get(first) {
		first++
	}
	if first == v.Len {
		clear(xs)
		return xs
	}
	for i := range v.Nulls.Ones() {
		xs[i] = xs[max(first, i-1)]
	}
	return xs
}
