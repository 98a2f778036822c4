package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const benchRows = 4096

// twins times a kernel that handles benchRows rows, with and without assembly.
func twins(b *testing.B, name string, kernel func()) {
	run := func(b *testing.B) {
		for b.Loop() {
			kernel()
		}
		b.ReportMetric(float64(b.N)*benchRows/float64(b.Elapsed().Nanoseconds()), "rows/ns")
	}
	if accelerated {
		b.Run(name+"/avx2", run)
	}
	defer UsePortable()()
	b.Run(name+"/portable", run)
}

func randomCodes[T Code | int64 | float64](limit int) []T {
	xs := make([]T, benchRows)
	for i := range xs {
		xs[i] = T(rand.IntN(limit))
	}
	return xs
}

// randomMasks returns a source of masks, too many for the branch predictor to learn.
func randomMasks(percent int) func() []uint64 {
	const masks, words = 512, benchRows / 64
	all, next := make([]uint64, masks*words), 0
	for i := range 64 * len(all) {
		all[i/64] |= bit(rand.IntN(100) < percent) << (i % 64)
	}
	return func() []uint64 {
		next = (next + 1) % masks
		return all[next*words:][:words]
	}
}

func BenchmarkCodes(b *testing.B) {
	b.Run("8", func(b *testing.B) { benchCodes[uint8](b); benchNarrow[uint8](b) })
	b.Run("16", func(b *testing.B) { benchCodes[uint16](b); benchNarrow[uint16](b) })
	b.Run("32", func(b *testing.B) { benchCodes[uint32](b); benchNarrow[uint32](b) })
	b.Run("64", benchCodes[uint64])
}

func benchCodes[T Code](b *testing.B) {
	codes, dst, mask := randomCodes[T](200), make([]T, benchRows+Slack), make([]uint64, benchRows/64)
	ints, floats := randomCodes[int64](200), make([]float64, benchRows)
	twins(b, "Between", func() { Between(mask, codes, 50, 150) })
	twins(b, "Unpack", func() { Unpack(ints, codes, 7, 1000) })
	twins(b, "UnpackFloat", func() { UnpackFloat(floats, codes, 7, 1, 100) })
	ids, totals, best, half := randomCodes[uint32](1000), make([]Total, 1000), make([]uint64, 1000), randomMasks(50)
	twins(b, "Sum", func() { Sum(codes) })
	twins(b, "SumMarked", func() { SumMarked(codes, half()) })
	sums, lasts := make([]uint64, benchRows), make([]uint32, benchRows+Slack)
	lasts = lasts[:Indexes(lasts, randomMasks(2)())]
	twins(b, "SumRuns", func() { SumRuns(sums, codes, lasts) })
	twins(b, "SumBy", func() { SumBy(totals, ids, codes, 7, 1) })
	twins(b, "MaxBy", func() { MaxBy(best, ids, codes, 7, 1) })
	twins(b, "Pack", func() { Pack(dst, ints, 7) })
	for _, percent := range []int{1, 50, 99} {
		masks := randomMasks(percent)
		twins(b, fmt.Sprint("Compress", percent), func() { Compress(dst, codes, masks()) })
	}
}

func benchNarrow[T Narrow](b *testing.B) {
	codes, dst := randomCodes[T](4096), make([]uint32, benchRows)
	mask, set := make([]uint64, benchRows/64), randomMasks(50)()
	twins(b, "Member", func() { Member(mask, codes, set) })
	twins(b, "MinMax", func() { MinMax(codes) })
	whole := make([]float64, benchRows)
	twins(b, "UnpackWholeFloat", func() { UnpackFloat(whole, codes, 1, 1, 1) })
	twins(b, "Widen", func() { Widen(dst, codes, 1) })
	twins(b, "AddScaled", func() { AddScaled(dst, codes, 30) })
}

func BenchmarkValues(b *testing.B) {
	xs, ys, floats := randomCodes[int64](1000), randomCodes[int64](1000), randomCodes[float64](1000)
	mask, text := make([]uint64, benchRows/64), randomCodes[uint8](128)
	table, indexes, dst := randomCodes[uint32](1000), randomCodes[uint32](benchRows), make([]uint32, benchRows)
	twins(b, "BetweenFloat", func() { BetweenFloat(mask, floats, 250, 750) })
	twins(b, "LessInt", func() { LessInt(mask, xs, ys) })
	products := make([]float64, benchRows)
	twins(b, "Floats", func() { Floats(FloatMultiply, products, floats, floats) })
	twins(b, "SumFloat", func() { SumFloat(floats) })
	ids, counts, totals := randomCodes[uint32](1000), make([]int64, 1000), make([]FloatTotal, 1000)
	twins(b, "Clamp", func() { Clamp(dst, 500) })
	tables, hashes := slices.Repeat([]*Registers{new(Registers)}, 1000), randomCodes[uint64](math.MaxInt)
	twins(b, "RaiseRegisters", func() { RaiseRegisters(tables, ids, hashes) })
	pairs, next := slices.Concat(hashes, hashes), make([]int64, 1000)
	twins(b, "FoldPairs", func() { FoldPairs(hashes, pairs, 3, 5, 7) })
	twins(b, "Deal", func() { clear(next); Deal(dst, next, ids, indexes) })
	twins(b, "RunEnds", func() { RunEnds(mask, ids, new([8]uint32)) })
	twins(b, "CountBy", func() { CountBy(counts, ids) })
	twins(b, "SumFloatBy", func() { SumFloatBy(totals, ids, floats) })
	twins(b, "MinMaxInt", func() { MinMaxInt(xs) })
	twins(b, "Lookup", func() { Lookup(dst, table, indexes) })
	twins(b, "MatchBytes", func() { MatchBytes(mask, mask, mask, text, '"', ',') })
}

func BenchmarkMasks(b *testing.B) {
	rows, bytes, words := make([]uint32, benchRows+Slack), make([]uint8, benchRows), make([]uint64, benchRows/64)
	for _, percent := range []int{1, 50, 99} {
		masks := randomMasks(percent)
		twins(b, fmt.Sprint("Indexes", percent), func() { Indexes(rows, masks()) })
	}
	masks := randomMasks(50)
	twins(b, "Not", func() { Not(words) })
	twins(b, "ExpandBits", func() { ExpandBits(bytes, masks()) })
	twins(b, "CompressBits", func() { clear(words); CompressBits(words, masks(), masks()) })
}
