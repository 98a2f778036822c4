package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const (
	maxRecord      = 256 << 20
	recordOverhead = 1 << 10 // what a waiting append costs besides its bytes
)

type partition struct {
	topic  *topic
	number int32
	large  store.Store
	seen   atomic.Uint64

	life context.Context // as the topic's
	end  context.CancelCauseFunc
}

func (p *partition) MaxRecord() int { return maxRecord }
func (p *partition) Seen() uint64   { return p.seen.Load() }

func (p *partition) Close() error {
	p.end(log.ErrClosed)
	return nil
}

func (p *partition) see(seq uint64) {
	for old := p.seen.Load(); old < seq && !p.seen.CompareAndSwap(old, seq); {
		old = p.seen.Load()
	}
}

func (p *partition) wentBack(from, to uint64) error {
	return p.topic.lose("lost records or was recreated: the end of partition %d went back from %d to %d", p.number, from, to)
}

func (p *partition) Append(ctx context.Context, record []byte) (uint64, error) {
	t := p.topic
	if len(record) > maxRecord {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "a record of %d bytes is longer than the log's limit of %d", len(record), maxRecord)
	}
	if err := cmp.Or(context.Cause(p.life), ctx.Err()); err != nil {
		return 0, err
	}
	// While the brokers are down this fails sooner than an append, and leaves no doubt. It also keeps the producer,
	// which holds to the first topic id that it meets, from meeting another.
	if !t.appendable.Load() {
		if err := t.ask(ctx, t.identify); err != nil {
			return 0, err
		}
	}
	message, err := p.encode(ctx, record)
	if err != nil {
		return 0, err
	}
	seen := p.Seen()
	seq, err := p.produce(ctx, message)
	if err != nil {
		return 0, err
	}
	if seq <= seen {
		return 0, unknownOutcome(p.wentBack(seen, seq-1))
	}
	t.appendable.Store(true)
	p.see(seq)
	return seq, nil
}

func (p *partition) produce(ctx context.Context, message *kgo.Record) (uint64, error) {
	t := p.topic
	bounded, cancel := context.WithTimeout(ctx, appendPatience)
	defer cancel()
	timedOut := func() error {
		return cmp.Or[error](ctx.Err(), sqlerr.New(sqlerr.ConnectionFailure, "Kafka at %s took no write within %v", t.connection.Brokers(), appendPatience))
	}
	weight := int64(len(message.Value) + recordOverhead)
	if t.unsent.Acquire(bounded, weight) != nil {
		return 0, timedOut()
	}
	// The library is not given ctx: to cancel one record, it fails all that wait behind it.
	done := make(chan error, 1)
	t.client.Produce(context.Background(), message, func(_ *kgo.Record, err error) {
		t.unsent.Release(weight)
		done <- err
	})
	select {
	case err := <-done:
		if err == nil && message.Offset >= 0 {
			return uint64(message.Offset) + 1, nil
		}
		t.appendable.Store(false)
		// Even a refusal may follow an attempt that was stored. The reason may be that the topic is gone.
		err = cmp.Or(t.ask(bounded, t.identify), t.explain(cmp.Or(err, errors.New("the broker gave no offset"))))
		if bounded.Err() != nil {
			err = timedOut()
		}
		return 0, unknownOutcome(err)
	case <-bounded.Done():
		return 0, unknownOutcome(timedOut())
	case <-p.life.Done():
		return 0, unknownOutcome(context.Cause(p.life))
	}
}

// unknownOutcome keeps the cause's SQLSTATE.
func unknownOutcome(cause error) error { return fmt.Errorf("%w: %w", log.ErrUnknownOutcome, cause) }

func (p *partition) First(ctx context.Context) (uint64, error) {
	if err := context.Cause(p.life); err != nil {
		return 0, err
	}
	var starts []uint64
	if err := p.topic.ask(ctx, func(ctx context.Context) (err error) {
		starts, err = p.topic.listOffsets(ctx, earliest, []*partition{p})
		return err
	}); err != nil {
		return 0, err
	}
	return starts[0] + 1, nil
}

func (p *partition) Last(ctx context.Context) (uint64, error) {
	if err := context.Cause(p.life); err != nil {
		return 0, err
	}
	ends, err := p.topic.Ends(ctx)
	if err != nil {
		return 0, err
	}
	return ends[p.number], nil
}

func (p *partition) bounds(ctx context.Context) (first, last uint64, err error) {
	if first, err = p.First(ctx); err == nil {
		last, err = p.Last(ctx)
	}
	return first, last, err
}

func (p *partition) Truncate(ctx context.Context, before uint64) error {
	first, last, err := p.bounds(ctx)
	if before = min(before, last+1); err != nil || before <= first {
		return err
	}
	t := p.topic
	var offsets kadm.Offsets
	offsets.AddOffset(t.name, p.number, int64(before-1), -1)
	return t.ask(ctx, func(ctx context.Context) error {
		if err := t.identify(ctx); err != nil {
			return err
		}
		deleted, err := kadm.NewClient(t.admin).DeleteRecords(ctx, offsets)
		return cmp.Or(err, deleted.Error())
	})
}
