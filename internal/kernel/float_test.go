package kernel

import (
	"math"
	"testing"
)

func TestFloats(t *testing.T) {
	eachLength(t, func(t *trial) {
		ordinary := func(int) float64 { return t.NormFloat64() }
		for op := range FloatDivide + 1 {
			dst, xs, ys := guarded(t, t.n, ordinary), guarded(t, t.n, ordinary), guarded(t, t.n, ordinary)
			if t.n > 0 {
				odd := []float64{0, 1, -1, 1e-300, 1e300, math.MaxFloat64, math.Inf(-1), math.NaN()}
				i := t.IntN(t.n)
				xs[i], ys[i] = odd[t.IntN(len(odd))], odd[t.IntN(len(odd))]
			}
			got, want := Floats(op, dst, xs, ys), false
			for i, x := range xs {
				y := ys[i]
				result := [...]float64{x + y, x - y, x * y, x / y}[op]
				wantValue(t, dst[i] == result || math.IsNaN(dst[i]) && math.IsNaN(result), true)
				want = want || math.IsNaN(result) || math.IsInf(result, 0) || op >= FloatMultiply && result == 0 && x != 0 && y != 0
			}
			wantValue(t, got, want)
		}
	})
}
