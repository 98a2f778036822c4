package function

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var (
	errFloatOverflow  = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")
	errFloatUnderflow = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: underflow")
)

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// A floatOperator computes a batch without looking at it, then examines the rare results that may be errors.
type floatOperator kernel.FloatOp

const (
	addFloats      = floatOperator(kernel.FloatAdd)
	subtractFloats = floatOperator(kernel.FloatSubtract)
	multiplyFloats = floatOperator(kernel.FloatMultiply)
	divideFloats   = floatOperator(kernel.FloatDivide)
)

func (op floatOperator) prepare(site Site) Kernel {
	return batch2(func(dst, xs, ys []float64) error {
		if !kernel.Floats(kernel.FloatOp(op), dst, xs, ys) && site.Result.Kind != float4 {
			return nil
		}
		if site.Result.Kind == float4 { // a double has enough bits that rounding twice does no harm
			for i, r := range dst {
				dst[i] = float64(float32(r))
			}
		}
		for i, r := range dst {
			// Without its sign and less one, zero wraps around to join the infinities and NaNs at the top.
			if math.Float64bits(r)<<1-1 >= 0x7ff<<53-1 {
				if err := op.examine(xs[i], ys[i], r); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (op floatOperator) examine(x, y, result float64) error {
	switch {
	case op == divideFloats && y == 0 && !math.IsNaN(x):
		return errDivisionByZero
	case !isFinite(x) || !isFinite(y):
		return nil
	case result != 0:
		return errFloatOverflow
	case (op == multiplyFloats || op == divideFloats) && x != 0 && y != 0:
		return errFloatUnderflow
	}
	return nil
}

// checkFloat refuses a result that became infinite or zero although x is neither.
func checkFloat(x, result float64) (float64, error) {
	switch {
	case !isFinite(x) || x == 0:
	case math.IsInf(result, 0):
		return 0, errFloatOverflow
	case result == 0:
		return 0, errFloatUnderflow
	}
	return result, nil
}

func signFloat(x float64) float64 { return float64(bit(x > 0) - bit(x < 0)) }
