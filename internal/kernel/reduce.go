package kernel

import (
	"math"
	"math/bits"
)

// Sum adds up xs, wrapping.
func Sum[T Code](xs []T) (total uint64) {
	n := head(len(xs))
	if n > 0 {
		total = sumAVX2(bytesOf(xs), n, widthOf(xs))
	}
	for _, x := range xs[n:] {
		total += uint64(x)
	}
	return total
}

// SumMarked adds up the marked values of xs, wrapping.
func SumMarked[T Code](xs []T, mask []uint64) (total uint64) {
	mask = maskFor(mask, len(xs))
	n := head(min(len(xs), 1<<18)) // more could overflow a lane
	if n > 0 {
		total = sumMarkedAVX2(bytesOf(xs), &mask[0], n, widthOf(xs))
	}
	for w := n / 64; w < len(mask); w++ {
		rows := rowsOf(xs, w)
		for word := mask[w]; word != 0; word &= word - 1 {
			total += uint64(rows[bits.TrailingZeros64(word)])
		}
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

// SumAbove adds up the values above floor, in one pass. No query uses it: it is the yardstick for those that filter and sum.
func SumAbove(xs []int16, floor int16) (total int64) {
	n := head(len(xs))
	if n > 0 {
		total = sumAboveAVX2(&xs[0], n, int64(floor))
	}
	for _, x := range xs[n:] {
		total += int64(x) * int64(bit(x > floor))
	}
	return total
}
