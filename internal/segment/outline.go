package segment

import (
	"encoding/binary"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The footer of up to about 270 columns is read in one go.
const usualTailBytes = 16 << 10

// An Outline is what a segment's footer says. It borrows nothing, so it can stand in for a segment that is far away.
type Outline struct {
	name    string
	size    int64
	rows    int
	columns []catalog.Column
	entries map[catalog.ColumnID]columnEntry
}

// A RangeReader returns some bytes of a segment's file.
type RangeReader func(offset, length int64) ([]byte, error)

// ReadOutline reads only the end of a segment of the given size.
func ReadOutline(name string, size int64, read RangeReader) (*Outline, error) {
	length := min(size, usualTailBytes)
	tail, err := read(size-length, length)
	if err == nil && length >= trailerBytes {
		needed := trailerBytes + int64(binary.LittleEndian.Uint32(tail[length-trailerBytes:]))
		if length < needed && needed <= size {
			tail, err = read(size-needed, needed)
		}
	}
	if err != nil {
		return nil, err
	}
	return file{name, tail}.outline(size)
}

// Outline returns that of the segment.
func (s *Segment) Outline() (*Outline, error) { return s.outline(s.Size()) }

func (f file) outline(size int64) (*Outline, error) {
	footer, err := f.footer()
	if err != nil {
		return nil, err
	}
	o := &Outline{name: f.name, size: size, rows: int(footer.Rows), entries: map[catalog.ColumnID]columnEntry{}}
	for _, entry := range footer.columns {
		o.columns, o.entries[entry.ID] = append(o.columns, catalog.Column{ID: entry.ID, Type: entry.typ()}), entry
	}
	return o, nil
}

// Rows is as for a Segment.
func (o *Outline) Rows() int { return o.rows }

// Size is as for a Segment.
func (o *Outline) Size() int64 { return o.size }

// Columns is as for a Segment.
func (o *Outline) Columns() []catalog.Column { return o.columns }

// Type is as for a Segment.
func (o *Outline) Type(id catalog.ColumnID) (types.Type, bool) {
	entry, ok := o.entries[id]
	return entry.typ(), ok
}

// ColumnBytes returns how much of the file each column takes. They lie one after the other, and each ends with its bounds.
func (o *Outline) ColumnBytes() map[catalog.ColumnID]int64 {
	sizes, start := make(map[catalog.ColumnID]int64, len(o.columns)), int64(0)
	for _, c := range o.columns {
		last := o.entries[c.ID].Bounds
		end := int64(last.Offset + padded(uint64(last.Length)))
		sizes[c.ID], start = end-start, end
	}
	return sizes
}

// ReadBounds is Segment.Bounds, and reads nothing else.
func (o *Outline) ReadBounds(id catalog.ColumnID, read RangeReader) (lowest, highest *vector.Vector, err error) {
	part := file{name: o.name}
	entry, ok := o.entries[id]
	if !ok {
		return nil, nil, part.noColumn(id)
	}
	at, length := entry.Bounds, padded(uint64(entry.Bounds.Length))
	if length == 0 || at.Offset > uint64(o.size) || length > uint64(o.size)-at.Offset {
		return nil, nil, sqlerr.Corrupt(o.name, "the bounds of column %d lie outside it", id)
	}
	if part.data, err = read(int64(at.Offset), int64(length)); err != nil {
		return nil, nil, err
	}
	at.Offset = 0
	bounds, err := part.loadBounds(at)
	if err != nil {
		return nil, nil, err
	}
	return bounds.Cols[0], bounds.Cols[1], nil
}
