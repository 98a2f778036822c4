// Package numeric is PostgreSQL's numeric type: exact decimals with a scale of their own, NaN and the infinities.
//
// A Decimal is an immutable value, safe to copy and to share between goroutines. While coefficients fit in
// 128 bits, and divisors in 64, the four operations and rounding do not allocate.
package numeric

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// PostgreSQL's limits.
const (
	maxIntegerDigits = 131072
	maxScale         = 16383
	maxChosenScale   = 1000 // for an inexact result, whose scale is ours to choose
	minSignificant   = 16   // digits that an inexact result has at least
)

// Negative scales mark the values that are not finite.
const (
	scaleNaN         = -1
	scaleInfinity    = -2
	scaleNegInfinity = -3
)

// A Decimal is coefficient / 10^scale. The zero value is 0. Compare values with Cmp, not ==.
type Decimal struct {
	// No more than four fields, so that the compiler keeps a Decimal in registers.
	lo    uint64 // with hi, the coefficient in two's complement, if its magnitude is below 2^127
	hi    int64
	big   *big.Int // otherwise the coefficient, never modified
	scale int
}

var (
	errOverflow       = sqlerr.New(sqlerr.NumericOutOfRange, "value overflows numeric format")
	errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")
)

// New returns coefficient / 10^scale. The scale must not be negative.
func New(coefficient int64, scale int) Decimal {
	return Decimal{lo: uint64(coefficient), hi: coefficient >> 63, scale: scale}
}

// FromInt128 is New for a coefficient of 128 bits in two's complement.
func FromInt128(hi int64, lo uint64, scale int) Decimal {
	if hi == -1<<63 && lo == 0 {
		return Decimal{big: new(big.Int).Lsh(big.NewInt(-1), 127), scale: scale}
	}
	return Decimal{lo: lo, hi: hi, scale: scale}
}

// NaN returns the value that is not a number.
func NaN() Decimal { return Decimal{scale: scaleNaN} }

// Inf returns Infinity, or -Infinity if sign is negative.
func Inf(sign int) Decimal {
	if sign < 0 {
		return Decimal{scale: scaleNegInfinity}
	}
	return Decimal{scale: scaleInfinity}
}

// IsNaN reports whether d is NaN.
func (d Decimal) IsNaN() bool { return d.scale == scaleNaN }

// IsInf reports whether d is Infinity or -Infinity.
func (d Decimal) IsInf() bool { return d.scale < scaleNaN }

// IsFinite reports whether d is neither NaN nor infinite.
func (d Decimal) IsFinite() bool { return d.scale >= 0 }

// Scale returns the number of digits shown after the point: 0 if d is not finite.
func (d Decimal) Scale() int { return max(d.scale, 0) }

// Small returns the coefficient if d is finite and it fits, so that d is New(coefficient, d.Scale()).
func (d Decimal) Small() (coefficient int64, ok bool) {
	return int64(d.lo), d.hi == int64(d.lo)>>63 && d.big == nil && d.scale >= 0
}

// IsWide reports whether d holds memory beyond its own size, which may be a thousand times that.
func (d Decimal) IsWide() bool { return d.big != nil }

// Bulk estimates the length of d's text, without printing it. It may fall short by the 40 bytes of an everyday value.
func (d Decimal) Bulk() int {
	if d.big == nil {
		return d.Scale()
	}
	return max(int(float64(d.big.BitLen())*(math.Ln2/math.Ln10)), d.scale)
}

// Excess is the Bulk of a value that is longer than an everyday one, and otherwise zero. Whoever keeps values counts it.
func (d Decimal) Excess() int {
	if d.big == nil && d.scale <= 40 {
		return 0
	}
	return d.Bulk()
}

// Sign returns -1, 0 or 1. NaN, which sorts last, gives 1.
func (d Decimal) Sign() int {
	switch {
	case d.big != nil:
		return d.big.Sign()
	case d.hi < 0 || d.scale == scaleNegInfinity:
		return -1
	case d.hi == 0 && d.lo == 0 && d.scale >= 0:
		return 0
	}
	return 1
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.IsInf():
		return Inf(-d.Sign())
	case d.big != nil:
		return Decimal{big: new(big.Int).Neg(d.big), scale: d.scale}
	}
	n := uint128{uint64(d.hi), d.lo}.negated()
	return Decimal{lo: n.lo, hi: int64(n.hi), scale: d.scale}
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than o. NaN is greatest and equals itself.
func (d Decimal) Cmp(o Decimal) int {
	if d.scale != o.scale || d.big != nil || o.big != nil {
		return d.cmpUnaligned(o)
	}
	if d.hi != o.hi {
		return cmp.Compare(d.hi, o.hi)
	}
	return cmp.Compare(d.lo, o.lo)
}

func (d Decimal) cmpUnaligned(o Decimal) int {
	if !d.IsFinite() || !o.IsFinite() {
		return cmp.Compare(d.rank(), o.rank())
	}
	if a, b := d.Sign(), o.Sign(); a != b {
		return cmp.Compare(a, b)
	}
	scale := max(d.scale, o.scale)
	d, o = d.padded(scale), o.padded(scale)
	if d.big == nil && o.big == nil {
		return d.Cmp(o)
	}
	return d.coefficient().Cmp(o.coefficient())
}

func (d Decimal) rank() int {
	switch d.scale {
	case scaleNaN:
		return 2
	case scaleInfinity:
		return 1
	case scaleNegInfinity:
		return -1
	}
	return 0
}

// TrimScale drops the zeros at the end of the fraction. Equal values trim to the same coefficient and scale.
func (d Decimal) TrimScale() Decimal {
	if c, ok := d.Small(); ok {
		scale := d.scale
		for scale > 0 && c%10 == 0 {
			c /= 10
			scale--
		}
		return New(c, scale)
	}
	for step := 1 << bits.Len(uint(d.Scale())) / 2; step > 0; step /= 2 {
		if step <= d.scale {
			if shorter, inexact := d.dropDigits(step, towardZero); !inexact {
				d = shorter
			}
		}
	}
	return d
}

// Hash returns a well-mixed hash that is the same for equal values, in every process.
func (d Decimal) Hash() uint64 {
	d = d.TrimScale()
	h := mix(d.lo ^ (uint64(d.hi)<<16+uint64(d.scale))*0x9e3779b97f4a7c15)
	if d.big != nil {
		h += uint64(d.big.Sign())
		for _, word := range d.big.Bits() {
			h = mix(h ^ uint64(word))
		}
	}
	return h
}

func mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return hi ^ lo
}
