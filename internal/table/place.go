package table

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

func (t *Table) find(keys *vector.Batch) ([]location, error) {
	return t.finder.find(t.bySlot, t.index, keys)
}

// placeFile makes the live rows of p, the newest segment of an edit, the live rows of their keys, and returns how many
// were stale instead. A segment that repeats no key and has few neighbours stays out of the index.
func (t *Table) placeFile(p *Part, e Edit, now int64, bulk *bulkScratch) (stale int64, _ error) {
	segments, memtables := t.neighbours(p)
	order, err := p.file.order(p.access())
	if err != nil {
		return 0, err
	}
	distinct := order != nil && order.Distinct()
	marked := t.guards(e) && e.Markers != nil && (e.Markers.live > 0 || e.Markers.failure != nil)
	if distinct && segments+memtables == 0 && !marked { // no row or marker can have one of its keys
		return 0, nil
	}
	if p.indexed = !distinct || segments > fewNeighbours || t.guards(e); p.indexed {
		t.index.reserve(e.Rows())
	}
	if t.guards(e) {
		return t.placeByVersion(p, e.Markers, now)
	}
	if t.hasUnindexedRows() {
		for b := range p.blocks() {
			if err := p.readKeys(b, &bulk.keys); err != nil {
				return 0, err
			}
			if err := t.supersede(p, &bulk.keys, p.Deleted(b)); err != nil {
				return 0, err
			}
		}
	}
	if !p.indexed {
		return 0, nil
	}
	if bulk.digests, err = p.liveDigests(bulk.digests); err != nil {
		return 0, err
	}
	return 0, t.place(p, 0, bulk.digests, false, &bulk.inserter)
}

// bulkScratch is memory that several parts share, and that is too large for the table to keep.
type bulkScratch struct {
	keys     vector.Batch
	digests  []int64
	inserter inserter
}

// supersede deletes the rows that some of p's keys have in other parts, but for the ignored keys. If p is indexed, it
// leaves those in the index to place.
func (t *Table) supersede(p *Part, keys *vector.Batch, ignored vector.Bitmap) error {
	f := &t.finder
	if f.start(keys); !p.indexed && t.index.len() > 0 {
		t.index.suggest(f.digest(), &f.candidates)
	}
	if err := f.suggestFrom(t.bySlot, func(other *Part) bool { return other != p && !other.indexed }); err != nil {
		return err
	}
	same, err := f.compare(t.bySlot, &f.flat)
	if err != nil {
		return err
	}
	for i, at := range f.candidates.at {
		if key := int(f.candidates.key[i]); same[i] && !isSet(ignored, key) {
			t.forget(at, f.digests[key])
		}
	}
	return nil
}

// place enters the newest rows, those of p from first on, into the index, and deletes the rows that their keys had
// there. Fresh keys are known to replace nothing.
func (t *Table) place(p *Part, first int, digests []int64, fresh bool, in *inserter) error {
	start := locate(p.slot, uint32(first))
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
				t.forget(at, e.digest)
			}
			seen[string(key)] = true
		}
	}
	return nil
}
