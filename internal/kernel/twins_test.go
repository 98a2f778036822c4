//go:build unix

package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestBetween(t *testing.T) {
	eachLength(t, between[uint8], between[uint16], between[uint32], between[uint64])
}

func between[T Code](t *trial) {
	mask, xs, lo, hi := t.junkMask(), integers[T](t, t.n), edgy[T](t), edgy[T](t)
	Between(mask, xs, lo, hi)
	t.wantMask(mask, func(i int) bool {
		if lo > hi {
			return xs[i] >= lo || xs[i] <= hi
		}
		return lo <= xs[i] && xs[i] <= hi
	})
}

func TestBetweenFloat(t *testing.T) {
	eachLength(t, func(t *trial) {
		mask, lo, hi := t.junkMask(), t.edgyFloat(), t.edgyFloat()
		xs := guarded(t, t.n, func(int) float64 { return t.edgyFloat() })
		BetweenFloat(mask, xs, lo, hi)
		t.wantMask(mask, func(i int) bool { return lo <= xs[i] && xs[i] <= hi })
	})
}

func TestComparePairs(t *testing.T) {
	eachLength(t, func(t *trial) {
		mask, xs, ys := t.junkMask(), integers[int64](t, t.n), integers[int64](t, t.n)
		LessInt(mask, xs, ys)
		t.wantMask(mask, func(i int) bool { return xs[i] < ys[i] })
		EqualInt(mask, xs, ys)
		t.wantMask(mask, func(i int) bool { return xs[i] == ys[i] })
	})
}

func TestMember(t *testing.T) { eachLength(t, member[uint8], member[uint16], member[uint32]) }

func member[T Narrow](t *trial) {
	mask, set := t.junkMask(), integers[uint64](t, []int{0, 1, 2, 3, 4, 5, 1024}[t.IntN(7)])
	codes := guarded(t, t.n, func(int) T { return T(t.IntN(max(1, 64*len(set)))) })
	if t.n > 0 && t.IntN(2) == 0 {
		codes[t.IntN(t.n)] = []T{T(64 * len(set)), edgy[T](t)}[t.IntN(2)]
	}
	Member(mask, codes, set)
	t.wantMask(mask, func(i int) bool { return int(codes[i]) < 64*len(set) && marked(set, int(codes[i])) })
}

func TestMatchBytes(t *testing.T) {
	eachLength(t, func(t *trial) {
		const alphabet = "\",\n\r\x00\x01\x80\xa2\xff#-"
		pick := func(int) byte { return alphabet[t.IntN(len(alphabet))] }
		text, quote, separator := guarded(t, t.n, pick), pick(0), pick(0)
		quotes, separators, newlines := t.junkMask(), t.junkMask(), t.junkMask()
		MatchBytes(quotes, separators, newlines, text, quote, separator)
		t.wantMask(quotes, func(i int) bool { return text[i] == quote })
		t.wantMask(separators, func(i int) bool { return text[i] == separator })
		t.wantMask(newlines, func(i int) bool { return text[i] == '\n' })
	})
}

func TestCompress(t *testing.T) {
	eachLength(t, compress[uint8], compress[uint16], compress[uint32], compress[uint64])
}

func compress[T Code](t *trial) {
	mask, src := t.mask(), integers[T](t, t.n)
	rows := t.markedRows(mask)
	for _, slack := range []int{Slack, t.IntN(9)} { // too little slack must never corrupt memory
		dst := integers[T](t, len(rows)+slack)
		wantValue(t, Compress(dst, src, mask), len(rows))
		wantEach(t, dst[:len(rows)], func(i int) T { return src[rows[i]] })
	}
}

func TestIndexes(t *testing.T) {
	eachLength(t, func(t *trial) {
		mask := t.mask()
		rows := t.markedRows(mask)
		for _, slack := range []int{Slack, t.IntN(9)} {
			dst := integers[uint32](t, len(rows)+slack)
			wantValue(t, Indexes(dst, mask), len(rows))
			wantEach(t, dst[:len(rows)], func(i int) uint32 { return uint32(rows[i]) })
		}
	})
}

