package sketch

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe"
)

// coupons is what a HyperLogLog keeps until registers would be smaller: 32 bits of each value's hash, never zero.
// Adding is an append, and repeats are dropped only when the list is full or is read.
type coupons struct {
	list    []uint32
	settled int // the length of the list when it last had no repeats
}

// scatter is an odd multiplier that picks places in hash tables. It is random so that no input can crowd them.
var scatter = rand.Uint32() | 1

// A seenTable is a hash table of places in a list, counted from base. Raising that empties it, so it can be so large
// that probes seldom collide.
type seenTable struct {
	slots []uint32
	base  uint32
}

var seenTables = sync.Pool{New: func() any { return new(seenTable) }}

// settle drops the repeats, and returns how many coupons are left.
func (c *coupons) settle() int {
	c.settleUpTo(len(c.list))
	return c.settled
}

// settleUpTo drops the repeats, but gives up once more than limit coupons are settled.
func (c *coupons) settleUpTo(limit int) {
	if c.settled == len(c.list) {
		return
	}
	most := min(len(c.list), limit+1)
	width := bits.Len(uint(most - 1))
	size := 1 << max(width+2, min(width+5, 13))
	t := seenTables.Get().(*seenTable)
	if size > len(t.slots) || t.base > math.MaxInt32 {
		*t = seenTable{slots: make([]uint32, size)}
	}
	if c.settled = dropRepeats(c.list, c.list[:most], t.slots[:size], t.base); c.settled <= limit {
		c.list = c.list[:c.settled]
	}
	t.base += uint32(c.settled)
	seenTables.Put(t)
}

// dropRepeats moves the distinct coupons of list to its front until that is full, and counts them.
func dropRepeats(list, front, slots []uint32, base uint32) (kept int) {
	size := uint64(len(slots))
	for len(list) > 0 && kept < len(front) {
		most := min(len(list), len(front)-kept)
		n := keepWhileVacant(front[kept:], list[:most], slots, base, base+uint32(kept))
		if list, kept = list[n:], kept+n; n == most {
			continue
		}
		coupon := list[0]
		at := uint64(coupon*scatter) * size >> 32
		for slots[at] > base && front[slots[at]-base-1] != coupon {
			at = (at + 1) & (size - 1)
		}
		if list = list[1:]; slots[at] <= base {
			front[kept] = coupon
			kept++
			slots[at] = base + uint32(kept)
		}
	}
	return kept
}

// keepWhileVacant copies coupons until the slot of one is taken, and counts them. Their places follow last.
//
//go:noinline
func keepWhileVacant(dst, list, slots []uint32, base, last uint32) int {
	dst, scatter := dst[:len(list)], scatter
	for i, coupon := range list {
		slot := &slots[uint64(coupon*scatter)*uint64(len(slots))>>32]
		if *slot > base {
			return i
		}
		last++
		*slot, dst[i] = last, coupon
	}
	return len(list)
}

// The first two sizes of a list. Steps between them would cost more time than they save memory.
const (
	firstRoom  = 12
	secondRoom = 128
)

// makeRoom lets n more coupons be appended, or reports that there are already more than limit.
func (c *coupons) makeRoom(n, limit int) bool {
	if len(c.list)+n <= cap(c.list) {
		return true
	}
	kept := c.settle()
	if kept > limit {
		return false
	}
	// Spare room spreads the cost of settling.
	room := max(firstRoom, kept+n, min(4*kept, limit+limit/4+1))
	if kept > firstRoom/2 {
		room = max(room, secondRoom)
	}
	if kept+max(n, kept/2) > cap(c.list) && room > cap(c.list) {
		c.list = append(make([]uint32, 0, room), c.list...)
	}
	return true
}

// merge appends other's coupons, unless there are already more than limit.
func (c *coupons) merge(other *coupons, limit int) bool {
	if cap(c.list) == 0 && len(other.list) > firstRoom {
		*c = coupons{slices.Clone(other.list), other.settled}
		return true
	}
	if !c.makeRoom(len(other.list), limit) {
		return false
	}
	c.list = append(c.list, other.list...)
	return true
}

// words views coupons as bytes, which are in the stored order on every supported platform.
func words(list []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), 4*len(list))
}

// readCoupons returns the 32-bit words that are not zero.
func readCoupons(data []byte) []uint32 {
	list := make([]uint32, len(data)/4)
	copy(words(list), data)
	return slices.DeleteFunc(list, func(coupon uint32) bool { return coupon == 0 })
}

func appendCoupons(dst []byte, list []uint32) []byte { return append(dst, words(list)...) }
