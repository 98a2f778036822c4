package subscription

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

// StartAt makes a position the start of a subscription that is not published.
func StartAt(sub *catalog.Subscription, at stream.Position) {
	sub.TopicID, sub.Start = at.TopicID, nil
	for _, partition := range slices.Sorted(maps.Keys(at.Next)) {
		sub.Start = append(sub.Start, make([]int64, int(partition)+1-len(sub.Start))...)
		sub.Start[partition] = at.Next[partition]
	}
}

func nextOffsets(sub *catalog.Subscription, stored []shard.Position) stream.Offsets {
	next := stream.Offsets{}
	for partition, offset := range sub.Start {
		next[int32(partition)] = offset
	}
	for _, at := range stored {
		next[at.Partition] = at.Next
	}
	return next
}

func (m *Manager) next(ctx context.Context, sub *catalog.Subscription) (stream.Offsets, error) {
	stored, err := m.db.Positions(ctx, sub.ID)
	return nextOffsets(sub, stored), err
}

func isReplaced(sub *catalog.Subscription, at stream.Position) bool {
	return sub.TopicID != "" && at.TopicID != "" && sub.TopicID != at.TopicID
}

// pauseFor chooses the way on that loses the least.
func pauseFor(loss *stream.Loss, now int64) catalog.Pause {
	pause := catalog.Pause{Cause: loss.Error(), Resume: "SKIP (to = 'earliest')", Time: now}
	if loss.Cause == stream.Truncated {
		pause.Resume = fmt.Sprintf("SKIP (partition = %d, to = %d)", loss.Partition, loss.From)
	}
	return pause
}

func alter(sub *catalog.Subscription, action string) string {
	return "ALTER SUBSCRIPTION " + parse.QuoteIdent(sub.Name) + " " + action
}

// A Skip is where to go on reading.
type Skip struct {
	Partition *int32 // nil for all
	Offset    *int64 // of Partition; nil for To
	To        stream.Position
}

// Skip moves a subscription that is not published and stands still, and says what it has passed over. Forwards, it
// commits the offsets as skipped. Where offsets begin again, it sets a new start and reports that sub needs a new id.
func (m *Manager) Skip(ctx context.Context, sub *catalog.Subscription, skip Skip) (passed []Run, restarts bool, _ error) {
	if isReplaced(sub, skip.To) {
		if skip.Partition != nil {
			return nil, false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "topic %q was replaced, so all its partitions must move", sub.Topic).
				WithHint("Run %s.", alter(sub, "SKIP (to = 'earliest')"))
		}
		StartAt(sub, skip.To)
		return nil, true, nil
	}
	next, err := m.next(ctx, sub)
	if err != nil {
		return nil, false, err
	}
	targets := skip.To.Next
	if skip.Partition != nil {
		partition := *skip.Partition
		target, err := skip.target(sub, next[partition])
		if err != nil {
			return nil, false, err
		}
		if targets = (stream.Offsets{partition: target}); skip.Offset != nil && target < next[partition] {
			next[partition] = target
			StartAt(sub, stream.Position{TopicID: sub.TopicID, Next: next})
			return nil, true, nil
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(targets)) {
		if from, to := next[partition], targets[partition]; from < to {
			passed = append(passed, Run{Run: stream.Run{Partition: partition, From: from, To: to}, Skip: true})
		}
	}
	table := m.db.Catalog().Table(sub.Target)
	if len(passed) == 0 || table == nil {
		return nil, false, nil
	}
	return passed, false, m.db.Write(ctx, sub, table, false, passed)
}

// target returns the offset for a skip in one partition. With an Offset, To is the topic's end.
func (s Skip) target(sub *catalog.Subscription, next int64) (int64, error) {
	located, exists := s.To.Next[*s.Partition]
	switch {
	case !exists:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "topic %q has no partition %d", sub.Topic, *s.Partition)
	case s.Offset == nil:
		return located, nil
	case *s.Offset > located:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "partition %d of topic %q ends at offset %d", *s.Partition, sub.Topic, located)
	case *s.Offset < next && sub.Pause == nil:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "subscription %q has reached offset %d of partition %d already", sub.Name, next, *s.Partition).
			WithHint("To read messages a second time, create another subscription.")
	}
	return *s.Offset, nil
}
