package export

import (
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() { register(newColumnar, fileformat.Parquet, fileformat.Arrow, fileformat.ArrowStream) }

const (
	// A record batch ends with the row that reaches either limit.
	recordRows  = 16384
	recordBytes = 8 << 20
)

// columnar gathers rows into Arrow record batches, for Parquet or Arrow IPC.
type columnar struct {
	sink    sink
	records recordWriter

	pending *arrowvec.Gatherer
	bytes   int
	part    vector.Batch
	strings []int // the columns whose values vary in size
}

type recordWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// A sink keeps the destination's first error, which the libraries reword, and hides its Close, which they call.
type sink struct {
	w   io.Writer
	err error
}

func (s *sink) Write(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.w.Write(p)
	}
	return n, s.err
}

func newColumnar(w io.Writer, columns []Column, opts Options) (_ Writer, err error) {
	f := opts.Format
	if len(columns) == 0 {
		return nil, sqlerr.Unsupported("format %s for a result without columns", f)
	}
	c := &columnar{sink: sink{w: w}}
	fields, ts := make([]arrow.Field, len(columns)), make([]types.Type, len(columns))
	for i, name := range distinctNames(columns) {
		t := columns[i].Type
		fields[i], ts[i] = arrowvec.ExportField(name, t, f == fileformat.Parquet), t
		if t.Class() == types.StringClass {
			c.strings = append(c.strings, i)
		}
	}
	switch c.pending = arrowvec.NewGatherer(fields, ts); f {
	case fileformat.Parquet:
		c.records, err = newParquet(&c.sink, columns, fields)
	case fileformat.Arrow:
		c.records, err = ipc.NewFileWriter(&c.sink, ipc.WithSchema(c.pending.Schema()))
	default:
		c.records = ipc.NewWriter(&c.sink, ipc.WithSchema(c.pending.Schema()))
	}
	return c, cmp.Or(c.sink.err, err)
}

func (c *columnar) Write(rows *vector.Batch) error {
	for from := 0; from < rows.Len; {
		to, end := from, min(rows.Len, from+recordRows-c.pending.Len())
		for ; to < end && c.bytes < recordBytes; to++ {
			c.bytes += c.weight(rows, to)
		}
		c.part.Slice(rows, from, to)
		c.pending.Append(&c.part)
		if from = to; c.pending.Len() == recordRows || c.bytes >= recordBytes {
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// weight returns about the size of a row.
func (c *columnar) weight(rows *vector.Batch, row int) int {
	bytes := 8 * len(rows.Cols)
	for _, i := range c.strings {
		if column := rows.Cols[i]; !column.IsNull(row) {
			bytes += len(column.Strings[row])
		}
	}
	return bytes
}

func (c *columnar) flush() error {
	record, err := c.pending.Take()
	if err != nil {
		return err
	}
	err = c.records.Write(record)
	c.bytes = 0
	return cmp.Or(c.sink.err, err)
}

func (c *columnar) Close() error {
	if c.pending.Len() > 0 {
		if err := c.flush(); err != nil {
			return err
		}
	}
	err := c.records.Close()
	return cmp.Or(c.sink.err, err)
}
