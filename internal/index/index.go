// Package index writes and searches the immutable file that finds a segment's rows by one column.
//
// An index is a sorted list of entries, each a row number with a 64-bit rank. For most types a row has one entry,
// whose rank orders as its value does. For arrays and jsonb it has one for each Term. Values are not copied: where
// ranks tie, a search reads them from the segment.
//
// A search may name too many rows, never too few, so callers still filter them. That holds for a damaged file too:
// it declines to answer, and Damage says why. An Index is safe for concurrent use. The format is described in
// docs/formats/index.md.
package index

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"path/filepath"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	magic     = "MLRX"
	version   = 1
	pageBytes = 4096 // of the body, under one checksum

	// A group of entries fills a cache line. Only its first has its whole rank stored, as the group's mark.
	groupEntries = 16
	rowBits      = 20
	rowMask      = 1<<rowBits - 1
	tailBits     = 32 - rowBits // say where an entry's rank lies between its group's mark and the next
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type header struct {
	Magic    [4]byte
	Checksum uint32 // of what follows, up to the body
	Version  uint32
	Rows     uint32
	Entries  uint32
	ScanWork uint32 // see Write
	Prefix   uint32 // the length of what all strings begin with, which ranks leave out
	Kind     types.Kind
	Overfull bool // the rows have too many terms, so none is listed
	_        [2]byte
}

const headerBytes = 32

func (h *header) groups() int { return (int(h.Entries) + groupEntries - 1) / groupEntries }

// The body is the entries in whole groups, then the marks and the last rank.
func (h *header) marksAt() int   { return 4 * groupEntries * h.groups() }
func (h *header) bodyBytes() int { return h.marksAt() + 8*(h.groups()+1) }
func (h *header) pages() int     { return (h.bodyBytes() + pageBytes - 1) / pageBytes }
func (h *header) prefixAt() int  { return headerBytes + 4*h.pages() }
func (h *header) bodyAt() int    { return (h.prefixAt() + int(h.Prefix) + 63) &^ 63 }

// tail returns the leading bits of a rank's distance from the mark before it.
func tail(rank, mark, nextMark uint64) uint32 {
	return uint32((rank - mark) >> max(0, bits.Len64(nextMark-mark)-tailBits))
}

// An Index is an open index file.
type Index struct {
	header
	name      string
	prefix    string
	body      []byte
	entries   []uint32
	marks     []uint64
	checksums []uint32
	last      *byte // of those that are not zero
	verified  []atomic.Bool
	damage    atomic.Pointer[error]
}

// Open reads the header of the index in data, which must not change and belongs to a segment of so many rows.
func Open(name string, rows int, data []byte) (*Index, error) {
	x := &Index{name: name}
	if _, err := binary.Decode(data, binary.LittleEndian, &x.header); err != nil || string(x.Magic[:]) != magic {
		return nil, sqlerr.Corrupt(name, "it was cut short, or is not an index")
	}
	switch {
	case x.Version > version:
		return nil, sqlerr.NewerFormat("file "+name, int(x.Version), version)
	case len(data) != x.bodyAt()+x.bodyBytes():
		return nil, sqlerr.Corrupt(name, "it has %d bytes, and should have %d", len(data), x.bodyAt()+x.bodyBytes())
	case crc32.Checksum(data[8:x.bodyAt()], castagnoli) != x.Checksum:
		return nil, sqlerr.Corrupt(name, "its header fails its checksum")
	case int(x.Rows) != rows || !x.Kind.Valid():
		return nil, sqlerr.Corrupt(name, "it does not belong to its segment")
	}
	x.checksums, x.verified = vector.Cast[uint32](data[headerBytes:x.prefixAt()]), make([]atomic.Bool, x.pages())
	x.prefix, x.body = vector.AsString(data[x.prefixAt():][:x.Prefix]), data[x.bodyAt():]
	x.entries, x.marks = vector.Cast[uint32](x.body[:x.marksAt()])[:x.Entries], vector.Cast[uint64](x.body[x.marksAt():])
	x.last = &data[len(bytes.TrimRight(data, "\x00"))-1]
	return x, nil
}

// Fits reports whether a column that has been widened to t still has the ranks that it was indexed by.
func (x *Index) Fits(t types.Type) bool {
	return x.Kind.Class() == t.Class() && (x.Kind == types.Date) == (t.Kind == types.Date)
}

// Uncoded returns how many values a scan of the column must test one by one, for each row.
func (x *Index) Uncoded() float64 { return float64(x.ScanWork) / float64(x.Rows) }

// Damage returns what searches have found wrong with the file, or nil.
func (x *Index) Damage() error {
	if err := x.damage.Load(); err != nil {
		return *err
	}
	return nil
}

// verify checks the page at an offset of the body, unless that was done before. Whoever reads on regardless stays
// within bounds, and asks for Damage in the end.
func (x *Index) verify(offset int) {
	if page := offset / pageBytes; !x.verified[page].Load() {
		x.verifyPage(page)
	}
}

func (x *Index) verifyPage(page int) {
	if crc32.Checksum(x.body[page*pageBytes:min((page+1)*pageBytes, len(x.body))], castagnoli) != x.checksums[page] {
		x.damage.CompareAndSwap(nil, new(error(sqlerr.Corrupt(x.name, "the page at offset %d fails its checksum", x.bodyAt()+page*pageBytes))))
	}
	x.verified[page].Store(true)
}

// guard runs a search. It reports whether the file has proved sound, and returns any error that is not the file's.
func (x *Index) guard(search func() error) (sound bool, err error) {
	if x.Damage() != nil {
		return false, nil
	}
	err = sqlerr.Guard(func() error {
		if *x.last == 0 { // pages that have been verified would read as zeros
			return sqlerr.Corrupt(x.name, "it was cut short")
		}
		return search()
	})
	if err != nil && filepath.Base(sqlerr.From(err).File) == x.name {
		x.damage.CompareAndSwap(nil, new(err))
	}
	if x.Damage() != nil {
		return false, nil
	}
	return err == nil, err
}
