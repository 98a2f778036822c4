package kernel

import "math"

// Unpack sets dst[i] to base + codes[i]*step, wrapping.
func Unpack[T Code](dst []int64, codes []T, base, step int64) {
	dst = fit(dst, len(codes))
	n := head(len(codes))
	if n > 0 {
		unpackAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), base, step)
	}
	for i := n; i < len(codes); i++ {
		dst[i] = base + int64(codes[i])*step
	}
}

// UnpackFloat sets dst[i] to exactly float64(base + codes[i]*step) / divisor.
func UnpackFloat[T Code](dst []float64, codes []T, base, step int64, divisor float64) {
	dst = fit(dst, len(codes))
	n := head(len(codes))
	switch {
	case n == 0:
	case step == 1 && divisor == 1 && widthOf(codes) < 8 && -1<<51 < base && base < 1<<51:
		unpackWholeAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), float64(1<<52-base))
	default:
		unpackFloatAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), base, step, divisor)
	}
	for i := n; i < len(codes); i++ {
		dst[i] = float64(base+int64(codes[i])*step) / divisor
	}
}

// Pack sets dst[i] to xs[i] - base, truncated.
func Pack[T Code](dst []T, xs []int64, base int64) {
	dst = fit(dst, len(xs))
	n := head(len(xs))
	if n > 0 {
		packAVX2(bytesOf(dst), &xs[0], n, widthOf(dst), base)
	}
	for i := n; i < len(xs); i++ {
		dst[i] = T(xs[i] - base)
	}
}

// ExpandBits sets each dst[i] to bit i of mask.
func ExpandBits(dst []uint8, mask []uint64) {
	mask = maskFor(mask, len(dst))
	n := head(len(dst))
	if n > 0 {
		expandBitsAVX2(&dst[0], &mask[0], n)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = uint8(mask[i>>6] >> (i & 63) & 1)
	}
}

// Widen sets dst[i] to codes[i] + offset, wrapping.
func Widen[T Narrow](dst []uint32, codes []T, offset uint32) {
	WidenInLanes(dst, codes, &[8]uint32{offset, offset, offset, offset, offset, offset, offset, offset})
}

// WidenInLanes sets dst[i] to codes[i] + offsets[i%8], wrapping.
func WidenInLanes[T Narrow](dst []uint32, codes []T, offsets *[8]uint32) {
	dst = fit(dst, len(codes))
	n := head(len(codes))
	if n > 0 {
		widenAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), offsets)
	}
	for i := n; i < len(codes); i++ {
		dst[i] = uint32(codes[i]) + offsets[i&7]
	}
}

// AddScaled adds codes[i]*scale to dst[i], wrapping.
func AddScaled[T Narrow](dst []uint32, codes []T, scale uint32) {
	dst = fit(dst, len(codes))
	n := head(len(codes))
	if n > 0 {
		addScaledAVX2(&dst[0], bytesOf(codes), n, widthOf(codes), scale)
	}
	for i := n; i < len(codes); i++ {
		dst[i] += uint32(codes[i]) * scale
	}
}

// Clamp lowers each of xs that is greater than limit to it.
func Clamp(xs []uint32, limit uint32) {
	n := head(len(xs))
	if n > 0 {
		clampAVX2(&xs[0], n, limit)
	}
	for i := n; i < len(xs); i++ {
		xs[i] = min(xs[i], limit)
	}
}

// Lookup sets dst[i] to table[indexes[i]], or to ^uint32(0) for an index past the table, and reports
// whether any result is ^uint32(0). dst may be indexes itself.
func Lookup(dst, table, indexes []uint32) (missing bool) {
	dst = fit(dst, len(indexes))
	n := head(len(indexes))
	if n > 0 && int(greatest(indexes[:n])) < len(table) {
		lookupAVX2(&dst[0], &table[0], &indexes[0], n)
		missing = greatest(dst[:n]) == math.MaxUint32
	} else {
		n = 0
	}
	for i := n; i < len(indexes); i++ {
		found := uint32(math.MaxUint32)
		if at := uint(indexes[i]); at < uint(len(table)) {
			found = table[at]
		}
		dst[i], missing = found, missing || found == math.MaxUint32
	}
	return missing
}

// Prefetch asks the processor to load table[indexes[i]] for each i. Without assembly it does nothing.
func Prefetch(table []uint64, indexes []uint32) {
	if accelerated && len(table) > 0 && len(indexes) > 0 {
		prefetchAVX2(&table[0], &indexes[0], len(indexes))
	}
}

// PrefetchStrings is Prefetch for both ends of strings[indexes[i]]. It does nothing if an index is out of range.
func PrefetchStrings(strings []string, indexes []uint32) {
	if accelerated && len(indexes) > 0 && int(greatest(indexes)) < len(strings) {
		prefetchStringsAVX2(&strings[0], &indexes[0], len(indexes))
	}
}
