package numeric

import (
	"math"
	"math/big"
)

// guardDigits are carried beyond those that a result shows, to absorb the errors of the steps that lead to it.
const guardDigits = 40

// bigFloat returns a finite d with the precision for a result of so many digits.
func (d Decimal) bigFloat(digits int) *big.Float {
	precision := uint(float64(max(digits, 0)+guardDigits) * math.Ln10 / math.Ln2)
	x := new(big.Float).SetPrec(precision).SetInt(d.coefficient())
	return x.Quo(x, new(big.Float).SetInt(bigPowerOfTen(d.scale)))
}

// fromBigFloat rounds x to a scale. It rounds twice, so that an exact half that binary just missed is still a half.
func fromBigFloat(x *big.Float, scale int) Decimal {
	fine := scale + guardDigits/2
	c, _ := x.Mul(x, new(big.Float).SetInt(bigPowerOfTen(fine))).Int(nil)
	return fromBig(c, fine).Round(fine - 1).Round(scale)
}

// reductions is how many times to halve a series' argument, to balance that work against the number of terms.
func reductions(x *big.Float) int { return int(math.Sqrt(float64(x.Prec()))) / 2 }

func negligible(term *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < -int(term.Prec())
}

// exp sums Taylor's series for x / 2^n, then squares n times.
func exp(x *big.Float) *big.Float {
	n := max(x.MantExp(nil), 0) + reductions(x)
	precision := x.Prec() + uint(n)
	x = new(big.Float).SetMantExp(x, -n)
	sum, term := big.NewFloat(1).SetPrec(precision), big.NewFloat(1).SetPrec(precision)
	for k := 1.0; !negligible(term); k++ {
		sum.Add(sum, term.Quo(term.Mul(term, x), big.NewFloat(k)))
	}
	for range n {
		sum.Mul(sum, sum)
	}
	return sum
}

// ln takes n square roots to bring a positive x near 1, then sums the series for 2 atanh((x-1) / (x+1)).
func ln(x *big.Float) *big.Float {
	const rootsOfLargest = 20 // bring the largest Decimal below 2
	n := reductions(x)/4 + min(max(x.MantExp(nil), -x.MantExp(nil)), rootsOfLargest)
	x = new(big.Float).SetPrec(x.Prec() + uint(n)).Set(x)
	for range n {
		x.Sqrt(x)
	}
	power := new(big.Float).Sub(x, big.NewFloat(1))
	power.Quo(power, x.Add(x, big.NewFloat(1)))
	square, sum, term := new(big.Float).Mul(power, power), new(big.Float).Set(power), new(big.Float)
	for k := 3.0; !negligible(power); k += 2 {
		sum.Add(sum, term.Quo(power.Mul(power, square), big.NewFloat(k)))
	}
	return sum.SetMantExp(sum, n+1)
}
