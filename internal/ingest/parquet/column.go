package parquet

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/vector"
)

// A column reads one leaf of one row group, a page at a time.
type column struct {
	leaf  *node
	pages *pageReader
	left  int64 // entries in the pages still to come

	dictionary *stored
	entries    arrow.Array // the dictionary, if the leaf's values stay coded

	// The current page.
	inPage     int
	reps, defs runs[uint8]
	ahead      []uint8 // repetition levels that were read to find the end of a row
	aheadSpace [1024]uint8
	decode     valueDecoder
}

// A stretch is some rows of a column: an entry for each value, NULL and empty list, and the values alone.
type stretch struct {
	count      int
	reps, defs []uint8 // empty if the column has no such levels
	values     stored
	entries    arrow.Array // what values.codes refer to
}

// entryBytes is about what the levels, the offset and the code of an entry take.
const entryBytes = 16

// read fills s with the next rows.
func (c *column) read(s *stretch, rows int) error {
	s.count, s.reps, s.defs = 0, s.reps[:0], s.defs[:0]
	s.values.reset(c.leaf.shares.strings)
	for repeats := c.leaf.rep > 0; rows > 0 || repeats; {
		if c.inPage == 0 {
			if c.left <= 0 && rows == 0 {
				break
			}
			if err := c.nextPage(); err != nil {
				return err
			}
			continue
		}
		n := min(rows, c.inPage)
		if repeats {
			var err error
			if n, rows, err = c.readRepetitions(s, rows); err != nil {
				return err
			} else if n == 0 {
				break
			}
		} else {
			rows -= n
		}
		if err := c.readEntries(s, n); err != nil {
			return err
		}
	}
	s.entries = c.entries
	if len(s.reps) > 0 && s.reps[0] != 0 {
		return errors.New("a row starts in the middle of a list")
	}
	return nil
}

// readRepetitions takes entries of the page up to the start of the first row that is not wanted.
func (c *column) readRepetitions(s *stretch, wanted int) (n, stillWanted int, err error) {
	if len(c.ahead) == 0 {
		c.ahead = c.aheadSpace[:min(c.inPage, len(c.aheadSpace))]
		if err := c.reps.read(c.ahead); err != nil {
			return 0, 0, err
		}
	}
	for ; n < len(c.ahead) && (c.ahead[n] != 0 || wanted > 0); n++ {
		if c.ahead[n] == 0 {
			wanted--
		}
	}
	s.reps, c.ahead = append(s.reps, c.ahead[:n]...), c.ahead[n:]
	return n, wanted, nil
}

func (c *column) readEntries(s *stretch, n int) error {
	if c.inPage, s.count = c.inPage-n, s.count+n; s.count > arrowvec.MaxValues {
		return arrowvec.ErrTooManyValues
	}
	if s.count*c.leaf.width > maxBytes { // a NULL takes as much room as a value
		return errLargeBatch
	}
	if err := c.leaf.shares.entries.Need(s.count * (entryBytes + c.leaf.width)); err != nil {
		return err
	}
	if c.leaf.def > 0 {
		defs := extend(&s.defs, n)
		if err := c.defs.read(defs); err != nil {
			return err
		}
		n = bytes.Count(defs, []byte{c.leaf.def})
	}
	if n == 0 {
		return nil
	}
	return c.decode(&s.values, n)
}

func (c *column) nextPage() error {
	if c.left <= 0 {
		return errors.New("it has fewer rows than its row group")
	}
	p, err := c.pages.next(c.leaf.rep, c.leaf.def)
	if err != nil {
		return err
	}
	if p.isDictionary {
		return c.readDictionary(p)
	}
	c.inPage, c.left = p.count, c.left-int64(p.count)
	c.reps = runs[uint8]{data: p.reps, width: uint(bits.Len8(c.leaf.rep))}
	c.defs = runs[uint8]{data: p.defs, width: uint(bits.Len8(c.leaf.def))}
	// A page of NULLs may have no bytes for values, not even their header.
	c.decode = func(into *stored, n int) (err error) {
		if c.decode, err = c.decoder(p); err != nil {
			return err
		}
		return c.decode(into, n)
	}
	return nil
}

func (c *column) readDictionary(p page) error {
	if c.dictionary != nil || p.count > 8*len(p.values) {
		return errors.New("a dictionary is out of place, or of an impossible size")
	}
	if err := c.leaf.shares.dictionary.Need(len(p.values) + p.count*entryBytes); err != nil {
		return err
	}
	c.dictionary, p.encoding = new(stored), parquet.Encodings.Plain
	c.dictionary.reset(c.leaf.shares.dictionary)
	c.dictionary.bytes = make([]byte, 0, len(p.values))
	decode, err := c.decoder(p)
	if err == nil {
		err = decode(c.dictionary, p.count)
	}
	if err == nil && c.leaf.staysCoded() {
		c.entries = c.dictionary.strings(c.leaf.field.Type, p.count, nil)
	}
	return err
}

// finish checks that the row group's last row was the column's.
func (c *column) finish() error {
	c.pages.release()
	if c.inPage > 0 || c.left > 0 {
		return errors.New("it has more rows than its row group")
	}
	return nil
}

// extend lengthens a slice by n arbitrary values, and returns those.
func extend[T any](xs *[]T, n int) []T {
	at := len(*xs)
	*xs = slices.Grow(*xs, n)[:at+n]
	return (*xs)[at:]
}

// view is vector.Cast for the bytes in use.
func view[To, From any](xs []From) []To { return vector.Cast[To](slices.Clip(xs)) }
