package kernel

// Divide is exact while its dividends and quotients are below these.
const (
	DividendLimit = 1 << 50
	QuotientLimit = 1 << 31
)

// Divide sets dst[i] to (codes[i]*step + offset) / divisor. It multiplies floats: half a unit added to the dividend
// keeps the product further from a whole number than rounding can move it.
func Divide[T Code](dst []uint32, codes []T, step, offset, divisor int64) {
	dst = fit(dst, len(codes))
	scale, shift := float64(step)/float64(divisor), (float64(offset)+0.5)/float64(divisor)
	n := head(len(codes))
	if n > 0 {
		divideAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), scale, shift)
	}
	for i := n; i < len(codes); i++ {
		dst[i] = uint32(int32(float64(int64(codes[i]))*scale + shift))
	}
}

// Bilinear sets dst[i], call it x, to x*codes[i]*both + x*first + codes[i]*second + offset, wrapping. That covers the
// sum, the difference and the product of two columns that each have a base and a step.
func Bilinear[T Narrow](dst []uint32, codes []T, both, first, second, offset uint32) {
	dst = fit(dst, len(codes))
	n := head(len(codes))
	if n > 0 {
		bilinearAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), both, first, second, offset)
	}
	for i := n; i < len(codes); i++ {
		code := uint32(codes[i])
		dst[i] = dst[i]*(code*both+first) + code*second + offset
	}
}
