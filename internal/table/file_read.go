package table

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// These read a File's segment, wherever it lies. For a broken one they return its error, except that it has no columns.

type blockBounds struct{ lowest, highest *vector.Vector }

func (f *File) typeOf(a access, column catalog.ColumnID) (t types.Type, present bool, _ error) {
	switch {
	case f.err != nil:
		return t, false, f.err
	case f.remote == nil:
		t, present = f.segment.Type(column)
		return t, present, nil
	}
	outline, err := f.remote.loadOutline(a)
	if err == nil {
		t, present = outline.Type(column)
	}
	return t, present, err
}

func (f *File) columns(a access) ([]catalog.Column, error) {
	switch {
	case f.err != nil:
		return nil, nil
	case f.remote == nil:
		return f.segment.Columns(), nil
	}
	outline, err := f.remote.loadOutline(a)
	if err != nil {
		return nil, err
	}
	return outline.Columns(), nil
}

func (f *File) outline(a access) (*segment.Outline, error) {
	switch {
	case f.err != nil:
		return nil, f.err
	case f.remote == nil:
		return f.segment.Outline()
	}
	return f.remote.loadOutline(a)
}

func (f *File) read(a access, column catalog.ColumnID, block int, dst *vector.Vector) error {
	switch {
	case f.err != nil:
		return f.err
	case f.remote == nil:
		return f.segment.Read(column, block, dst)
	}
	return f.remote.read(a, func(held *resident) error { return held.segment.Read(column, block, dst) })
}

func (f *File) gather(a access, column catalog.ColumnID, rows []uint32, dst *vector.Vector) error {
	switch {
	case f.err != nil:
		return f.err
	case f.remote == nil:
		return f.segment.Gather(column, rows, dst)
	}
	return f.remote.read(a, func(held *resident) error { return held.segment.Gather(column, rows, dst) })
}

func (f *File) bounds(a access, column catalog.ColumnID) (lowest, highest *vector.Vector, err error) {
	switch {
	case f.err != nil:
		return nil, nil, f.err
	case f.remote == nil:
		return f.segment.Bounds(column)
	}
	b, err := f.remote.loadBounds(a, column)
	return b.lowest, b.highest, err
}

// knowsBounds reports whether bounds would answer from memory, or from a file that is mapped.
func (f *File) knowsBounds(column catalog.ColumnID) bool {
	if f.remote == nil {
		return true
	}
	outline := f.remote.outline.Load()
	if outline == nil {
		return false
	}
	_, present := outline.Type(column)
	_, known := f.remote.bounds.Load(column)
	return known || !present
}

func (f *File) order(a access) (order *segment.Order, _ error) {
	switch {
	case f.err != nil:
		return nil, f.err
	case f.remote == nil:
		return f.segment.Order()
	}
	err := f.remote.read(a, func(held *resident) (err error) {
		order, err = held.segment.Order()
		return err
	})
	return order, err
}

func (f *File) verify(a access) error {
	switch {
	case f.err != nil:
		return f.err
	case f.remote == nil:
		return f.segment.Verify()
	}
	return f.remote.read(a, func(held *resident) error { return held.segment.Verify() })
}
