package table

import (
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A limit says which rows have expired: those with a lower value in a column. A NULL is never past it.
type limit struct {
	column catalog.ColumnID
	lowest int64
}

var noLimit = limit{lowest: types.NegInfinity}

func (l limit) isNone() bool { return l.lowest == types.NegInfinity }

// limitAt goes by the time of writing in a hidden table with a Lifetime, and otherwise by the time column.
func (l *layout) limitAt(reached, now int64) limit {
	if l.def.Lifetime > 0 {
		return limit{catalog.WrittenAtColumn, l.def.Horizon(now)}
	}
	return l.timeLimit(reached, now)
}

// Expired returns the stamp of the newest row that has outlived the table's Lifetime, or the zero one.
func (v *Version) Expired() Stamp { return v.expired }

// HasExpiredRows reports whether Expire would find a row to remove at a given moment.
func (v *Version) HasExpiredRows(now int64) bool {
	lim := v.limitAt(v.reached, now)
	return !lim.isNone() && slices.ContainsFunc(v.parts, func(p *Part) bool { return p.hasPast(lim) })
}

// Expire deletes the rows that have expired by the time of a stamp, and returns their number. It goes on past a
// segment that it cannot read, whose error it returns.
func (t *Table) Expire(stamp Stamp) (removed int64, err error) {
	lim, live := t.limitAt(t.reached, stamp.Time), t.live
	if lim.isNone() {
		return 0, nil
	}
	for _, p := range t.parts {
		if partErr := sqlerr.Guard(func() error { return t.expire(p, lim) }); partErr != nil {
			err = partErr
		}
	}
	if t.live < live {
		t.HoldHorizon(stamp.Time)
		t.lastEdit, t.lastDelete = stamp.Sequence, stamp.Sequence
		t.shrinkIndex()
	}
	return live - t.live, err
}

func (t *Table) expire(p *Part, lim limit) error {
	var digests vector.Vector
	return p.eachPast(lim, func(rows []uint32) error {
		if t.def.Lifetime > 0 {
			if err := t.noteExpired(p, rows[len(rows)-1:]); err != nil {
				return err
			}
		}
		if p.indexed {
			if err := p.Gather(catalog.DigestColumn, rows, &digests); err != nil {
				return err
			}
		}
		for i, row := range rows {
			if t.remove(locate(p.slot, row)); p.indexed {
				t.index.remove(digests.Ints[i], locate(p.slot, row))
			}
		}
		return nil
	})
}

// noteExpired is given the last row of a block to expire. Tables with a Lifetime have no order_by, so it is the newest.
func (t *Table) noteExpired(p *Part, last []uint32) error {
	var stamp vector.Batch
	err := readColumns(&stamp, 1, stampColumns, func(id catalog.ColumnID, dst *vector.Vector) error { return p.Gather(id, last, dst) })
	if err == nil && uint64(stamp.Cols[1].Ints[0]) > t.expired.Sequence {
		t.expired = Stamp{Time: stamp.Cols[0].Ints[0], Sequence: uint64(stamp.Cols[1].Ints[0])}
	}
	return err
}

// eachPast visits the live rows that are past a limit, a block at a time. It reads no block that its bounds rule out.
func (p *Part) eachPast(lim limit, visit func(rows []uint32) error) error {
	if lim.isNone() || p.LiveRows() == 0 {
		return nil
	}
	earliest, _, err := p.Bounds(lim.column)
	if err != nil {
		return err
	}
	var column, flat vector.Vector
	var rows []uint32
	for b := range p.blocks() {
		if bound := rankAt(earliest, b); bound.known && bound.value >= lim.lowest || p.Deleted(b).Count() == p.blockRows(b) {
			continue
		}
		if err := p.Read(lim.column, b, &column); err != nil {
			return err
		}
		rows = rows[:0]
		times := column.Flat(&flat)
		for i, time := range times.Ints {
			if row := uint32(b*vector.BlockRows + i); time < lim.lowest && !isSet(times.Nulls, i) && !p.deleted.has(row) {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

var errFound = errors.New("a row is past the limit")

// hasPast reports whether eachPast would reach a row.
func (p *Part) hasPast(lim limit) bool {
	return errors.Is(sqlerr.Guard(func() error { return p.eachPast(lim, func([]uint32) error { return errFound }) }), errFound)
}
