package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Rows stay in the shape that they were written in. The code here shows them in that of the present definition.

// Alter makes def the table's definition. It takes time for each part, not for each row.
func (t *Table) Alter(def *catalog.Table) {
	l := t.patience.layoutOf(def)
	if !slices.EqualFunc(l.stored, t.stored, func(a, b catalog.Column) bool { return a.ID == b.ID && a.Type == b.Type }) {
		t.Seal()
	}
	t.layout, t.finder.layout, t.version = l, l, nil
	for _, p := range t.parts {
		p.layout, p.indexes, p.frozen = l, p.indexes.within(def), nil
	}
}

// conform returns an upsert's Batch as the present stored columns, and leaves it as it was.
func (l *layout) conform(e Edit) (*vector.Batch, error) {
	if e.Columns == nil {
		return e.Batch, nil
	}
	rows := &vector.Batch{Len: e.Batch.Len, Cols: make([]*vector.Vector, len(l.stored))}
	for i := range l.stored {
		c, at := &l.stored[i], i
		if at >= len(e.Columns) || e.Columns[at] != c.ID {
			at = slices.Index(e.Columns, c.ID)
		}
		switch {
		case at < 0:
			rows.Cols[i] = l.filled(c, rows.Len)
		case e.Batch.Cols[at].Type == c.Type:
			rows.Cols[i] = e.Batch.Cols[at]
		case catalog.Widens(e.Batch.Cols[at].Type, c.Type):
			rows.Cols[i] = e.Batch.Cols[at].Clone()
			widen(rows.Cols[i], c)
		default:
			return nil, catalog.ErrStale
		}
	}
	return rows, nil
}

// filled returns n rows of what a column holds in rows that are older than it.
func (l *layout) filled(c *catalog.Column, n int) *vector.Vector {
	return vector.Constant(n, l.fill(c))
}

func (l *layout) fill(c *catalog.Column) *vector.Vector {
	value, known := l.fills.Load(c.ID)
	if !known {
		value, _ = l.fills.LoadOrStore(c.ID, Fill(c))
	}
	return value.(*vector.Vector)
}

// Fill returns one row of what a column holds in rows that are older than it, in its present type.
func Fill(c *catalog.Column) *vector.Vector {
	v := c.Filling()
	widen(v, c)
	return v
}

// outdated returns nil for a column that the part holds in its present type. For any other it returns the
// column's definition, and whether the part is older than the column.
func (p *Part) outdated(id catalog.ColumnID) (c *catalog.Column, absent bool, err error) {
	if p.file != nil && p.file.err != nil {
		return nil, false, p.file.err
	}
	if id < 0 {
		return nil, false, nil
	}
	if c = p.byID[id]; c == nil {
		return nil, false, catalog.ErrStale
	}
	var written types.Type
	var present bool
	if p.file != nil {
		written, present, err = p.file.typeOf(p.access(), id)
	} else {
		written, present = p.memtable.typeOf(id)
	}
	switch {
	case err != nil:
		return nil, false, err
	case !present:
		return c, true, nil
	case written == c.Type:
		return nil, false, nil
	case catalog.Widens(written, c.Type):
		return c, false, nil
	}
	return nil, false, catalog.ErrStale
}

// holdsDropped reports whether a segment has a column that the table no longer has, or may have.
func (p *Part) holdsDropped() bool {
	columns, err := p.file.columns(p.access())
	return err != nil || slices.ContainsFunc(columns, func(c catalog.Column) bool { return c.ID > 0 && p.byID[c.ID] == nil })
}

// widenedDictionary returns one of the file's dictionaries in a column's present type. It is the same vector each
// time, since readers remember their work on a dictionary by its address.
func (f *File) widenedDictionary(dict *vector.Vector, to *catalog.Column) *vector.Vector {
	key := dictionaryKey{dict, to.Type}
	known, ok := f.dictionaries.Load(key)
	if !ok {
		known, _ = f.dictionaries.LoadOrStore(key, widened(dict, to))
	}
	return known.(*vector.Vector)
}

// widened is widen for a Flat vector that others share.
func widened(shared *vector.Vector, to *catalog.Column) *vector.Vector {
	v := new(vector.Vector)
	v.View(shared)
	widen(v, to)
	return v
}
