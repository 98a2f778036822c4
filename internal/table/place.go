package table

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Work is counted in rows entered into the index.
const (
	coldKeys        = 256 // a write of more keys always builds the index
	coldSegmentWork = 16  // to look for one key in one segment
	coldRowsPerWork = 16  // of a memtable, scanned for a digest
)

// isCold reports whether e is small enough to be applied without the index.
func isCold(e Edit) bool { return len(e.Files) == 0 && e.Rows() <= coldKeys }

// prepareIndex builds the index ahead of looking for so many keys, unless doing without it has so far cost
// less than building it would.
func (t *Table) prepareIndex(keys int64) error {
	if t.index != nil {
		return nil
	}
	if keys > coldKeys {
		return t.buildIndex()
	}
	for _, p := range t.parts {
		if p.file != nil {
			t.coldWork += keys * coldSegmentWork
		} else {
			t.coldWork += int64(p.rows / coldRowsPerWork)
		}
	}
	// These few keys may not lead to the damage that stops the build.
	if t.coldWork >= t.live && sqlerr.Guard(t.buildIndex) != nil {
		t.coldWork = 0
	}
	return nil
}

func (t *Table) buildIndex() error {
	x := newIndex()
	x.reserve(t.live)
	var in inserter
	var digests []int64
	for _, p := range t.parts {
		var err error
		if digests, err = p.liveDigests(digests); err == nil {
			_, err = in.insert(x, digests, locate(p.slot, 0), false)
		}
		if err != nil {
			return err
		}
	}
	t.index = x
	return nil
}

func (t *Table) find(keys *vector.Batch) ([]location, error) {
	return t.finder.find(t.bySlot, t.index, keys)
}

// place makes the newest rows, those of p from first on, the live rows of their keys. Fresh keys are known
// to replace nothing.
func (t *Table) place(p *Part, first int, digests []int64, fresh bool, in *inserter) error {
	start := locate(p.slot, uint32(first))
	switch {
	case fresh && t.index == nil:
		return nil
	case t.index == nil:
		return t.placeCold(p, start, len(digests))
	}
	// Guess that a matching tag is a matching key, and check all the guesses afterwards, a column at a time.
	displaced, err := in.insert(t.index, digests, start, !fresh)
	if err != nil || fresh {
		return err
	}
	f := &t.finder
	var evicted []entry
	for from := 0; from < len(displaced); from += vector.BlockRows {
		f.candidates.reset()
		f.rows = f.rows[:0]
		for i := from; i < min(from+vector.BlockRows, len(displaced)); i++ {
			if displaced[i] != nowhere {
				f.candidates.add(len(f.rows), displaced[i])
				f.rows = append(f.rows, uint32(first+i))
			}
		}
		if len(f.rows) == 0 {
			continue
		}
		if err := f.gatherKeys(p, f.rows, &f.newKeys); err != nil {
			return err
		}
		same, err := f.compare(t.bySlot, &f.newKeys)
		if err != nil {
			return err
		}
		for i, old := range f.candidates.at {
			if same[i] {
				t.remove(old)
			} else {
				evicted = append(evicted, entry{digests[int(f.rows[i])-first], old})
			}
		}
	}
	return t.settle(p, evicted)
}

// An entry is a row with a digest that shares the index's bits with the row's own.
type entry struct {
	digest int64
	at     location
}

// settle mends wrong guesses. It puts back each row that another key pushed out of the index; as the row was
// missing for a while, its key may now be there twice, and then the older row goes.
func (t *Table) settle(newest *Part, evicted []entry) error {
	age := func(at location) int {
		if at.slot() != newest.slot {
			return 1
		}
		return -int(at.row())
	}
	var alike candidates
	var keys vector.Batch
	var key []byte
	for _, e := range evicted {
		t.index.add(e.digest, e.at)
		alike.reset()
		t.index.suggest([]int64{e.digest}, &alike)
		slices.SortFunc(alike.at, func(a, b location) int { return cmp.Compare(age(a), age(b)) })
		err := readColumns(&keys, len(alike.at), t.key, func(id catalog.ColumnID, dst *vector.Vector) error {
			return t.finder.groups.gather(t.bySlot, alike.at, id, dst)
		})
		if err != nil {
			return err
		}
		seen := make(map[string]bool, len(alike.at))
		for i, at := range alike.at {
			key = key[:0]
			for _, col := range keys.Cols {
				key = vector.AppendCanonical(key, col, i)
			}
			if seen[string(key)] {
				t.remove(at)
				t.index.remove(e.digest, at)
			}
			seen[string(key)] = true
		}
	}
	return nil
}

// placeCold is place for a few rows and no index.
func (t *Table) placeCold(p *Part, start location, n int) error {
	f := &t.finder
	f.rows = f.rows[:0]
	for i := range uint32(n) {
		f.rows = append(f.rows, start.row()+i)
	}
	if err := f.gatherKeys(p, f.rows, &f.newKeys); err != nil {
		return err
	}
	same, err := f.match(t.bySlot, nil, &f.newKeys)
	if err != nil {
		return err
	}
	for i, at := range f.candidates.at {
		if same[i] && (at.slot() != p.slot || at.row() < f.rows[f.candidates.key[i]]) {
			t.remove(at)
		}
	}
	return nil
}
