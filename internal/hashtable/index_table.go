package hashtable

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/vector"
)

// A Spread runs tasks numbered from 0, perhaps side by side.
type Spread func(tasks int, run func(task int)) error

const (
	taskRows      = 1 << 16 // hashed by one task
	regionBits    = 15      // a task fills a region of so many slots, which fits in a cache
	maxRegionBits = 10      // of the number of regions
)

// A tableBuilder makes a Table over rows that are all known. The number of a key is its first row, so no key is copied,
// the table never grows, and its regions can be filled side by side.
type tableBuilder struct {
	*Table
	regions     int
	regionShift uint // turns a slot's value into its region

	next     []uint32
	repeated atomic.Bool
}

// A sortedTask is the slots' values for some rows, in the order of their regions and then of the rows.
type sortedTask struct {
	values []uint64
	starts []uint32
}

// tableOver returns a Table that is only for Find, and each row's next with the same key, or nil if no row has one.
func tableOver(keys *vector.Batch, skipped vector.Bitmap, spread Spread) (*Table, []uint32, error) {
	slotBits := max(firstSlotBits, bits.Len(uint(max(2*keys.Len, min(4*keys.Len, sparseSlots))-1)))
	bitsOfRegion := min(max(slotBits-regionBits, 0), maxRegionBits)
	b := &tableBuilder{
		Table:   &Table{keys: keys, slots: make([]uint64, 1<<slotBits), shift: uint(32 - slotBits)},
		regions: 1 << bitsOfRegion, regionShift: uint(64 - bitsOfRegion), next: absent(nil, keys.Len),
	}
	tasks, overflows := make([]sortedTask, (keys.Len+taskRows-1)/taskRows), make([][]uint64, b.regions)
	err := spread(len(tasks), func(i int) { tasks[i] = b.sort(i*taskRows, min((i+1)*taskRows, keys.Len), skipped) })
	if err != nil {
		return nil, nil, err
	}
	err = spread(b.regions, func(region int) {
		same, end := b.sameKeys(), (region+1)*(len(b.slots)/b.regions)
		for _, task := range slices.Backward(tasks) { // so that each key's rows are chained in their order
			for _, value := range slices.Backward(task.values[task.starts[region]:task.starts[region+1]]) {
				if !b.enter(value, int(uint32(value>>32)>>b.shift), end, same) {
					overflows[region] = append(overflows[region], value)
				}
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	same := b.sameKeys()
	for _, value := range slices.Concat(overflows...) {
		if !b.enter(value, int(uint32(value>>32)>>b.shift), len(b.slots), same) {
			b.enter(value, 0, len(b.slots), same)
		}
	}
	if !b.repeated.Load() {
		b.next = nil
	}
	return b.Table, b.next, nil
}

func (b *tableBuilder) sort(from, to int, skipped vector.Bitmap) sortedTask {
	var h hasher
	var block vector.Batch
	unsorted, ends := make([]uint64, 0, to-from), make([]uint32, b.regions+2)
	for ; from < to; from += vector.BlockRows {
		block.Slice(b.keys, from, min(from+vector.BlockRows, to))
		for i, tag := range h.tags(&block) {
			if value := uint64(tag)<<32 | uint64(from+i+1); !skipped.Get(from + i) {
				unsorted = append(unsorted, value)
				ends[value>>b.regionShift+2]++
			}
		}
	}
	for region := range b.regions {
		ends[region+2] += ends[region+1]
	}
	sorted := make([]uint64, len(unsorted))
	for _, value := range unsorted {
		end := &ends[value>>b.regionShift+1]
		sorted[*end] = value
		*end++
	}
	return sortedTask{sorted, ends}
}

// enter makes a row the first of its key, unless that needs a slot outside [from, to).
func (b *tableBuilder) enter(value uint64, from, to int, same func(i, j int) bool) bool {
	slots, row := b.slots[from:to], uint32(value)-1
	for at, slot := range slots {
		if slot != 0 {
			if slot>>32 != value>>32 || !same(int(row), int(uint32(slot)-1)) {
				continue
			}
			if b.next[row] = uint32(slot) - 1; !b.repeated.Load() {
				b.repeated.Store(true)
			}
		}
		slots[at] = value
		return true
	}
	return false
}

// sameKeys returns a test of two rows for one goroutine.
func (b *tableBuilder) sameKeys() func(i, j int) bool {
	orders := make([]func(i, j int) int, len(b.keys.Cols))
	for column, v := range b.keys.Cols {
		orders[column] = vector.Orderer(v, v)
	}
	return func(i, j int) bool {
		for column, v := range b.keys.Cols {
			if null := v.IsNull(i); null != v.IsNull(j) || !null && orders[column](i, j) != 0 {
				return false
			}
		}
		return true
	}
}
