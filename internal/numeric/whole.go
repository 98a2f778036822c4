package numeric

import (
	"math/big"
	"math/rand/v2"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// maxFactorial is the last number whose factorial fits.
const maxFactorial = 32177

// DivTrunc returns the whole part of d / o.
func (d Decimal) DivTrunc(o Decimal) (Decimal, error) {
	if !d.IsFinite() || !o.IsFinite() || o.Sign() == 0 {
		return d.Div(o)
	}
	rest, _ := d.Mod(o) // o is not zero
	multiple, _ := d.Sub(rest)
	return multiple.quotient(o, 0).Checked()
}

// GCD returns the greatest number of which d and o are both whole multiples, with the greater of their scales.
func (d Decimal) GCD(o Decimal) (Decimal, error) {
	if !d.IsFinite() || !o.IsFinite() {
		return NaN(), nil
	}
	scale := max(d.scale, o.scale)
	return fromBig(new(big.Int).GCD(nil, nil, d.padded(scale).coefficient(), o.padded(scale).coefficient()), scale), nil
}

// LCM returns the least whole multiple of both d and o, with the greater of their scales.
func (d Decimal) LCM(o Decimal) (Decimal, error) {
	divisor, _ := d.GCD(o)
	if divisor.IsNaN() || divisor.Sign() == 0 {
		return divisor, nil
	}
	return d.quotient(divisor, 0).times(o).Abs().padded(divisor.scale).Checked()
}

// Factorial returns the product of the numbers from 1 to n.
func Factorial(n int64) (Decimal, error) {
	switch {
	case n < 0:
		return Decimal{}, sqlerr.New(sqlerr.NumericOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return Decimal{}, errOverflow
	}
	return fromBig(new(big.Int).MulRange(1, n), 0), nil
}

// Random returns any number from lo to hi that has the greater of their scales. They are finite and in order.
func Random(lo, hi Decimal) Decimal {
	scale := max(lo.scale, hi.scale)
	least := lo.padded(scale).coefficient()
	count := new(big.Int).Sub(hi.padded(scale).coefficient(), least)
	count.Add(count, big.NewInt(1))
	words := make([]big.Word, len(count.Bits())+1) // a word to spare makes the remainder's bias negligible
	for i := range words {
		words[i] = big.Word(rand.Uint64())
	}
	pick := new(big.Int).SetBits(words)
	return fromBig(pick.Add(pick.Mod(pick, count), least), scale)
}