func TestCompressBits(t *testing.T) {
	eachLength(t, func(t *trial) {
		mask, src := t.mask(), t.mask()
		rows := t.markedRows(mask)
		dst := guarded(t, (len(rows)+63)/64, func(int) uint64 { return 0 })
		CompressBits(dst, src, mask)
		t.wantMask(dst, func(i int) bool { return i < len(rows) && marked(src, rows[i]) })
	})
}

func TestSum(t *testing.T) { eachLength(t, sum[uint8], sum[uint16], sum[uint32], sum[uint64]) }

func sum[T Code](t *trial) {
	xs, mask := integers[T](t, t.n), t.mask()
	var want, wantMarked uint64
	for i, x := range xs {
		want += uint64(x)
		wantMarked += uint64(x) * bit(marked(mask, i))
	}
	wantValue(t, Sum(xs), want)
	wantValue(t, SumMarked(xs, mask), wantMarked)
	wantValue(t, Sum(slices.Repeat([]T{^T(0)}, t.n)), uint64(t.n)*uint64(^T(0)))
}

func TestSumMarkedOfManyEqualValues(t *testing.T) {
	const rows = 1 << 20
	for _, x := range []uint16{0, math.MaxUint16} {
		if got := SumMarked(slices.Repeat([]uint16{x}, rows), slices.Repeat([]uint64{math.MaxUint64}, rows/64)); got != rows*uint64(x) {
			t.Errorf("%d times %d is %d", rows, x, got)
		}
	}
}

func TestSumAbove(t *testing.T) {
	eachLength(t, func(t *trial) {
		xs, floor, want := guarded(t, t.n, func(int) int16 { return int16(edgy[uint16](t)) }), int16(edgy[uint16](t)), int64(0)
		for _, x := range xs {
			if x > floor {
				want += int64(x)
			}
		}
		wantValue(t, SumAbove(xs, floor), want)
	})
}

func TestSumFloat(t *testing.T) {
	eachLength(t, func(t *trial) {
		whole := guarded(t, t.n, func(i int) float64 { return float64(i + 1) })
		wantValue(t, SumFloat(whole), float64(t.n*(t.n+1)/2))
		wantValue(t, math.Signbit(SumFloat(slices.Repeat([]float64{math.Copysign(0, -1)}, t.n))), t.n > 0)

		inexact := guarded(t, t.n, func(int) float64 { return math.Ldexp(t.NormFloat64(), t.IntN(40)) })
		got := SumFloat(inexact)
		defer UsePortable()()
		wantValue(t, got, SumFloat(inexact))
	})
}

func TestMinMax(t *testing.T) {
	eachLength(t, extremes(MinMax[uint8]), extremes(MinMax[uint16]), extremes(MinMax[uint32]), extremes(MinMaxInt))
}

func extremes[T Narrow | int64](kernel func([]T) (lo, hi T)) func(*trial) {
	return func(t *trial) {
		common := edgy[T](t)
		lone := guarded(t, t.n+1, func(int) T { return common })
		lone[t.IntN(len(lone))], lone[t.IntN(len(lone))] = edgy[T](t), edgy[T](t)
		for _, xs := range [][]T{lone, integers[T](t, t.n+1)} {
			lo, hi := kernel(xs)
			wantValue(t, [2]T{lo, hi}, [2]T{slices.Min(xs), slices.Max(xs)})
		}
	}
}

func TestUnpack(t *testing.T) {
	eachLength(t, unpack[uint8], unpack[uint16], unpack[uint32], unpack[uint64])
}

func unpack[T Code](t *trial) {
	codes, base, divisor := integers[T](t, t.n), edgy[int64](t), math.Pow10(t.IntN(10))
	ints, floats := integers[int64](t, t.n), guarded(t, t.n, func(int) float64 { return -1 })
	for _, step := range []int64{1, edgy[int64](t)} {
		Unpack(ints, codes, base, step)
		wantEach(t, ints, func(i int) int64 { return base + int64(codes[i])*step })
		UnpackFloat(floats, codes, base, step, divisor)
		for i, x := range floats {
			wantValue(t, math.Float64bits(x), math.Float64bits(float64(ints[i])/divisor))
		}
	}
	base >>= t.IntN(64)
	UnpackFloat(floats, codes, base, 1, 1)
	for i, x := range floats {
		wantValue(t, math.Float64bits(x), math.Float64bits(float64(base+int64(codes[i]))))
	}
}

