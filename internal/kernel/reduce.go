package kernel

import "math"

// Sum adds up xs.
func Sum[T Narrow](xs []T) (total uint64) {
	n := head(len(xs))
	if n > 0 {
		total = sumAVX2(bytesOf(xs), n, widthOf(xs))
	}
	for _, x := range xs[n:] {
		total += uint64(x)
	}
	return total
}

// SumFloat adds up xs in sixteen interleaved lanes, so the result is the same on every machine but
// may round differently from a sum taken in order.
func SumFloat(xs []float64) float64 {
	if len(xs) == 0 {
		return 0
	}
	var lanes [16]float64
	for i := range lanes {
		lanes[i] = math.Copysign(0, -1) // unlike +0, adding this changes no value
	}
	n := head(len(xs))
	if n > 0 {
		sumFloatAVX2(&lanes, &xs[0], n)
	}
	for i, x := range xs[n:] {
		lanes[i%len(lanes)] += x
	}
	for half := len(lanes) / 2; half > 0; half /= 2 {
		for i := range half {
			lanes[i] += lanes[half+i]
		}
	}
	return lanes[0]
}

// MinMax returns the least and greatest of xs, which is not empty.
func MinMax[T Narrow](xs []T) (lo, hi T) { return minMax(xs) }

// MinMaxInt returns the least and greatest of xs, which is not empty.
func MinMaxInt(xs []int64) (lo, hi int64) { return minMax(xs) }

func minMax[T Narrow | int64](xs []T) (lo, hi T) {
	lo, hi = xs[0], xs[0]
	n := head(len(xs))
	if n > 0 {
		least, greatest := minMaxAVX2(bytesOf(xs), n, widthOf(xs))
		lo, hi = T(least), T(greatest)
	}
	for _, x := range xs[n:] {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

func greatest[T Narrow](xs []T) T {
	_, hi := minMax(xs)
	return hi
}
