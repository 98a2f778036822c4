package table

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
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

const (
	searchedKeys    = 512     // are looked for in a segment at a time: what they touch stays in the cache
	searchesPerCore = 1 << 15 // of one key in one segment, to be worth waking it
)

// A finder finds rows by key in two steps: digests suggest candidates, then the keys are compared.
// It is for one goroutine, and what it returns is valid until its next call.
type finder struct {
	*layout
	flat       vector.Batch // the keys looked for
	box        keyBox       // theirs, or empty until it is needed
	digests    []int64      // likewise
	candidates candidates
	helpers    []*finder // which borrow the keys and digests

	digester         vector.Digester
	groups           grouper
	sieve            sieve
	ranges           []vector.Range
	oldKeys, newKeys vector.Batch
	same             []bool
	found            []location
	rows             []uint32
	segments         []boxedSegment
}

// find returns where the live row of each key is, or nowhere. Without an index it searches all parts.
func (f *finder) find(bySlot []*Part, x *index, keys *vector.Batch) ([]location, error) {
	f.start(keys)
	if f.digest(); x != nil {
		x.suggest(f.digests, &f.candidates)
	}
	if err := f.suggestFrom(bySlot, func(p *Part) bool { return x == nil || !p.indexed }); err != nil {
		return nil, err
	}
	same, err := f.compare(bySlot, &f.flat)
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

func (f *finder) start(keys *vector.Batch) {
	f.flat.Flatten(keys)
	f.candidates.reset()
	f.box, f.digests = f.box[:0], nil
}

func (f *finder) digest() []int64 {
	if f.digests == nil {
		f.digests = f.digester.Digests(&f.flat)
	}
	return f.digests
}

// suggestFrom adds the candidates that the wanted parts have, without the index.
func (f *finder) suggestFrom(bySlot []*Part, wanted func(*Part) bool) error {
	f.segments = f.segments[:0]
	for slot, p := range bySlot {
		switch {
		case p == nil || !wanted(p) || p.LiveRows() == 0:
		case p.file == nil:
			f.suggestFromMemtable(slot, p)
		default:
			if len(f.box) == 0 {
				f.box = boxAround(&f.flat, f.box)
			}
			box, err := p.keyBox()
			if err != nil {
				return err
			}
			if box.meets(f.box) {
				f.segments = append(f.segments, boxedSegment{slot, box})
			}
		}
	}
	return f.suggestFromSegments(bySlot)
}

type boxedSegment struct {
	slot int
	box  keyBox
}

// suggestFromSegments shares them among the cores, if there is enough to do.
func (f *finder) suggestFromSegments(bySlot []*Part) error {
	workers := min(len(f.segments), len(f.segments)*f.flat.Len/searchesPerCore, runtime.GOMAXPROCS(0))
	if workers <= 1 {
		return f.search(bySlot, f.segments)
	}
	for len(f.helpers) < workers {
		f.helpers = append(f.helpers, new(finder))
	}
	digests := f.digest()
	err := inParallel(workers, func(worker int) error {
		h, n := f.helpers[worker], len(f.segments)
		h.flat, h.digests = f.flat, digests
		h.candidates.reset()
		return h.search(bySlot, f.segments[worker*n/workers:(worker+1)*n/workers])
	})
	for _, h := range f.helpers[:workers] {
		f.candidates.key, f.candidates.at = append(f.candidates.key, h.candidates.key...), append(f.candidates.at, h.candidates.at...)
	}
	return err
}

func (f *finder) search(bySlot []*Part, segments []boxedSegment) error {
	for _, s := range segments {
		for keys := range slices.Chunk(f.sieve.pick(&f.flat, s.box), searchedKeys) {
			if err := f.suggestFromOrder(s.slot, bySlot[s.slot], keys); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *finder) suggestFromOrder(slot int, p *Part, keys []uint32) error {
	d := p.newDigestReader(vector.DigestKind{})
	defer d.close()
	order, err := d.order()
	if err != nil {
		return err
	}
	digests := f.digest()
	f.ranges = vector.Resize(f.ranges, len(keys))
	for i, key := range keys {
		f.ranges[i] = vector.Range{Lowest: digests[key], Highest: digests[key]}
	}
	runs, _, err := d.searcher.Runs(order, f.ranges, d.gather)
	for i, run := range runs {
		for position := run.From; position < run.To; position++ {
			if row := order.Row(position); !p.deleted.has(row) {
				f.candidates.add(int(keys[i]), locate(slot, row))
			}
		}
	}
	return err
}

// suggestFromMemtable scans the memtable's digests past a filter of the wanted ones.
func (f *finder) suggestFromMemtable(slot int, p *Part) {
	const filterBits = 1 << 16
	var filter [filterBits / 64]uint64
	for _, digest := range f.digest() {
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
