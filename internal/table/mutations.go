package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/vector"
)

// Mutations are what a stream does to a table, in order: each row is an upsert or a delete.
type Mutations struct {
	Rows *vector.Batch
	// Deletes marks the rows that delete their key, and is nil if none does. Only their key and version are read.
	Deletes vector.Bitmap
	// Absent marks, by column, the values that an upsert does not bring. It may be nil, and so may each bitmap.
	Absent []vector.Bitmap
}

// Gather returns some of the mutations, which borrow the strings of m.
func (m Mutations) Gather(rows []uint32) Mutations {
	some := Mutations{Rows: new(vector.Batch), Deletes: gatherBits(m.Deletes, rows), Absent: slices.Clone(m.Absent)}
	some.Rows.Gather(m.Rows, rows)
	for i, absent := range m.Absent {
		some.Absent[i] = gatherBits(absent, rows)
	}
	return some
}

func gatherBits(bits vector.Bitmap, rows []uint32) vector.Bitmap {
	if bits == nil {
		return nil
	}
	picked := vector.Bitmap(nil).Cleared(len(rows))
	for i, row := range rows {
		if bits.Get(int(row)) {
			picked.Set(i)
		}
	}
	return picked
}

func isSet(bits vector.Bitmap, i int) bool { return bits != nil && bits.Get(i) }

// mutationsOf returns an upsert's Batch in the present stored columns, with no bitmap that is empty.
func (l *layout) mutationsOf(e Edit) (m Mutations, err error) {
	if m.Rows, err = l.conform(e); e.Deletes.Any() {
		m.Deletes = e.Deletes
	}
	if e.Absent == nil {
		return m, err
	}
	absent := make([]vector.Bitmap, len(l.stored))
	for i, c := range l.stored {
		at := i
		if e.Columns != nil {
			at = slices.Index(e.Columns, c.ID)
		}
		if at < 0 { // a partial write cannot have meant to set a column that is newer than it
			absent[i], m.Absent = absent[i].Filled(e.Batch.Len), absent
		} else if e.Absent[at].Any() {
			absent[i], m.Absent = e.Absent[at], absent
		}
	}
	return m, err
}

// mutate resolves mutations, and writes only what each key comes to.
func (t *Table) mutate(m Mutations, e Edit, stamp Stamp) (Effect, error) {
	r := &t.resolver
	var rows vector.Batch
	rows.Flatten(m.Rows)
	m.Rows = &rows
	var versions *vector.Vector
	var unversioned vector.Bitmap
	at := slices.Index(t.storedIDs, t.def.VersionColumn)
	if t.guards(e) {
		if versions = rows.Cols[at]; m.Absent != nil {
			unversioned = m.Absent[at]
		}
	}
	keys := rows.Pick(t.keyAt)
	if err := t.resolve(keys, versions, m.Deletes, unversioned, nil, e.Markers, stamp.Time); err != nil {
		return Effect{}, err
	}
	written, marked := r.outcomes()
	effect := Effect{Stale: int64(len(r.stale))}

	final := &rows
	if len(written) < rows.Len || m.Absent != nil {
		var err error
		if final, err = t.compose(m, written); err != nil {
			return Effect{}, err
		}
	}
	for i, key := range r.keys {
		if r.first[i] != int32(i) || r.stored[i] == nowhere || key.row == storedRow {
			continue
		}
		if effect.Removed++; key.row == noRow {
			t.forget(r.stored[i], r.digests[i])
			t.lastDelete = stamp.Sequence
		}
	}
	if len(marked) > 0 {
		var markers vector.Batch
		markers.Gather(rows.Pick(append(slices.Clone(t.keyAt), at)), marked)
		if _, err := e.Markers.Apply(Edit{Batch: &markers}, stamp); err != nil {
			return Effect{}, err
		}
	}
	return effect, t.upsertRows(final, stamp, false)
}

// compose returns the given rows of the mutations just resolved, with each absent value taken from the row before.
func (t *Table) compose(m Mutations, written []uint32) (*vector.Batch, error) {
	r := &t.resolver
	final := vector.NewBatch(m.Rows.Types())
	final.Len = len(written)
	var sources []int32
	var ownAt, ownRows, keptAt []uint32
	var kept []location
	var piece vector.Vector
	for c, dst := range final.Cols {
		if m.Absent == nil || m.Absent[c] == nil {
			dst.Gather(m.Rows.Cols[c], written)
			continue
		}
		sources = r.sources(m.Absent[c], sources)
		ownAt, ownRows, keptAt, kept = ownAt[:0], ownRows[:0], keptAt[:0], kept[:0]
		for i, row := range written {
			if from := sources[row]; from == storedRow {
				keptAt, kept = append(keptAt, uint32(i)), append(kept, r.stored[row])
			} else {
				ownAt, ownRows = append(ownAt, uint32(i)), append(ownRows, uint32(from))
			}
		}
		dst.Reset(dst.Type, len(written))
		piece.Gather(m.Rows.Cols[c], ownRows)
		if dst.Scatter(ownAt, &piece); len(kept) == 0 {
			continue
		}
		if err := t.finder.groups.gather(t.bySlot, kept, t.stored[c].ID, &piece); err != nil {
			return nil, err
		}
		dst.Scatter(keptAt, &piece)
	}
	return final, nil
}

// placeByVersion is place for the live rows of a segment, of which it first deletes those that are stale.
func (t *Table) placeByVersion(p *Part, markers *Table, now int64) (stale int64, _ error) {
	var keys vector.Batch
	var column, flat vector.Vector
	for b := range p.blocks() {
		err := p.readKeys(b, &keys)
		if err == nil {
			err = p.Read(t.def.VersionColumn, b, &column)
		}
		if err == nil {
			err = t.resolve(&keys, column.Flat(&flat), nil, nil, p.Deleted(b), markers, now)
		}
		if err != nil {
			return 0, err
		}
		r, first := &t.resolver, b*vector.BlockRows
		for _, row := range r.stale {
			t.remove(locate(p.slot, uint32(first)+row))
		}
		for row := range p.Deleted(b).Ones() {
			r.digests[row] = skipRow
		}
		for i, at := range r.stored {
			if at != nowhere && r.digests[i] != skipRow && !t.bySlot[at.slot()].indexed {
				t.remove(at)
			}
		}
		stale += int64(len(r.stale))
		if err := t.place(p, first, r.digests, false, &t.inserter); err != nil {
			return 0, err
		}
	}
	return stale, nil
}
