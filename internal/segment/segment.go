// Package segment writes and reads the immutable file that holds up to about a million rows of one table.
//
// It knows nothing of files: a Builder writes to an io.Writer, and Open reads bytes that the caller mapped.
// What a Segment hands out points into those bytes and is valid while they stay mapped, unless it was opened
// with OpenEvictable. Every section has a checksum, verified at first touch, so damage gives an XX001 error that names
// the file and never a wrong answer. A Segment is safe for concurrent use. The format is described in
// docs/formats/segment.md.
package segment

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/codec"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Segment is an open segment file.
type Segment struct {
	file
	rows    int
	columns []catalog.Column
	key     []catalog.ColumnID
	byID    map[catalog.ColumnID]*column
	order   func() (*Order, error)
	charge  func(bytes int) // nil unless it is evictable
}

// A column loads each of its parts when a reader first needs it.
type column struct {
	typ      types.Type
	contents func() (*contents, error)
	bounds   func() (*vector.Batch, error)
}

// contents is what it takes to read a column's blocks.
type contents struct {
	blocks   []section
	verified []atomic.Bool
	codec.Decoder

	mu       sync.Mutex      // held to verify a block
	gatherer *codec.Gatherer // has the verified blocks
	unseen   atomic.Int32    // how many are not
}

// Open reads the footer of the segment in data, which must not change. The name is for error messages.
func Open(name string, data []byte) (*Segment, error) {
	f := file{name, data}
	footer, err := f.footer()
	if err != nil {
		return nil, err
	}
	s := &Segment{file: f, rows: int(footer.Rows), key: footer.key, byID: map[catalog.ColumnID]*column{}}
	s.order = sync.OnceValues(func() (*Order, error) { return s.loadOrder(footer.Order) })
	for _, entry := range footer.columns {
		s.columns = append(s.columns, catalog.Column{ID: entry.ID, Type: entry.typ()})
		s.byID[entry.ID] = &column{
			typ:      entry.typ(),
			contents: sync.OnceValues(func() (*contents, error) { return s.loadContents(entry) }),
			bounds:   sync.OnceValues(func() (*vector.Batch, error) { return s.loadBounds(entry.Bounds) }),
		}
	}
	return s, nil
}

// Rows returns the number of rows.
func (s *Segment) Rows() int { return s.rows }

// Blocks returns the number of blocks in each column. All but the last have vector.BlockRows rows.
func (s *Segment) Blocks() int { return (s.rows + vector.BlockRows - 1) / vector.BlockRows }

// Size returns the length of the file in bytes.
func (s *Segment) Size() int64 { return int64(len(s.data)) }

// Columns returns the ids and types of the columns as they were written. The caller must not change them.
func (s *Segment) Columns() []catalog.Column { return s.columns }

// Type returns the type that a column was written with, and whether the segment has that column.
func (s *Segment) Type(id catalog.ColumnID) (types.Type, bool) {
	if c, ok := s.byID[id]; ok {
		return c.typ, true
	}
	return types.Type{}, false
}

// Read makes dst one block of one column, in its stored form. It may use dst's own memory.
func (s *Segment) Read(id catalog.ColumnID, block int, dst *vector.Vector) error {
	c, err := s.contents(id)
	if err != nil {
		return err
	}
	if err := s.verify(c, block); err != nil {
		return err
	}
	return s.blame(c.Decode(s.lasting(c.blocks[block]), dst))
}

// Gather makes dst a Flat vector of the given rows, which count from the start of the segment and may come
// in any order. It decodes only those rows, and borrows their strings.
func (s *Segment) Gather(id catalog.ColumnID, rows []uint32, dst *vector.Vector) error {
	c, err := s.contents(id)
	if err != nil {
		return err
	}
	if c.unseen.Load() > 0 {
		for _, row := range rows {
			if err := s.verify(c, int(row/vector.BlockRows)); err != nil {
				return err
			}
		}
	}
	err = c.gatherer.Gather(rows, dst)
	if s.isEvictable() && c.Type.Class() == types.StringClass {
		s.detach(dst.Strings)
	}
	return s.blame(err)
}

