package numeric

import (
	"math/big"
	"math/bits"
)

// Add returns d + o, with the greater of their scales.
func (d Decimal) Add(o Decimal) (Decimal, error) {
	if d.scale != o.scale || d.scale < 0 {
		switch {
		case d.IsFinite() && o.IsFinite():
			scale := max(d.scale, o.scale)
			d, o = d.padded(scale), o.padded(scale)
		case o.IsFinite() || d.scale == o.scale:
			return d, nil
		case d.IsFinite():
			return o, nil
		default:
			return NaN(), nil
		}
	}
	if d.big == nil && o.big == nil {
		lo, carry := bits.Add64(d.lo, o.lo, 0)
		if hi := d.hi + o.hi + int64(carry); (hi^d.hi)&(hi^o.hi) >= 0 {
			return FromInt128(hi, lo, d.scale), nil
		}
	}
	return fromBig(new(big.Int).Add(d.coefficient(), o.coefficient()), d.scale).Checked()
}

// Sub returns d - o, with the greater of their scales.
func (d Decimal) Sub(o Decimal) (Decimal, error) { return d.Add(o.Neg()) }

// Mul returns d * o, with the sum of their scales.
func (d Decimal) Mul(o Decimal) (Decimal, error) {
	if !d.IsFinite() || !o.IsFinite() {
		if sign := d.Sign() * o.Sign(); sign != 0 && !d.IsNaN() && !o.IsNaN() {
			return Inf(sign), nil
		}
		return NaN(), nil
	}
	product := d.times(o)
	if product.scale > maxScale {
		product = product.Round(maxScale)
	}
	return product.Checked()
}

func (d Decimal) times(o Decimal) Decimal {
	if d.big == nil && o.big == nil {
		if m, ok := d.magnitude().times(o.magnitude()); ok {
			return m.decimal(d.hi^o.hi < 0, d.scale+o.scale)
		}
	}
	return fromBig(new(big.Int).Mul(d.coefficient(), o.coefficient()), d.scale+o.scale)
}

// Div returns d / o, rounded to at least 16 significant digits and to no smaller a scale than either has.
func (d Decimal) Div(o Decimal) (Decimal, error) {
	switch {
	case d.IsNaN() || o.IsNaN() || d.IsInf() && o.IsInf():
		return NaN(), nil
	case o.Sign() == 0:
		return Decimal{}, errDivisionByZero
	case d.IsInf():
		return Inf(d.Sign() * o.Sign()), nil
	case o.IsInf():
		return Decimal{}, nil
	}
	weightD, firstD := d.leadingGroup()
	weightO, firstO := o.leadingGroup()
	weight := weightD - weightO
	if firstD <= firstO {
		weight--
	}
	return d.quotient(o, chooseScale(weight*groupDigits, d, o)).Checked()
}

// chooseScale gives the scale for an inexact result of about 10^weight.
func chooseScale(weight int, a, b Decimal) int {
	return min(max(minSignificant-weight, a.scale, b.scale, 0), maxChosenScale)
}

// groupDigits is the size of PostgreSQL's stored digits, which shows in its result scales and binary format.
const groupDigits = 4

// leadingGroup returns the position and value of the first digit of d in base 10000.
func (d Decimal) leadingGroup() (weight int, value uint64) {
	if d.Sign() == 0 {
		return 0, 0
	}
	weight = (d.digits() - d.scale - 1) >> 2
	drop := d.scale + weight*groupDigits
	if drop <= 0 {
		return weight, d.magnitude().lo * powersOfTen[-drop].lo
	}
	first, _ := d.dropDigits(drop, towardZero)
	return weight, first.magnitude().lo
}

// quotient divides finite values and rounds to a scale.
func (d Decimal) quotient(o Decimal, scale int) Decimal {
	if shift := scale + o.scale - d.scale; shift >= 0 {
		d = d.padded(d.scale + shift)
	} else {
		o = o.padded(o.scale - shift)
	}
	if divisor := o.magnitude(); d.big == nil && o.big == nil && divisor.hi == 0 {
		q, rest := d.magnitude().divide(divisor.lo)
		if rest >= divisor.lo-rest {
			q = q.plus(1)
		}
		return q.decimal(d.hi^o.hi < 0, scale)
	}
	q, _ := roundedQuotient(d.coefficient(), o.coefficient(), halfAwayFromZero)
	return fromBig(q, scale)
}

// Mod returns the remainder of d / o, which has the sign of d.
func (d Decimal) Mod(o Decimal) (Decimal, error) {
	switch {
	case o.Sign() == 0 && !d.IsNaN():
		return Decimal{}, errDivisionByZero
	case !d.IsFinite() || o.IsNaN():
		return NaN(), nil
	case o.IsInf():
		return d, nil
	}
	scale := max(d.scale, o.scale)
	d, o = d.padded(scale), o.padded(scale)
	if divisor := o.magnitude(); d.big == nil && o.big == nil && divisor.hi == 0 {
		_, rest := d.magnitude().divide(divisor.lo)
		return uint128{lo: rest}.decimal(d.hi < 0, scale), nil
	}
	return fromBig(new(big.Int).Rem(d.coefficient(), o.coefficient()), scale), nil
}
