package table

import (
	"fmt"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Stored is a table's rows as a manifest lists them: see docs/formats/manifest.md.
type Stored struct {
	LastEdit   uint64       `json:"last_edit"`
	LastDelete uint64       `json:"last_delete"`
	LastRetire uint64       `json:"last_retire,omitempty"`
	Expired    Stamp        `json:"expired,omitzero"`
	Horizon    *int64       `json:"horizon,omitempty"`  // see Version.Reached
	Segments   []StoredPart `json:"segments,omitempty"` // oldest first
}

// A StoredPart is one segment with its deleted rows.
type StoredPart struct {
	Name    string         `json:"name"`
	Rows    int            `json:"rows"`
	Bytes   int            `json:"bytes,omitempty"` // so that a remote one need not be fetched to be opened
	Stamp   *Stamp         `json:"stamp,omitempty"`
	Deleted map[int][]byte `json:"deleted,omitempty"` // bitmaps by block, without trailing zero bytes

	Indexes    map[catalog.ColumnID]string `json:"indexes,omitempty"` // the names of its index files
	IndexBytes map[catalog.ColumnID]int    `json:"index_bytes,omitempty"`
}

// Stored describes v. It has flush turn each memtable into a segment, or nil if it has no live rows.
func (v *Version) Stored(flush func(*Part) (*Part, error)) (Stored, error) {
	s := Stored{LastEdit: v.lastEdit, LastDelete: v.lastDelete, LastRetire: v.lastRetire, Expired: v.expired}
	if v.reached != types.NegInfinity {
		s.Horizon = &v.reached
	}
	for _, p := range v.parts {
		if p.file != nil {
			s.Segments = append(s.Segments, p.listed())
		} else if flushed, err := flush(p); err != nil {
			return Stored{}, err
		} else if flushed != nil {
			s.Segments = append(s.Segments, flushed.listed())
		}
	}
	return s, nil
}

func (p *Part) listed() StoredPart {
	s := StoredPart{Name: p.file.Name, Rows: p.rows, Bytes: int(p.file.size()), Stamp: p.stamp, Deleted: map[int][]byte{}}
	s.Indexes, s.IndexBytes = p.indexes.listed()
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

// Restore gives a table that has had no other use its rows from a manifest.
func (t *Table) Restore(s Stored, open func(name string, rows int) *File) error {
	t.lastEdit, t.lastDelete, t.lastRetire, t.expired = s.LastEdit, s.LastDelete, s.LastRetire, s.Expired
	if s.Horizon != nil {
		t.reached = *s.Horizon
	}
	for _, part := range s.Segments {
		file := open(part.Name, part.Rows)
		file.settleSize(access{}, part.Bytes)
		if err := t.restore(part, file); err != nil {
			return err
		}
		for column, name := range part.Indexes {
			index := open(name, part.Rows)
			index.settleSize(access{}, part.IndexBytes[column])
			t.AddIndex(file, column, index)
		}
	}
	return nil
}

func (t *Table) restore(s StoredPart, file *File) error {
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
