package kernel

import "math"

// A FloatOp is one of the four operations of arithmetic.
type FloatOp int

// The operations. The last two can underflow.
const (
	FloatAdd FloatOp = iota
	FloatSubtract
	FloatMultiply
	FloatDivide
)

// Floats sets dst[i] to xs[i] op ys[i]. It reports whether any result is infinite or NaN, or is a product or quotient
// of zero although neither operand is.
func Floats(op FloatOp, dst, xs, ys []float64) (outOfRange bool) {
	xs, ys = fit(xs, len(dst)), fit(ys, len(dst))
	n := head(len(dst))
	if n > 0 {
		outOfRange = floatsAVX2(&dst[0], &xs[0], &ys[0], n, int(op)) != 0
	}
	for i := n; i < len(dst); i++ {
		x, y := xs[i], ys[i]
		var result float64
		switch op {
		case FloatAdd:
			result = x + y
		case FloatSubtract:
			result = x - y
		case FloatMultiply:
			result = x * y
		default:
			result = x / y
		}
		if dst[i] = result; !(math.Abs(result) <= math.MaxFloat64) || result == 0 && op >= FloatMultiply && x != 0 && y != 0 {
			outOfRange = true
		}
	}
	return outOfRange
}
