package kernel

import "encoding/binary"

// Between marks the rows where xs[i]-lo <= hi-lo. The arithmetic wraps, so that it also serves a
// range of signed values that have been cast to T.
func Between[T Code](mask []uint64, xs []T, lo, hi T) {
	mask = maskFor(mask, len(xs))
	n, span := head(len(xs)), hi-lo
	if n > 0 {
		sign := ^(^T(0) >> 1)
		betweenAVX2(&mask[0], bytesOf(xs), n, widthOf(xs), uint64(-lo^sign), uint64(span^sign))
	}
	for w := n / 64; w < len(mask); w++ {
		var word uint64
		for i, x := range rowsOf(xs, w) {
			word |= bit(x-lo <= span) << (i & 63)
		}
		mask[w] = word
	}
}

// BetweenFloat marks the rows where lo <= xs[i] <= hi. As in IEEE 754, NaN is outside every range.
func BetweenFloat(mask []uint64, xs []float64, lo, hi float64) {
	mask = maskFor(mask, len(xs))
	n := head(len(xs))
	if n > 0 {
		betweenFloatAVX2(&mask[0], &xs[0], n, lo, hi)
	}
	for w := n / 64; w < len(mask); w++ {
		var word uint64
		for i, x := range rowsOf(xs, w) {
			word |= (bit(lo <= x) & bit(x <= hi)) << (i & 63)
		}
		mask[w] = word
	}
}

// LessInt marks the rows where xs[i] < ys[i].
func LessInt(mask []uint64, xs, ys []int64) {
	mask, ys = maskFor(mask, len(xs)), fit(ys, len(xs))
	n := head(len(xs))
	if n > 0 {
		lessIntAVX2(&mask[0], &xs[0], &ys[0], n)
	}
	for w := n / 64; w < len(mask); w++ {
		var word uint64
		for i, x := range rowsOf(xs, w) {
			word |= bit(x < ys[w*64+i]) << (i & 63)
		}
		mask[w] = word
	}
}

// EqualInt marks the rows where xs[i] == ys[i].
func EqualInt(mask []uint64, xs, ys []int64) {
	mask, ys = maskFor(mask, len(xs)), fit(ys, len(xs))
	n := head(len(xs))
	if n > 0 {
		equalIntAVX2(&mask[0], &xs[0], &ys[0], n)
	}
	for w := n / 64; w < len(mask); w++ {
		var word uint64
		for i, x := range rowsOf(xs, w) {
			word |= bit(x == ys[w*64+i]) << (i & 63)
		}
		mask[w] = word
	}
}

// Member marks the rows where bit codes[i] of set is one. A code past the end of set is absent.
func Member[T Narrow](mask []uint64, codes []T, set []uint64) {
	mask = maskFor(mask, len(codes))
	n := head(len(codes))
	switch {
	case n == 0:
	case widthOf(codes) == 1:
		var padded [4]uint64
		copy(padded[:], set)
		memberBytesAVX2(&mask[0], bytesOf(codes), n, &padded)
	case int(greatest(codes[:n])>>6) < len(set):
		memberWideAVX2(&mask[0], bytesOf(codes), n, widthOf(codes), &set[0])
	default:
		n = 0
	}
	for w := n / 64; w < len(mask); w++ {
		var word uint64
		for i, code := range rowsOf(codes, w) {
			if at := int(code >> 6); at < len(set) {
				word |= (set[at] >> (code & 63) & 1) << (i & 63)
			}
		}
		mask[w] = word
	}
}

// MatchBytes marks the quotes, the separators and the line feeds in text.
func MatchBytes(quotes, separators, newlines []uint64, text []byte, quote, separator byte) {
	quotes, separators = maskFor(quotes, len(text)), maskFor(separators, len(text))
	newlines = maskFor(newlines, len(text))
	n := head(len(text))
	if n > 0 {
		matchBytesAVX2(&quotes[0], &separators[0], &newlines[0], &text[0], n, uint64(quote), uint64(separator))
	}
	for w := n / 64; w < len(quotes); w++ {
		chunk := rowsOf(text, w)
		quotes[w], separators[w], newlines[w] = match(chunk, quote), match(chunk, separator), match(chunk, '\n')
	}
}

// match marks where up to 64 bytes equal c, eight bytes at a time.
func match(chunk []byte, c byte) (word uint64) {
	const everyByte, lowBits, collect = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F, 0x0002040810204081
	i := 0
	for ; i+8 <= len(chunk); i += 8 {
		diff := binary.LittleEndian.Uint64(chunk[i:]) ^ uint64(c)*everyByte
		equal := ^((diff&lowBits + lowBits) | diff | lowBits) // the top bit of each zero byte
		word |= equal * collect >> 56 << (i & 63)
	}
	for ; i < len(chunk); i++ {
		word |= bit(chunk[i] == c) << (i & 63)
	}
	return word
}
