// Package streamtest is a broker in memory, for tests of subscriptions.
package streamtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

// A Broker is a stream.Dialer with one topic, "events", in memory.
type Broker struct {
	mu       sync.Mutex
	ID       int
	Logs     []Log
	PollSize int64 // the most offsets in a run
	Failure  error // of readers, but not of Locate
	Panics   int   // polls that are yet to
	Group    stream.Offsets
	changed  chan struct{}
}

// A Log is one partition.
type Log struct {
	First, End int64
	Messages   []stream.Message
}

// NewBroker returns one whose topic is empty.
func NewBroker(partitions int) *Broker {
	return &Broker{Logs: make([]Log, partitions), PollSize: 1 << 13, changed: make(chan struct{})}
}

// Change runs work while no reader looks, and then wakes them all.
func (b *Broker) Change(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	work()
	close(b.changed)
	b.changed = make(chan struct{})
}

// Marker stands for an offset without a message.
const Marker = "marker"

// Produce appends messages without keys.
func (b *Broker) Produce(partition int, values ...string) {
	b.Change(func() {
		for _, value := range values {
			if value == Marker {
				b.Logs[partition].End++
			} else {
				b.Push(partition, nil, []byte(value))
			}
		}
	})
}

// Push appends a message, within Change or before there are readers.
func (b *Broker) Push(partition int, key, value []byte) {
	log := &b.Logs[partition]
	log.Messages = append(log.Messages, stream.Message{Key: key, Value: value, Offset: log.End, Partition: int32(partition), Timestamp: log.End * 1e6})
	log.End++
}

// Between returns the messages from one offset up to another.
func (l Log) Between(from, to int64) []stream.Message {
	index := func(offset int64) int {
		i, _ := slices.BinarySearchFunc(l.Messages, offset, func(m stream.Message, offset int64) int { return int(m.Offset - offset) })
		return i
	}
	return l.Messages[index(from):index(to)]
}

// Locate implements stream.Dialer.
func (b *Broker) Locate(_ context.Context, source stream.Source, start stream.Start) (stream.Position, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if source.Topic != "events" {
		return stream.Position{}, sqlerr.New(sqlerr.UndefinedObject, "topic %q does not exist", source.Topic)
	}
	at := stream.Position{TopicID: fmt.Sprint(b.ID), Next: stream.Offsets{}}
	for i, log := range b.Logs {
		if at.Next[int32(i)] = min(max(log.First, start.Since.Unix()), log.End); start.Latest {
			at.Next[int32(i)] = log.End
		}
	}
	return at, nil
}

// Read implements stream.Dialer.
func (b *Broker) Read(_ context.Context, _ stream.Source, from stream.Position) (stream.Reader, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &reader{b, from.TopicID, maps.Clone(from.Next)}, b.Failure
}

type reader struct {
	*Broker
	topicID string
	next    stream.Offsets
}

func (r *reader) Poll(ctx context.Context) (stream.Batch, error) {
	for {
		batch, changed, err := r.poll()
		if err != nil || batch.Runs != nil {
			return batch, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return batch, ctx.Err()
		}
	}
}

func (r *reader) poll() (batch stream.Batch, changed <-chan struct{}, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Panics > 0 {
		r.Panics--
		panic("a bug in the client")
	}
	if r.topicID != fmt.Sprint(r.ID) {
		return batch, nil, &stream.Loss{Cause: stream.Replaced, Topic: "events"}
	}
	for i, log := range r.Logs {
		partition := int32(i)
		switch from := r.next[partition]; {
		case from < log.First:
			return batch, nil, &stream.Loss{Cause: stream.Expired, Topic: "events", Partition: partition, From: from, To: log.First}
		case from > log.End:
			return batch, nil, &stream.Loss{Cause: stream.Truncated, Topic: "events", Partition: partition, From: log.End, To: from}
		case from < log.End:
			to := min(log.End, from+r.PollSize)
			batch.Runs, r.next[partition] = append(batch.Runs, stream.Run{Partition: partition, From: from, To: to, Messages: log.Between(from, to)}), to
		}
	}
	return batch, r.changed, r.Failure
}

func (r *reader) Ends() stream.Offsets {
	at, _ := r.Locate(context.Background(), stream.Source{Topic: "events"}, stream.Start{Latest: true})
	return at.Next
}

func (r *reader) Commit(_ context.Context, _ string, next stream.Offsets) error {
	r.Change(func() { r.Group = next })
	return nil
}

func (*reader) Close() {}
