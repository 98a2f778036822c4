package vector

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-db/millrace/internal/kernel"
)

// A Bitmap has one bit a row, in exactly Words(rows) words. Bits past the last row are zero.
type Bitmap []uint64

// Words returns the length of a Bitmap of n rows.
func Words(n int) int { return (n + 63) / 64 }

// Cleared returns a Bitmap of n zeros, in b's memory if it fits.
func (b Bitmap) Cleared(n int) Bitmap {
	b = Resize(b, Words(n))
	clear(b)
	return b
}

// Filled returns a Bitmap of n ones, in b's memory if it fits.
func (b Bitmap) Filled(n int) Bitmap {
	b = Resize(b, Words(n))
	for done := 0; done < len(b); {
		done += copy(b[done:], allOnes)
	}
	b.trim(n)
	return b
}

var allOnes = slices.Repeat(Bitmap{math.MaxUint64}, Words(BlockRows))

// Get returns bit i.
func (b Bitmap) Get(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

// Set sets bit i.
func (b Bitmap) Set(i int) { b[i>>6] |= 1 << (i & 63) }

// Unset clears bit i.
func (b Bitmap) Unset(i int) { b[i>>6] &^= 1 << (i & 63) }

// Count returns the number of ones.
func (b Bitmap) Count() int { return kernel.Ones(b) }

// Any reports whether a bit is set.
func (b Bitmap) Any() bool {
	for _, word := range b {
		if word != 0 {
			return true
		}
	}
	return false
}

// And keeps the bits that other has too.
func (b Bitmap) And(other Bitmap) { kernel.And(b, other[:len(b)], 0) }

// AndNot clears the bits that other has. A nil other has none.
func (b Bitmap) AndNot(other Bitmap) {
	if len(other) > 0 {
		kernel.And(b, other, math.MaxUint64)
	}
}

// Or sets the bits that other has. A nil other has none.
func (b Bitmap) Or(other Bitmap) {
	for i, word := range other {
		b[i] |= word
	}
}

// Invert flips all n rows.
func (b Bitmap) Invert(n int) {
	kernel.Not(b)
	b.trim(n)
}

// trim clears the bits past n rows.
func (b Bitmap) trim(n int) {
	if n&63 != 0 {
		b[n>>6] &= 1<<(n&63) - 1
	}
}

// Ones yields the rows whose bit is set, in order.
func (b Bitmap) Ones() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
