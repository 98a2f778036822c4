//go:build unix

package kernel

import (
	"math/bits"
	"slices"
	"testing"
)

func TestAndAndOnes(t *testing.T) {
	eachLength(t, func(t *trial) {
		dst, src, flip := integers[uint64](t, t.n), integers[uint64](t, t.n), edgy[uint64](t)
		before, count := slices.Clone(dst), 0
		And(dst, src, flip)
		wantEach(t, dst, func(i int) uint64 { return before[i] & (src[i] ^ flip) })
		for _, word := range src {
			count += bits.OnesCount64(word)
		}
		wantValue(t, Ones(src), count)
	})
}

func BenchmarkWholeMasks(b *testing.B) {
	masks := randomMasks(50)
	twins(b, "And", func() { And(masks(), masks(), 0) })
	twins(b, "Ones", func() { Ones(masks()) })
}

func TestNot(t *testing.T) {
	eachLength(t, func(t *trial) {
		mask := integers[uint64](t, t.n)
		before := append([]uint64(nil), mask...)
		Not(mask)
		wantEach(t, mask, func(i int) uint64 { return ^before[i] })
	})
}
