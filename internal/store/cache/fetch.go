package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

var errOvertaken = errors.New("the object has changed during its fetch")

// A fetch is one download, which all who need the object share. It goes on if they leave, so that a statement that
// has timed out gets further when it is run again.
type fetch struct {
	done chan struct{}

	// The cache's mu guards these until done is closed.
	waiters int32
	copy    *Copy // held for each of them
	err     error
}

// Hold returns the copy of an object, held, and fetches it first if need be. Its error is store.ErrNotFound,
// ErrUnavailable, damage that the remote store reports, or that of ctx, if the name is valid.
func (s *Store) Hold(ctx context.Context, name string) (*Copy, error) {
	if err := s.check(name); err != nil {
		return nil, err
	}
	for {
		if p, err := s.holdOrFetch(ctx, key{s.name, name}); !errors.Is(err, errOvertaken) {
			return p, err
		}
	}
}

func (s *Store) holdOrFetch(ctx context.Context, k key) (*Copy, error) {
	c := s.cache
	c.mu.Lock()
	if p := c.hold(k); p != nil {
		c.mu.Unlock()
		return p, nil
	}
	f, err := s.join(ctx, k)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	select {
	case <-f.done:
	case <-ctx.Done():
		if c.leave(f) {
			return nil, ctx.Err()
		}
	}
	return f.copy, f.err
}

// join adds a waiter to the fetch of an object, which it starts if there is none. The caller holds mu.
func (s *Store) join(ctx context.Context, k key) (*fetch, error) {
	c := s.cache
	if c.open.Err() != nil {
		return nil, unavailable(k.name, errClosed)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f := c.fetches[k]
	if f == nil {
		f = &fetch{done: make(chan struct{})}
		c.fetches[k] = f
		c.fetching.Go(func() { s.fetch(k, f) })
	}
	f.waiters++
	return f, nil
}

// leave takes a waiter from a fetch, unless that is over.
func (c *Cache) leave(f *fetch) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-f.done:
		return false
	default:
		f.waiters--
		return true
	}
}

func (s *Store) fetch(k key, f *fetch) {
	c := s.cache
	d, err := c.newDraft(k)
	if err == nil {
		defer d.discard()
		if err = s.download(k.name, d); err == nil {
			err = d.finish()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(f.done)
	if c.fetches[k] != f { // the object was deleted or written meanwhile
		f.err = errOvertaken
		return
	}
	if delete(c.fetches, k); err == nil {
		f.copy, err = c.deliver(d, f.waiters)
	}
	f.err = s.judge(k.name, err)
}

// deliver installs a fetched draft and returns its copy, with so many holders. The caller holds mu.
func (c *Cache) deliver(d *draft, holders int32) (*Copy, error) {
	d.entry.fetched = time.Now()
	if err := d.install(); err != nil {
		return nil, err
	}
	c.usage.Fetches++
	c.usage.FetchedBytes += d.entry.size
	p, err := c.mapFile(d.entry)
	if err != nil {
		c.remove(d.entry)
		return nil, err
	}
	p.holders.Add(holders)
	c.trim()
	return p, nil
}

// download gives up on a remote store that has stopped sending.
func (s *Store) download(name string, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(s.cache.open)
	defer cancel(nil)
	stalled := time.AfterFunc(s.cache.patience, func() { cancel(fmt.Errorf("the store sent nothing for %s", s.cache.patience)) })
	defer stalled.Stop()
	err := sqlerr.Guard(func() error {
		if remote, ok := s.remote.(store.Fetcher); ok {
			return remote.Fetch(ctx, name, writerFunc(func(p []byte) (int, error) {
				stalled.Reset(s.cache.patience)
				return to.Write(p)
			}))
		}
		data, release, err := s.remote.Open(ctx, name)
		if err != nil {
			return err
		}
		defer release()
		_, err = to.Write(data)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// judge notes how a fetch has ended, and returns the error that readers get. The caller holds mu.
func (s *Store) judge(name string, err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || sqlerr.Is(err, sqlerr.DataCorrupted) { // the store has answered
		s.failed = time.Time{}
		return err
	}
	s.failed = time.Now()
	s.cache.usage.Failures++
	return unavailable(name, err)
}

// FetchesRanges reports whether FetchRange may be called.
func (s *Store) FetchesRanges() bool {
	_, ok := s.remote.(store.RangeFetcher)
	return ok
}

// FetchRange reads a few bytes from the remote store, and does not cache them. It fails as Hold does.
func (s *Store) FetchRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	c := s.cache
	limited, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	data, err := s.remote.(store.RangeFetcher).FetchRange(limited, name, offset, length)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err == nil && int64(len(data)) != length {
		data, err = nil, io.ErrUnexpectedEOF
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.usage.FetchedBytes += int64(len(data))
	return data, s.judge(name, err)
}
