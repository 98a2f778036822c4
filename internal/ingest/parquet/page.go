package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	maxBytes = 1 << 30 // of a page, a footer, a compressed buffer, or one column's strings in a batch

	readAhead = 64 << 10
)

// The kinds of page.
const (
	dataPage       = 0
	dictionaryPage = 2
	dataPageV2     = 3
)

var errShortPage = errors.New("a page ends before its values do")

func tooLarge(what string) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s is larger than 1 GiB", what)
}

// A page borrows from its pageReader until the next one is read.
type page struct {
	isDictionary       bool
	count              int // of entries, NULLs and empty lists included
	encoding           parquet.Encoding
	reps, defs, values []byte
}

// A pageReader reads the pages of one column of one row group. The library's verifies no checksums, and does not
// know Hadoop's LZ4.
type pageReader struct {
	src            *bufio.Reader
	protocol       thrift.TProtocol
	chunk          *metadata.ColumnChunkMetaData
	fileSize       int64
	share          *arrowvec.Share
	stored, opened []byte
}

var pageReaders = sync.Pool{New: func() any { return new(pageReader) }}

func newPageReader(file *io.SectionReader, chunk *metadata.ColumnChunkMetaData, share *arrowvec.Share) (*pageReader, error) {
	start := chunk.DataPageOffset()
	if at := chunk.DictionaryPageOffset(); chunk.HasDictionaryPage() && at > 0 && (at < start || start == 0) {
		start = at
	}
	// Early writers left the header of the dictionary page out of the size.
	const uncounted = 100
	size := chunk.TotalCompressedSize() + uncounted
	buffered := int(min(size, readAhead))
	if err := share.Need(buffered); err != nil {
		return nil, err
	}
	r := pageReaders.Get().(*pageReader)
	if r.src == nil || r.src.Size() < buffered {
		r.src = bufio.NewReaderSize(nil, buffered)
	}
	r.src.Reset(io.NewSectionReader(file, start, size))
	r.protocol = thrift.NewTCompactProtocolConf(&thrift.StreamTransport{Reader: r.src}, nil)
	r.chunk, r.fileSize, r.share = chunk, file.Size(), share
	return r, nil
}

func (r *pageReader) release() {
	r.src.Reset(nil)
	r.chunk = nil
	pageReaders.Put(r)
}

// next reads the next page of a column that has levels up to the given ones.
func (r *pageReader) next(maxRep, maxDef uint8) (page, error) {
	for {
		var header, detail record
		err := header.read(r.protocol, func(_ int16, t thrift.TType) (bool, error) {
			if t != thrift.STRUCT {
				return false, nil
			}
			return true, detail.read(r.protocol, nil)
		})
		if err != nil {
			return page{}, fmt.Errorf("the header of a page cannot be read: %w", err)
		}
		kind, size, storedSize, checksum := header.ints[1], int(header.ints[2]), int(header.ints[3]), uint32(header.ints[4])
		p := page{isDictionary: kind == dictionaryPage, count: int(detail.ints[1]), encoding: parquet.Encoding(detail.ints[2])}
		switch {
		case min(size, storedSize, p.count) < 0, int64(storedSize) > r.fileSize, !mayExpand(r.chunk.Compression(), storedSize, size):
			return p, errors.New("a page has an impossible size")
		case max(size, storedSize) > maxBytes:
			return p, tooLarge("a page")
		}
		if err := r.share.Need(storedSize + size); err != nil {
			return p, err
		}
		r.stored = vector.Resize(r.stored, storedSize)
		if _, err := io.ReadFull(r.src, r.stored); err != nil {
			return p, fmt.Errorf("a page is cut off: %w", err)
		}
		if header.seen[4] && crc32.ChecksumIEEE(r.stored) != checksum {
			return p, errors.New("a page does not match its checksum")
		}
		switch kind {
		case dictionaryPage:
			p.values, err = r.decompress(r.stored, size)
		case dataPage:
			if p.values, err = r.decompress(r.stored, size); err == nil {
				p.reps, err = p.cutLevels(maxRep, parquet.Encoding(detail.ints[4]))
			}
			if err == nil {
				p.defs, err = p.cutLevels(maxDef, parquet.Encoding(detail.ints[3]))
			}
		case dataPageV2:
			defs, reps := int(detail.ints[5]), int(detail.ints[6])
			if min(defs, reps) < 0 || reps+defs > min(size, storedSize) {
				return p, errShortPage
			}
			p.encoding, p.reps, p.defs, p.values = parquet.Encoding(detail.ints[4]), r.stored[:reps], r.stored[reps:][:defs], r.stored[reps+defs:]
			if compressed := !detail.seen[7] || detail.ints[7] != 0; compressed {
				p.values, err = r.decompress(p.values, size-reps-defs)
			}
		default: // the format asks readers to pass over pages that they do not know
			continue
		}
		return p, err
	}
}

func (p *page) cutLevels(highest uint8, encoding parquet.Encoding) (levels []byte, err error) {
	if highest == 0 {
		return nil, nil
	}
	if encoding != parquet.Encodings.RLE {
		return nil, sqlerr.Unsupported("Parquet's encoding %s for NULLs and lists", encoding)
	}
	levels, p.values, err = cutSized(p.values)
	return levels, err
}

// cutSized splits off bytes that follow their length.
func cutSized(data []byte) (first, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}
