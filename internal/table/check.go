package table

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// ErrUnexpected is returned by Check when an expectation does not hold.
var ErrUnexpected = errors.New("a row is not as the write expected")

// Check judges the expectations of edits that are to be applied in order, against the rows as they are now.
// A key that an earlier one of the edits names is exempt: what was read of it was that edit's doing.
// If that edit may prove stale, what was read may have been the stored row, so the key is exempt only while it has none
// and no row has been deleted since.
// Unchanged holds without a look at the keys if nothing has edited the table since.
func (t *Table) Check(edits []Edit) error {
	var earlier, doubtful *Table // the keys of edits[:entered], gathered only if some key needs the exemption
	entered := 0
	for i, e := range edits {
		if e.Expect.Kind == Anything {
			continue
		}
		if t.failure != nil {
			return t.failure
		}
		if e.Expect.Kind == Absent && t.live == 0 || e.Expect.Kind == Unchanged && t.lastEdit <= e.Expect.Since {
			continue
		}
		if err := t.prepareIndex(e); err != nil {
			return err
		}
		if len(e.Files) > 0 && t.allAsExpected(e) {
			continue
		}
		err := t.eachKeys(edits[i:i+1], func(keys *vector.Batch) error {
			unexpected, err := t.unexpected(&t.finder, keys, e.Expect)
			if err != nil || len(unexpected) == 0 {
				return err
			}
			if earlier == nil {
				earlier, doubtful = t.newKeySet(), t.newKeySet()
			}
			for ; entered < i; entered++ {
				set := earlier
				if t.maySkip(edits[entered]) && edits[entered].Expect.Kind == Anything {
					set = doubtful
				}
				if _, err := set.Apply(t.keysOf(edits[entered]), Stamp{}); err != nil {
					return err
				}
			}
			var suspects, strangers vector.Batch
			suspects.Gather(keys, unexpected)
			if unexpected, err = earlier.unexpected(&earlier.finder, &suspects, Expectation{Kind: Unchanged}); err != nil || len(unexpected) == 0 {
				return err
			}
			if t.lastDelete > e.Expect.Since {
				return ErrUnexpected
			}
			strangers.Gather(&suspects, unexpected)
			if err := doubtful.require(&strangers, Expectation{Kind: Unchanged}); err != nil {
				return err
			}
			return t.require(&strangers, Expectation{Kind: Absent})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// require returns ErrUnexpected unless an expectation holds for all keys.
func (t *Table) require(keys *vector.Batch, expect Expectation) error {
	failed, err := t.unexpected(&t.finder, keys, expect)
	if len(failed) > 0 {
		return ErrUnexpected
	}
	return err
}

// allAsExpected judges a bulk edit on all cores. It gives up at the first key in doubt, or at an error.
func (t *Table) allAsExpected(e Edit) bool {
	var doubted atomic.Bool
	workers := runtime.GOMAXPROCS(0)
	err := inParallel(workers, func(worker int) error {
		f := finder{layout: t.layout}
		var keys vector.Batch
		for _, file := range e.Files {
			p := &Part{layout: t.layout, file: file, rows: file.Rows}
			for b := worker; b < p.blocks() && !doubted.Load(); b += workers {
				if err := p.readKeys(b, &keys); err != nil {
					return err
				}
				if failed, err := t.unexpected(&f, &keys, e.Expect); err != nil || len(failed) > 0 {
					doubted.Store(true)
				}
			}
		}
		return nil
	})
	return err == nil && !doubted.Load()
}

// unexpected returns the positions of the keys for which the expectation fails.
func (t *Table) unexpected(f *finder, keys *vector.Batch, expect Expectation) ([]uint32, error) {
	found, err := f.find(t.bySlot, t.index, keys)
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
	err = t.eachWrittenAfter(f, found, expect.Since, func(i uint32) { failed = append(failed, present[i]) })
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
func (t *Table) eachWrittenAfter(f *finder, rows []location, sequence uint64, visit func(i uint32)) error {
	g := &f.groups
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
