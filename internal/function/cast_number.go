package function

import (
	"math"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func convertNumber(from, to types.Kind) Kernel {
	switch from.Class() {
	case types.IntClass:
		return convertInt(to)
	case types.FloatClass:
		return convertFloat(from, to)
	}
	return convertDecimal(to)
}

func convertInt(to types.Kind) Kernel {
	switch to {
	case boolean:
		return each1(func(x int64) int64 { return bit(x != 0) })
	case float4:
		return batch1(intsToFloats[float32])
	case float8:
		return batch1(intsToFloats[float64])
	case decimal:
		return batch1(func(dst []numeric.Decimal, xs []int64) error {
			for i, x := range xs[:len(dst)] {
				dst[i] = numeric.New(x, 0)
			}
			return nil
		})
	}
	return batch1(rangeOf(to).narrow)
}

func intsToFloats[F float32 | float64](dst []float64, xs []int64) error {
	for i, x := range xs[:len(dst)] {
		dst[i] = float64(F(x))
	}
	return nil
}

func convertFloat(from, to types.Kind) Kernel {
	switch {
	case to == float4:
		return try1(func(x float64) (float64, error) { return checkFloat(x, float64(float32(x))) })
	case to == decimal && from == float4:
		return each1(func(x float64) numeric.Decimal { return numeric.FromFloat32(float32(x)) })
	case to == decimal:
		return each1(numeric.FromFloat)
	}
	least := float64(rangeOf(to).least)
	return batch1(func(dst []int64, xs []float64) error {
		for i, x := range xs[:len(dst)] {
			x = math.RoundToEven(x)
			if inRange := x >= least && x < -least; !inRange {
				return outOfRange(to)
			}
			dst[i] = int64(x)
		}
		return nil
	})
}

func convertDecimal(to types.Kind) Kernel {
	if to.IsInteger() {
		least, greatest := to.Range()
		return try1(func(d numeric.Decimal) (int64, error) {
			x, ok := d.Int64()
			switch {
			case ok && least <= x && x <= greatest:
				return x, nil
			case d.IsNaN():
				return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", to)
			case d.IsInf():
				return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", to)
			}
			return 0, outOfRange(to)
		})
	}
	return batch1(func(dst []float64, ds []numeric.Decimal) error {
		for i, d := range ds[:len(dst)] {
			if to == float4 {
				dst[i] = float64(d.Float32())
			} else {
				dst[i] = d.Float64()
			}
			if d.IsFinite() && (!isFinite(dst[i]) || dst[i] == 0 && d.Sign() != 0) {
				return sqlerr.New(sqlerr.NumericOutOfRange, "\"%s\" is out of range for type %s", d, to)
			}
		}
		return nil
	})
}
