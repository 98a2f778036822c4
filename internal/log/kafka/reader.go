package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const (
	fetchBytes = 1 << 20         // a reader holds one fetch, and its client the next
	fetchWait  = 5 * time.Second // a broker answers at once when a record arrives
)

// A reader has a client of its own. So its fetch always waits at the broker, whatever the readers of other partitions
// do, and one that falls behind holds up no other.
type reader struct {
	*partition
	next    uint64
	fetched []*kgo.Record // from next on
	closed  bool
	warned  bool // of the present trouble

	client *kgo.Client // or nil
	detach func() bool // keeps the end of the log from closing the client
	epoch  int32       // the leader's, when record next-1 was written, or -1. It shows whether a new leader has that record.
}

func (p *partition) Read(from uint64) log.Reader { return &reader{partition: p, next: from, epoch: -1} }

func (r *reader) Next(ctx context.Context) (uint64, []byte, error) {
	for {
		if r.closed {
			return 0, nil, log.ErrClosed
		}
		if err := context.Cause(r.life); err != nil {
			return 0, nil, err
		}
		var err error
		switch {
		case len(r.fetched) > 0:
			var record []byte
			if record, err = r.take(ctx); err == nil {
				return r.next - 1, record, nil
			}
		case r.client == nil:
			err = r.connect(ctx)
		default:
			err = r.fetch(ctx)
		}
		if err != nil && r.life.Err() == nil {
			if err := r.waitOut(ctx, err); err != nil {
				return 0, nil, err
			}
		}
	}
}

// waitOut pauses after trouble that may pass, and returns any other.
func (r *reader) waitOut(ctx context.Context, trouble error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(trouble, log.ErrTruncated) || sqlerr.Is(trouble, sqlerr.DataCorrupted) || sqlerr.Is(trouble, sqlerr.FeatureNotSupported) {
		return trouble
	}
	if !r.warned {
		r.warned = true
		slog.Warn("the log cannot be read for now", "topic", r.topic.name, "partition", r.number, "cause", trouble)
	}
	pause(ctx, 5*retryPause)
	return ctx.Err()
}

func (r *reader) take(ctx context.Context) ([]byte, error) {
	message := r.fetched[0]
	if uint64(message.Offset)+1 != r.next {
		return nil, r.missing(ctx, "is missing: the topic must not be compacted, nor written by other programs")
	}
	record, err := r.decode(ctx, message)
	if errors.Is(err, store.ErrNotFound) {
		return nil, r.missing(ctx, "is missing from the store: "+err.Error())
	}
	if err != nil {
		return nil, err
	}
	r.next, r.epoch, r.warned = r.next+1, message.LeaderEpoch, false
	if r.fetched = r.fetched[1:]; len(r.fetched) == 0 {
		r.fetched = nil
	}
	return record, nil
}

// missing explains why the next record is not there.
func (r *reader) missing(ctx context.Context, unlessTruncated string) error {
	first, err := r.First(ctx)
	switch {
	case err != nil:
		return err
	case r.next < first:
		return log.ErrTruncated
	}
	return r.damaged(r.next, "%s", unlessTruncated)
}

func (r *reader) connect(ctx context.Context) error {
	first, last, err := r.bounds(ctx)
	if err != nil {
		return err
	}
	if r.next < first {
		return log.ErrTruncated
	}
	// A broker refuses an offset past the end, so a reader that is ahead starts there and skips.
	start := kgo.NoResetOffset().At(int64(min(r.next-1, last))).WithEpoch(r.epoch)
	r.client, err = r.topic.newClient(kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.topic.name: {r.number: start}}),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxWait(fetchWait), kgo.DisableFetchSessions())
	if err == nil {
		r.detach = context.AfterFunc(r.life, r.client.Close)
	}
	return err
}

func (r *reader) fetch(ctx context.Context) error {
	var trouble error
	for _, fetch := range r.client.PollFetches(ctx) {
		for _, topic := range fetch.Topics {
			if id := kadm.TopicID(topic.TopicID); id != (kadm.TopicID{}) {
				if err := r.topic.checkID(id.String()); err != nil {
					return err
				}
			}
			for _, p := range topic.Partitions {
				if loss, ok := errors.AsType[*kgo.ErrDataLoss](p.Err); ok {
					return r.wentBack(uint64(loss.ConsumedTo), uint64(loss.ResetTo))
				}
				trouble = cmp.Or(trouble, p.Err)
				r.keep(p)
			}
		}
	}
	if trouble == nil || ctx.Err() != nil && errors.Is(trouble, ctx.Err()) {
		return trouble
	}
	// The library stops at an offset that is out of range. Connecting again finds out on which side.
	r.disconnect()
	return r.topic.explain(trouble)
}

func (r *reader) keep(p kgo.FetchPartition) {
	for _, message := range p.Records {
		if uint64(message.Offset)+1 >= r.next {
			r.fetched = append(r.fetched, message)
		}
	}
	if n := len(p.Records); n > 0 {
		r.see(uint64(max(p.HighWatermark, p.Records[n-1].Offset+1)))
	}
}

func (r *reader) disconnect() {
	if r.client != nil && r.detach() {
		r.client.Close()
	}
	r.client = nil
}

func (r *reader) Close() error {
	r.disconnect()
	r.closed, r.fetched = true, nil
	return nil
}
