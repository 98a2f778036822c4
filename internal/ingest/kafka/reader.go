package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

const (
	fetchBytes    = 4 << 20 // read ahead from each broker, as stored
	batchMessages = 64 << 10
	watchInterval = time.Second
	// fetchWait delays no message, since a broker answers at the first. A new partition waits for it once.
	fetchWait = 500 * time.Millisecond
)

type reader struct {
	*topic
	topicID string
	next    stream.Offsets // Poll's alone
	inflate *decompressor

	ends    atomic.Pointer[stream.Offsets] // of the partitions being read
	life    context.Context                // its cause is what ended the reader
	end     context.CancelCauseFunc
	watcher sync.WaitGroup
}

// Read implements stream.Dialer.
func (Dialer) Read(ctx context.Context, source stream.Source, from stream.Position) (stream.Reader, error) {
	inflate, err := newDecompressor(source)
	if err != nil {
		return nil, err
	}
	t, err := dial(source, kgo.WithDecompressor(inflate),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxWait(fetchWait))
	if err != nil {
		return nil, err
	}
	r := &reader{topic: t, topicID: from.TopicID, next: stream.Offsets{}, inflate: inflate}
	maps.Copy(r.next, from.Next)
	r.ends.Store(&stream.Offsets{})
	r.life, r.end = context.WithCancelCause(context.Background())
	if err = r.checkPosition(ctx); err == nil {
		err = r.survey(ctx, r.next)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	first := maps.Clone(r.next)
	r.watcher.Go(func() { r.end(sqlerr.Guard(func() error { return r.watch(first) })) })
	return r, nil
}

func (r *reader) Ends() stream.Offsets { return maps.Clone(*r.ends.Load()) }

func (r *reader) Close() {
	r.end(nil)
	r.watcher.Wait()
	r.client.Close()
}

// watch also notices brokers that are gone, which fetches would try again in silence.
func (r *reader) watch(first stream.Offsets) error {
	for ticks := time.Tick(watchInterval); ; {
		select {
		case <-r.life.Done():
			return nil
		case <-ticks:
		}
		if err := r.survey(r.life, first); err != nil {
			return err
		}
	}
}

// survey learns the ends, and begins to read the partitions that it has not seen before.
func (r *reader) survey(ctx context.Context, first stream.Offsets) error {
	ends, err := r.offsets(ctx, r.admin.ListCommittedOffsets)
	if err != nil {
		return err
	}
	if err := r.checkID(ctx); err != nil {
		return err
	}
	known, added := r.Ends(), map[int32]kgo.Offset{}
	for partition, end := range ends {
		if _, ok := known[partition]; !ok {
			added[partition] = kgo.NoResetOffset().At(first[partition])
		}
		known[partition] = end
	}
	r.ends.Store(&known)
	if len(added) > 0 {
		r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.name: added})
	}
	return nil
}

func (r *reader) checkID(ctx context.Context) error {
	id, err := r.id(ctx)
	return cmp.Or(err, r.compareID(id))
}

func (r *reader) compareID(id string) error {
	if id != r.topicID && id != "" && r.topicID != "" {
		return &stream.Loss{Cause: stream.Replaced, Topic: r.name}
	}
	return nil
}

// checkPosition asks the brokers whether reading can go on from r.next.
func (r *reader) checkPosition(ctx context.Context) error {
	if err := r.checkID(ctx); err != nil {
		return err
	}
	starts, err := r.offsets(ctx, r.admin.ListStartOffsets)
	if err != nil {
		return err
	}
	ends, err := r.offsets(ctx, r.admin.ListEndOffsets)
	if err != nil {
		return err
	}
	for _, partition := range slices.Sorted(maps.Keys(ends)) {
		if next := r.next[partition]; next < starts[partition] {
			return r.loss(stream.Expired, partition, next, starts[partition])
		} else if next > ends[partition] {
			return r.loss(stream.Truncated, partition, ends[partition], next)
		}
	}
	return nil
}

func (r *reader) loss(cause stream.Cause, partition int32, from, to int64) error {
	return &stream.Loss{Cause: cause, Topic: r.name, Partition: partition, From: from, To: to}
}

func (r *reader) Poll(ctx context.Context) (stream.Batch, error) {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(r.life, stop)()
	for r.life.Err() == nil {
		if err := ctx.Err(); err != nil {
			return stream.Batch{}, err
		}
		fetches := r.client.PollRecords(waiting, batchMessages)
		r.inflate.spent.Store(0)
		arrived, err := r.check(fetches)
		if err != nil {
			r.end(err)
		} else if len(arrived) > 0 {
			return r.batch(arrived), nil
		}
	}
	return stream.Batch{}, context.Cause(r.life)
}

// check returns each partition's records, if they follow on from its position.
func (r *reader) check(fetches kgo.Fetches) (map[int32][]*kgo.Record, error) {
	arrived := map[int32][]*kgo.Record{}
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			if err := r.compareID(idText(t.TopicID)); err != nil {
				return nil, err
			}
			for _, p := range t.Partitions {
				if t.Topic == "" && (errors.Is(p.Err, context.Canceled) || errors.Is(p.Err, context.DeadlineExceeded)) {
					continue // the wait was ended
				} else if p.Err != nil && !errors.Is(p.Err, errEnough) {
					return nil, r.diagnose(p.Err)
				} else if len(p.Records) == 0 {
					continue
				}
				next, earlier := r.next[p.Partition], arrived[p.Partition]
				if len(earlier) > 0 { // from the partition's last leader
					next = earlier[len(earlier)-1].Offset + 1
				}
				// The client moves a first offset that is out of range into range.
				if first := p.Records[0].Offset; first < next {
					return nil, r.loss(stream.Truncated, p.Partition, first, next)
				} else if first > next && p.LogStartOffset > next {
					return nil, r.loss(stream.Expired, p.Partition, next, p.LogStartOffset)
				}
				arrived[p.Partition] = append(earlier, p.Records...)
			}
		}
	}
	return arrived, nil
}

// diagnose finds the loss behind a failed fetch, if there is one.
func (r *reader) diagnose(err error) error {
	if lost, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
		truncated := r.loss(stream.Truncated, lost.Partition, lost.ResetTo, lost.ConsumedTo)
		if replaced, ok := errors.AsType[*stream.Loss](r.checkID(r.life)); ok {
			return replaced
		}
		return truncated // whatever else fails: a new reader could not tell any more
	}
	if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); ok {
		return tooLarge(batch)
	}
	return cmp.Or(r.checkPosition(r.life), r.explain(r.life, err))
}

// batch moves the position past the records.
func (r *reader) batch(arrived map[int32][]*kgo.Record) stream.Batch {
	count := 0
	for _, records := range arrived {
		count += len(records)
	}
	b := stream.Batch{Messages: make([]stream.Message, 0, count)}
	for _, partition := range slices.Sorted(maps.Keys(arrived)) {
		first, to := len(b.Messages), r.next[partition]
		for _, record := range arrived[partition] {
			if !record.Attrs.IsControl() {
				b.Messages = append(b.Messages, stream.Message{
					Key: record.Key, Value: record.Value, Offset: record.Offset,
					Timestamp: record.Timestamp.UnixMicro(), Partition: partition, AfterGap: record.Offset > to,
				})
			}
			to = record.Offset + 1
		}
		b.Runs = append(b.Runs, stream.Run{Partition: partition, From: r.next[partition], To: to, Messages: slices.Clip(b.Messages[first:])})
		r.next[partition] = to
	}
	return b
}
