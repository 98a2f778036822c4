package exec

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// groupShape is what a set of groupTables have in common.
type groupShape struct {
	keys  []types.Type
	calls []plan.Call
}

// A groupTable is one worker's groups and their aggregates. Without keys it has exactly one group.
type groupTable struct {
	groupShape
	grouper      *hashtable.Grouper
	accumulators []aggregate.Accumulator
}

func (r *run) newGroupTables(shape groupShape) []*groupTable {
	tables := make([]*groupTable, r.Workers)
	for i := range tables {
		tables[i] = newGroupTable(shape)
	}
	return tables
}

func newGroupTable(shape groupShape) *groupTable {
	t := &groupTable{groupShape: shape}
	if len(shape.keys) > 0 {
		t.grouper = hashtable.NewGrouper(shape.keys)
	}
	for _, call := range shape.calls {
		t.accumulators = append(t.accumulators, call.Func.New(exprTypes(call.Args)))
	}
	t.grow()
	return t
}

func (t *groupTable) len() int {
	if t.grouper == nil {
		return 1
	}
	return t.grouper.Keys().Len
}

func (t *groupTable) grow() {
	for _, a := range t.accumulators {
		a.Grow(t.len())
	}
}

// assign finds or makes the group of each row. The result is valid until the next call.
func (t *groupTable) assign(keys *vector.Batch) aggregate.Groups {
	groups := aggregate.Groups{Rows: keys.Len}
	if t.grouper != nil {
		groups.IDs = t.grouper.Assign(keys)
		t.grow()
	}
	return groups
}

func (t *groupTable) keyColumns() []*vector.Vector {
	if t.grouper == nil {
		return nil
	}
	return slices.Clone(t.grouper.Keys().Cols)
}

// A partial is groups that are still to be merged, as one batch: their keys, then each call's state.
type partial struct {
	rows *vector.Batch
	ends []int // of each call's columns
}

func (t *groupTable) partial() (partial, error) {
	p := partial{rows: &vector.Batch{Len: t.len(), Cols: t.keyColumns()}}
	for _, a := range t.accumulators {
		state, err := a.State()
		if err != nil {
			return p, err
		}
		p.rows.Cols = append(p.rows.Cols, state...)
		p.ends = append(p.ends, len(p.rows.Cols))
	}
	return p, nil
}

// merge adds the given groups of a partial.
func (t *groupTable) merge(p partial, groups []uint32) error {
	var picked vector.Batch
	for chunk := range slices.Chunk(groups, vector.BlockRows) {
		picked.Gather(p.rows, chunk)
		from := len(t.keys)
		to := t.assign(&vector.Batch{Len: picked.Len, Cols: picked.Cols[:from]})
		for i, a := range t.accumulators {
			if err := a.Merge(to, picked.Cols[from:p.ends[i]]); err != nil {
				return err
			}
			from = p.ends[i]
		}
	}
	return nil
}

func (t *groupTable) result() (*vector.Batch, error) {
	b := &vector.Batch{Len: t.len(), Cols: t.keyColumns()}
	for _, a := range t.accumulators {
		v, err := a.Result()
		if err != nil {
			return nil, err
		}
		b.Cols = append(b.Cols, v)
	}
	return b, nil
}

// Groups are merged in partitions of about this many, which stay in a core's cache.
const groupsPerPartition = 1 << 14

// mergeGroups returns the finished groups of all workers.
func (r *run) mergeGroups(tables []*groupTable) (stream, error) {
	slices.SortStableFunc(tables, func(a, b *groupTable) int { return b.len() - a.len() })
	others := 0
	for _, t := range tables[1:] {
		others += t.len()
	}
	if others > groupsPerPartition {
		return r.mergePartitions(tables, (tables[0].len()+others)/groupsPerPartition)
	}
	for _, t := range tables[1:] {
		p, err := t.partial()
		if err == nil {
			err = tables[0].merge(p, vector.Sequence(nil, t.len()))
		}
		if err != nil {
			return stream{}, err
		}
	}
	b, err := tables[0].result()
	if err != nil {
		return stream{}, err
	}
	return blocksOf(b), nil
}

// mergePartitions splits every table's groups by their hash. Each partition is then a morsel, merged by
// whichever worker reads it.
func (r *run) mergePartitions(tables []*groupTable, partitions int) (stream, error) {
	shape := tables[0].groupShape
	partials := make([]partial, len(tables))
	members := make([][][]uint32, len(tables))
	err := r.together(len(tables), func(_ context.Context, i int) (err error) {
		members[i] = hashtable.Partition(tables[i].grouper.Keys(), partitions)
		partials[i], err = tables[i].partial()
		return err
	})
	return stream{morsels: partitions, open: func() (reader, error) {
		chop := chopper(vector.BlockRows)
		return func(partition int, emit sink) error {
			merged := newGroupTable(shape)
			for i, p := range partials {
				if err := merged.merge(p, members[i][partition]); err != nil {
					return err
				}
			}
			b, err := merged.result()
			if err != nil {
				return err
			}
			return chop(b, emit)
		}, nil
	}}, err
}
