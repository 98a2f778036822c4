package table

import (
	"cmp"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Draft is a transaction's uncommitted edits to one table. It is a value: Add returns a longer one, and
// leaves the receiver as it was. Only the longest of a line may be added to. Reading is safe for concurrent use.
//
// Nothing is worked out until somebody reads, and then only for the edits that are new since the last read.
type Draft struct {
	edits []Edit
	times []int64
	cache *draftCache
}

type draftCache struct {
	mu          sync.Mutex
	*draftState // nil until the first read
}

// A draftState is what some edits come to under one definition.
type draftState struct {
	*layout
	applied int    // edits that are in own and deleted
	own     *Table // the rows that the edits leave
	deleted *Table // every key that they delete

	markers    *Table // copies of those that the edits meet; nil until versions have a say
	seededFrom Base

	base   *Version
	masked []*Part // the parts of base, by slot, without the keys of the first hidden edits
	hidden int
}

func newDraftState(def *catalog.Table, base Base) *draftState {
	own := New(def, segment.MaxRows, 0)
	own.reached = base.reached()
	return &draftState{layout: own.layout, own: own, deleted: own.newKeySet()}
}

// NewDraft returns a Draft with no edits.
func NewDraft() Draft { return Draft{cache: new(draftCache)} }

// Add returns d with one more edit, whose rows show the given time until they are committed.
func (d Draft) Add(e Edit, time int64) Draft {
	return Draft{edits: append(d.edits, e), times: append(d.times, time), cache: d.cache}
}

// read runs work on a state that holds exactly d's edits, in the shape of def.
func (d Draft) read(def *catalog.Table, base Base, work func(c *draftState) error) error {
	d.cache.mu.Lock()
	defer d.cache.mu.Unlock()
	c := d.cache.draftState
	if c == nil || c.def != def || c.seededFrom.Rows != nil && c.seededFrom != base || c.own.reached != base.reached() {
		c = newDraftState(def, base)
		d.cache.draftState = c
	} else if c.applied > len(d.edits) {
		c = newDraftState(def, base)
	}
	if err := c.seed(base, d.edits[c.applied:], d.times[c.applied:]); err != nil {
		return err
	}
	for ; c.applied < len(d.edits); c.applied++ {
		e := d.edits[c.applied]
		e.Markers = c.markers
		_, err := c.own.Apply(e, Stamp{Time: d.times[c.applied]})
		if err == nil && e.Delete {
			_, err = c.deleted.Apply(c.keysOf(e), Stamp{})
		}
		if err != nil {
			return err
		}
	}
	return work(c)
}

// Over returns base, whose definition is def, as the edits would leave it.
func (d Draft) Over(def *catalog.Table, base Base) (*Version, error) {
	result := new(Version)
	return result, d.read(def, base, func(c *draftState) error {
		result.layout = c.layout
		if base.Rows != nil {
			if err := c.mask(base.Rows, d.edits); err != nil {
				return err
			}
			for _, p := range c.masked[1:] {
				result.parts = append(result.parts, p.freeze())
			}
		}
		result.parts = append(result.parts, c.own.Version().parts...)
		for _, p := range result.parts {
			result.live += int64(p.LiveRows())
		}
		return nil
	})
}

func (c *draftState) mask(base *Version, edits []Edit) error {
	if c.base != base {
		c.base, c.masked, c.hidden = base, []*Part{nil}, 0
		for _, p := range base.parts {
			private := *p
			c.masked = append(c.masked, &private)
		}
	}
	pending := slices.DeleteFunc(slices.Clone(edits[c.hidden:]), c.appends)
	var keys int64
	for _, e := range pending {
		keys += e.Rows()
	}
	mask := c.maskByKey
	if keys*int64(len(base.parts))*searchCost > base.live*indexCost {
		mask = c.maskByScan
	}
	if keys > 0 && base.live > 0 {
		if err := mask(pending); err != nil {
			return err
		}
	}
	c.hidden = len(edits)
	return nil
}

// maskByKey looks for each of the edits' keys in the base.
func (c *draftState) maskByKey(edits []Edit) error {
	f := finder{layout: c.layout}
	return c.eachKeys(edits, func(keys *vector.Batch) error {
		found, err := f.find(c.masked, nil, keys)
		for _, at := range found {
			if at != nowhere {
				c.masked[at.slot()].hide(at.row())
			}
		}
		return err
	})
}

// maskByScan looks for each of the base's keys among those of the edits.
func (c *draftState) maskByScan(edits []Edit) error {
	named := c.newKeySet()
	for _, e := range edits {
		if _, err := named.Apply(c.keysOf(e), Stamp{}); err != nil {
			return err
		}
	}
	var keys vector.Batch
	for _, p := range c.masked[1:] {
		for b := range p.blocks() {
			if err := p.readKeys(b, &keys); err != nil {
				return err
			}
			if err := named.prepareIndex(keysEdit(&keys)); err != nil {
				return err
			}
			found, err := named.find(&keys)
			if err != nil {
				return err
			}
			for row, at := range found {
				if at != nowhere {
					p.hide(uint32(b*vector.BlockRows + row))
				}
			}
		}
	}
	return nil
}

// Lookup finds the rows of keys. It asks committed, unless that is nil, for those that no edit names.
func (d Draft) Lookup(def *catalog.Table, base Base, keys *vector.Batch, committed func(*vector.Batch) (Found, error)) (Found, error) {
	var own, deleted Found
	err := d.read(def, base, func(c *draftState) (err error) {
		if own, _, err = c.own.Lookup(keys, def, 0); err == nil {
			deleted, _, err = c.deleted.Lookup(keys, c.deleted.def, 0)
		}
		return err
	})
	if err != nil || committed == nil {
		return own, err
	}
	untouched := vector.Bitmap(nil).Filled(keys.Len)
	for _, key := range slices.Concat(own.Keys, deleted.Keys) {
		untouched.Unset(int(key))
	}
	var asked vector.Selection
	if asked.Set(untouched); asked.Count == 0 {
		return own, nil
	}
	var rest vector.Batch
	rest.Select(keys, &asked)
	old, err := committed(&rest)
	if err != nil {
		return Found{}, err
	}
	for _, key := range old.Keys {
		own.Keys = append(own.Keys, asked.Rows()[key])
	}
	own.Rows.Append(old.Rows)
	order := vector.Sequence(nil, len(own.Keys))
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(own.Keys[a], own.Keys[b]) })
	slices.Sort(own.Keys)
	rows := vector.NewBatch(own.Rows.Types())
	rows.AppendRows(own.Rows, order)
	return Found{Keys: own.Keys, Rows: rows}, nil
}
