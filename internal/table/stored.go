package table

import (
	"fmt"
	"slices"

	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/vector"
)

// Stored is a part as a manifest lists it: see docs/formats/manifest.md.
type Stored struct {
	Name    string         `json:"name"`
	Rows    int            `json:"rows"`
	Stamp   *Stamp         `json:"stamp,omitempty"`
	Deleted map[int][]byte `json:"deleted,omitempty"` // bitmaps by block, without trailing zero bytes
}

// Stored describes a part that has a File.
func (p *Part) Stored() Stored {
	s := Stored{Name: p.file.Name, Rows: p.rows, Stamp: p.stamp, Deleted: map[int][]byte{}}
	for b := range p.blocks() {
		raw := vector.Cast[byte](p.Deleted(b))
		for len(raw) > 0 && raw[len(raw)-1] == 0 {
			raw = raw[:len(raw)-1]
		}
		if len(raw) > 0 {
			s.Deleted[b] = slices.Clone(raw)
		}
	}
	return s
}

// Restore adds a part from a manifest to a table that has had no other use.
func (t *Table) Restore(s Stored, file *File) error {
	if s.Rows < 1 || s.Rows > segment.MaxRows {
		return fmt.Errorf("segment %s is listed with %d rows", s.Name, s.Rows)
	}
	p := &Part{layout: t.layout, file: file, rows: s.Rows, stamp: s.Stamp}
	p.deleted.blocks = make([]*blockBits, p.blocks())
	for b, raw := range s.Deleted {
		if b < 0 || b >= p.blocks() || 8*len(raw) > vector.BlockRows {
			return fmt.Errorf("segment %s is listed with deleted rows outside its blocks", s.Name)
		}
		bits := new(blockBits)
		copy(vector.Cast[byte](bits[:]), raw)
		for row := range vector.Bitmap(bits[:]).Ones() {
			if p.deleted.count++; row >= p.blockRows(b) {
				return fmt.Errorf("segment %s is listed with deleted rows past its end", s.Name)
			}
		}
		p.deleted.blocks[b] = bits
	}
	return t.add(p)
}
