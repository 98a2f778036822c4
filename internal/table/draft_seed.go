package table

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Whether a versioned write takes effect depends on what is committed, and one past the horizon leaves the committed
// row in place. So a draft first copies the rows and markers that such writes will meet into its own tables, and then
// applies them just as their commit would.

// A Base is the committed state under a Draft. Both are nil if the transaction has truncated the table, and Markers
// is if the table has no version column.
type Base struct{ Rows, Markers *Version }

func (b Base) reached() int64 {
	if b.Rows == nil {
		return types.NegInfinity
	}
	return b.Rows.reached
}

// seed copies what the edits will meet and earlier ones have not.
func (c *draftState) seed(base Base, edits []Edit, times []int64) error {
	var guarded []Edit
	for i, e := range edits {
		if c.guards(e) || c.maySkip(e) && c.bringsExpired(e, c.timeLimit(c.own.reached, times[i])) {
			guarded = append(guarded, e)
		}
	}
	if len(guarded) == 0 || base.Rows == nil {
		return nil
	}
	if c.seededFrom = base; c.markers == nil && base.Markers != nil {
		c.markers = New(base.Markers.def, segment.MaxRows, 0)
	}
	return c.eachKeys(guarded, func(keys *vector.Batch) error {
		if c.markers != nil {
			if err := c.markers.copyFrom(base.Markers, keys, c.markers); err != nil {
				return err
			}
		}
		return c.own.copyFrom(base.Rows, keys, c.own, c.deleted)
	})
}

// copyFrom writes the rows that keys have in v, with their stamps, but for the keys that one of some tables has.
func (t *Table) copyFrom(v *Version, keys *vector.Batch, unless ...*Table) error {
	if v.failure != nil || v.live == 0 {
		return v.failure
	}
	f, bySlot := finder{layout: v.layout}, numbered(v.parts)
	wanted, err := f.find(bySlot, nil, keys)
	if err != nil {
		return err
	}
	for _, other := range unless {
		if err := other.prepareIndex(keysEdit(keys)); err != nil {
			return err
		}
		had, err := other.find(keys)
		if err != nil {
			return err
		}
		for i, at := range had {
			if at != nowhere {
				wanted[i] = nowhere
			}
		}
	}
	if _, wanted = compact(wanted); len(wanted) == 0 {
		return nil
	}
	var all, some vector.Batch
	err = readColumns(&all, len(wanted), slices.Concat(v.stored, stampColumns), func(id catalog.ColumnID, dst *vector.Vector) error {
		return f.groups.gather(bySlot, wanted, id, dst)
	})
	if err != nil {
		return err
	}
	width := len(v.stored)
	rows, times, sequences := &vector.Batch{Len: all.Len, Cols: all.Cols[:width]}, all.Cols[width].Ints, all.Cols[width+1].Ints
	order := vector.Sequence(nil, all.Len)
	slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(sequences[a], sequences[b]) })
	for t.version = nil; len(order) > 0; {
		first, n := order[0], 1
		for n < len(order) && sequences[order[n]] == sequences[first] {
			n++
		}
		some.Gather(rows, order[:n])
		stamp := Stamp{Sequence: uint64(sequences[first]), Time: times[first]}
		if err := t.upsertRows(&some, stamp, false); err != nil {
			return err
		}
		order = order[n:]
	}
	return nil
}
