package aggregate

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	for _, args := range [][]types.Type{nil, {types.Unknown.Type()}} {
		register(&Func{
			Name: "count", Args: args, Result: types.Int8.Type(), CountsOnly: true,
			New: func([]types.Type) Accumulator { return new(count) },
		})
	}
}

type count struct{ counts []int64 }

func (c *count) Grow(groups int) { c.counts = grown(c.counts, groups) }

func (c *count) Bytes() int64 { return bytesOf(c.counts) }

func (c *count) Add(to Groups, _ []*vector.Vector) error {
	counts := c.counts
	if to.IDs == nil {
		counts[0] += int64(to.Rows)
	}
	for _, id := range to.IDs {
		counts[id]++
	}
	return nil
}

func (c *count) Merge(to Groups, state []*vector.Vector) error {
	for i, n := range state[0].Ints {
		c.counts[to.Of(i)] += n
	}
	return nil
}

func (c *count) State() ([]*vector.Vector, error) {
	v, err := c.Result()
	return []*vector.Vector{v}, err
}

func (c *count) Result() (*vector.Vector, error) {
	v := new(vector.Vector)
	vector.SetValues(v, types.Int8.Type(), c.counts, nil)
	return v, nil
}
