package numeric

import (
	"math/big"
	"strconv"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

type rounding uint8

const (
	towardZero rounding = iota
	halfAwayFromZero
	awayFromZero
)

// Round rounds to a scale, halves away from zero. A negative scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int) Decimal { return d.rescaled(scale, halfAwayFromZero) }

// Trunc is Round toward zero.
func (d Decimal) Trunc(scale int) Decimal { return d.rescaled(scale, towardZero) }

// Floor returns the greatest integer that is at most d.
func (d Decimal) Floor() Decimal {
	if d.Sign() < 0 {
		return d.rescaled(0, awayFromZero)
	}
	return d.rescaled(0, towardZero)
}

// Ceil returns the least integer that is at least d.
func (d Decimal) Ceil() Decimal { return d.Neg().Floor().Neg() }

// Fit rounds d for numeric(precision, scale), or fails if it has too many digits before the point.
func (d Decimal) Fit(precision, scale int) (Decimal, error) {
	d = d.Round(scale)
	room := precision - scale
	if !d.IsInf() && (d.IsNaN() || d.Sign() == 0 || d.digits()-d.scale <= room) {
		return d, nil
	}
	problem := "must round to an absolute value less than 10^" + strconv.Itoa(room)
	if d.IsInf() {
		problem = "cannot hold an infinite value"
	} else if room == 0 {
		problem = "must round to an absolute value less than 1"
	}
	return Decimal{}, sqlerr.New(sqlerr.NumericOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, problem)
}

// Int64 rounds d to an integer, and reports whether it is finite and fits.
func (d Decimal) Int64() (int64, bool) { return d.Round(0).Small() }

func (d Decimal) rescaled(scale int, mode rounding) Decimal {
	if !d.IsFinite() {
		return d
	}
	scale = min(max(scale, -maxIntegerDigits-1), maxScale)
	if scale >= d.scale {
		return d.padded(scale)
	}
	d, _ = d.dropDigits(d.scale-scale, mode)
	return d.padded(max(scale, 0))
}

// dropDigits rounds off the coefficient's last n digits. The scale may go negative, for padded to repair.
func (d Decimal) dropDigits(n int, mode rounding) (_ Decimal, inexact bool) {
	if d.big != nil {
		q, inexact := roundedQuotient(d.big, bigPowerOfTen(n), mode)
		return fromBig(q, d.scale-n), inexact
	}
	m, half := d.magnitude(), false
	for left := min(n, len(powersOfTen)+1); left > 0; left -= wordDigits {
		unit := powersOfTen[min(left, wordDigits)].lo
		var rest uint64
		m, rest = m.divide(unit)
		half, inexact = rest >= unit/2, inexact || rest != 0
	}
	if mode == halfAwayFromZero && half || mode == awayFromZero && inexact {
		m = m.plus(1)
	}
	return m.decimal(d.hi < 0, d.scale-n), inexact
}

func roundedQuotient(a, b *big.Int, mode rounding) (_ *big.Int, inexact bool) {
	q, r := new(big.Int).QuoRem(a, b, new(big.Int))
	inexact = r.Sign() != 0
	if mode == halfAwayFromZero && r.Lsh(r, 1).CmpAbs(b) >= 0 || mode == awayFromZero && inexact {
		q.Add(q, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return q, inexact
}
