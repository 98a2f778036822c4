// Package spill keeps batches on disk for a query that has run out of memory.
//
// Its file loses its name as soon as it is open, so nothing is left behind however the process ends.
package spill

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A File holds all that one query spills. It is created by the first Write, and is safe for concurrent use.
type File struct {
	open    func() (*os.File, error)
	file    *os.File
	size    atomic.Int64
	buffers sync.Pool
}

// An Extent is where one batch lies.
type Extent struct {
	offset   int64
	length   int
	checksum uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// New returns a file in dir, or in the system's temporary directory if dir is empty.
func New(dir string) *File {
	f := &File{buffers: sync.Pool{New: func() any { return new([]byte) }}}
	f.open = sync.OnceValues(func() (_ *os.File, err error) {
		if f.file, err = os.CreateTemp(dir, "spill-"); err == nil {
			_ = os.Remove(f.file.Name()) // where an open file cannot be removed, Close does it
		}
		return f.file, err
	})
	return f
}

// Write stores a batch.
func (f *File) Write(b *vector.Batch) (Extent, error) {
	file, err := f.open()
	if err != nil {
		return Extent{}, err
	}
	buffer := f.buffers.Get().(*[]byte)
	defer f.buffers.Put(buffer)
	data := vector.AppendBatch((*buffer)[:0], b)
	*buffer = data
	at := Extent{f.size.Add(int64(len(data))) - int64(len(data)), len(data), crc32.Checksum(data, castagnoli)}
	_, err = file.WriteAt(data, at.offset)
	return at, err
}

// Read returns a Flat batch that borrows nothing.
func (f *File) Read(at Extent) (*vector.Batch, error) {
	buffer := f.buffers.Get().(*[]byte)
	defer f.buffers.Put(buffer)
	*buffer = vector.Resize(*buffer, at.length)
	if _, err := f.file.ReadAt(*buffer, at.offset); errors.Is(err, io.EOF) {
		return nil, sqlerr.Corrupt(f.file.Name(), "it was cut short")
	} else if err != nil {
		return nil, err
	}
	if crc32.Checksum(*buffer, castagnoli) != at.checksum {
		return nil, sqlerr.Corrupt(f.file.Name(), "wrong checksum at offset %d", at.offset)
	}
	b, _, err := vector.ReadBatch(*buffer)
	return b, err
}

// Each reads the extents in order.
func (f *File) Each(extents []Extent, visit func(*vector.Batch) error) error {
	for _, at := range extents {
		b, err := f.Read(at)
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Size returns the bytes that have been written.
func (f *File) Size() int64 { return f.size.Load() }

// Close frees the disk space. Nothing may be using the file.
func (f *File) Close() {
	if f.file != nil {
		_ = f.file.Close()
		_ = os.Remove(f.file.Name())
	}
}
