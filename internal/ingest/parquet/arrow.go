package parquet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// An arrowFile hands out its record batches in slices. It releases nothing: the garbage collector does.
type arrowFile struct {
	schema []arrow.Field
	memory *boundedAllocator
	read   func() (arrow.RecordBatch, error) // io.EOF at the end

	record          arrow.RecordBatch
	done, batchRows int64 // of the record
}

func openArrow(content *io.SectionReader, allowance *arrowvec.Allowance) (source, error) {
	head, err := readBytes(content, 0, min(content.Size(), int64(len(ipc.Magic))))
	if err != nil {
		return nil, err
	}
	bounded := &boundedAllocator{Allocator: memory.NewGoAllocator(), fileSize: int(content.Size()), share: allowance.Share()}
	options := []ipc.Option{ipc.WithAllocator(bounded), ipc.WithBodySizeLimit(content.Size())}
	switch {
	case bytes.HasPrefix(head, []byte("FEA1")):
		return nil, sqlerr.Unsupported("version 1 of Feather").WithHint("Write it again as version 2, which is Arrow IPC.")
	case bytes.Equal(head, ipc.Magic):
		if err := vetFile(content); err != nil {
			return nil, err
		}
		r, err := ipc.NewFileReader(content, options...)
		if err != nil {
			return nil, err
		}
		next := 0
		return &arrowFile{schema: r.Schema().Fields(), memory: bounded, read: func() (arrow.RecordBatch, error) {
			if next++; next > r.NumRecords() {
				return nil, io.EOF
			}
			return r.RecordBatchAt(next - 1)
		}}, nil
	}
	if err := vetStream(content); err != nil {
		return nil, err
	}
	r, err := ipc.NewReader(bufio.NewReader(io.NewSectionReader(content, 0, content.Size())), options...)
	if err != nil {
		return nil, err
	}
	return &arrowFile{schema: r.Schema().Fields(), memory: bounded, read: func() (arrow.RecordBatch, error) {
		if !r.Next() {
			return nil, cmp.Or(r.Err(), io.EOF)
		}
		r.RecordBatch().Retain()
		return r.RecordBatch(), nil
	}}, nil
}

func (f *arrowFile) fields() []arrow.Field { return f.schema }

func (f *arrowFile) next(wanted []int) (b batch, last bool, err error) {
	for f.record == nil || f.done == f.record.NumRows() {
		f.memory.spent = 0
		if f.record, err = f.read(); err == io.EOF { //nolint:errorlint // a wrapped one is a message that was cut off
			return batch{}, true, nil
		} else if err != nil {
			return batch{}, true, err
		}
		var size int64
		for _, field := range wanted {
			column := f.record.Column(field)
			if int64(column.Len()) != f.record.NumRows() {
				return batch{}, true, errors.New("a column is not as long as its batch")
			}
			size += dataBytes(column.Data())
		}
		if f.record.NumRows() < 0 {
			return batch{}, true, errors.New("a batch has a negative length")
		}
		f.done, f.batchRows = 0, int64(batchRows(f.record.NumRows(), size))
	}
	record, from, to := f.record, f.done, min(f.done+f.batchRows, f.record.NumRows())
	f.done = to
	return batch{int(to - from), func(i int, _ *assembly) (arrow.Array, error) {
		return array.NewSlice(record.Column(wanted[i]), from, to), nil
	}}, false, nil
}

// dataBytes estimates what an array takes once it is decoded.
func dataBytes(data arrow.ArrayData) (size int64) {
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += int64(buffer.Len())
		}
	}
	for _, child := range data.Children() {
		size += dataBytes(child)
	}
	return max(size, 8*int64(data.Len()))
}

// A boundedAllocator stops the library from believing any size that a compressed buffer claims.
type boundedAllocator struct {
	memory.Allocator
	fileSize int
	share    *arrowvec.Share
	spent    int // on the current record batch
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Allocator.Allocate(a.checked(size)) }

func (a *boundedAllocator) Reallocate(size int, b []byte) []byte {
	return a.Allocator.Reallocate(a.checked(size), b)
}

// checked panics, which is the only way in which an Allocator can refuse.
func (a *boundedAllocator) checked(size int) int {
	switch a.spent += max(size, 0); {
	case size < 0, a.spent < 0, a.spent/zstdRatio > a.fileSize:
		panic(errors.New("a buffer has an impossible size"))
	case size > max(maxBytes, a.fileSize):
		panic(tooLarge("a compressed buffer"))
	}
	if err := a.share.Need(a.spent); err != nil {
		panic(err)
	}
	return size
}
