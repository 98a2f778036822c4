package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The timestamps that ListOffsets takes as codes.
const latest, earliest = -1, -2

type endsCall struct {
	done chan struct{}
	ends []uint64
	err  error
}

// Ends joins the next request, since the one under way may have been answered before this call began.
func (t *topic) Ends(ctx context.Context) ([]uint64, error) {
	t.mu.Lock()
	if t.queued == nil {
		t.queued = &endsCall{done: make(chan struct{})}
	}
	call := t.queued
	if !t.asking {
		t.asking = true
		go t.answerCalls()
	}
	t.mu.Unlock()
	select {
	case <-call.done:
		return slices.Clone(call.ends), call.err
	case <-time.After(patience):
		return nil, t.explain(context.DeadlineExceeded)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *topic) answerCalls() {
	for {
		t.mu.Lock()
		call := t.queued
		t.queued, t.asking = nil, call != nil
		t.mu.Unlock()
		if call == nil {
			return
		}
		call.ends, call.err = t.askEnds()
		close(call.done)
	}
}

func (t *topic) askEnds() (ends []uint64, _ error) {
	seen := make([]uint64, len(t.partitions))
	for i, p := range t.partitions {
		seen[i] = p.Seen()
	}
	var shortSince time.Time
	err := t.ask(context.Background(), func(ctx context.Context) (err error) {
		if ends, err = t.listOffsets(ctx, latest, t.partitions); err != nil {
			return err
		}
		for i, p := range t.partitions {
			if ends[i] >= seen[i] {
				continue
			}
			if shortSince.IsZero() {
				shortSince = time.Now()
			} else if time.Since(shortSince) >= doubt {
				return p.wentBack(seen[i], ends[i])
			}
			return kerr.OffsetNotAvailable
		}
		return nil
	})
	if err != nil {
		t.appendable.Store(false)
		return nil, err
	}
	for i, p := range t.partitions {
		p.see(ends[i])
	}
	return ends, nil
}

// listOffsets returns an offset for each of some consecutive partitions, with one request to each of their leaders.
func (t *topic) listOffsets(ctx context.Context, which int64, partitions []*partition) ([]uint64, error) {
	wanted := make([]kmsg.ListOffsetsRequestTopicPartition, len(partitions))
	for i, p := range partitions {
		wanted[i].Default()
		wanted[i].Partition, wanted[i].Timestamp = p.number, which
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name, Partitions: wanted}}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	offsets, answers := make([]uint64, len(partitions)), 0
	for _, listed := range response.Topics {
		for _, p := range listed.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, err
			}
			if i := int(p.Partition - partitions[0].number); i >= 0 && i < len(offsets) && p.Offset >= 0 {
				offsets[i] = uint64(p.Offset)
				answers++
			}
		}
	}
	if answers != len(offsets) {
		return nil, kerr.OffsetNotAvailable
	}
	return offsets, nil
}
