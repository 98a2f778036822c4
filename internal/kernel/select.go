package kernel

import (
	"math"
	"math/bits"
)

// Slack is how many values Compress and Indexes may scribble on past their result.
const Slack = 32

// Compress copies the marked values of src to dst, which has room for them and Slack more, and
// returns their number.
func Compress[T Code](dst, src []T, mask []uint64) int {
	mask = maskFor(mask, len(src))
	w, count := 0, 0
	if n := head(len(src)); n > 0 {
		width := widthOf(src)
		w, count = compressAVX2(bytesOf(dst), bytesOf(src), &mask[0], n/64, len(dst), width, &shuffles[width][0])
	}
	for ; w < len(mask); w++ {
		rows := rowsOf(src, w)
		if mask[w] == math.MaxUint64 {
			count += copy(fit(dst[count:], 64), rows)
			continue
		}
		for word := mask[w]; word != 0; word &= word - 1 {
			dst[count] = rows[bits.TrailingZeros64(word)]
			count++
		}
	}
	return count
}

// Indexes lists the marked rows in dst, which has room for them and Slack more, and returns their
// number.
func Indexes(dst []uint32, mask []uint64) int {
	w, count := 0, 0
	if accelerated && len(mask) > 0 && len(dst) > 0 {
		w, count = indexesAVX2(&dst[0], &mask[0], len(mask), len(dst), &shuffles[1][0])
	}
	for ; w < len(mask); w++ {
		for word := mask[w]; word != 0; word &= word - 1 {
			dst[count] = uint32(w*64 + bits.TrailingZeros64(word))
			count++
		}
	}
	return count
}

// CompressBits copies the marked bits of src to dst, which is zeroed and just long enough.
func CompressBits(dst, src, mask []uint64) {
	src = fit(src, len(mask))
	if accelerated && len(mask) > 0 && len(dst) > 0 {
		compressBitsAVX2(&dst[0], &src[0], &mask[0], 64*len(mask), len(dst))
		return
	}
	count := 0
	for w, word := range mask {
		for ones := src[w] & word; ones != 0; ones &= ones - 1 {
			at := count + bits.OnesCount64(word&(ones&-ones-1))
			dst[at/64] |= 1 << (at % 64)
		}
		count += bits.OnesCount64(word)
	}
}

// shuffles holds, by the width of a value, the orders that move marked values to the front. Bytes
// and 16-bit values are shuffled as bytes, and wider ones in 32-bit parts.
var shuffles = [...][]byte{1: bytePositions, 2: positions(8, 2), 4: bytePositions, 8: positions(4, 2)}

var bytePositions = positions(8, 1)

// positions lists, for every way to mark so many rows, the parts that make up the marked rows.
func positions(rows, parts int) []byte {
	const overread = 8 // the byte shuffle loads 16 bytes and uses 8
	table := make([]byte, rows*parts<<rows+overread)
	for marks := range 1 << rows {
		at := marks * rows * parts
		for part := range rows * parts {
			if marks>>(part/parts)&1 != 0 {
				table[at] = byte(part)
				at++
			}
		}
	}
	return table
}
