package logtest

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// NewMemoryTopic returns an empty topic in memory. Several nodes in one process may share it, so closing it or its
// logs does nothing: a reader waits until its context ends.
func NewMemoryTopic(partitions int) log.Topic {
	t := &memoryTopic{id: rand.Text()}
	for range partitions {
		t.logs = append(t.logs, &memoryLog{grown: make(chan struct{})})
	}
	return t
}

type memoryTopic struct {
	id   string
	logs []*memoryLog
}

func (t *memoryTopic) ID() string                { return t.id }
func (t *memoryTopic) Log(partition int) log.Log { return t.logs[partition] }
func (t *memoryTopic) Close() error              { return nil }

func (t *memoryTopic) Ends(context.Context) ([]uint64, error) {
	ends := make([]uint64, len(t.logs))
	for i, l := range t.logs {
		ends[i] = l.Seen()
	}
	return ends, nil
}

type memoryLog struct {
	mu      sync.Mutex
	dropped uint64
	records [][]byte
	grown   chan struct{} // closed and replaced by each append
}

func (l *memoryLog) last() uint64 { return l.dropped + uint64(len(l.records)) }

func (l *memoryLog) Append(ctx context.Context, record []byte) (uint64, error) {
	if len(record) > l.MaxRecord() {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "a record of %d bytes is too long for the log", len(record))
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, record)
	close(l.grown)
	l.grown = make(chan struct{})
	return l.last(), nil
}

func (l *memoryLog) MaxRecord() int                       { return 256 << 20 }
func (l *memoryLog) Read(from uint64) log.Reader          { return &memoryReader{log: l, next: from} }
func (l *memoryLog) Last(context.Context) (uint64, error) { return l.Seen(), nil }
func (l *memoryLog) Close() error                         { return nil }

func (l *memoryLog) First(context.Context) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dropped + 1, nil
}

func (l *memoryLog) Seen() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last()
}

func (l *memoryLog) Truncate(_ context.Context, before uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if before > l.dropped+1 {
		through := min(before-1, l.last())
		l.records, l.dropped = slices.Clone(l.records[through-l.dropped:]), through
	}
	return nil
}

// at returns a record, or if it is not there yet, a channel to wait on.
func (l *memoryLog) at(seq uint64) ([]byte, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case seq <= l.dropped:
		return nil, nil, log.ErrTruncated
	case seq > l.last():
		return nil, l.grown, nil
	}
	return l.records[seq-l.dropped-1], nil, nil
}

type memoryReader struct {
	log  *memoryLog
	next uint64
}

func (r *memoryReader) Next(ctx context.Context) (uint64, []byte, error) {
	for {
		record, grown, err := r.log.at(r.next)
		if err != nil {
			return 0, nil, err
		}
		if grown == nil {
			r.next++
			return r.next - 1, record, nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
	}
}

func (r *memoryReader) Close() error { return nil }
