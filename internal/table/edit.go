package table

import (
	"errors"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Edit is rows to upsert, as the table's stored columns, or keys to delete. They are in Batch or in Files,
// and the last row of a key wins.
type Edit struct {
	Delete bool
	Expect Expectation
	Batch  *vector.Batch
	Files  []*File
}

// Rows returns the number of rows or keys.
func (e Edit) Rows() int64 {
	var n int64
	if e.Batch != nil {
		n = int64(e.Batch.Len)
	}
	for _, f := range e.Files {
		n += int64(f.Rows)
	}
	return n
}

// An Expectation is what must hold for every key of an edit. Its zero value expects nothing.
type Expectation struct {
	Kind  ExpectationKind
	Since uint64 // for Unchanged
}

// An ExpectationKind is a condition on a key. The numbers are stored.
type ExpectationKind uint8

// The conditions.
const (
	Anything  ExpectationKind = 0
	Absent    ExpectationKind = 1 // the key has no row
	Unchanged ExpectationKind = 2 // the key has a row, written no later than sequence number Since
)

// appends reports whether e's keys are new by construction: hidden ones that were not read from the table.
func (l *layout) appends(e Edit) bool {
	return len(l.def.Key) == 0 && !e.Delete && e.Expect.Kind == Anything
}

// keysOf returns e as an upsert into a table of keys.
func (l *layout) keysOf(e Edit) Edit {
	if e.Batch != nil && !e.Delete {
		return Edit{Batch: e.Batch.Pick(l.keyAt)}
	}
	return Edit{Batch: e.Batch, Files: e.Files}
}

func (l *layout) newKeySet() *Table { return New(KeysOf(l.def), segment.MaxRows, 0) }

// eachKeys visits the edits' keys in no set order, in batches that are worth a call.
func (l *layout) eachKeys(edits []Edit, visit func(keys *vector.Batch) error) error {
	if e := edits[0]; len(edits) == 1 && e.Batch != nil {
		return visit(l.keysOf(e).Batch)
	}
	inline := vector.NewBatch(catalog.Types(l.key))
	var block vector.Batch
	for i, e := range edits {
		if e.Batch != nil {
			inline.Append(l.keysOf(e).Batch)
		}
		if inline.Len >= vector.BlockRows || inline.Len > 0 && i == len(edits)-1 {
			if err := visit(inline); err != nil {
				return err
			}
			inline.Reset(0)
		}
		for _, file := range e.Files {
			p := &Part{layout: l, file: file, rows: file.Rows}
			for b := range p.blocks() {
				err := p.readKeys(b, &block)
				if err == nil {
					err = visit(&block)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// ErrUnexpected is returned by Check when an expectation does not hold.
var ErrUnexpected = errors.New("a row is not as the write expected")

// Check judges the expectations of edits that are to be applied in order, against the rows as they are now.
// A key that an earlier one of the edits names is exempt: what was read of it was that edit's doing.
func (t *Table) Check(edits []Edit) error {
	var earlier *Table // the keys of edits[:entered], gathered only if some key needs the exemption
	entered := 0
	for i, e := range edits {
		if e.Expect.Kind == Anything {
			continue
		}
		if t.failure != nil {
			return t.failure
		}
		if e.Expect.Kind == Absent && t.live == 0 {
			continue
		}
		if err := t.prepareIndex(e.Rows()); err != nil {
			return err
		}
		err := t.eachKeys(edits[i:i+1], func(keys *vector.Batch) error {
			unexpected, err := t.unexpected(keys, e.Expect)
			if err != nil || len(unexpected) == 0 {
				return err
			}
			if earlier == nil {
				earlier = t.newKeySet()
			}
			for ; entered < i; entered++ {
				if _, err := earlier.Apply(t.keysOf(edits[entered]), Stamp{}); err != nil {
					return err
				}
			}
			var suspects vector.Batch
			suspects.Gather(keys, unexpected)
			if strangers, err := earlier.unexpected(&suspects, Expectation{Kind: Unchanged}); err != nil || len(strangers) == 0 {
				return err
			}
			return ErrUnexpected
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unexpected returns the positions of the keys for which the expectation fails.
func (t *Table) unexpected(keys *vector.Batch, expect Expectation) ([]uint32, error) {
	found, err := t.find(keys)
	if err != nil {
		return nil, err
	}
	var failed []uint32
	for i, at := range found {
		if (at == nowhere) != (expect.Kind == Absent) {
			failed = append(failed, uint32(i))
		}
	}
	if expect.Kind == Absent {
		return failed, nil
	}
	present, found := compact(found)
	err = t.eachWrittenAfter(found, expect.Since, func(i uint32) { failed = append(failed, present[i]) })
	return failed, err
}

// compact drops the locations that are nowhere, in place, and returns the positions that the rest had.
func compact(found []location) (positions []uint32, rest []location) {
	positions = make([]uint32, 0, len(found))
	for i, at := range found {
		if at != nowhere {
			found[len(positions)], positions = at, append(positions, uint32(i))
		}
	}
	return positions, found[:len(positions)]
}

// eachWrittenAfter visits the positions of the rows that are newer than a sequence number.
func (t *Table) eachWrittenAfter(rows []location, sequence uint64, visit func(i uint32)) error {
	g := &t.finder.groups
	return g.each(rows, func(slot int, members, rows []uint32) error {
		if err := t.bySlot[slot].Gather(catalog.SequenceColumn, rows, &g.piece); err != nil {
			return err
		}
		for i, written := range g.piece.Ints {
			if uint64(written) > sequence {
				visit(members[i])
			}
		}
		return nil
	})
}
