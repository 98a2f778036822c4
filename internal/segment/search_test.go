package segment

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/vector"
)

func TestRunsHoldTheRowsOfTheirRanges(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		// Few distinct digests, and digests too close for a float to tell apart, must not lead the search astray.
		span := int64(math.MaxInt64) >> rng.IntN(63)
		base := (math.MaxInt64 - span) * rng.Int64N(2)
		distinct := make([]int64, 1+rng.IntN(1<<rng.IntN(12)))
		for i := range distinct {
			distinct[i] = base + int64(rng.Uint64N(uint64(span)+1))
		}
		pick := func() int64 { return distinct[rng.IntN(len(distinct))] }
		digests := make([]int64, 1+rng.IntN(3000))
		for i := range digests {
			digests[i] = pick()
		}
		var some []vector.Range
		for range rng.IntN(6) {
			a, b := max(0, pick()-rng.Int64N(2)), pick()|rng.Int64N(2)
			some = append(some, vector.Range{Lowest: min(a, b), Highest: max(a, b)})
		}
		var want, got []uint32
		for row, digest := range digests {
			if slices.ContainsFunc(some, func(r vector.Range) bool { return r.Lowest <= digest && digest <= r.Highest }) {
				want = append(want, uint32(row))
			}
		}

		order, ranges, asked := NewOrder(digests), vector.Merged(some), 0
		runs, probes, err := new(Searcher).Runs(order, ranges, func(rows []uint32) (found []int64, _ error) {
			for _, row := range rows {
				found, asked = append(found, digests[row]), asked+1
			}
			return found, nil
		})
		order.Each(runs, func(rows []uint32) { got = append(got, rows...) })
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: found %d rows, not %d (error: %v)", seed, len(got), len(want), err)
		}
		if probes != asked || probes > 2*len(ranges)*(guesses+12) {
			t.Fatalf("seed %d: %d probes of %d were counted for %d ranges", seed, probes, asked, len(ranges))
		}
	}
}
