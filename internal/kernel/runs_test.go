//go:build unix

package kernel

import "testing"

func TestRunEnds(t *testing.T) {
	eachLength(t, func(t *trial) {
		mask, offsets := t.junkMask(), (*[8]uint32)(integers[uint32](t, 8))
		plain := guarded(t, t.n, func(int) uint32 { return t.Uint32N(5) / 4 })
		RunEnds(mask, guarded(t, t.n, func(i int) uint32 { return plain[i] + offsets[i%8] }), offsets)
		t.wantMask(mask, func(i int) bool { return i == t.n-1 || plain[i] != plain[i+1] })
	})
}

func TestSumRuns(t *testing.T) {
	eachLength(t, sumRuns[uint8], sumRuns[uint16], sumRuns[uint32], sumRuns[uint64])
}

func sumRuns[T Code](t *trial) {
	xs := integers[T](t, t.n)
	var lasts []uint32
	want := []uint64{0}
	for row, length := 0, 1+t.IntN(40); row < t.n; row++ {
		if want[len(lasts)] += uint64(xs[row]); t.IntN(length) == 0 || row == t.n-1 {
			lasts, want = append(lasts, uint32(row)), append(want, 0)
		}
	}
	sums := integers[uint64](t, len(lasts)+1)
	SumRuns(sums, xs, lasts)
	wantEach(t, sums[:len(lasts)], func(i int) uint64 { return want[i] })
	wantValue(t, panics(func() { SumRuns(sums, xs, append(lasts, uint32(t.n))) }), true)
}
