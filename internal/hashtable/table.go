// Package hashtable gives each distinct key a number, a batch of keys at a time. Grouping, DISTINCT and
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

// A Table numbers keys from 0, without gaps. It is for one goroutine.
type Table struct {
	keys *vector.Batch

	// A slot is a tag, the high half of a key's hash, above the key's number plus one. The tag's leading
	// bits choose the slot, so growing needs neither keys nor hashes.
	slots []uint64
	shift uint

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

// Keys returns the keys as Flat columns: row i is key number i.
func (t *Table) Keys() *vector.Batch { return t.keys }

// Insert writes the number of each row's key into ids, adding the keys that are new.
func (t *Table) Insert(keys *vector.Batch, ids []uint32) {
	t.reserve(t.keys.Len + keys.Len)
	t.resolve(keys, ids, true)
}

// Find writes the number of each row's key into ids, or Absent.
func (t *Table) Find(keys *vector.Batch, ids []uint32) { t.resolve(keys, ids, false) }

func (t *Table) resolve(keys *vector.Batch, ids []uint32, insert bool) {
	t.flat.Flatten(keys)
	t.hashes = Hash(t.hashes, &t.flat)
	t.at = vector.Resize(t.at, keys.Len)
	for i, hash := range t.hashes {
		t.at[i] = uint32(hash>>32) >> t.shift
	}
	t.pending = vector.Sequence(t.pending, keys.Len)
	for len(t.pending) > 0 {
		t.matched, t.added = t.matched[:0], t.added[:0]
		for from := 0; from < len(t.pending); from += prefetchAhead {
			to := min(from+prefetchAhead, len(t.pending))
			if len(t.slots) > cachedSlots && len(t.pending) == keys.Len {
				kernel.Prefetch(t.slots, t.at[from:to])
			}
			t.probe(t.pending[from:to], ids, insert)
		}
		if len(t.added) > 0 {
			t.keys.AppendRows(&t.flat, t.added)
		}
		// A row whose tag matched another key goes round again, from the next slot.
		t.pending = t.pending[:0]
		for i, col := range t.flat.Cols {
			t.matched, t.pending = keepSame(col, t.keys.Cols[i], ids, t.matched, t.pending)
		}
	}
}

// probe moves each row to the first slot that is empty or has its tag.
func (t *Table) probe(rows, ids []uint32, insert bool) {
	slots, mask, hashes, next := t.slots, uint32(len(t.slots)-1), t.hashes, t.at
	matched := t.matched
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
			ids[row] = uint32(t.keys.Len + len(t.added))
			slots[at] = tag<<32 | uint64(ids[row]+1)
			t.added = append(t.added, row)
		default:
			ids[row] = Absent
		}
	}
	t.matched = matched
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
		case col.Type.Class() == types.StringClass:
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
