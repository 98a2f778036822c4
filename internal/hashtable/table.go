// Package hashtable gives each distinct key a number, a batch of keys at a time. Grouping, joins and
// long IN lists stand on it.
//
// Keys match by SQL's equality, except that NULL matches NULL. They are kept as columns, so that the work
// per row is a few tight loops with independent cache misses and no call.
package hashtable

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Absent is the number that Find gives a key which is not in the table.
const Absent = ^uint32(0)

const (
	firstSlotBits = 6
	sparseSlots   = 1 << 16 // up to here a table is in cache, and a collision costs more than the space to avoid it
)

// A Table numbers keys from 0, without gaps. While nobody inserts, goroutines may share it.
type Table struct {
	keys    *vector.Batch
	borrows bool // the keys' strings are not copied

	// A slot is a tag, the high half of a key's hash, above the key's number plus one. The tag's leading
	// bits choose the slot, so growing needs neither keys nor hashes.
	slots []uint64
	shift uint

	inserter Finder
}

// A Finder is one goroutine's scratch memory for look-ups. Its zero value is ready.
type Finder struct {
	flat   vector.Batch
	hasher hasher
	mask   vector.Bitmap

	// Lists of rows.
	matched   []uint32 // to a key with the same tag
	pending   []uint32
	different []uint32
}

// New returns an empty table for keys of the given types.
func New(keyTypes []types.Type) *Table {
	return &Table{keys: vector.NewBatch(keyTypes), slots: make([]uint64, 1<<firstSlotBits), shift: 32 - firstSlotBits}
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return t.keys.Len }

// Bytes returns the memory that the table holds.
func (t *Table) Bytes() int64 { return t.keys.Bytes() + 8*int64(len(t.slots)) }

// Keys returns the keys as Flat columns: row i is key number i.
func (t *Table) Keys() *vector.Batch { return t.keys }

// Insert writes the number of each row's key into ids, adding the keys that are new.
func (t *Table) Insert(keys *vector.Batch, ids []uint32) {
	f := &t.inserter
	f.flat.Flatten(keys)
	t.resolve(f, &f.flat, f.hasher.tags(&f.flat), ids, true)
}

// Find writes the number of each row's key into ids, or Absent.
func (t *Table) Find(f *Finder, keys *vector.Batch, ids []uint32) {
	f.flat.Flatten(keys)
	t.resolve(f, &f.flat, f.hasher.tags(&f.flat), ids, false)
}

// resolve finds Flat keys by their tags alone, and then compares them with what it found.
func (t *Table) resolve(f *Finder, keys *vector.Batch, tags, ids []uint32, insert bool) {
	t.lookAtHomes(f, tags, ids)
	if insert {
		t.reserve(t.keys.Len + len(f.pending))
	}
	t.appendKeys(keys, t.probe(f, tags, ids, insert))
	f.different = f.different[:0]
	for i, col := range keys.Cols {
		f.matched, f.different = keepSame(col, t.keys.Cols[i], ids, f.matched, f.different)
	}
	for _, row := range f.different {
		ids[row] = t.resolveRow(keys, row, tags[row], insert)
	}
}

// lookAtHomes tries the first slot of each row, which settles most, and lists the rows as matched or pending.
// No branch depends on a slot, so the processor waits for many at a time.
func (t *Table) lookAtHomes(f *Finder, tags, ids []uint32) {
	f.matched, f.pending = vector.Resize(f.matched, len(tags)+kernel.Slack), vector.Resize(f.pending, len(tags)+kernel.Slack)
	mismatches := f.pending[:len(tags)]
	loadHomes(ids, mismatches, t.slots, tags, t.shift)
	f.mask = vector.Resize(f.mask, vector.Words(len(tags)))
	kernel.Between(f.mask, mismatches, 0, 0)
	f.matched = f.matched[:kernel.Indexes(f.matched, f.mask)]
	f.mask.Invert(len(tags))
	f.pending = f.pending[:kernel.Indexes(f.pending, f.mask)]
}

//go:noinline
func loadHomes(ids, mismatches []uint32, slots []uint64, tags []uint32, shift uint) {
	ids, mismatches = ids[:len(tags)], mismatches[:len(tags)]
	for i, tag := range tags {
		slot := slots[tag>>(shift&31)]
		ids[i], mismatches[i] = uint32(slot)-1, uint32(slot>>32)^tag
	}
}

// probe moves each pending row to the first slot that is empty or has its tag, and returns those whose keys are new.
func (t *Table) probe(f *Finder, tags, ids []uint32, insert bool) (added []uint32) {
	slots, mask, shift := t.slots, uint32(len(t.slots)-1), t.shift&31
	pending, first, next := f.pending, uint32(t.keys.Len), uint32(t.keys.Len)
	for _, row := range pending {
		tag := tags[row]
		at := tag >> shift
		slot := slots[at]
		for slot != 0 && uint32(slot>>32) != tag {
			at = (at + 1) & mask
			slot = slots[at]
		}
		switch {
		case slot != 0:
			ids[row] = uint32(slot) - 1
			f.matched = f.matched[:len(f.matched)+1]
			f.matched[len(f.matched)-1] = row
		case insert:
			ids[row], pending[next-first] = next, row
			next++
			slots[at] = uint64(tag)<<32 | uint64(next)
		default:
			ids[row] = Absent
		}
	}
	return pending[:next-first]
}

// resolveRow is for the rare key that shares its tag with another.
func (t *Table) resolveRow(keys *vector.Batch, row, tag uint32, insert bool) uint32 {
	if insert {
		t.reserve(t.keys.Len + 1)
	}
	at := tag >> t.shift
	for ; t.slots[at] != 0; at = (at + 1) & uint32(len(t.slots)-1) {
		id, same := uint32(t.slots[at])-1, uint32(t.slots[at]>>32) == tag
		for i := 0; same && i < len(keys.Cols); i++ {
			same = vector.Same(keys.Cols[i], int(row), t.keys.Cols[i], int(id))
		}
		if same {
			return id
		}
	}
	if !insert {
		return Absent
	}
	t.appendKeys(keys, []uint32{row})
	t.slots[at] = uint64(tag)<<32 | uint64(t.keys.Len)
	return uint32(t.keys.Len - 1)
}

func (t *Table) appendKeys(keys *vector.Batch, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	at := t.keys.Len
	t.keys.Len += len(rows)
	for i, stored := range t.keys.Cols {
		col := keys.Cols[i]
		if !t.borrows || col.Type.Class() != types.StringClass {
			stored.AppendRows(col, rows)
			continue
		}
		stored.Extend(len(rows))
		gather(stored.Strings[at:], col.Strings, rows)
		for j := 0; col.Nulls != nil && j < len(rows); j++ {
			if col.Nulls.Get(int(rows[j])) {
				stored.SetNull(at + j)
			}
		}
	}
}

// reserve keeps the table at most half full with n keys, or a quarter while it is small.
func (t *Table) reserve(n int) {
	size, old := len(t.slots), t.slots
	for ; size < 2*n || size < min(4*n, sparseSlots); size *= 2 {
		t.shift--
	}
	if size == len(old) {
		return
	}
	slots, mask, shift := make([]uint64, size), uint32(size-1), t.shift&31
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) >> shift
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	t.slots = slots
}
