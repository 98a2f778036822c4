package backup

import (
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/vector"
)

// Each shard has its own position in each partition of a subscription, and a backup may find them apart. Shards that
// become one go back to the lowest. A message that is read again then replaces its row by the key; without a key, the row
// is left out here.

// A rewind holds, for the partitions in which an old shard was ahead, the first offset that is read again. It is keyed by
// the batch in the hidden keys of that partition's rows.
type rewind map[int64]int64

func (r *restoration) restoreProgress() {
	r.rewinds = make([]rewind, len(r.old))
	for i := range r.rewinds {
		r.rewinds[i] = rewind{}
	}
	for made, m := range r.made[:r.shards] {
		m.Progress = map[catalog.SubscriptionID][]shard.Position{}
		for _, sub := range r.catalog.Subscriptions {
			if positions := r.positionsOf(sub.ID, made); len(positions) > 0 {
				m.Progress[sub.ID] = positions
			}
		}
	}
}

// positionsOf returns those of a new shard, and notes its forebears' rewinds.
func (r *restoration) positionsOf(id catalog.SubscriptionID, made int) (positions []shard.Position) {
	from, to := r.forebears(made)
	byPartition := map[int32][]shard.Position{}
	for _, m := range r.old[from:to] {
		for _, at := range m.Progress[id] {
			byPartition[at.Partition] = append(byPartition[at.Partition], at)
		}
	}
	firstHeir, _ := r.heirs(from)
	for _, partition := range slices.Sorted(maps.Keys(byPartition)) {
		sum := joined(byPartition[partition], to-from)
		if made != firstHeir { // which has the counts
			sum = shard.Position{Partition: partition, First: sum.First, Next: sum.Next}
		}
		positions = append(positions, sum)
		for old := from; old < to; old++ {
			if slices.ContainsFunc(r.old[old].Progress[id], func(at shard.Position) bool { return at.Partition == partition && at.Next > sum.Next }) {
				r.rewinds[old][id.Batch(partition)] = sum.Next
			}
		}
	}
	return positions
}

// joined returns the position of so many shards together, given those of the ones that have begun to read.
func joined(each []shard.Position, shards int) shard.Position {
	sum := each[0]
	for _, at := range each[1:] {
		sum.First, sum.Next = min(sum.First, at.First), min(sum.Next, at.Next)
		sum.Applied, sum.Stale, sum.Expired = sum.Applied+at.Applied, sum.Stale+at.Stale, sum.Expired+at.Expired
		sum.Rejected, sum.Markers, sum.Skipped = sum.Rejected+at.Rejected, sum.Markers+at.Markers, sum.Skipped+at.Skipped
	}
	if len(each) < shards {
		sum.Next = sum.First
	}
	return sum
}

// loses reports whether a rewind may take rows of a table from an old shard.
func (r *restoration) loses(old int, def *catalog.Table) bool {
	return len(r.rewinds[old]) > 0 && len(def.Key) == 0 && !def.IsHidden()
}

// rewound returns a piece of an old shard without the rows whose messages are read again.
func (r *restoration) rewound(def *catalog.Table, old int, p piece) (piece, error) {
	if !r.loses(old, def) {
		return p, nil
	}
	return p.withoutWhere(def, []catalog.ColumnID{catalog.BatchColumn, catalog.OrdinalColumn}, func(block *vector.Batch, i int) bool {
		next, rewinds := r.rewinds[old][block.Cols[0].Ints[i]]
		return rewinds && block.Cols[1].Ints[i] >= next
	})
}
