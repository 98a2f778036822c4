package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// BenchmarkGrouped adds 2 M rows to groups and finishes them, on every core at once.
func BenchmarkGrouped(b *testing.B) {
	const batches = 256
	skewed := func(int) int { return int(math.Pow(rand.Float64(), 3) * 40) }
	daily := func(row int) int { return row/14_000*40 + skewed(row) }
	many := func(int) int { return rand.IntN(10_000) }
	double, uuid := types.Float8.Type(), types.UUID.Type()
	for _, c := range []struct {
		name, function string
		group          func(row int) int
		args           []types.Type
	}{
		{"distinct/skewed", "approx_count_distinct", skewed, []types.Type{uuid}},
		{"distinct/daily", "approx_count_distinct", daily, []types.Type{uuid}},
		{"distinct/many", "approx_count_distinct", many, []types.Type{uuid}},
		{"corr/many", "corr", many, []types.Type{double, double}},
		{"stddev/many", "stddev", many, []types.Type{double}},
		{"median/many", "percentile_cont", many, []types.Type{double, double}},
	} {
		b.Run(c.name, func(b *testing.B) {
			f, groups := must(Resolve(c.function, c.args)), make([]int, batches)
			ids, values := make([]uint32, batches*vector.BlockRows), vector.New(c.args[0])
			for row := range ids {
				ids[row] = uint32(c.group(row))
				batch := row / vector.BlockRows
				groups[batch] = max(groups[batch], groups[max(batch-1, 0)], int(ids[row])+1)
				if c.args[0] == uuid {
					vector.Push(values, types.Pair{Hi: rand.Uint64N(200_000)})
				} else {
					vector.Push(values, rand.Float64())
				}
			}
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for site := (function.Site{Env: env, Args: c.args, Result: f.Result}); pb.Next(); {
					var a Accumulator
					if f.OrderedSet {
						a = f.NewOrdered(site, []vector.SortKey{{}})
					} else {
						a = f.New(site)
					}
					var block vector.Vector
					for batch, n := range groups {
						from, to := batch*vector.BlockRows, (batch+1)*vector.BlockRows
						block.Slice(values, from, to)
						a.Grow(n)
						must(0, a.Add(Groups{Rows: block.Len, IDs: ids[from:to]}, []*vector.Vector{&block, &block}[:len(c.args)]))
					}
					must(a.Result())
				}
			})
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(ids)), "ns/row")
		})
	}
}
