package table

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// A rank is a value of the version column. The zero one, NULL, is below every other.
type rank struct {
	known bool
	value int64
}

func rankAt(versions *vector.Vector, i int) rank {
	if versions == nil || isSet(versions.Nulls, i) {
		return rank{}
	}
	return rank{true, versions.Ints[i]}
}

func (r rank) below(other rank) bool { return other.known && (!r.known || r.value < other.value) }

// These stand where a position in the batch would.
const (
	noRow     int32 = -1
	storedRow int32 = -2
)

// A keyState is what the rows so far have made of one key.
type keyState struct {
	row, mark       int32 // the key's present row, and the delete that left its newest marker, if the batch has one
	version, marker rank  // of those
}

// A resolver decides what a batch of writes does, from keys and versions alone. Its slices have an entry for each
// row, and are valid until the next batch.
type resolver struct {
	digests []int64
	stored  []location // the row that the key had before the batch
	first   []int32    // the first row with the same key
	keys    []keyState // at those first rows
	before  []int32    // the row that an upsert replaces
	stale   []uint32   // the rows to skip, in order

	slots           []int32
	flat            vector.Batch
	written, marked []uint32
}

// guards reports whether versions decide which rows of an edit are written.
func (l *layout) guards(e Edit) bool {
	return l.def.VersionColumn != 0 && !e.Delete && !e.Unconditional
}

// resolve plays a batch through in order, and changes no row. Without versions, which are Flat, nothing is stale.
// An upsert that is marked unversioned keeps the version of the row that it replaces. Ignored rows do nothing.
func (t *Table) resolve(keys *vector.Batch, versions *vector.Vector, deletes, unversioned, ignored vector.Bitmap, markers *Table, now int64) error {
	r := &t.resolver
	r.flat.Flatten(keys)
	found, err := t.find(&r.flat)
	if err != nil {
		return err
	}
	r.stored, r.digests = append(r.stored[:0], found...), append(r.digests[:0], t.finder.digests...)
	r.keys = vector.Resize(r.keys, keys.Len)
	for i, at := range found {
		if r.keys[i] = (keyState{row: storedRow, mark: noRow}); at == nowhere {
			r.keys[i].row = noRow
		}
	}
	if versions != nil {
		present, found := compact(found)
		err := t.eachValue(found, t.def.VersionColumn, func(i uint32, version rank) { r.keys[present[i]].version = version })
		if err == nil && markers != nil {
			err = markers.readMarkers(r, t.def.VersionColumn, now)
		}
		if err != nil {
			return err
		}
	}
	r.group()
	r.play(versions, deletes, unversioned, ignored)
	return nil
}

// eachValue visits one column, of integers or times, of the rows at some locations, with their positions in the list.
func (t *Table) eachValue(rows []location, column catalog.ColumnID, visit func(i uint32, value rank)) error {
	g := &t.finder.groups
	return g.each(rows, func(slot int, members, rows []uint32) error {
		if err := t.bySlot[slot].Gather(column, rows, &g.piece); err != nil {
			return err
		}
		for i, member := range members {
			visit(member, rankAt(&g.piece, i))
		}
		return nil
	})
}

// readMarkers tells r of the markers in t that stand for its keys. One that has expired counts for nothing,
// whether or not it has been removed.
func (t *Table) readMarkers(r *resolver, version catalog.ColumnID, now int64) error {
	if t.failure != nil || t.live == 0 {
		return t.failure
	}
	if err := t.prepareIndex(keysEdit(&r.flat)); err != nil {
		return err
	}
	found, err := t.find(&r.flat)
	if err != nil {
		return err
	}
	present, found := compact(found)
	if err := t.eachValue(found, version, func(i uint32, marker rank) { r.keys[present[i]].marker = marker }); err != nil {
		return err
	}
	return t.eachValue(found, catalog.WrittenAtColumn, func(i uint32, written rank) {
		if written.value < t.def.Horizon(now) {
			r.keys[present[i]].marker = rank{}
		}
	})
}

// group finds the rows that share a key.
func (r *resolver) group() {
	r.slots = vector.Resize(r.slots, 2<<bits.Len(uint(len(r.digests))))
	clear(r.slots)
	r.first = vector.Resize(r.first, len(r.digests))
	mask := int64(len(r.slots) - 1)
	for i, digest := range r.digests {
		at := digest & mask
		for r.slots[at] != 0 && !r.sameKey(int(r.slots[at]-1), i) {
			at = (at + 1) & mask
		}
		if r.slots[at] == 0 {
			r.slots[at] = int32(i + 1)
		}
		r.first[i] = r.slots[at] - 1
	}
}

func (r *resolver) sameKey(i, j int) bool {
	if r.digests[i] != r.digests[j] {
		return false
	}
	for _, col := range r.flat.Cols {
		if !vector.Same(col, i, col, j) {
			return false
		}
	}
	return true
}

func (r *resolver) play(versions *vector.Vector, deletes, unversioned, ignored vector.Bitmap) {
	r.before, r.stale = vector.Resize(r.before, len(r.first)), r.stale[:0]
	for i, first := range r.first {
		key, version := &r.keys[first], rankAt(versions, i)
		r.before[i] = key.row
		switch isDelete := isSet(deletes, i); {
		case isSet(ignored, i):
		case isDelete && !version.known:
			key.row, key.version = noRow, rank{}
		case !isDelete && key.row != noRow && isSet(unversioned, i):
			key.row = int32(i)
		case version.below(key.version) || version.below(key.marker):
			r.stale = append(r.stale, uint32(i))
		case isDelete:
			*key = keyState{row: noRow, mark: int32(i), marker: version}
		default:
			key.row, key.version = int32(i), version
		}
	}
}

// outcomes returns the upserts that have the last word on their keys, and the deletes whose markers do.
func (r *resolver) outcomes() (written, marked []uint32) {
	r.written, r.marked = r.written[:0], r.marked[:0]
	for i, first := range r.first {
		if key := &r.keys[first]; key.row == int32(i) {
			r.written = append(r.written, uint32(i))
		} else if key.mark == int32(i) {
			r.marked = append(r.marked, uint32(i))
		}
	}
	return r.written, r.marked
}

// sources returns for each row where its value in one column comes from: a row of the batch, or the stored one.
func (r *resolver) sources(absent vector.Bitmap, buffer []int32) []int32 {
	sources := vector.Resize(buffer, len(r.before))
	for i, before := range r.before {
		switch {
		case before == noRow || !absent.Get(i):
			sources[i] = int32(i)
		case before == storedRow:
			sources[i] = storedRow
		default:
			sources[i] = sources[before]
		}
	}
	return sources
}
