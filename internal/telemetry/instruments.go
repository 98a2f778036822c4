package telemetry

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// bounds are those of every histogram's buckets. They reach from a look-up to a large compaction.
var bounds = [...]time.Duration{
	10 * time.Microsecond, 25 * time.Microsecond, 50 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second,
	10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute,
}

type histogram struct {
	nanos  atomic.Uint64
	counts [len(bounds) + 1]atomic.Uint64
}

func (h *histogram) observe(d time.Duration) {
	i := 0
	for i < len(bounds) && d > bounds[i] {
		i++
	}
	h.counts[i].Add(1)
	h.nanos.Add(uint64(d))
}

// A Distribution is a histogram at one moment, in seconds.
type Distribution struct {
	Count   uint64
	Sum     float64
	Buckets map[float64]uint64 // by upper bound, each including those below
}

func (d *Distribution) add(h *histogram) {
	if d.Buckets == nil {
		d.Buckets = map[float64]uint64{}
	}
	var count uint64
	for i, bound := range bounds {
		count += h.counts[i].Load()
		d.Buckets[float64(bound)/float64(time.Second)] += count
	}
	d.Count += count + h.counts[len(bounds)].Load()
	d.Sum += float64(h.nanos.Load()) / float64(time.Second)
}

// counters are made at first need. The map is replaced and never changed, so counting under a known key takes no lock.
type counters[K comparable] struct {
	growing sync.Mutex
	byKey   atomic.Pointer[map[K]*atomic.Int64]
}

func (c *counters[K]) all() map[K]*atomic.Int64 {
	if known := c.byKey.Load(); known != nil {
		return *known
	}
	return nil
}

func (c *counters[K]) add(key K) {
	if c.all()[key] == nil {
		c.growing.Lock()
		more := map[K]*atomic.Int64{key: new(atomic.Int64)}
		maps.Copy(more, c.all()) // which keeps a counter that another has made meanwhile
		c.byKey.Store(&more)
		c.growing.Unlock()
	}
	c.all()[key].Add(1)
}
