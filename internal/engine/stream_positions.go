package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
)

// positions returns how far a subscription has come in each partition that it has read. If a crash has left the
// shards apart, Next is that of the one that is furthest behind.
func (v *view) positions(ctx context.Context, id catalog.SubscriptionID) (all []shard.Position, _ error) {
	stored, err := storedPositions.askAll(ctx, v, id)
	if err != nil {
		return nil, err
	}
	for _, positions := range stored {
		for _, at := range positions {
			if i, found := searchPartition(all, at.Partition); !found {
				all = slices.Insert(all, i, shard.Position{Partition: at.Partition, First: at.First, Next: at.Next})
			}
		}
	}
	for i := range all {
		sum := &all[i]
		for _, positions := range stored {
			at, found := positionIn(positions, sum.Partition)
			if !found {
				at.Next = sum.First
			}
			sum.Next, sum.Applied, sum.Stale, sum.Expired = min(sum.Next, at.Next), sum.Applied+at.Applied, sum.Stale+at.Stale, sum.Expired+at.Expired
			sum.Rejected, sum.Markers, sum.Skipped = sum.Rejected+at.Rejected, sum.Markers+at.Markers, sum.Skipped+at.Skipped
		}
	}
	return all, nil
}

var storedPositions = newQuestion("stream-positions", func(s *shard.Snapshot, id catalog.SubscriptionID) ([]shard.Position, error) {
	return s.Positions(id), nil
})

func searchPartition(positions []shard.Position, partition int32) (int, bool) {
	return slices.BinarySearchFunc(positions, partition, func(at shard.Position, p int32) int { return cmp.Compare(at.Partition, p) })
}

func positionIn(positions []shard.Position, partition int32) (shard.Position, bool) {
	i, found := searchPartition(positions, partition)
	if !found {
		return shard.Position{}, false
	}
	return positions[i], true
}
