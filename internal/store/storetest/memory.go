package storetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-db/millrace/internal/store"
)

// NewMemory returns an empty store in memory, which is also a store.Fetcher. Several nodes in one process may share it.
func NewMemory() store.Store { return &memory{objects: map[string][]byte{}} }

type memory struct {
	mu      sync.Mutex
	objects map[string][]byte
}

func (m *memory) Create(_ context.Context, name string) (store.Writer, error) {
	if err := store.CheckName(name); err != nil {
		return nil, err
	}
	return &memoryWriter{store: m, name: name}, nil
}

func (m *memory) Open(_ context.Context, name string) ([]byte, func(), error) {
	if err := store.CheckName(name); err != nil {
		return nil, nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.objects[name]
	if !ok {
		return nil, nil, fmt.Errorf("%s: %w", name, store.ErrNotFound)
	}
	return data, func() {}, nil
}

func (m *memory) Fetch(ctx context.Context, name string, to io.Writer) error {
	data, release, err := m.Open(ctx, name)
	if err != nil {
		return err
	}
	defer release()
	_, err = to.Write(data)
	return err
}

func (m *memory) FetchRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	data, release, err := m.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer release()
	if offset+length > int64(len(data)) {
		return nil, fmt.Errorf("%s: %w", name, io.ErrUnexpectedEOF)
	}
	return slices.Clone(data[offset : offset+length]), nil
}

func (m *memory) List(_ context.Context, prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var names []string
	for name := range m.objects {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (m *memory) Delete(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.objects, name)
	return store.CheckName(name)
}

var errFinished = errors.New("the object was committed or aborted")

type memoryWriter struct {
	store    *memory
	name     string
	data     []byte
	finished bool
}

func (w *memoryWriter) Write(p []byte) (int, error) {
	if w.finished {
		return 0, errFinished
	}
	if w.data == nil {
		w.data = make([]byte, 0, max(len(p), 16)) // smaller allocations may be unaligned
	}
	w.data = append(w.data, p...)
	return len(p), nil
}

func (w *memoryWriter) Commit() error {
	if w.finished {
		return errFinished
	}
	w.finished = true
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.objects[w.name] = slices.Clip(w.data)
	return nil
}

func (w *memoryWriter) Abort() { w.finished = true }
