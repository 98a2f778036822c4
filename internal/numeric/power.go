package numeric

import (
	"cmp"
	"math"
	"math/big"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Errors that double precision shares with numeric.
var (
	ErrSqrtOfNegative = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	ErrLogOfZero      = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	ErrLogOfNegative  = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	ErrPowerOfZero    = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	ErrComplexPower   = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
)

// maxExp is the x at which PostgreSQL stops computing e^x.
const maxExp = 6000

var one = New(1, 0)

// Sqrt returns the square root of d, to at least 16 significant digits.
func (d Decimal) Sqrt() (Decimal, error) {
	if d.Sign() < 0 {
		return Decimal{}, ErrSqrtOfNegative
	}
	if !d.IsFinite() {
		return d, nil
	}
	weight, _ := d.leadingGroup()
	return d.SqrtTo(chooseScale(weight*groupDigits/2+1, d, d)), nil
}

// SqrtTo returns the square root of d, which is finite and not negative, rounded to the given scale.
func (d Decimal) SqrtTo(scale int) Decimal {
	root := new(big.Int).Sqrt(d.Trunc(2 * (scale + 1)).coefficient())
	return fromBig(root, scale+1).Round(scale)
}

// Exp returns e^d, to about 16 significant digits or more.
func (d Decimal) Exp() (Decimal, error) {
	x := d.Float64()
	switch {
	case d.scale == scaleNegInfinity:
		return Decimal{}, nil
	case !d.IsFinite():
		return d, nil
	case x >= maxExp:
		return Decimal{}, errOverflow
	case x <= -maxExp:
		return New(0, maxChosenScale), nil
	}
	weight := int(x * math.Log10E)
	scale := chooseScale(weight, d, d)
	return fromBigFloat(exp(d.bigFloat(weight+scale)), scale), nil
}

// Ln returns the natural logarithm of d, to about 16 significant digits or more.
func (d Decimal) Ln() (Decimal, error) {
	if err := checkLogarithm(d.Sign()); err != nil || !d.IsFinite() {
		return d, err
	}
	scale := chooseScale(d.lnWeight(), d, d)
	return fromBigFloat(ln(d.bigFloat(scale)), scale), nil
}

// Log returns the logarithm of d in a base, to about 16 significant digits or more.
func (d Decimal) Log(base Decimal) (Decimal, error) {
	if d.IsNaN() || base.IsNaN() {
		return NaN(), nil
	}
	if err := cmp.Or(checkLogarithm(base.Sign()), checkLogarithm(d.Sign())); err != nil {
		return Decimal{}, err
	}
	switch {
	case base.IsInf():
		return d.Div(base) // 0, or NaN for two infinities
	case d.IsInf():
		return d, nil
	case base.Cmp(one) == 0:
		return Decimal{}, errDivisionByZero
	}
	weight := d.lnWeight() - base.lnWeight()
	scale := chooseScale(weight, d, base)
	digits := max(weight, 0) + scale + max(-base.lnWeight(), 0)
	quotient := ln(d.bigFloat(digits))
	return fromBigFloat(quotient.Quo(quotient, ln(base.bigFloat(digits))), scale), nil
}

func checkLogarithm(sign int) error {
	switch sign {
	case -1:
		return ErrLogOfNegative
	case 0:
		return ErrLogOfZero
	}
	return nil
}

// lnWeight estimates the power of ten of the logarithm of a positive d.
func (d Decimal) lnWeight() int {
	excess, _ := d.Sub(one)
	switch {
	case excess.Sign() == 0:
		return 0
	case excess.Abs().Cmp(New(1, 1)) <= 0:
		return excess.digits() - excess.scale - 1
	}
	return int(math.Log10(math.Abs(d.log10() * math.Ln10)))
}

// log10 approximates the logarithm of the magnitude of a finite d, which may be beyond a float64.
func (d Decimal) log10() float64 {
	digits := d.digits()
	d, weight := d.Abs(), digits-d.scale-1
	d.scale = digits - 1
	return math.Log10(d.Float64()) + float64(weight)
}

// Pow returns d^power, to about 16 significant digits or more.
func (d Decimal) Pow(power Decimal) (Decimal, error) {
	whole := power.Trunc(0).Cmp(power) == 0
	switch {
	case power.IsNaN() && d.Cmp(one) == 0, d.IsNaN() && power.Sign() == 0:
		return one, nil
	case d.IsNaN() || power.IsNaN():
		return NaN(), nil
	case d.Sign() == 0 && power.Sign() < 0:
		return Decimal{}, ErrPowerOfZero
	case d.Sign() < 0 && !whole:
		return Decimal{}, ErrComplexPower
	}
	result, err := d.Abs().powOfPositive(power, whole)
	if d.Sign() < 0 && power.Trunc(0).coefficient().Bit(0) == 1 {
		result = result.Neg()
	}
	return result, err
}

func (d Decimal) powOfPositive(power Decimal, whole bool) (Decimal, error) {
	if d.IsInf() || power.IsInf() {
		return [...]Decimal{{}, one, Inf(1)}[1+d.Cmp(one)*power.Sign()], nil
	}
	n, small := power.Int64()
	if whole && small && n == int64(int32(n)) {
		return d.powInt(n, power)
	}
	if d.Sign() == 0 {
		return New(0, minSignificant), nil
	}
	powerDigits := max(power.digits()-power.scale, 0)
	exponent := func(digits int) *big.Float {
		digits += min(powerDigits, maxScale) // the logarithm's error is multiplied by the power
		x := ln(d.bigFloat(digits))
		return x.Mul(x, power.bigFloat(digits))
	}
	x, _ := exponent(max(-d.lnWeight(), 0)).Float64()
	switch {
	case x >= maxExp:
		return Decimal{}, errOverflow
	case x <= -maxExp:
		return New(0, maxChosenScale), nil
	}
	weight := int(x * math.Log10E)
	scale := chooseScale(weight, d, power)
	return fromBigFloat(exp(exponent(max(weight+scale, 0))), scale), nil
}

// powInt multiplies by repeated squaring, which reaches further than e^x does.
func (d Decimal) powInt(n int64, power Decimal) (Decimal, error) {
	var weight float64
	if d.Sign() != 0 {
		weight = float64(n) * d.log10()
	}
	switch {
	case weight > maxIntegerDigits:
		return Decimal{}, errOverflow
	case weight+1 < -maxChosenScale:
		return New(0, maxChosenScale), nil
	}
	scale := chooseScale(int(weight), d, power)
	square := d.bigFloat(int(weight) + scale)
	result := big.NewFloat(1).SetPrec(square.Prec())
	for left := max(n, -n); left > 0; left /= 2 {
		if left%2 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if n < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	return fromBigFloat(result, scale).Checked()
}
