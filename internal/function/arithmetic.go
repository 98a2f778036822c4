package function

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

func init() {
	numbers.register("+", "Sum.", example{"2 + 3", "5"},
		orOnDigits((*digitOperator).add, overPairs(integers, checkedInts(intRange.add))), overPairs(floats, addFloats.prepare),
		orOnDigits((*digitOperator).add, takes(decimal, decimal).prepares(decimal, exact(try2(numeric.Decimal.Add)))))
	numbers.register("-", "Difference.", example{"2 - 3.50", "-1.50"},
		orOnDigits((*digitOperator).subtract, overPairs(integers, checkedInts(intRange.subtract))), overPairs(floats, subtractFloats.prepare),
		orOnDigits((*digitOperator).subtract, takes(decimal, decimal).prepares(decimal, exact(try2(numeric.Decimal.Sub)))))
	numbers.register("*", "Product.", example{"1.5 * 1.5", "2.25"},
		orOnDigits((*digitOperator).multiply, overPairs(integers, checkedInts(intRange.multiply))), overPairs(floats, multiplyFloats.prepare),
		orOnDigits((*digitOperator).multiply, takes(decimal, decimal).prepares(decimal, exact(try2(numeric.Decimal.Mul)))))
	numbers.register("/", "Quotient. Integers round toward zero.", example{"-7 / 2", "-3"},
		orOnDigits((*digitOperator).divide, overPairs(integers, prepareIntDivide)), overPairs(floats, divideFloats.prepare),
		takes(decimal, decimal).prepares(decimal, exact(try2(numeric.Decimal.Div))))
	numbers.register("%", "Remainder, with the sign of the dividend.", example{"-7 % 2", "-1"}, remainders())
	numbers.register("mod", "The same as `%`.", example{"mod(7.5, 2)", "1.5"}, remainders())

	numbers.register("+", "The number itself.", example{"+ 2.5", "2.5"},
		over(integers, func(k types.Kind) []*Func { return takes(k).gives(k, unchanged[int64]) }),
		over(floats, func(k types.Kind) []*Func { return takes(k).gives(k, unchanged[float64]) }),
		takes(decimal).gives(decimal, unchanged[numeric.Decimal]))
	numbers.register("-", "Negation.", example{"-(2 + 3)", "-5"},
		orOnDigits((*digitOperator).negate, over(integers, func(k types.Kind) []*Func { return takes(k).gives(k, batch1(rangeOf(k).negate)) })),
		over(floats, func(k types.Kind) []*Func { return takes(k).gives(k, each1(func(x float64) float64 { return -x })) }),
		orOnDigits((*digitOperator).negate, takes(decimal).prepares(decimal, exact(each1(numeric.Decimal.Neg)))))
	numbers.register("abs", "Distance from zero.", example{"abs(-4)", "4"}, magnitudes())
	numbers.register("@", "The same as `abs`.", example{"@ -2.5", "2.5"}, magnitudes())
	numbers.register("sign", "-1, 0 or 1.", example{"sign(-8.4)", "-1"}, floatAndDecimal(signFloat, signDecimal))

	numbers.register("round", "Nearest integer. A half goes away from zero in numeric, and to even in double precision.",
		example{"round(2.5)", "3"},
		floatAndDecimal(math.RoundToEven, func(d numeric.Decimal) numeric.Decimal { return d.Round(0) }))
	numbers.register("round", "Rounds to a number of decimal places.", example{"round(1234.567, 2)", "1234.57"},
		takes(decimal, int4).prepares(decimal, exact(try2(roundDecimal))))
	numbers.register("trunc", "Drops the fraction, or what follows a number of decimal places.", example{"trunc(-2.78, 1)", "-2.7"},
		floatAndDecimal(math.Trunc, func(d numeric.Decimal) numeric.Decimal { return d.Trunc(0) }),
		takes(decimal, int4).prepares(decimal, exact(try2(truncateDecimal))))
	numbers.register("floor", "Rounds down to an integer.", example{"floor(-2.1)", "-3"}, floatAndDecimal(math.Floor, numeric.Decimal.Floor))
	numbers.register("ceil", "Rounds up to an integer.", example{"ceil(2.1)", "3"}, floatAndDecimal(math.Ceil, numeric.Decimal.Ceil))
	numbers.register("ceiling", "The same as `ceil`.", example{"ceiling(-2.1)", "-2"}, floatAndDecimal(math.Ceil, numeric.Decimal.Ceil))
}

func magnitudes() []*Func {
	return slices.Concat(
		over(integers, func(k types.Kind) []*Func { return takes(k).gives(k, batch1(rangeOf(k).abs)) }),
		over(floats, func(k types.Kind) []*Func { return takes(k).gives(k, each1(math.Abs)) }),
		takes(decimal).prepares(decimal, exact(each1(numeric.Decimal.Abs))))
}

func remainders() []*Func {
	return append(
		orOnDigits((*digitOperator).remainder, over(integers, func(k types.Kind) []*Func { return takes(k, k).prepares(k, prepareIntMod) })),
		takes(decimal, decimal).prepares(decimal, exact(try2(numeric.Decimal.Mod)))...)
}

func floatAndDecimal(ofFloat func(float64) float64, ofDecimal func(numeric.Decimal) numeric.Decimal) []*Func {
	return append(takes(float8).gives(float8, each1(ofFloat)), takes(decimal).prepares(decimal, exact(each1(ofDecimal)))...)
}

func signDecimal(d numeric.Decimal) numeric.Decimal {
	if d.IsNaN() {
		return d
	}
	return numeric.New(int64(d.Sign()), 0)
}

func roundDecimal(d numeric.Decimal, scale int64) (numeric.Decimal, error) {
	return d.Round(int(scale)).Checked()
}

func truncateDecimal(d numeric.Decimal, scale int64) (numeric.Decimal, error) {
	return d.Trunc(int(scale)), nil
}
