package function

import (
	"math"
	"math/rand/v2"

	"github.com/millrace-db/millrace/internal/numeric"
)

const leastNormal = 0x1p-1022

func init() {
	numbers.register("^", "Raises to a power.", example{"2 ^ 10", "1024"}, powers())
	numbers.register("power", "The same as `^`.", example{"power(1.5, 2)", "2.2500000000000000"}, powers())
	numbers.register("pow", "The same as `^`.", example{"pow(9, 2)", "81"}, powers())
	numbers.register("sqrt", "Square root.", example{"sqrt(2.0)", "1.414213562373095"},
		takes(float8).gives(float8, try1(sqrtFloat)), takes(decimal).prepares(decimal, slow1(numeric.Decimal.Sqrt)))
	numbers.register("|/", "Square root.", example{"|/ 25", "5"}, takes(float8).gives(float8, try1(sqrtFloat)))
	numbers.register("cbrt", "Cube root.", example{"cbrt(-64)", "-4"}, takes(float8).gives(float8, each1(math.Cbrt)))
	numbers.register("||/", "The same as `cbrt`.", example{"||/ 64", "4"}, takes(float8).gives(float8, each1(math.Cbrt)))
	numbers.register("exp", "Raises e to a power.", example{"exp(1.0)", "2.7182818284590452"},
		takes(float8).gives(float8, try1(func(x float64) (float64, error) { return checkFloat(x, math.Exp(x)) })),
		takes(decimal).prepares(decimal, slow1(numeric.Decimal.Exp)))
	numbers.register("ln", "Natural logarithm.", example{"ln(2.0)", "0.6931471805599453"},
		takes(float8).gives(float8, logarithm(lnFloat)), takes(decimal).prepares(decimal, slow1(numeric.Decimal.Ln)))
	numbers.register("log10", "Logarithm in base 10.", example{"log10(1000)", "3"}, commonLogarithms())
	numbers.register("log", "Logarithm in base 10, or in the base given first.", example{"log(2.0, 8.0)", "3.0000000000000000"},
		commonLogarithms(),
		takes(decimal, decimal).prepares(decimal, slow2(func(base, d numeric.Decimal) (numeric.Decimal, error) { return d.Log(base) })))
	numbers.register("pi", "The ratio of a circle's circumference to its diameter.", example{"pi()", "3.141592653589793"},
		takes().gives(float8, each0(func() float64 { return math.Pi })))
	numbers.register("random", "A random number from 0 up to, but not including, 1.", example{"random() < 1", "t"},
		takes().is(Volatile).gives(float8, each0(rand.Float64)))
}

func powers() []*Func {
	return append(takes(float8, float8).gives(float8, try2(powFloat)), takes(decimal, decimal).prepares(decimal, slow2(numeric.Decimal.Pow))...)
}

func commonLogarithms() []*Func {
	return append(takes(float8).gives(float8, logarithm(log10Float)),
		takes(decimal).prepares(decimal, slow1(func(d numeric.Decimal) (numeric.Decimal, error) { return d.Log(numeric.New(10, 0)) }))...)
}

func sqrtFloat(x float64) (float64, error) {
	if x < 0 {
		return 0, numeric.ErrSqrtOfNegative
	}
	return math.Sqrt(x), nil
}

func powFloat(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, numeric.ErrPowerOfZero
	case x < 0 && math.Floor(y) < y:
		return 0, numeric.ErrComplexPower
	case !isFinite(y):
		return math.Pow(x, y), nil
	case 0 < x && x < leastNormal && math.Abs(y) < 2: // math.Pow calls math.Log: see lnFloat
		return checkFloat(x, math.Pow(x*0x1p64, y)*math.Exp2(-64*y))
	}
	return checkFloat(x, math.Pow(x, y))
}

func logarithm(log func(float64) float64) Kernel {
	return try1(func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, numeric.ErrLogOfZero
		case x < 0:
			return 0, numeric.ErrLogOfNegative
		}
		return log(x), nil
	})
}

// lnFloat is math.Log, whose assembly for amd64 misreads subnormal numbers.
func lnFloat(x float64) float64 {
	if x < leastNormal {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// log10Float is exact for powers of ten, which math.Log10 is not: floor(log(x)) must count digits.
func log10Float(x float64) float64 {
	result := lnFloat(x) * math.Log10E
	if whole := math.Round(result); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}
