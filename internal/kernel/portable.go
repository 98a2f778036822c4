package kernel

import "math/bits"

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
func fill(mask []uint64, n int, f func(i int) bool) {
	clear(mask)
	for i := range n {
		mask[i>>6] |= bit(f(i)) << (i & 63)
	}
}

// Between marks the rows where xs[i]-lo <= hi-lo, wrapping.
func Between[T Code](mask []uint64, xs []T, lo, hi T) {
	fill(mask, len(xs), func(i int) bool { return xs[i]-lo <= hi-lo })
}

// BetweenFloat marks the rows where lo <= xs[i] <= hi. NaN is outside.
func BetweenFloat(mask []uint64, xs []float64, lo, hi float64) {
	fill(mask, len(xs), func(i int) bool { return lo <= xs[i] && xs[i] <= hi })
}

// LessInt marks the rows where xs[i] < ys[i].
func LessInt(mask []uint64, xs, ys []int64) {
	fill(mask, len(xs), func(i int) bool { return xs[i] < ys[i] })
}

// EqualInt marks the rows where xs[i] == ys[i].
func EqualInt(mask []uint64, xs, ys []int64) {
	fill(mask, len(xs), func(i int) bool { return xs[i] == ys[i] })
}

// Member marks the rows where bit codes[i] of set is one.
func Member[T Narrow](mask []uint64, codes []T, set []uint64) {
	fill(mask, len(codes), func(i int) bool { w := int(codes[i] >> 6); return w < len(set) && set[w]>>(codes[i]&63)&1 != 0 })
}

// MatchBytes marks the quotes, separators and line feeds in text.
func MatchBytes(quotes, separators, newlines []uint64, text []byte, quote, separator byte) {
	Between(quotes, text, quote, quote)
	Between(separators, text, separator, separator)
	Between(newlines, text, '\n', '\n')
}

// Compress copies the marked values of src to dst and counts them.
func Compress[T Code](dst, src []T, mask []uint64) int {
	n := 0
	for w, m := range mask {
		for ; m != 0; m &= m - 1 {
			dst[n] = src[w*64+bits.TrailingZeros64(m)]
			n++
		}
	}
	return n
}

// CompressBits copies the marked bits of src to dst, which is zeroed.
func CompressBits(dst, src, mask []uint64) {
	n := 0
	for w, m := range mask {
		for ; m != 0; m &= m - 1 {
			dst[n>>6] |= (src[w] >> bits.TrailingZeros64(m) & 1) << (n & 63)
			n++
		}
	}
}

// Indexes lists the marked rows and counts them.
func Indexes(dst []uint32, mask []uint64) int {
	n := 0
	for w, m := range mask {
		for ; m != 0; m &= m - 1 {
			dst[n] = uint32(w*64 + bits.TrailingZeros64(m))
			n++
		}
	}
	return n
}

// Sum adds up xs.
func Sum[T Narrow](xs []T) (s uint64) {
	for _, x := range xs {
		s += uint64(x)
	}
	return s
}

// SumFloat adds up xs.
func SumFloat(xs []float64) (s float64) {
	for _, x := range xs {
		s += x
	}
	return s
}

// MinMax returns the extremes of xs, which is not empty.
func MinMax[T Narrow](xs []T) (lo, hi T) {
	lo, hi = xs[0], xs[0]
	for _, x := range xs {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// MinMaxInt returns the extremes of xs, which is not empty.
func MinMaxInt(xs []int64) (lo, hi int64) {
	lo, hi = xs[0], xs[0]
	for _, x := range xs {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Unpack sets dst[i] = base + codes[i]*step.
func Unpack[T Code](dst []int64, codes []T, base, step int64) {
	for i, c := range codes {
		dst[i] = base + int64(c)*step
	}
}

// UnpackFloat sets dst[i] = float64(base + codes[i]*step) / divisor.
func UnpackFloat[T Code](dst []float64, codes []T, base, step int64, divisor float64) {
	for i, c := range codes {
		dst[i] = float64(base+int64(c)*step) / divisor
	}
}

// Pack sets dst[i] = T(xs[i] - base).
func Pack[T Code](dst []T, xs []int64, base int64) {
	for i, x := range xs {
		dst[i] = T(x - base)
	}
}

// ExpandBits sets dst[i] to bit i of mask.
func ExpandBits(dst []uint8, mask []uint64) {
	for i := range dst {
		dst[i] = uint8(mask[i>>6] >> (i & 63) & 1)
	}
}

// Widen sets dst[i] = codes[i] + offset.
func Widen[T Narrow](dst []uint32, codes []T, offset uint32) {
	for i, c := range codes {
		dst[i] = uint32(c) + offset
	}
}

// Combine sets dst[i] = dst[i]*radix + codes[i] + offset.
func Combine[T Narrow](dst []uint32, codes []T, radix, offset uint32) {
	for i, c := range codes {
		dst[i] = dst[i]*radix + uint32(c) + offset
	}
}

// Lookup sets dst[i] = table[indexes[i]] and reports whether any result is ^uint32(0).
func Lookup(dst, table, indexes []uint32) (missing bool) {
	for i, x := range indexes {
		dst[i] = table[x]
		missing = missing || dst[i] == ^uint32(0)
	}
	return missing
}

// Prefetch asks the processor to fetch table[indexes[i]] for each i.
func Prefetch(table []uint64, indexes []uint32) {}
