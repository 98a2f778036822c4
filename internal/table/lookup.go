package table

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// Found is the answer to a look-up of a batch of keys.
type Found struct {
	Keys []uint32      // the positions of the keys that have rows, ascending
	Rows *vector.Batch // their stored columns, copied
}

// Lookup finds the rows of keys without an index.
func (v *Version) Lookup(keys *vector.Batch) (Found, error) {
	if v.failure != nil {
		return Found{}, v.failure
	}
	f, bySlot := finder{layout: v.layout}, numbered(v.parts)
	locations, err := f.find(bySlot, nil, keys)
	if err != nil {
		return Found{}, err
	}
	present, locations := compact(locations)
	return f.fetch(bySlot, present, locations)
}

// Lookup finds the rows that keys had under an earlier definition and sequence number, quickly. If what happened
// since may have changed the answer, ok is false: ask the Version of that time instead.
func (t *Table) Lookup(keys *vector.Batch, def *catalog.Table, asOf uint64) (found Found, ok bool, err error) {
	if t.failure != nil || def != t.def {
		return Found{}, false, nil
	}
	defer t.hurry()()
	if err := t.prepareIndex(keysEdit(keys)); err != nil {
		return Found{}, false, err
	}
	locations, err := t.find(keys)
	if err != nil {
		return Found{}, false, err
	}
	present, locations := compact(locations)
	ok = len(present) == keys.Len || t.lastDelete <= asOf
	if t.lastEdit > asOf {
		if err := t.eachWrittenAfter(&t.finder, locations, asOf, func(uint32) { ok = false }); err != nil || !ok {
			return Found{}, false, err
		}
	}
	found, err = t.finder.fetch(t.bySlot, present, locations)
	return found, err == nil, err
}

func (f *finder) fetch(bySlot []*Part, present []uint32, locations []location) (Found, error) {
	rows := vector.NewBatch(catalog.Types(f.stored))
	if rows.Len = len(locations); rows.Len == 0 {
		return Found{Rows: rows}, nil
	}
	var borrowed vector.Vector
	for i, c := range f.stored {
		if err := f.groups.gather(bySlot, locations, c.ID, &borrowed); err != nil {
			return Found{}, err
		}
		rows.Cols[i].Append(&borrowed)
	}
	return Found{Keys: present, Rows: rows}, nil
}
