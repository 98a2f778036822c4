package export

import (
	"encoding/binary"
	"io"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() { register(newBinary, fileformat.CopyBinary) }

// binaryHeader is the signature, no flags and no extension.
const binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// binaryRows writes COPY's binary format. The header goes out with what follows it, where drivers look for it.
type binaryRows struct {
	w        io.Writer
	printers []format.Printer
	pending  []byte
}

func newBinary(w io.Writer, columns []Column, _ Options) (Writer, error) {
	b := &binaryRows{w: w, pending: []byte(binaryHeader)}
	for _, c := range columns {
		b.printers = append(b.printers, format.BinaryPrinter(c.Type))
	}
	return b, nil
}

func (b *binaryRows) Write(rows *vector.Batch) error {
	for row := range rows.Len {
		tuple := binary.BigEndian.AppendUint16(b.pending, uint16(len(rows.Cols)))
		for i, column := range rows.Cols {
			tuple = append(tuple, 0xFF, 0xFF, 0xFF, 0xFF) // the length of a NULL
			if !column.IsNull(row) {
				start := len(tuple)
				tuple = b.printers[i](tuple, column, row)
				binary.BigEndian.PutUint32(tuple[start-4:], uint32(len(tuple)-start))
			}
		}
		b.pending = tuple[:0]
		if _, err := b.w.Write(tuple); err != nil {
			return err
		}
	}
	return nil
}

func (b *binaryRows) Close() error {
	_, err := b.w.Write(append(b.pending, 0xFF, 0xFF))
	return err
}
