package cache

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Linux allows a process 65,530 mappings by default.
	mappingLimit = 16 << 10
	// A trim goes this share below its limit, so that few must sort the entries.
	trimShare = 64
	// A copy is not evicted the moment that it is released, for its reader may be between two blocks.
	retrimDelay = 250 * time.Millisecond
)

// grow counts bytes that are about to be written, or have been discarded, and makes room for them.
func (c *Cache) grow(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.usage.Bytes += bytes; bytes >= 0 {
		c.clock.Add(1)
		c.trim()
	}
}

// trim brings the cache within its limits as far as held copies allow, and tries again later if that is not far enough.
// The caller holds mu.
func (c *Cache) trim() {
	if c.open.Err() != nil {
		return
	}
	if c.overflowsDisk() {
		c.trimDisk()
	}
	if c.overflowsMemory() {
		c.trimMemory()
	}
	if c.retrim == nil && (c.overflowsDisk() || c.overflowsMemory()) {
		c.retrim = time.AfterFunc(retrimDelay, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.retrim = nil
			c.trim()
		})
	}
}

func (c *Cache) overflowsDisk() bool { return c.usage.Bytes > c.usage.Limit }

func (c *Cache) overflowsMemory() bool {
	return c.usage.Memory > c.memoryLimit || c.mapped.Len() > mappingLimit
}

func (c *Cache) trimDisk() {
	all := make([]candidate, 0, len(c.entries))
	for _, e := range c.entries {
		all = append(all, candidate{e, e.used.Load()})
	}
	for _, e := range oldestFirst(all) {
		if c.usage.Bytes <= c.usage.Limit-c.usage.Limit/trimShare {
			return
		}
		if c.unmapIdle(e.entry) {
			c.remove(e.entry)
			c.usage.Evictions++
		}
	}
}

// trimMemory unmaps copies, and leaves their files.
func (c *Cache) trimMemory() {
	all := make([]candidate, 0, c.mapped.Len())
	for place := c.mapped.Front(); place != nil; place = place.Next() {
		e := place.Value.(*entry)
		all = append(all, candidate{e, e.used.Load()})
	}
	for _, e := range oldestFirst(all) {
		if c.usage.Memory <= c.memoryLimit-c.memoryLimit/trimShare && c.mapped.Len() <= mappingLimit-mappingLimit/trimShare {
			return
		}
		c.unmapIdle(e.entry)
	}
}

// A candidate is an entry with a time of use that stands still during a sort.
type candidate struct {
	entry *entry
	used  int64
}

func oldestFirst(all []candidate) []candidate {
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Compare(a.used, b.used) })
	return all
}
