package registrytest

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
)

// NewMemory returns an empty registry in memory. Several nodes in one process may share it, so Close does nothing.
// A lease expires one ttl after the context of its Grant ends.
func NewMemory() registry.Registry {
	return &memory{
		entries: map[string]registry.Entry{},
		leases:  map[int64]context.CancelFunc{},
		changed: make(chan struct{}),
	}
}

type memory struct {
	mu        sync.Mutex
	revision  int64
	entries   map[string]registry.Entry
	lastLease int64
	leases    map[int64]context.CancelFunc // each closes its lease's lost channel
	changed   chan struct{}                // closed and replaced at each revision
}

func (m *memory) Get(ctx context.Context, key string) (registry.Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key], ctx.Err()
}

func (m *memory) List(ctx context.Context) (map[string]registry.Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.entries), ctx.Err()
}

func (m *memory) Commit(ctx context.Context, t registry.Transaction) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, want := range t.Revised {
		if m.entries[key].Revised != want {
			return 0, nil
		}
	}
	for key, want := range t.Created {
		if m.entries[key].Created != want {
			return 0, nil
		}
	}
	if t.Lease != 0 && len(t.Put) > 0 && m.leases[t.Lease] == nil {
		return 0, fmt.Errorf("lease %d has ended", t.Lease)
	}
	m.revise()
	for _, key := range t.Delete {
		delete(m.entries, key)
	}
	for key, value := range t.Put {
		entry := registry.Entry{Value: value, Created: m.revision, Revised: m.revision, Lease: t.Lease}
		if old, ok := m.entries[key]; ok {
			entry.Created = old.Created
		}
		m.entries[key] = entry
	}
	return m.revision, nil
}

func (m *memory) revise() {
	m.revision++
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *memory) Watch(ctx context.Context, changed func(map[string]registry.Entry)) {
	for ctx.Err() == nil {
		m.mu.Lock()
		entries, next := maps.Clone(m.entries), m.changed
		m.mu.Unlock()
		changed(entries)
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}

func (m *memory) Grant(ctx context.Context, ttl time.Duration) (int64, <-chan struct{}, error) {
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastLease++
	lease := m.lastLease
	held, lose := context.WithCancel(ctx)
	m.leases[lease] = lose
	context.AfterFunc(held, func() { time.AfterFunc(ttl, func() { m.end(lease) }) })
	return lease, held.Done(), nil
}

func (m *memory) Revoke(ctx context.Context, lease int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.end(lease)
	return nil
}

func (m *memory) end(lease int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if lose := m.leases[lease]; lose != nil {
		lose()
		delete(m.leases, lease)
		maps.DeleteFunc(m.entries, func(_ string, e registry.Entry) bool { return e.Lease == lease })
		m.revise()
	}
}

func (m *memory) Close() error { return nil }
