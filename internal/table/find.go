package table

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// candidates pairs keys, by their positions in a batch, with live rows that may have them.
type candidates struct {
	key []uint32
	at  []location
}

func (c *candidates) reset() { c.key, c.at = c.key[:0], c.at[:0] }

func (c *candidates) add(key int, at location) {
	c.key, c.at = append(c.key, uint32(key)), append(c.at, at)
}

// A finder finds rows by key in two steps: digests suggest candidates, then the keys are compared.
// It is for one goroutine, and what it returns is valid until its next call.
type finder struct {
	*layout
	digester   vector.Digester
	digests    []int64 // of the keys last looked for
	candidates candidates
	groups     grouper
	inSegment  segment.Finder

	flat, oldKeys, newKeys vector.Batch
	same                   []bool
	found                  []location
	rows                   []uint32
}

// find returns where the live row of each key is, or nowhere. The index may be nil.
func (f *finder) find(bySlot []*Part, x *index, keys *vector.Batch) ([]location, error) {
	f.flat.Flatten(keys)
	same, err := f.match(bySlot, x, &f.flat)
	if err != nil {
		return nil, err
	}
	f.found = vector.Resize(f.found, keys.Len)
	clear(f.found)
	for i, at := range f.candidates.at {
		if same[i] {
			f.found[f.candidates.key[i]] = at
		}
	}
	return f.found, nil
}

// match collects the candidates for Flat keys, and returns which of them are right.
func (f *finder) match(bySlot []*Part, x *index, keys *vector.Batch) ([]bool, error) {
	f.digests = f.digester.Digests(keys)
	f.candidates.reset()
	if x != nil {
		x.suggest(f.digests, &f.candidates)
		return f.compare(bySlot, keys)
	}
	for slot, p := range bySlot {
		switch {
		case p == nil || p.LiveRows() == 0:
		case p.file == nil:
			f.suggestFromMemtable(slot, p)
		default:
			if err := f.suggestFromFile(slot, p, keys.Cols[0]); err != nil {
				return nil, err
			}
		}
	}
	return f.compare(bySlot, keys)
}

func (f *finder) suggestFromFile(slot int, p *Part, firstKey *vector.Vector) error {
	bounds, err := p.file.rangeOf(f.keyIDs[0])
	if err != nil {
		return err
	}
	for key, digest := range f.digests {
		if bounds.excludes(firstKey, key) {
			continue
		}
		rows, err := f.inSegment.Find(p.file.segment, digest)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if !p.deleted.has(row) {
				f.candidates.add(key, locate(slot, row))
			}
		}
	}
	return nil
}

// suggestFromMemtable scans the memtable's digests past a filter of the wanted ones.
func (f *finder) suggestFromMemtable(slot int, p *Part) {
	const filterBits = 1 << 16
	var filter [filterBits / 64]uint64
	for _, digest := range f.digests {
		vector.Bitmap(filter[:]).Set(int(digest & (filterBits - 1)))
	}
	keys := vector.Sequence(nil, len(f.digests))
	slices.SortFunc(keys, func(a, b uint32) int { return cmp.Compare(f.digests[a], f.digests[b]) })
	for row, digest := range p.memtable.digests(p.rows) {
		if !vector.Bitmap(filter[:]).Get(int(digest&(filterBits-1))) || p.deleted.has(uint32(row)) {
			continue
		}
		i, _ := slices.BinarySearchFunc(keys, digest, func(key uint32, d int64) int { return cmp.Compare(f.digests[key], d) })
		for ; i < len(keys) && f.digests[keys[i]] == digest; i++ {
			f.candidates.add(int(keys[i]), locate(slot, uint32(row)))
		}
	}
}

func (f *finder) gatherKeys(p *Part, rows []uint32, dst *vector.Batch) error {
	return readColumns(dst, len(rows), f.key, func(id catalog.ColumnID, v *vector.Vector) error {
		return p.Gather(id, rows, v)
	})
}

// compare returns, for each candidate, whether its row has its key.
func (f *finder) compare(bySlot []*Part, keys *vector.Batch) ([]bool, error) {
	f.same = vector.Resize(f.same, len(f.candidates.at))
	for i := range f.same {
		f.same[i] = true
	}
	return f.same, f.groups.each(f.candidates.at, func(slot int, members, rows []uint32) error {
		if err := f.gatherKeys(bySlot[slot], rows, &f.oldKeys); err != nil {
			return err
		}
		for c, old := range f.oldKeys.Cols {
			switch class := old.Type.Class(); {
			case class == types.IntClass:
				clearUnequal(f.same, members, old.Ints, keys.Cols[c].Ints, f.candidates.key)
			case class == types.StringClass && !old.Type.Kind.ComparesByKey():
				clearUnequal(f.same, members, old.Strings, keys.Cols[c].Strings, f.candidates.key)
			default: // equal values can differ in their bits
				for i, m := range members {
					f.same[m] = f.same[m] && vector.Same(old, i, keys.Cols[c], int(f.candidates.key[m]))
				}
			}
		}
		return nil
	})
}

func clearUnequal[T comparable](same []bool, members []uint32, old, wanted []T, key []uint32) {
	for i, m := range members {
		if old[i] != wanted[key[m]] {
			same[m] = false
		}
	}
}

// A grouper sorts locations by part, so that each part is asked once.
type grouper struct {
	members [][]uint32 // by slot
	slots   []int
	rows    []uint32
	piece   vector.Vector
}

// each visits every part that has some of the locations, with their positions in the list and their rows.
func (g *grouper) each(locations []location, visit func(slot int, members, rows []uint32) error) error {
	for _, slot := range g.slots {
		g.members[slot] = g.members[slot][:0]
	}
	g.slots = g.slots[:0]
	for i, at := range locations {
		slot := at.slot()
		for slot >= len(g.members) {
			g.members = append(g.members, nil)
		}
		if len(g.members[slot]) == 0 {
			g.slots = append(g.slots, slot)
		}
		g.members[slot] = append(g.members[slot], uint32(i))
	}
	for _, slot := range g.slots {
		members := g.members[slot]
		g.rows = vector.Resize(g.rows, len(members))
		for i, m := range members {
			g.rows[i] = locations[m].row()
		}
		if err := visit(slot, members, g.rows); err != nil {
			return err
		}
	}
	return nil
}

// gather makes dst one column of the rows at one or more locations. It borrows their strings.
func (g *grouper) gather(bySlot []*Part, locations []location, column catalog.ColumnID, dst *vector.Vector) error {
	return g.each(locations, func(slot int, members, rows []uint32) error {
		if len(g.slots) == 1 {
			return bySlot[slot].Gather(column, rows, dst)
		}
		if err := bySlot[slot].Gather(column, rows, &g.piece); err != nil {
			return err
		}
		if slot == g.slots[0] {
			dst.Reset(g.piece.Type, len(locations))
		}
		dst.Scatter(members, &g.piece)
		return nil
	})
}
