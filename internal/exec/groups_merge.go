package exec

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// Groups are merged in partitions of about this many, which stay in a core's cache.
const groupsPerPartition = 1 << 14

// Large states, such as sketches, are worth merging on all cores even for fewer groups.
const bytesPerPartition = 4 << 20

// mergeGroups returns the finished groups of all workers.
func (r *run) mergeGroups(tables []*groupTable) (merged stream, err error) {
	spoolers, err := r.settleSpools(tables)
	if err != nil {
		return stream{}, err
	}
	slices.SortStableFunc(tables, func(a, b *groupTable) int { return b.len() - a.len() })
	groups, charges := 0, make([]*memory.Charge, len(tables))
	for i, t := range tables {
		groups, charges[i] = groups+t.len(), t.charge
	}
	var incoming int64 // the bytes that are to be merged into the largest table
	for _, t := range tables[1:] {
		incoming += t.bytes()
	}
	switch {
	case anySpilled(tables):
		merged, err = r.mergeFromDisk(tables, spoolers)
	case len(spoolers) > 0:
		merged, err = r.mergeInPartitions(tables, hashtable.Partitions, spoolers)
		merged = releasingSpools(merged, spoolers)
	case groups-tables[0].len() > groupsPerPartition:
		merged, err = r.mergeInPartitions(tables, groups/groupsPerPartition, nil)
	case tables[0].grouper != nil && incoming > 2*bytesPerPartition:
		merged, err = r.mergeInPartitions(tables, int(incoming/bytesPerPartition), nil)
	default:
		merged, err = mergeIntoFirst(tables)
	}
	return releasing(merged, charges), err
}

// settleSpools returns the intakes whose rows are to be grouped by partition. If they have too few for that, it moves
// the rows into their tables.
func (r *run) settleSpools(tables []*groupTable) (spoolers []*intake, err error) {
	rows := 0
	for _, t := range tables {
		for _, in := range t.spoolers {
			if err := in.flush(); err != nil {
				return nil, err
			}
			in.charge.Try(in.spool.Bytes()) // no more than before
			spoolers, rows = append(spoolers, in), rows+in.spool.Rows()
		}
	}
	if len(spoolers) == 0 || rows >= spooling.leastRows || anySpilled(tables) {
		return spoolers, nil
	}
	return nil, r.eachSpooler(tables, (*intake).empty)
}

func (r *run) eachSpooler(tables []*groupTable, work func(*intake) error) error {
	return r.together(len(tables), func(_ context.Context, i int) error {
		for _, in := range tables[i].spoolers {
			if err := work(in); err != nil {
				return err
			}
		}
		return nil
	})
}

func anySpilled(tables []*groupTable) bool {
	return tables[0].overflow.inUse() || slices.ContainsFunc(tables, func(t *groupTable) bool {
		return slices.ContainsFunc(t.spoolers, func(in *intake) bool { return in.spilled.inUse() })
	})
}

func releasingSpools(merged stream, spoolers []*intake) stream {
	return finally(merged, func(sink) error {
		for _, in := range spoolers {
			in.release()
		}
		return nil
	})
}

func mergeIntoFirst(tables []*groupTable) (stream, error) {
	for _, t := range tables[1:] {
		p, err := t.partial(inMemory)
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

func (r *run) mergeInPartitions(tables []*groupTable, partitions int, spoolers []*intake) (stream, error) {
	partitions = min(partitions, hashtable.Partitions)
	partials := make([]partial, len(tables))
	members := make([][][]uint32, len(tables))
	err := r.together(len(tables), func(_ context.Context, i int) (err error) {
		partials[i], err = tables[i].partial(inMemory)
		members[i] = hashtable.PartitionTags(partials[i].tags, partitions)
		return err
	})
	return partitionedGroups(tables[0].groupShape, partitions, func(merged *partitionTable, partition int) error {
		merged.grouper.BorrowStrings()
		for i, p := range partials {
			if err := merged.merge(p, members[i][partition]); err != nil {
				return err
			}
		}
		return merged.replay(spoolers, partition)
	}), err
}

func (r *run) mergeFromDisk(tables []*groupTable, spoolers []*intake) (stream, error) {
	if err := r.eachSpooler(tables, (*intake).spill); err != nil {
		return stream{}, err
	}
	if err := r.together(len(tables), func(_ context.Context, i int) error { return tables[i].spill() }); err != nil {
		return stream{}, err
	}
	empty, err := tables[0].partial(onDisk)
	return partitionedGroups(tables[0].groupShape, spillPartitions, func(merged *partitionTable, partition int) error {
		if err := merged.overflow.each(partition, func(b *vector.Batch) error { return merged.mergeBatch(b, empty, nil) }); err != nil {
			return err
		}
		return merged.replay(spoolers, partition)
	}), err
}

// partitionedGroups makes each partition a morsel, merged by whichever worker reads it.
func partitionedGroups(shape groupShape, partitions int, fill func(merged *partitionTable, partition int) error) stream {
	return stream{morsels: partitions, open: func() (reader, error) {
		merged, chop := &partitionTable{newGroupTable(shape), map[*groupInput]*replayer{}}, chopper(vector.BlockRows)
		return func(partition int, emit sink) error {
			defer merged.recycle()
			if err := fill(merged, partition); err != nil {
				return err
			}
			b, err := merged.result()
			if err != nil {
				return err
			}
			return chop(b, emit)
		}, nil
	}}
}

// A partitionTable holds one partition's groups after another's, in the same memory.
type partitionTable struct {
	*groupTable
	replayers map[*groupInput]*replayer
}

type replayer struct {
	hashtable.Replay
	feed feeder
}

// replay adds the rows that intakes have put aside, in memory or on disk.
func (t *partitionTable) replay(spoolers []*intake, partition int) error {
	for _, in := range spoolers {
		r := t.replayers[in.groupInput]
		if r == nil {
			feed, err := in.newFeeder()
			if err != nil {
				return err
			}
			r = &replayer{feed: feed}
			t.replayers[in.groupInput] = r
		}
		add := func(rows *vector.Batch, tags []uint32) error {
			if err := r.feed(t.accumulators, t.insert(rows, tags), in.spread(rows)); err != nil {
				return err
			}
			return t.charge.Require(t.bytes(), "merging groups")
		}
		if err := r.Each(in.spool, partition, add); err != nil {
			return err
		}
		if err := in.spilled.each(partition, func(rows *vector.Batch) error { return add(rows, nil) }); err != nil {
			return err
		}
	}
	return nil
}