// Bounds returns two Flat vectors with a row for each block: no value in the block is below the first or
// above the second. A NULL bound is unknown.
func (s *Segment) Bounds(id catalog.ColumnID) (lowest, highest *vector.Vector, err error) {
	c, ok := s.byID[id]
	if !ok {
		return nil, nil, s.noColumn(id)
	}
	bounds, err := c.bounds()
	if err != nil {
		return nil, nil, err
	}
	return bounds.Cols[0], bounds.Cols[1], nil
}

// Verify checks every byte of the file against its checksum, whether or not it was checked before.
func (s *Segment) Verify() error {
	footer, err := s.footer()
	if err != nil {
		return err
	}
	sections := []section{footer.Order}
	for _, entry := range footer.columns {
		directory, err := s.checked(entry.Directory)
		if err != nil {
			return err
		}
		sections = append(append(sections, entry.Dictionary, entry.Bounds), vector.Cast[section](directory)...)
	}
	for _, section := range sections {
		if _, err := s.checked(section); err != nil {
			return err
		}
	}
	return nil
}

func (s *Segment) contents(id catalog.ColumnID) (*contents, error) {
	c, ok := s.byID[id]
	if !ok {
		return nil, s.noColumn(id)
	}
	if err := s.checkWhole(); err != nil {
		return nil, err
	}
	return c.contents()
}

// checkWhole notices a file that has been cut short since it was mapped. The rest of the page at the cut then reads as
// zeros, with no fault, in blocks that have passed their checksums.
func (f file) checkWhole() error {
	if f.data[len(f.data)-1] == 0 {
		return sqlerr.Corrupt(f.name, "it was cut short")
	}
	return nil
}

// verify checks a block and gives it to the gatherer, unless that was done before.
func (s *Segment) verify(c *contents, block int) error {
	if c.verified[block].Load() {
		return nil
	}
	at := c.blocks[block]
	if _, err := s.checked(at); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.verified[block].Load() {
		c.gatherer.Add(block, int(at.Offset), int(at.Length))
		c.verified[block].Store(true)
		c.unseen.Add(-1)
	}
	return nil
}

func (s *Segment) loadContents(entry columnEntry) (*contents, error) {
	directory, err := s.checked(entry.Directory)
	if err != nil {
		return nil, err
	}
	dictionary, err := s.checked(entry.Dictionary)
	if err != nil {
		return nil, err
	}
	blocks := vector.Cast[section](directory)
	if len(blocks) != s.Blocks() {
		return nil, sqlerr.Corrupt(s.name, "column %d has %d blocks for %d rows", entry.ID, len(blocks), s.rows)
	}
	c := &contents{blocks: blocks}
	if s.isEvictable() {
		var bytes int
		if c.Decoder, bytes = codec.NewOwningDecoder(entry.typ(), dictionary); bytes > 0 {
			s.charge(bytes)
		}
	} else {
		c.Decoder = codec.NewDecoder(entry.typ(), dictionary)
	}
	c.verified, c.gatherer = make([]atomic.Bool, len(blocks)), codec.NewGatherer(&c.Decoder, s.data, len(blocks))
	c.unseen.Store(int32(len(blocks)))
	return c, nil
}

func (f file) loadBounds(at section) (*vector.Batch, error) {
	encoded, err := f.checked(at)
	if err != nil {
		return nil, err
	}
	bounds, _, err := vector.ReadBatch(encoded)
	if err == nil && len(bounds.Cols) != 2 {
		err = vector.ErrMalformed
	}
	return bounds, f.blame(err)
}

// blame turns a failure to decode into an error that names the file.
func (f file) blame(err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.Corrupt(f.name, "%v", err)
}

func (f file) noColumn(id catalog.ColumnID) error {
	return sqlerr.New(sqlerr.InternalError, "segment %s has no column %d", f.name, id)
}
