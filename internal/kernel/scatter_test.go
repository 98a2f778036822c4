//go:build unix

package kernel

import (
	"slices"
	"testing"
)

func TestScatter(t *testing.T) {
	eachLength(t, scatter[uint8], scatter[uint16], scatter[uint32], scatter[uint64])
}

func scatter[T Code](t *trial) {
	size := 1 + t.IntN(40)
	ids, codes := guarded(t, t.n, func(int) uint32 { return t.Uint32N(uint32(size)) }), integers[T](t, t.n)
	xs := guarded(t, t.n, func(int) float64 { return t.NormFloat64() })
	base, step := edgy[int64](t), []int64{1, edgy[int64](t)}[t.IntN(2)]

	counts, best := integers[int64](t, size), integers[uint64](t, size)
	totals := guarded(t, size, func(int) Total { return Total{edgy[int64](t), 3} })
	floats := guarded(t, size, func(int) FloatTotal { return FloatTotal{0.1, 3} })
	wantCounts, wantBest, wantTotals, wantFloats := slices.Clone(counts), slices.Clone(best), slices.Clone(totals), slices.Clone(floats)
	for i, id := range ids {
		x := base + int64(codes[i])*step
		wantCounts[id]++
		wantBest[id] = max(wantBest[id], uint64(x))
		wantTotals[id] = Total{wantTotals[id].Sum + x, wantTotals[id].Count + 1}
		wantFloats[id] = FloatTotal{wantFloats[id].Sum + xs[i], wantFloats[id].Count + 1}
	}
	kernels := []func(){
		func() { CountBy(counts, ids) },
		func() { MaxBy(best, ids, codes, uint64(base), uint64(step)) },
		func() { SumBy(totals, ids, codes, base, step) },
		func() { SumFloatBy(floats, ids, xs) },
	}
	for _, kernel := range kernels {
		kernel()
	}
	wantEach(t, counts, func(i int) int64 { return wantCounts[i] })
	wantEach(t, best, func(i int) uint64 { return wantBest[i] })
	wantEach(t, totals, func(i int) Total { return wantTotals[i] })
	wantEach(t, floats, func(i int) FloatTotal { return wantFloats[i] })

	if t.n > 0 {
		ids[t.IntN(t.n)] = []uint32{uint32(size), 1 << 31}[t.IntN(2)]
		for _, kernel := range kernels {
			wantValue(t, panics(kernel), true) // a fault on the guard page would end the process instead
		}
	}
}

func TestRaiseRegisters(t *testing.T) {
	eachLength(t, func(t *trial) {
		var got, want [3]Registers
		ids, hashes := guarded(t, t.n, func(int) uint32 { return t.Uint32N(3) }), integers[uint64](t, t.n)
		for i, hash := range hashes {
			place := uint8(1)
			for rest := hash << RegisterBits; rest>>63 == 0 && place <= 64-RegisterBits; rest <<= 1 {
				place++
			}
			register := &want[ids[i]][hash>>(64-RegisterBits)]
			*register = max(*register, place)
		}
		RaiseRegisters([]*Registers{&got[0], &got[1], &got[2]}, ids, hashes)
		wantValue(t, got == want, true)
	})
}

func TestFoldPairs(t *testing.T) {
	eachLength(t, func(t *trial) {
		dst, pairs, a, b, c := integers[uint64](t, t.n), integers[uint64](t, 2*t.n), t.Uint64(), t.Uint64(), t.Uint64()
		FoldPairs(dst, pairs, a, b, c)
		wantEach(t, dst, func(i int) uint64 { return fold(fold(pairs[2*i]^a, pairs[2*i+1]^b), c) })
	})
}

func TestDeal(t *testing.T) {
	eachLength(t, func(t *trial) {
		ids, rows := guarded(t, t.n, func(int) uint32 { return t.Uint32N(2) }), guarded(t, t.n, func(i int) uint32 { return uint32(i) })
		counts, dst := make([]int64, 2), integers[uint32](t, t.n)
		CountBy(counts, ids)
		Deal(dst, []int64{0, counts[0]}, ids, rows)
		want := slices.SortedStableFunc(slices.Values(rows), func(a, b uint32) int { return int(ids[a]) - int(ids[b]) })
		wantEach(t, dst, func(i int) uint32 { return want[i] })
		wantValue(t, panics(func() { Deal(dst, []int64{1, counts[0] + 1}, ids, rows) }), t.n > 0)
	})
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}
