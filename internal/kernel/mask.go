package kernel

import "math/bits"

// And sets dst[i] to dst[i] & (src[i] ^ flip), for each word of src.
func And(dst, src []uint64, flip uint64) {
	dst = fit(dst, len(src))
	n := head(len(src))
	if n > 0 {
		andAVX2(&dst[0], &src[0], n, flip)
	}
	for i := n; i < len(src); i++ {
		dst[i] &= src[i] ^ flip
	}
}

// Not flips every bit.
func Not(mask []uint64) {
	n := head(len(mask))
	if n > 0 {
		notAVX2(&mask[0], n)
	}
	for i := n; i < len(mask); i++ {
		mask[i] = ^mask[i]
	}
}

// Ones counts the marked rows.
func Ones(mask []uint64) (count int) {
	n := head(len(mask))
	if n > 0 {
		count = onesAVX2(&mask[0], n)
	}
	for _, word := range mask[n:] {
		count += bits.OnesCount64(word)
	}
	return count
}
