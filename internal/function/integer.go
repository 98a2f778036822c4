package function

import (
	"math"
	"math/bits"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

var errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

func outOfRange(k types.Kind) error {
	return sqlerr.New(sqlerr.NumericOutOfRange, "%s out of range", k)
}

// An intRange checks a batch of results without a branch per row: a loop ORs together each result's distance
// from the least value, and that has no more bits than the range if every result was in it.
type intRange struct {
	kind  types.Kind
	least int64
}

func rangeOf(k types.Kind) intRange {
	least, _ := k.Range()
	return intRange{k, least}
}

// check takes the ORed distances, and a number that is negative if a result wrapped around 64 bits.
func (r intRange) check(distances, wrapped int64) error {
	if wrapped < 0 || uint64(distances) > uint64(^r.least-r.least) {
		return outOfRange(r.kind)
	}
	return nil
}

func (r intRange) add(dst, xs, ys []int64) error {
	xs, ys = xs[:len(dst)], ys[:len(dst)]
	var distances, wrapped int64
	for i, x := range xs {
		y := ys[i]
		sum := x + y
		dst[i] = sum
		distances |= sum - r.least
		wrapped |= (x ^ sum) & (y ^ sum)
	}
	return r.check(distances, wrapped)
}

func (r intRange) subtract(dst, xs, ys []int64) error {
	xs, ys = xs[:len(dst)], ys[:len(dst)]
	var distances, wrapped int64
	for i, x := range xs {
		y := ys[i]
		difference := x - y
		dst[i] = difference
		distances |= difference - r.least
		wrapped |= (x ^ y) & (x ^ difference)
	}
	return r.check(distances, wrapped)
}

func (r intRange) multiply(dst, xs, ys []int64) error {
	xs, ys = xs[:len(dst)], ys[:len(dst)]
	var distances, operands int64
	for i, x := range xs {
		y := ys[i]
		dst[i] = x * y
		distances |= x*y - r.least
		operands |= (x - math.MinInt32) | (y - math.MinInt32)
	}
	if operands>>32 != 0 { // only operands beyond 32 bits can wrap
		for i, x := range xs {
			y := ys[i]
			hi, _ := bits.Mul64(uint64(x), uint64(y))
			if int64(hi)-(x>>63)&y-(y>>63)&x != dst[i]>>63 {
				return outOfRange(r.kind)
			}
		}
	}
	return r.check(distances, 0)
}

func (r intRange) divide(dst, xs, ys []int64) error {
	for i := range dst {
		x, y := xs[i], ys[i]
		if y == 0 {
			return errDivisionByZero
		}
		if y == -1 && x == r.least {
			return outOfRange(r.kind)
		}
		dst[i] = x / y
	}
	return nil
}

func modInts(dst, xs, ys []int64) error {
	for i := range dst {
		if ys[i] == 0 {
			return errDivisionByZero
		}
		dst[i] = xs[i] % ys[i]
	}
	return nil
}

func (r intRange) negate(dst, xs []int64) error {
	var distances, wrapped int64
	for i, x := range xs[:len(dst)] {
		dst[i] = -x
		distances |= -x - r.least
		wrapped |= x & -x
	}
	return r.check(distances, wrapped)
}

func (r intRange) abs(dst, xs []int64) error {
	var distances, wrapped int64
	for i, x := range xs[:len(dst)] {
		x = max(x, -x)
		dst[i] = x
		distances |= x - r.least
		wrapped |= x
	}
	return r.check(distances, wrapped)
}

func (r intRange) narrow(dst, xs []int64) error {
	var distances int64
	for i, x := range xs[:len(dst)] {
		dst[i] = x
		distances |= x - r.least
	}
	return r.check(distances, 0)
}

func checkedInts(loop func(r intRange, dst, xs, ys []int64) error) func(Site) Kernel {
	return func(site Site) Kernel {
		r := rangeOf(site.Result.Kind)
		return batch2(func(dst, xs, ys []int64) error { return loop(r, dst, xs, ys) })
	}
}

// A divisor divides by a fixed number above 1 with a multiplication, several times faster than the
// instruction. The method is Granlund and Montgomery's.
type divisor struct {
	value      int64
	reciprocal uint64
	shift      uint8
}

func newDivisor(value int64) divisor {
	shift := bits.Len64(uint64(value-1)) - 1
	reciprocal, _ := bits.Div64(1<<shift, 0, uint64(value))
	return divisor{value, reciprocal + 1, uint8(shift)}
}

// quotient rounds toward zero.
func (d divisor) quotient(x int64) int64 {
	sign := x >> 63
	hi, _ := bits.Mul64(uint64(x^sign-sign), d.reciprocal)
	return int64(hi>>(d.shift&63)) ^ sign - sign
}

// floor rounds toward minus infinity.
func (d divisor) floor(x int64) int64 {
	sign := x >> 63
	hi, _ := bits.Mul64(uint64(x^sign), d.reciprocal)
	return int64(hi>>(d.shift&63)) ^ sign
}

func (d divisor) divide(dst, xs []int64) error {
	for i, x := range xs[:len(dst)] {
		dst[i] = d.quotient(x)
	}
	return nil
}

func (d divisor) mod(dst, xs []int64) error {
	for i, x := range xs[:len(dst)] {
		dst[i] = x - d.quotient(x)*d.value
	}
	return nil
}

func prepareIntDivide(site Site) Kernel {
	if y, ok := constant[int64](site, 1); ok && y > 1 {
		return batch1(newDivisor(y).divide)
	}
	return batch2(rangeOf(site.Result.Kind).divide)
}

func prepareIntMod(site Site) Kernel {
	if y, ok := constant[int64](site, 1); ok && y > 1 {
		return batch1(newDivisor(y).mod)
	}
	return batch2(modInts)
}
