package function

import (
	"math"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const radiansPerDegree = math.Pi / 180

var errInputRange = sqlerr.New(sqlerr.NumericOutOfRange, "input is out of range")

func init() {
	const big = math.MaxFloat64
	inf := math.Inf(1)
	for _, f := range []struct {
		name, description string
		example           example
		least, greatest   float64
		compute           func(float64) float64
	}{
		{"sin", "Sine of an angle in radians.", example{"sin(pi() / 2)", "1"}, -big, big, math.Sin},
		{"cos", "Cosine of an angle in radians.", example{"cos(0)", "1"}, -big, big, math.Cos},
		{"tan", "Tangent of an angle in radians.", example{"tan(0)", "0"}, -big, big, math.Tan},
		{"cot", "Cotangent of an angle in radians.", example{"cot(0)", "Infinity"}, -big, big, func(x float64) float64 { return 1 / math.Tan(x) }},
		{"asin", "Inverse sine, in radians.", example{"asin(1)", "1.5707963267948966"}, -1, 1, math.Asin},
		{"acos", "Inverse cosine, in radians.", example{"acos(1)", "0"}, -1, 1, arcCosine},
		{"atan", "Inverse tangent, in radians.", example{"atan(1)", "0.7853981633974483"}, -inf, inf, math.Atan},
		{"sind", "Sine of an angle in degrees.", example{"sind(30)", "0.5"}, -big, big, sinDegrees},
		{"cosd", "Cosine of an angle in degrees.", example{"cosd(60)", "0.5"}, -big, big, cosDegrees},
		{"tand", "Tangent of an angle in degrees.", example{"tand(45)", "1"}, -big, big, tanDegrees},
		{"cotd", "Cotangent of an angle in degrees.", example{"cotd(45)", "1"}, -big, big, func(x float64) float64 { return cosDegrees(x)/sinDegrees(x) + 0 }},
		{"asind", "Inverse sine, in degrees.", example{"asind(0.5)", "30"}, -1, 1, inDegrees(math.Asin, sinDegrees)},
		{"acosd", "Inverse cosine, in degrees.", example{"acosd(0.5)", "60"}, -1, 1, inDegrees(arcCosine, cosDegrees)},
		{"atand", "Inverse tangent, in degrees.", example{"atand(1)", "45"}, -inf, inf, inDegrees(math.Atan, tanDegrees)},
		{"sinh", "Hyperbolic sine.", example{"sinh(0)", "0"}, -inf, inf, math.Sinh},
		{"cosh", "Hyperbolic cosine.", example{"cosh(0)", "1"}, -inf, inf, math.Cosh},
		{"tanh", "Hyperbolic tangent.", example{"tanh(100)", "1"}, -inf, inf, math.Tanh},
		{"asinh", "Inverse hyperbolic sine.", example{"asinh(0)", "0"}, -inf, inf, math.Asinh},
		{"acosh", "Inverse hyperbolic cosine.", example{"acosh(1)", "0"}, 1, inf, math.Acosh},
		{"atanh", "Inverse hyperbolic tangent.", example{"atanh(1)", "Infinity"}, -1, 1, math.Atanh},
		{"erf", "The error function.", example{"erf(0)", "0"}, -inf, inf, math.Erf},
		{"erfc", "One less the error function.", example{"erfc(0)", "1"}, -inf, inf, math.Erfc},
	} {
		numbers.register(f.name, f.description, f.example, takes(float8).gives(float8, try1(func(x float64) (float64, error) {
			if x < f.least || x > f.greatest {
				return 0, errInputRange
			}
			return f.compute(x), nil
		})))
	}
	numbers.register("atan2", "The angle of the point (x, y) in radians, with y given first.", example{"atan2(1, 0)", "1.5707963267948966"},
		takes(float8, float8).gives(float8, each2(math.Atan2)))
	numbers.register("atan2d", "`atan2` in degrees.", example{"atan2d(1, -1)", "135"},
		takes(float8, float8).gives(float8, each2(func(y, x float64) float64 { return math.Atan2(y, x) / (math.Pi / 4) * 45 })))
	numbers.register("degrees", "Converts radians to degrees.", example{"degrees(pi())", "180"},
		takes(float8).gives(float8, try1(func(x float64) (float64, error) { return checkFloat(x, x/radiansPerDegree) })))
	numbers.register("radians", "Converts degrees to radians.", example{"radians(180)", "3.141592653589793"},
		takes(float8).gives(float8, try1(func(x float64) (float64, error) { return checkFloat(x, x*radiansPerDegree) })))
}

// arcCosine keeps its precision near 1, where math.Acos loses it and great-circle distances need it.
func arcCosine(x float64) float64 { return 2 * math.Atan2(math.Sqrt(1-x), math.Sqrt(1+x)) }

// quadrantSine is the sine from 0 to 90 degrees, exact at 0, 30 and 90.
func quadrantSine(x float64) float64 {
	if x == 30 {
		return 0.5
	}
	return math.Sin(x * radiansPerDegree)
}

func sinDegrees(x float64) float64 {
	sign := 1.0
	if x = math.Mod(x, 360); x < 0 {
		x, sign = -x, -sign
	}
	if x > 180 {
		x, sign = 360-x, -sign
	}
	return sign * quadrantSine(min(x, 180-x))
}

func cosDegrees(x float64) float64 {
	x = math.Abs(math.Mod(x, 360))
	if x = min(x, 360-x); x > 90 {
		return -quadrantSine(x - 90)
	}
	return quadrantSine(90 - x)
}

// tanDegrees adds zero to be rid of a negative one.
func tanDegrees(x float64) float64 { return sinDegrees(x)/cosDegrees(x) + 0 }

// inDegrees makes an inverse function give the whole angles for which the function itself is exact.
func inDegrees(inverse, forward func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		angle := inverse(x) / radiansPerDegree
		if nearest := math.Round(angle); forward(nearest) == x {
			return nearest + 0
		}
		return angle
	}
}
