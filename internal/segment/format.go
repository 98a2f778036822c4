package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/codec"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	magic        = "MLRS"
	version      = 1
	trailerBytes = 16 // footer length, version, checksum, magic
	alignment    = 32 // of every section, so that no vector load straddles two cache lines
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	padding    [alignment]byte
)

// A section is a checksummed range of the file. A column's directory is an array of them.
type section struct {
	Offset   uint64
	Length   uint32
	Checksum uint32 // covers the padding too
}

func padded(length uint64) uint64 { return (length + alignment - 1) &^ (alignment - 1) }

// The footer is stored as its head, then its columns, then its key.
type footer struct {
	footerHead
	columns []columnEntry
	key     []catalog.ColumnID
}

type footerHead struct {
	Rows                uint32
	Columns, KeyColumns uint16
	Order               section
}

type columnEntry struct {
	ID                            catalog.ColumnID
	Kind                          types.Kind
	Mod                           int32
	Directory, Dictionary, Bounds section
}

func (e columnEntry) typ() types.Type { return types.Type{Kind: e.Kind, Mod: e.Mod} }

// A file is the bytes of a segment, and the name that errors give it.
type file struct {
	name string
	data []byte
}

func (f file) bytes(s section) []byte { return f.data[s.Offset:][:s.Length] }

// checked returns the bytes of a section if they match its checksum.
func (f file) checked(s section) ([]byte, error) {
	size, length := uint64(len(f.data)), padded(uint64(s.Length))
	if s.Offset > size || length > size-s.Offset {
		return nil, sqlerr.Corrupt(f.name, "the section at offset %d runs past its end", s.Offset)
	}
	if crc32.Checksum(f.data[s.Offset:][:length], castagnoli) != s.Checksum {
		return nil, sqlerr.Corrupt(f.name, "the section at offset %d fails its checksum", s.Offset)
	}
	return f.bytes(s), nil
}

func (f file) footer() (*footer, error) {
	end := len(f.data) - trailerBytes
	if end < 0 || !bytes.HasSuffix(f.data, []byte(magic)) {
		return nil, sqlerr.Corrupt(f.name, "it was cut short, or is not a segment")
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(f.data[end+4*i:]) }
	start := end - int(field(0))
	if start < 0 {
		return nil, sqlerr.Corrupt(f.name, "its footer is longer than the file")
	}
	if crc32.Checksum(f.data[start:end+8], castagnoli) != field(2) {
		return nil, sqlerr.Corrupt(f.name, "the footer at offset %d fails its checksum", start)
	}
	if field(1) > version {
		return nil, sqlerr.NewerFormat("file "+f.name, int(field(1)), version)
	}
	footer, err := decodeFooter(bytes.NewReader(f.data[start:end]))
	if err != nil {
		return nil, sqlerr.Corrupt(f.name, "the footer at offset %d is malformed: %v", start, err)
	}
	return footer, nil
}

func decodeFooter(r io.Reader) (*footer, error) {
	f := new(footer)
	if err := binary.Read(r, binary.LittleEndian, &f.footerHead); err != nil {
		return nil, err
	}
	f.columns, f.key = make([]columnEntry, f.Columns), make([]catalog.ColumnID, f.KeyColumns)
	if err := binary.Read(r, binary.LittleEndian, f.columns); err != nil {
		return nil, err
	}
	for _, entry := range f.columns {
		if !entry.Kind.Valid() {
			return nil, errors.New("a column has an unknown type")
		}
	}
	return f, binary.Read(r, binary.LittleEndian, f.key)
}

// A writer lays sections out one after another, and keeps its first error for finish. It leaves buffering to the store.
type writer struct {
	out    io.Writer
	offset uint64
	err    error
}

func (w *writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
	w.offset += uint64(len(data))
}

func (w *writer) section(data []byte) section {
	length := uint64(len(data))
	if length > math.MaxUint32 && w.err == nil {
		w.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "one write holds more than 4 GiB of text in one column").
			WithHint("Write fewer rows at a time.")
	}
	pad := padding[:padded(length)-length]
	s := section{w.offset, uint32(length), crc32.Update(crc32.Checksum(data, castagnoli), castagnoli, pad)}
	w.write(data)
	w.write(pad)
	return s
}

// column finishes an encoder and writes its sections.
func (w *writer) column(id catalog.ColumnID, t types.Type, encoder *codec.Encoder) columnEntry {
	encoded := encoder.Finish()
	directory := make([]section, len(encoded.Blocks))
	for i, block := range encoded.Blocks {
		directory[i] = w.section(block)
	}
	return columnEntry{
		ID: id, Kind: t.Kind, Mod: t.Mod,
		Dictionary: w.section(encoded.Dictionary),
		Directory:  w.section(vector.Cast[byte](directory)),
		Bounds:     w.section(vector.AppendBatch(nil, encoded.Bounds)),
	}
}

// finish writes the footer and the trailer, and returns the size of the file.
func (w *writer) finish(f *footer) (int64, error) {
	f.Columns, f.KeyColumns = uint16(len(f.columns)), uint16(len(f.key))
	var tail []byte
	for _, part := range []any{f.footerHead, f.columns, f.key} {
		var err error
		if tail, err = binary.Append(tail, binary.LittleEndian, part); err != nil {
			return 0, err
		}
	}
	tail = binary.LittleEndian.AppendUint32(tail, uint32(len(tail)))
	tail = binary.LittleEndian.AppendUint32(tail, version)
	tail = binary.LittleEndian.AppendUint32(tail, crc32.Checksum(tail, castagnoli))
	if w.write(append(tail, magic...)); w.err != nil {
		return 0, w.err
	}
	return int64(w.offset), nil
}
