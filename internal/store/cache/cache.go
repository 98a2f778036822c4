// Package cache keeps copies of remote stores' objects in a local directory of bounded size.
//
// Writes go through to the remote store and stay cached. A reader holds a Copy while it touches its bytes, and any
// copy that nobody holds may be evicted, the least recently used first. Nobody ever waits for room: the limit gives way
// to the copies that are held or being written, and to nothing else.
//
// Nothing is synced. A file's name gives its size and checksum, so one that a crash or the disk has damaged is found
// out and fetched again. The directory may be emptied at any time. A name that another node has deleted must not be
// used again, since the old object may still be cached here. Everything is safe for concurrent use.
package cache

import (
	"container/list"
	"context"
	"errors"
	"math"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

// ErrUnavailable is in the error for an object that is not cached and cannot be fetched now. A later try may succeed.
var ErrUnavailable = errors.New("it is not in the local cache, and could not be fetched")

var errClosed = errors.New("the cache is closed")

func unavailable(name string, cause error) error {
	return sqlerr.New(sqlerr.IOError, "cannot read file %s: %w: %s", name, ErrUnavailable, cause.Error()).
		WithHint("Try again once the store can be reached and the cache's disk has room.")
}

// A Cache is a directory that any number of stores share.
type Cache struct {
	dir         string
	lock        vfs.Lock
	memoryLimit int64
	patience    time.Duration // with a fetch that makes no progress

	open     context.Context // ends with Close
	shut     context.CancelFunc
	fetching sync.WaitGroup

	clock atomic.Int64 // ticks whenever the cache grows

	mu      sync.Mutex
	entries map[key]*entry
	mapped  list.List // of the entries that have a copy
	fetches map[key]*fetch
	usage   Usage
	retrim  *time.Timer // runs while held copies keep the cache over a limit
}

// Usage is what a cache holds now, and what it has done since it was opened.
type Usage struct {
	Limit  int64
	Bytes  int64 // on disk, with the files that are being written
	Files  int64
	Memory int64 // that readers have charged to copies

	Hits         int64 // times that a file was found on disk and mapped
	Fetches      int64 // of whole objects
	FetchedBytes int64 // of those, and of ranges
	Failures     int64 // of fetches
	Evictions    int64
	Damaged      int64 // files dropped because they were not what had been written
}

type key struct{ store, name string }

// An entry is a whole file in the directory.
type entry struct {
	key
	size     int64
	checksum uint32
	fetched  time.Time    // zero unless this process fetched it
	used     atomic.Int64 // by the cache's clock

	copy  *Copy // nil unless it is mapped
	place *list.Element
}

// Open takes a directory, making it if need be, and keeps the files that it finds there as far as limit bytes allow.
func Open(dir string, limit int64) (*Cache, error) {
	if limit <= 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the size of the cache must be above zero")
	}
	if err := vfs.OS.MakeDir(dir); err != nil {
		return nil, err
	}
	lock, err := vfs.OS.Lock(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{
		dir: dir, lock: lock, memoryLimit: memoryLimit(), patience: 30 * time.Second,
		entries: map[key]*entry{}, fetches: map[key]*fetch{}, usage: Usage{Limit: limit},
	}
	if err := c.takeStock(); err != nil {
		_ = lock.Close()
		return nil, err
	}
	c.open, c.shut = context.WithCancel(context.Background())
	c.grow(0)
	return c, nil
}

// memoryLimit returns how much may be charged to copies: a quarter of what the process may use.
func memoryLimit() int64 {
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 {
		return limit / 4
	}
	return 2 << 30
}

// Close ends all fetches and leaves the files for the next Open. Copies stay readable until they are released.
func (c *Cache) Close() error {
	c.mu.Lock()
	if c.open.Err() != nil {
		c.mu.Unlock()
		return nil
	}
	if c.shut(); c.retrim != nil {
		c.retrim.Stop()
	}
	for _, e := range c.entries {
		c.unmap(e)
	}
	clear(c.entries)
	c.mu.Unlock()
	c.fetching.Wait()
	return c.lock.Close()
}

// Usage returns the present figures.
func (c *Cache) Usage() Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	usage := c.usage
	usage.Files = int64(len(c.entries))
	return usage
}

// add enters a file that is in place. The caller holds mu.
func (c *Cache) add(e *entry) {
	e.used.Store(c.clock.Add(1) - 1)
	c.entries[e.key] = e
	c.usage.Bytes += e.size
}

// remove deletes an entry's file, unless that was done before. The caller holds mu.
func (c *Cache) remove(e *entry) {
	if c.entries[e.key] != e {
		return
	}
	c.unmap(e)
	delete(c.entries, e.key)
	c.usage.Bytes -= e.size
	_ = os.Remove(c.path(e)) // if it stays, the next Open counts it
}

// forget drops whatever is cached or being fetched under a name. The caller holds mu.
func (c *Cache) forget(k key) {
	delete(c.fetches, k)
	if e := c.entries[k]; e != nil {
		c.remove(e)
	}
}
