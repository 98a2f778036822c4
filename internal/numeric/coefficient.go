package numeric

import (
	"math"
	"math/big"
	"math/bits"
	"sync/atomic"
)

// A uint128 is the magnitude of a coefficient.
type uint128 struct{ hi, lo uint64 }

// wordDigits is the exponent of the greatest power of ten in a uint64.
const wordDigits = 19

var powersOfTen = func() (p [2*wordDigits + 1]uint128) {
	p[0].lo = 1
	for i := 1; i < len(p); i++ {
		p[i], _ = p[i-1].times(uint128{lo: 10})
	}
	return p
}()

// Every so many powers of ten are kept once they are needed, so that any other takes time in proportion to its length.
// All of them would take 18 MB.
const powerStride = 256

var keptPowers [(maxIntegerDigits+maxScale)/powerStride + 1]atomic.Pointer[big.Int]

// bigPowerOfTen returns a number that the caller must not modify.
func bigPowerOfTen(n int) *big.Int {
	raise := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	i, rest := n/powerStride, n%powerStride
	if i == 0 || i >= len(keptPowers) {
		return raise(n)
	}
	kept := keptPowers[i].Load()
	if kept == nil {
		kept = raise(n - rest)
		keptPowers[i].Store(kept)
	}
	if rest == 0 {
		return kept
	}
	return new(big.Int).Mul(kept, raise(rest))
}

func (a uint128) negated() uint128 {
	lo, borrow := bits.Sub64(0, a.lo, 0)
	return uint128{-a.hi - borrow, lo}
}

func (a uint128) less(b uint128) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

func (a uint128) plus(n uint64) uint128 {
	lo, carry := bits.Add64(a.lo, n, 0)
	return uint128{a.hi + carry, lo}
}

// times returns a*b, and whether it is below 2^127.
func (a uint128) times(b uint128) (uint128, bool) {
	if b.hi != 0 {
		a, b = b, a
	}
	carry, lo := bits.Mul64(a.lo, b.lo)
	over, hi := bits.Mul64(a.hi, b.lo)
	hi, carry = bits.Add64(hi, carry, 0)
	return uint128{hi, lo}, b.hi|over|carry|hi>>63 == 0
}

// shifted returns a*10^n, and whether it is below 2^127.
func (a uint128) shifted(n int) (uint128, bool) {
	if n >= len(powersOfTen) {
		return a, a == uint128{}
	}
	return a.times(powersOfTen[n])
}

func (a uint128) divide(b uint64) (quotient uint128, remainder uint64) {
	if a.hi >= b {
		quotient.hi, a.hi = a.hi/b, a.hi%b
	}
	quotient.lo, remainder = bits.Div64(a.hi, a.lo, b)
	return quotient, remainder
}

func (a uint128) digits() int {
	length := bits.Len64(a.lo)
	if a.hi != 0 {
		length = 64 + bits.Len64(a.hi)
	}
	n := length * 1233 >> 12 // 1233/4096 is just under log10(2)
	if a.less(powersOfTen[n]) {
		return n
	}
	return n + 1
}

func (a uint128) decimal(negative bool, scale int) Decimal {
	if negative {
		a = a.negated()
	}
	return Decimal{lo: a.lo, hi: int64(a.hi), scale: scale}
}

// magnitude needs d.big to be nil.
func (d Decimal) magnitude() uint128 {
	m := uint128{uint64(d.hi), d.lo}
	if d.hi < 0 {
		return m.negated()
	}
	return m
}

// coefficient returns a number that the caller must not modify.
func (d Decimal) coefficient() *big.Int {
	if d.big != nil {
		return d.big
	}
	m := d.magnitude()
	c := new(big.Int).SetBits([]big.Word{big.Word(m.lo), big.Word(m.hi)})
	if d.hi < 0 {
		c.Neg(c)
	}
	return c
}

// fromBig takes ownership of c.
func fromBig(c *big.Int, scale int) Decimal {
	if c.BitLen() > 127 {
		return Decimal{big: c, scale: scale}
	}
	var words [2]big.Word
	copy(words[:], c.Bits())
	return uint128{uint64(words[1]), uint64(words[0])}.decimal(c.Sign() < 0, scale)
}

// digits counts the digits of the coefficient; zero has none.
func (d Decimal) digits() int {
	if d.big == nil {
		return d.magnitude().digits()
	}
	n := int(float64(d.big.BitLen()) * (math.Ln2 / math.Ln10))
	if d.big.CmpAbs(bigPowerOfTen(n)) < 0 {
		return n
	}
	return n + 1
}

// Checked refuses a value with too many digits before the point, which rounding up can make.
func (d Decimal) Checked() (Decimal, error) {
	const bitsPerDigit = 3 // at least
	if d.big != nil && d.big.BitLen() > maxIntegerDigits*bitsPerDigit && d.digits()-d.scale > maxIntegerDigits {
		return Decimal{}, errOverflow
	}
	return d, nil
}

// padded returns the same finite value with a scale that is no smaller.
func (d Decimal) padded(scale int) Decimal {
	if scale == d.scale {
		return d
	}
	if d.big == nil {
		if m, ok := d.magnitude().shifted(scale - d.scale); ok {
			return m.decimal(d.hi < 0, scale)
		}
	}
	return fromBig(new(big.Int).Mul(d.coefficient(), bigPowerOfTen(scale-d.scale)), scale)
}
