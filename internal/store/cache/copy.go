package cache

import (
	"hash/crc32"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

// An object that is damaged in the remote store itself is not fetched more often than this.
const refetchInterval = time.Minute

// A Copy is a cached object, mapped. It is not evicted while somebody holds it. A reader may keep the pointer after
// Release, but only in order to try Hold.
type Copy struct {
	cache *Cache
	entry *entry
	data  []byte
	unmap func()

	holders atomic.Int32 // the cache is one until it retires the copy; whoever leaves none unmaps it
	retired atomic.Bool
	memory  int64 // guarded by the cache's mu

	mu       sync.Mutex
	cleanups []func()
}

// Bytes returns the object, to be read under sqlerr.Guard while the copy is held. They have not been verified: a
// reader needs checksums of its own, and calls Doubt if one fails.
func (p *Copy) Bytes() []byte { return p.data }

// Hold takes the copy again without a lock, unless it has gone from the cache.
func (p *Copy) Hold() bool {
	for {
		holders := p.holders.Load()
		if holders == 0 || p.retired.Load() {
			return false
		}
		if p.holders.CompareAndSwap(holders, holders+1) {
			if now := p.cache.clock.Load(); p.entry.used.Load() != now {
				p.entry.used.Store(now)
			}
			return true
		}
	}
}

// Release ends one hold.
func (p *Copy) Release() {
	if p.holders.Add(-1) == 0 {
		p.end()
	}
}

func (p *Copy) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cleanup := range p.cleanups {
		cleanup()
	}
	p.cleanups = nil
	p.unmap()
}

// OnUnmap has cleanup called when the held copy ends. It must be quick, and must not call the cache.
func (p *Copy) OnUnmap(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

// Charge counts memory that a holder keeps until the copy is unmapped. Idle copies are unmapped to bound the total.
func (p *Copy) Charge(bytes int) {
	c := p.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.entry.copy == p {
		p.memory += int64(bytes)
		c.usage.Memory += int64(bytes)
		c.clock.Add(1)
		c.trim()
	}
}

// Doubt is for a holder who has met damage. It reports whether the copy has been dropped, so that another try would
// fetch the object again. A copy stays only if it is just what the remote store gave a moment ago.
func (p *Copy) Doubt() bool {
	if p.retired.Load() {
		return true
	}
	intact := p.isIntact()
	if intact && time.Since(p.entry.fetched) < refetchInterval {
		return false
	}
	p.drop(intact)
	return true
}

func (p *Copy) isIntact() (intact bool) {
	_ = sqlerr.Guard(func() error { // a fault leaves it false
		intact = crc32.Checksum(p.data, castagnoli) == p.entry.checksum
		return nil
	})
	return intact
}

func (p *Copy) drop(intact bool) {
	c := p.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if !intact && c.entries[p.entry.key] == p.entry {
		c.usage.Damaged++
	}
	c.remove(p.entry)
}

// mapFile returns a copy that only the cache holds.
func (c *Cache) mapFile(e *entry) (*Copy, error) {
	data, unmap, err := vfs.OS.Map(c.path(e))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) != e.size {
		unmap()
		return nil, sqlerr.Corrupt(c.path(e), "it has %d bytes", len(data))
	}
	e.copy, e.place = &Copy{cache: c, entry: e, data: data, unmap: unmap}, c.mapped.PushBack(e)
	e.copy.holders.Store(1)
	return e.copy, nil
}

// hold returns the copy of an object, held, or nil if it is not cached. The caller holds mu.
func (c *Cache) hold(k key) *Copy {
	e := c.entries[k]
	if e == nil {
		return nil
	}
	if e.copy == nil {
		if _, err := c.mapFile(e); err != nil {
			c.usage.Damaged++
			c.remove(e)
			return nil
		}
		c.usage.Hits++
	}
	p := e.copy
	if p.Hold(); c.overflowsMemory() {
		c.trim()
	}
	return p
}

// unmap retires an entry's copy, which ends with its last holder. The caller holds mu.
func (c *Cache) unmap(e *entry) {
	if e.copy != nil {
		c.retire(e).Release()
	}
}

// unmapIdle is unmap unless somebody holds the copy. It reports whether the entry is left without one.
func (c *Cache) unmapIdle(e *entry) bool {
	if e.copy != nil && e.copy.holders.CompareAndSwap(1, 0) {
		c.retire(e).end()
	}
	return e.copy == nil
}

func (c *Cache) retire(e *entry) *Copy {
	p := e.copy
	p.retired.Store(true)
	c.mapped.Remove(e.place)
	c.usage.Memory -= p.memory
	e.copy, e.place = nil, nil
	return p
}
