package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	counting := func(args ...types.Kind) *Func {
		f := overload(types.Int8, func(function.Site) Accumulator { return new(count) }, args...)
		f.CountsOnly = true
		return f
	}
	register(entry{
		name: "count", description: "The number of rows, or of values. It is 0, not NULL, without any.",
		example:   example{"count(DISTINCT x)", "3"},
		signature: "(* or any) → bigint", overloads: []*Func{counting(), counting(types.Unknown)},
	})
	register(entry{
		name: "regr_count", description: "The number of rows in which neither is NULL.", example: example{"regr_count(y, x)", "4"},
		signature: "(y double, x double) → bigint", overloads: []*Func{counting(types.Float8, types.Float8)},
	})
}

type count struct{ states[int64] }

func (c *count) Add(to Groups, _ []*vector.Vector) error {
	switch {
	case to.IDs == nil:
		c.groups[to.Sole] += int64(to.Rows)
	case to.Runs != nil:
		before := int64(-1)
		for _, last := range to.Runs {
			c.groups[to.IDs[last]] += int64(last) - before
			before = int64(last)
		}
	default:
		kernel.CountBy(c.groups, to.IDs)
	}
	return nil
}

func (c *count) Merge(to Groups, state []*vector.Vector) error {
	for i, n := range state[0].Ints {
		c.groups[to.Of(i)] += n
	}
	return nil
}

func (c *count) Combine(into []uint32, source Combiner, from []uint32) error {
	counts := source.(*count).groups
	for i, id := range into {
		c.groups[id] += counts[from[i]]
	}
	return nil
}

func (c *count) Negate() {
	for i := range c.groups {
		c.groups[i] *= -1
	}
}

func (c *count) State() ([]*vector.Vector, error) { return resultAsState(c) }

func (c *count) Result() (*vector.Vector, error) {
	v := new(vector.Vector)
	vector.SetValues(v, types.Int8.Type(), c.groups, nil)
	return v, nil
}
