package cache

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/millrace-db/millrace/internal/store"
)

// A store counts as ailing for so long after a fetch has failed, or until one succeeds.
const ailingTime = 5 * time.Second

// A Store is a remote store.Store, read through a Cache.
type Store struct {
	cache  *Cache
	name   string
	remote store.Store
	failed time.Time // of the last fetch, if it did; guarded by the cache's mu
}

// Wrap returns remote as it is read through the cache. The name passes store.CheckName, and stands for the same store
// whenever the directory is opened.
func (c *Cache) Wrap(name string, remote store.Store) *Store {
	return &Store{cache: c, name: name, remote: remote}
}

// Remote returns the store behind the cache, for those who must read the objects themselves.
func (s *Store) Remote() store.Store { return s.remote }

func (s *Store) check(name string) error {
	return cmp.Or(store.CheckName(s.name), store.CheckName(name))
}

// Has reports whether an object is cached at this moment.
func (s *Store) Has(name string) bool {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.cache.entries[key{s.name, name}] != nil
}

// Ailing reports whether a fetch has just failed, so that a reader who can do without one had better.
func (s *Store) Ailing() bool {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return time.Since(s.failed) < ailingTime
}

// Unmap frees the memory of an object that has lost its reader. Its file stays.
func (s *Store) Unmap(name string) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if e := s.cache.entries[key{s.name, name}]; e != nil {
		s.cache.unmapIdle(e)
	}
}

// Open implements store.Store. It verifies the whole copy, and holds it until release.
func (s *Store) Open(ctx context.Context, name string) (data []byte, release func(), err error) {
	for range 2 {
		p, err := s.Hold(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		if p.isIntact() {
			return p.data, p.Release, nil
		}
		p.drop(false)
		p.Release()
	}
	return nil, nil, unavailable(name, errors.New("the cache's disk does not keep what is written to it"))
}

// List implements store.Store by asking the remote one.
func (s *Store) List(ctx context.Context, prefix string) ([]string, error) {
	return s.remote.List(ctx, prefix)
}

// Delete implements store.Store. Other nodes keep their copies until they evict them.
func (s *Store) Delete(ctx context.Context, name string) error {
	if err := s.check(name); err != nil {
		return err
	}
	if err := s.remote.Delete(ctx, name); err != nil {
		return err
	}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.forget(key{s.name, name})
	return nil
}

// Create implements store.Store. Only the remote store can fail the write: what the local disk refuses is not cached.
func (s *Store) Create(ctx context.Context, name string) (store.Writer, error) {
	if err := s.check(name); err != nil {
		return nil, err
	}
	remote, err := s.remote.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	w := &writer{cache: s.cache, key: key{s.name, name}, remote: remote}
	w.local, _ = s.cache.newDraft(w.key)
	return w, nil
}

type writer struct {
	cache  *Cache
	key    key
	remote store.Writer
	local  *draft // nil once it is of no further use
}

func (w *writer) Write(p []byte) (int, error) {
	n, err := w.remote.Write(p)
	if err != nil {
		w.dropLocal()
	} else if w.local != nil {
		if _, err := w.local.Write(p); err != nil {
			w.dropLocal()
		}
	}
	return n, err
}

func (w *writer) Commit() error {
	defer w.dropLocal()
	if err := w.remote.Commit(); err != nil {
		return err
	}
	whole := w.local != nil && w.local.finish() == nil
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	if w.cache.forget(w.key); whole {
		_ = w.local.install() // or its first reader fetches it
	}
	return nil
}

func (w *writer) Abort() {
	w.remote.Abort()
	w.dropLocal()
}

func (w *writer) dropLocal() {
	if w.local != nil {
		w.local.discard()
		w.local = nil
	}
}
