package window

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var rankings = []entry{
	{
		name: "row_number", signature: "() → bigint", result: types.Int8, compute: rowNumber, ranking: RowNumber,
		description: "The row's place in its partition, from 1.",
		example:     "row_number() OVER (PARTITION BY y ORDER BY name)", want: "1, 1, 2, 1",
	},
	{
		name: "rank", signature: "() → bigint", result: types.Int8, compute: rank, ranking: Rank,
		description: "The place of the row's first peer.",
		example:     "rank() OVER (ORDER BY x)", want: "1, 2, 2, 4",
	},
	{
		name: "dense_rank", signature: "() → bigint", result: types.Int8, compute: denseRank, ranking: DenseRank,
		description: "The place of the row's group of peers among the groups.",
		example:     "dense_rank() OVER (ORDER BY x)", want: "1, 2, 2, 3",
	},
	{
		name: "percent_rank", signature: "() → double", result: types.Float8, compute: percentRank,
		description: "The share of the other rows that come before the row's peers.",
		example:     "percent_rank() OVER (ORDER BY x = 7)", want: "0, 0, 0, 1",
	},
	{
		name: "cume_dist", signature: "() → double", result: types.Float8, compute: cumulativeDistribution,
		description: "The share of the rows up to the row's last peer.",
		example:     "cume_dist() OVER (ORDER BY x)", want: "0.25, 0.75, 0.75, 1",
	},
	{
		name: "ntile", signature: "(n integer) → integer", args: []types.Kind{types.Int4}, result: types.Int4, compute: tile,
		description: "Which of n nearly equal parts of the partition holds the row. Larger parts come first.",
		example:     "ntile(3) OVER (ORDER BY name)", want: "1, 1, 2, 3",
	},
}

func rowNumber(c *Chunk, call *Call) (*vector.Vector, error) {
	out := c.newResult(call)
	for i, p := range c.partition {
		out.Ints[i] = int64(i) - int64(p.from) + 1
	}
	return out, nil
}

func rank(c *Chunk, call *Call) (*vector.Vector, error) {
	out := c.newResult(call)
	for i, p := range c.partition {
		out.Ints[i] = int64(c.peers(i).from-p.from) + 1
	}
	return out, nil
}

func denseRank(c *Chunk, call *Call) (*vector.Vector, error) {
	out := c.newResult(call)
	for i, p := range c.partition {
		out.Ints[i] = int64(c.peerGroup[i]-c.peerGroup[p.from]) + 1
	}
	return out, nil
}

func percentRank(c *Chunk, call *Call) (*vector.Vector, error) {
	out := c.newResult(call)
	for i, p := range c.partition {
		out.Floats[i] = float64(c.peers(i).from-p.from) / float64(max(p.len()-1, 1))
	}
	return out, nil
}

func cumulativeDistribution(c *Chunk, call *Call) (*vector.Vector, error) {
	out := c.newResult(call)
	for i, p := range c.partition {
		out.Floats[i] = float64(c.peers(i).to-p.from) / float64(p.len())
	}
	return out, nil
}

// tile, like PostgreSQL, reads the number of parts from the first row of a partition in which it is not NULL,
// and counts from there.
func tile(c *Chunk, call *Call) (*vector.Vector, error) {
	out, parts := c.newResult(call), call.Args.Cols[0]
	for i := 0; i < out.Len; {
		if parts.IsNull(i) {
			out.SetNull(i)
			i++
			continue
		}
		n, p := int(parts.Ints[i]), c.partition[i]
		if n <= 0 {
			return nil, sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
		}
		for part := 1; i < int(p.to); part++ {
			end := min(i+(p.len()+n-part)/n, int(p.to))
			fill(out.Ints[i:end], int64(part))
			i = end
		}
	}
	return out, nil
}
