package sketch

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sketchbridge"
)

func init() { sketchbridge.Provide(func() sketchbridge.Batcher[Distinct] { return new(batcher) }) }

// A batcher counts the values of many groups.
//
// Sketches that have the usual registers are raised by a kernel. The rows of the others wait, and are then sorted by
// group, so that a list is checked for repeats once and is made at its final size.
type batcher struct {
	tables []*kernel.Registers // for each group: its registers, or else decoy
	decoy  *kernel.Registers   // all zero between batches
	young  []uint64            // a bit for each group that has the decoy

	groups, coupons []uint32 // of the rows that wait
	sorted          []uint32
	ends            []int64 // of each group in sorted
	mask            []uint64
}

const (
	maxWaiting = 1 << 16
	minSorted  = 512 // rows; fewer are added one by one
)

func (b *batcher) Add(sketches []*Distinct, groups []uint32, hashes []uint64) (grown int) {
	if b.mostlyRegisters(groups, len(sketches)) {
		kernel.RaiseRegisters(b.tables, groups, hashes)
		if *b.decoy == (kernel.Registers{}) {
			return 0
		}
		clear(b.decoy[:])
		b.holdYoung(groups, hashes)
	} else {
		b.hold(groups, hashes)
	}
	if len(b.groups) < maxWaiting {
		return 0
	}
	return b.release(sketches)
}

func (b *batcher) Flush(sketches []*Distinct) (grown int) {
	grown = b.release(sketches)
	b.tables, b.young = b.tables[:0], b.young[:0] // a merge may give a sketch other registers
	return grown
}

// mostlyRegisters judges by a sample.
func (b *batcher) mostlyRegisters(groups []uint32, sketches int) bool {
	const samples = 16
	if len(b.tables) == 0 || len(groups) < minSorted {
		return false
	}
	b.extend(sketches)
	young := 0
	for i := range samples {
		if b.tables[groups[i*(len(groups)/samples)]] == b.decoy {
			young++
		}
	}
	return young <= samples/4
}

func (b *batcher) extend(sketches int) {
	if b.decoy == nil {
		b.decoy = new(kernel.Registers)
	}
	for len(b.tables) < sketches {
		b.tables = append(b.tables, b.decoy)
	}
	for 64*len(b.young) < sketches {
		b.young = append(b.young, ^uint64(0))
	}
}

func (b *batcher) hold(groups []uint32, hashes []uint64) {
	held := len(b.groups)
	b.groups, b.coupons = resized(b.groups, held+len(groups)), resized(b.coupons, held+len(groups))
	copy(b.groups[held:], groups)
	coupons := b.coupons[held:]
	for row := copyHalves(coupons, hashes, 0); row < len(hashes); row = copyHalves(coupons, hashes, row+1) {
		coupons[row] = couponOf(hashes[row])
	}
}

// copyHalves starts at a row, and returns the next whose coupon is not just the top half of its hash.
func copyHalves(coupons []uint32, hashes []uint64, row int) int {
	for coupons = coupons[:len(hashes)]; uint(row) < uint(len(hashes)); row++ {
		half := uint32(hashes[row] >> 32)
		if half&couponTail < 64 {
			break
		}
		coupons[row] = half
	}
	return row
}

func (b *batcher) holdYoung(groups []uint32, hashes []uint64) {
	b.mask = resized(b.mask, (len(groups)+63)/64)
	kernel.Member(b.mask, groups, b.young)
	for i, word := range b.mask {
		for ; word != 0; word &= word - 1 {
			row := 64*i + bits.TrailingZeros64(word)
			b.groups, b.coupons = append(b.groups, groups[row]), append(b.coupons, couponOf(hashes[row]))
		}
	}
}

// resized keeps the values of xs, and grows faster than append would.
func resized[T any](xs []T, n int) []T {
	if n > cap(xs) {
		xs = append(make([]T, 0, max(n, 3*cap(xs))), xs...)
	}
	return xs[:n]
}

// release adds the rows that wait.
func (b *batcher) release(sketches []*Distinct) (grown int) {
	groups, coupons := b.groups, b.coupons
	if b.groups, b.coupons = groups[:0], coupons[:0]; len(groups) == 0 {
		return 0
	}
	first, last := kernel.MinMax(groups)
	if first == last {
		return b.addTo(sketches, first, coupons)
	}
	if len(groups) < minSorted || int(last-first) > len(groups) {
		for i, group := range groups {
			if d := sketches[group]; len(d.list) < cap(d.list) {
				d.list = append(d.list, coupons[i])
			} else {
				grown += b.addTo(sketches, group, coupons[i:i+1])
			}
		}
		return grown
	}
	b.ends, b.sorted = resized(b.ends, int(last)+1), resized(b.sorted, len(groups))
	ends, from := b.ends[first:], int64(0)
	clear(ends)
	kernel.CountBy(b.ends, groups)
	for i, count := range ends {
		ends[i], from = from, from+count
	}
	kernel.Deal(b.sorted, b.ends, groups, coupons)
	from = 0
	for i, end := range ends {
		if end > from {
			grown += b.addTo(sketches, first+uint32(i), b.sorted[from:end])
		}
		from = end
	}
	return grown
}

func (b *batcher) addTo(sketches []*Distinct, group uint32, coupons []uint32) (grown int) {
	d := sketches[group]
	before := d.Size()
	if d.addCoupons(coupons); len(d.registers) == len(kernel.Registers{}) {
		b.extend(len(sketches))
		b.tables[group] = (*kernel.Registers)(d.registers)
		b.young[group/64] &^= 1 << (group % 64)
	}
	return d.Size() - before
}
