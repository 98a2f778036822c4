package segment

import (
	"io"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/codec"
	"github.com/millrace-db/millrace/internal/vector"
)

// CopyZeroing writes the segment with 0 in all rows of an integer column outside the key. The other columns are
// checked and copied as they lie, which is many times quicker than encoding them again.
func (s *Segment) CopyZeroing(id catalog.ColumnID, out io.Writer) error {
	f, err := s.footer()
	if err != nil {
		return err
	}
	c := copier{from: s.file, to: &writer{out: out}}
	for i := range f.columns {
		if entry := &f.columns[i]; entry.ID == id {
			c.writeZeros(entry, s.rows)
		} else {
			c.copyColumn(entry)
		}
	}
	if f.Order = c.copy(f.Order); c.err != nil {
		return c.err
	}
	_, err = c.to.finish(f)
	return err
}

// A copier moves sections to another file, and keeps the first error in reading one.
type copier struct {
	from file
	to   *writer
	err  error
}

func (c *copier) read(s section) (data []byte) {
	if c.err == nil {
		data, c.err = c.from.checked(s)
	}
	return data
}

func (c *copier) copy(s section) section { return c.to.section(c.read(s)) }

func (c *copier) copyColumn(entry *columnEntry) {
	var directory []section
	for _, block := range vector.Cast[section](c.read(entry.Directory)) {
		directory = append(directory, c.copy(block))
	}
	entry.Dictionary = c.copy(entry.Dictionary)
	entry.Directory = c.to.section(vector.Cast[byte](directory))
	entry.Bounds = c.copy(entry.Bounds)
}

func (c *copier) writeZeros(entry *columnEntry, rows int) {
	var zeros vector.Vector
	zeros.SetPacked(entry.typ(), rows, vector.Codes{}, vector.Frame{Step: 1}, nil)
	encoder := codec.NewEncoder(entry.typ())
	encoder.Append(&zeros)
	*entry = c.to.column(entry.ID, entry.typ(), encoder)
}
