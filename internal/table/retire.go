package table

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// NullValue stands for NULL among the Values of a Span, which takes a NULL and the least integer together.
const NullValue = math.MinInt64

// A Span names rows by when they were written and by one value, which hold wherever the rows lie.
type Span struct {
	Through uint64           // the last record whose rows it takes
	Column  catalog.ColumnID // of integers or times, or 0 to take rows whatever they hold
	Values  []int64          // ascending
}

// LastRetire returns the sequence number of the record that made or emptied the table, or last retired rows of it.
func (v *Version) LastRetire() uint64 { return v.lastRetire }

// Each visits the live rows of a span, up to a block at a time. The row numbers are valid until the next.
func (v *Version) Each(s Span, visit func(*Part, []uint32)) error { return s.each(v.parts, visit) }

// Retire deletes the rows of a span, from a table that nothing is looked up in. An error fails the table.
func (t *Table) Retire(s Span, stamp Stamp) error {
	if t.failure != nil {
		return t.failure
	}
	t.version = nil
	t.dropIndex()
	t.lastEdit, t.lastDelete, t.lastRetire = stamp.Sequence, stamp.Sequence, stamp.Sequence
	err := sqlerr.Guard(func() error {
		return s.each(t.parts, func(p *Part, rows []uint32) {
			for _, row := range rows {
				t.remove(locate(p.slot, row))
			}
		})
	})
	if err != nil {
		t.Fail(err)
	}
	return err
}

func (s Span) each(parts []*Part, visit func(*Part, []uint32)) (err error) {
	var rows []uint32
	var scratch [2]vector.Vector
	for _, p := range parts {
		var lowest, highest *vector.Vector
		if s.Column != 0 && p.LiveRows() > 0 {
			if lowest, highest, err = p.Bounds(s.Column); err != nil {
				return err
			}
		}
		for b := range p.blocks() {
			if p.Deleted(b).Count() == p.blockRows(b) || s.misses(rankAt(lowest, b), rankAt(highest, b)) {
				continue
			}
			if rows, err = s.rowsOf(p, b, rows[:0], &scratch); err != nil {
				return err
			}
			if len(rows) > 0 {
				visit(p, rows)
			}
		}
	}
	return nil
}

// misses reports whether a block with the given bounds is sure to hold none of the Values.
func (s Span) misses(lowest, highest rank) bool {
	if !lowest.known || !highest.known || len(s.Values) > 0 && s.Values[0] == NullValue {
		return false
	}
	i, _ := slices.BinarySearch(s.Values, lowest.value)
	return i == len(s.Values) || s.Values[i] > highest.value
}

// rowsOf appends the rows of one block that are in the span.
func (s Span) rowsOf(p *Part, block int, rows []uint32, scratch *[2]vector.Vector) ([]uint32, error) {
	stored, flat := &scratch[0], &scratch[1]
	if err := p.Read(catalog.SequenceColumn, block, stored); err != nil {
		return nil, err
	}
	for i, sequence := range stored.Flat(flat).Ints {
		if row := uint32(block*vector.BlockRows + i); uint64(sequence) <= s.Through && !p.deleted.has(row) {
			rows = append(rows, row)
		}
	}
	if s.Column == 0 {
		return rows, nil
	}
	if err := p.Read(s.Column, block, stored); err != nil {
		return nil, err
	}
	values, last := stored.Flat(flat), int64(NullValue)
	_, takesNulls := slices.BinarySearch(s.Values, last)
	taken := takesNulls
	rows = slices.DeleteFunc(rows, func(row uint32) bool {
		if value := SpanValue(values, int(row%vector.BlockRows)); value != last {
			last = value
			_, taken = slices.BinarySearch(s.Values, value)
		}
		return !taken
	})
	if !takesNulls || p.def.Role != catalog.LedgerRole {
		return rows, nil
	}
	// A replica or a recovery may have had to mark the ledger where the writer of the span did not. The mark has NULL
	// for its bucket, but stands for all of them.
	if err := p.Read(catalog.EntryKindColumn, block, stored); err != nil {
		return nil, err
	}
	kinds := stored.Flat(flat).Ints
	return slices.DeleteFunc(rows, func(row uint32) bool { return kinds[row%vector.BlockRows] == int64(catalog.AllDirtyEntry) }), nil
}

// SpanValue returns how a Span names one value of a Flat vector.
func SpanValue(values *vector.Vector, i int) int64 {
	if isSet(values.Nulls, i) {
		return NullValue
	}
	return values.Ints[i]
}
