//go:build unix

package kernel

import "testing"

func TestDivide(t *testing.T) {
	eachLength(t, divide[uint8], divide[uint16], divide[uint32], divide[uint64])
}

// divide aims its dividends at the multiples of the divisor, where rounding would show.
func divide[T Code](t *trial) {
	divisor, step := 1+t.Int64N(1<<t.IntN(40)), 1+t.Int64N(1<<t.IntN(20))*t.Int64N(2)
	offset, limit := t.Int64N(divisor), min(divisor, DividendLimit/QuotientLimit)*QuotientLimit
	codes := guarded(t, t.n, func(int) T {
		dividend := t.Int64N(limit)>>(t.IntN(2)*t.IntN(50))/divisor*divisor - t.Int64N(2)
		return T(max(dividend-offset, 0) / step)
	})
	dst := integers[uint32](t, t.n)
	Divide(dst, codes, step, offset, divisor)
	wantEach(t, dst, func(i int) uint32 { return uint32((int64(codes[i])*step + offset) / divisor) })
}

func TestBilinear(t *testing.T) { eachLength(t, bilinear[uint8], bilinear[uint16], bilinear[uint32]) }

func bilinear[T Narrow](t *trial) {
	dst, xs, codes := integers[uint32](t, t.n), integers[uint32](t, t.n), integers[T](t, t.n)
	both, first, second, offset := edgy[uint32](t), edgy[uint32](t), edgy[uint32](t), edgy[uint32](t)
	copy(dst, xs)
	Bilinear(dst, codes, both, first, second, offset)
	wantEach(t, dst, func(i int) uint32 {
		x, y := xs[i], uint32(codes[i])
		return x*y*both + x*first + y*second + offset
	})
}

func BenchmarkArithmetic(b *testing.B) {
	codes, dst := randomCodes[uint16](4096), make([]uint32, benchRows)
	twins(b, "Divide", func() { Divide(dst, codes, 1, 7, 60) })
	twins(b, "Bilinear", func() { Bilinear(dst, codes, 1, 2, 3, 4) })
}