func TestPack(t *testing.T) { eachLength(t, pack[uint8], pack[uint16], pack[uint32], pack[uint64]) }

func pack[T Code](t *trial) {
	dst, xs, base := integers[T](t, t.n), integers[int64](t, t.n), edgy[int64](t)
	Pack(dst, xs, base)
	wantEach(t, dst, func(i int) T { return T(xs[i] - base) })
}

func TestExpandBits(t *testing.T) {
	eachLength(t, func(t *trial) {
		dst, mask := integers[uint8](t, t.n), t.mask()
		ExpandBits(dst, mask)
		wantEach(t, dst, func(i int) uint8 { return uint8(bit(marked(mask, i))) })
	})
}

func TestWidenAndAddScaled(t *testing.T) { eachLength(t, widen[uint8], widen[uint16], widen[uint32]) }

func widen[T Narrow](t *trial) {
	dst, first, second := integers[uint32](t, t.n), integers[T](t, t.n), integers[T](t, t.n)
	scale, offsets := edgy[uint32](t), (*[8]uint32)(integers[uint32](t, 8))
	Widen(dst, first, offsets[0])
	wantEach(t, dst, func(i int) uint32 { return uint32(first[i]) + offsets[0] })
	WidenInLanes(dst, first, offsets)
	AddScaled(dst, second, scale)
	wantEach(t, dst, func(i int) uint32 { return uint32(first[i]) + offsets[i%8] + uint32(second[i])*scale })
}

func TestClamp(t *testing.T) {
	eachLength(t, func(t *trial) {
		xs, limit := integers[uint32](t, t.n), edgy[uint32](t)
		before := append([]uint32(nil), xs...)
		Clamp(xs, limit)
		wantEach(t, xs, func(i int) uint32 { return min(before[i], limit) })
	})
}

func TestLookup(t *testing.T) {
	eachLength(t, func(t *trial) {
		table := guarded(t, t.IntN(40), func(int) uint32 { return t.Uint32() | allOnesIf(t.IntN(80) == 0) })
		indexes := guarded(t, t.n, func(int) uint32 { return t.Uint32N(uint32(max(1, len(table)))) })
		if t.n > 0 && t.IntN(2) == 0 {
			indexes[t.IntN(t.n)] = []uint32{uint32(len(table)), edgy[uint32](t)}[t.IntN(2)]
		}
		dst := integers[uint32](t, t.n)
		missing := Lookup(dst, table, indexes)
		wantEach(t, dst, func(i int) uint32 {
			if int(indexes[i]) >= len(table) {
				return math.MaxUint32
			}
			return table[indexes[i]]
		})
		wantValue(t, missing, slices.Contains(dst, math.MaxUint32))
	})
}

func allOnesIf(b bool) uint32 { return -uint32(bit(b)) }

func TestPrefetchPastTheTableChangesNothing(t *testing.T) {
	eachLength(t, func(t *trial) {
		table := guarded(t, 8, func(i int) uint64 { return uint64(i) })
		Prefetch(table, integers[uint32](t, t.n))
		wantEach(t, table, func(i int) uint64 { return uint64(i) })
	})
}

func TestPrefetchStringsReadsOnlyItsSlices(t *testing.T) {
	eachLength(t, func(t *trial) {
		texts := []string{"", "one", "three"}
		PrefetchStrings(texts, guarded(t, t.n, func(i int) uint32 { return uint32(i % len(texts)) }))
		PrefetchStrings(texts, integers[uint32](t, t.n))
		wantEach(t, texts, func(i int) string { return []string{"", "one", "three"}[i] })
	})
}

func TestShortOutputPanics(t *testing.T) {
	full := []uint64{math.MaxUint64, math.MaxUint64}
	for name, call := range map[string]func(){
		"Between":  func() { Between(make([]uint64, 1, 2), make([]uint8, 128), 0, 1) },
		"Compress": func() { Compress(make([]uint8, 100, 200), make([]uint8, 128), full) },
		"Indexes":  func() { Indexes(make([]uint32, 100, 200), full) },
		"Unpack":   func() { Unpack(make([]int64, 100, 200), make([]uint8, 128), 0, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("wrote past the output without a panic")
				}
			}()
			call()
		})
	}
}
