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
	firstSlots    = 64
	cachedSlots   = 1 << 15 // past this size, slots are prefetched
	prefetchAhead = 128     // rows; more would fall out of the first-level cache before their turn
)

// A Table numbers keys from 0, without gaps. While nobody inserts, goroutines may share it.
type Table struct {
	keys *vector.Batch

	// A slot is a tag, the high half of a key's hash, above the key's number plus one. The tag's leading
	// bits choose the slot, so growing needs neither keys nor hashes.
	slots []uint64
	shift uint

	inserter Finder
}

// A Finder is one goroutine's scratch memory for look-ups. Its zero value is ready.
type Finder struct {
	flat    vector.Batch
	hashes  []uint64
	at      []uint32 // for each row, the slot to look at next
	pending []uint32
	matched []uint32
	added   []uint32
}

// New returns an empty table for keys of the given types.
func New(keyTypes []types.Type) *Table {
	return &Table{keys: vector.NewBatch(keyTypes), slots: make([]uint64, firstSlots), shift: 32 - 6}
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return t.keys.Len }

// Bytes returns the memory that the table holds.
func (t *Table) Bytes() int64 { return t.keys.Bytes() + 8*int64(len(t.slots)) }

// Keys returns the keys as Flat columns: row i is key number i.
func (t *Table) Keys() *vector.Batch { return t.keys }

// Insert writes the number of each row's key into ids, adding the keys that are new.
func (t *Table) Insert(keys *vector.Batch, ids []uint32) {
	t.reserve(t.keys.Len + keys.Len)
	t.resolve(&t.inserter, keys, ids, true)
}

// Find writes the number of each row's key into ids, or Absent.
func (t *Table) Find(f *Finder, keys *vector.Batch, ids []uint32) { t.resolve(f, keys, ids, false) }

func (t *Table) resolve(f *Finder, keys *vector.Batch, ids []uint32, insert bool) {
	f.flat.Flatten(keys)
	f.hashes = Hash(f.hashes, &f.flat)
	f.at = vector.Resize(f.at, keys.Len)
	for i, hash := range f.hashes {
		f.at[i] = uint32(hash>>32) >> t.shift
	}
	f.pending = vector.Sequence(f.pending, keys.Len)
	for len(f.pending) > 0 {
		f.matched, f.added = f.matched[:0], f.added[:0]
		for from := 0; from < len(f.pending); from += prefetchAhead {
			to := min(from+prefetchAhead, len(f.pending))
			if len(t.slots) > cachedSlots && len(f.pending) == keys.Len {
				kernel.Prefetch(t.slots, f.at[from:to])
			}
			t.probe(f, f.pending[from:to], ids, insert)
		}
		if len(f.added) > 0 {
			t.keys.AppendRows(&f.flat, f.added)
		}
		// A row whose tag matched another key goes round again, from the next slot.
		f.pending = f.pending[:0]
		for i, col := range f.flat.Cols {
			f.matched, f.pending = keepSame(col, t.keys.Cols[i], ids, f.matched, f.pending)
		}
	}
}

// probe moves each row to the first slot that is empty or has its tag.
func (t *Table) probe(f *Finder, rows, ids []uint32, insert bool) {
	slots, mask, hashes, next := t.slots, uint32(len(t.slots)-1), f.hashes, f.at
	matched := f.matched
	for _, row := range rows {
		tag, at := hashes[row]>>32, next[row]
		slot := slots[at]
		for slot != 0 && slot>>32 != tag {
			at = (at + 1) & mask
			slot = slots[at]
		}
		switch {
		case slot != 0:
			ids[row], next[row] = uint32(slot)-1, (at+1)&mask
			matched = append(matched, row)
		case insert:
			ids[row] = uint32(t.keys.Len + len(f.added))
			slots[at] = tag<<32 | uint64(ids[row]+1)
			f.added = append(f.added, row)
		default:
			ids[row] = Absent
		}
	}
	f.matched = matched
}

// reserve keeps the table at most half full with n keys.
func (t *Table) reserve(n int) {
	size, old := len(t.slots), t.slots
	for ; size < 2*n; size *= 2 {
		t.shift--
	}
	if size == len(old) {
		return
	}
	t.slots = make([]uint64, size)
	mask := uint32(size - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) >> t.shift
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = slot
	}
}

// keepSame splits rows by whether the column equals the stored key that ids names.
func keepSame(col, stored *vector.Vector, ids, rows, different []uint32) (_, _ []uint32) {
	if col.Nulls == nil && stored.Nulls == nil {
		switch {
		case col.Type.Class() == types.IntClass:
			return keepIdentical(col.Ints, stored.Ints, ids, rows, different)
		case col.Type.Class() == types.StringClass && !col.Type.Kind.ComparesByKey():
			return keepIdentical(col.Strings, stored.Strings, ids, rows, different)
		case col.Type.Kind == types.UUID:
			return keepIdentical(col.Pairs, stored.Pairs, ids, rows, different)
		}
	}
	order, same := vector.Orderer(col, stored), rows[:0]
	for _, row := range rows {
		i, j := int(row), int(ids[row])
		if null := col.IsNull(i); null == stored.IsNull(j) && (null || order(i, j) == 0) {
			same = append(same, row)
		} else {
			different = append(different, row)
		}
	}
	return same, different
}

func keepIdentical[T comparable](values, stored []T, ids, rows, different []uint32) (_, _ []uint32) {
	kept := 0
	for _, row := range rows {
		if values[row] == stored[ids[row]] {
			rows[kept] = row
			kept++
		} else {
			different = append(different, row)
		}
	}
	return rows[:kept], different
}
