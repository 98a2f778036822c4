package exec

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// gatherCells returns the workers' cellTables that hold rows, having combined those whose cells mean the same.
func gatherCells(aggregators []aggregator) (held []*cellTable, err error) {
	for i := range aggregators {
		c := aggregators[i].cells
		if c == nil {
			continue
		}
		if c.lanes > 0 {
			twin := slices.IndexFunc(held, func(other *cellTable) bool { return other.cells.MeanTheSame(c.cells) })
			if twin < 0 {
				held = append(held, c)
				continue
			}
			if err := held[twin].absorb(c); err != nil {
				return nil, err
			}
		}
		c.charge.Release()
	}
	return held, nil
}

// absorb combines the cells of another worker with those of c's first lane.
func (c *cellTable) absorb(other *cellTable) error {
	used := other.usedCells()
	c.count(aggregate.Groups{Rows: len(used), IDs: used})
	return other.combineInto(c.accumulators, used, used)
}

// finishCells empties the workers' cellTables. If one then has all the groups, each in a cell of its own, it returns
// them as they are, and no key is ever hashed. Otherwise they are in the workers' groupTables.
func (r *run) finishCells(aggregators []aggregator, tables []*groupTable) (groups stream, finished bool, err error) {
	held, err := gatherCells(aggregators)
	if err != nil || len(held) == 0 {
		return stream{}, false, err
	}
	c := held[0]
	if len(held) > 1 || !c.cells.AreDistinct() || anySpilled(tables) ||
		slices.ContainsFunc(tables, func(t *groupTable) bool { return t.len() > 0 }) ||
		slices.ContainsFunc(c.table.calls, func(call groupCall) bool { return call.Distinct }) {
		return stream{}, false, r.together(len(held), func(_ context.Context, i int) error { return held[i].close() })
	}
	used := c.usedCells()
	for _, a := range c.table.accumulators {
		a.Grow(len(used))
	}
	if err := c.combineInto(c.table.accumulators, vector.Sequence(nil, len(used)), used); err != nil {
		return stream{}, false, err
	}
	c.cells.Keys(&c.keys, used)
	b, err := c.table.resultFor(&c.keys)
	if err != nil {
		return stream{}, false, err
	}
	return releasing(blocksOf(b), []*memory.Charge{c.charge}), true, nil
}
