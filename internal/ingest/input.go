// Package ingest is what the readers of every file format share: opening inputs, naming and typing columns,
// turning text into vectors, and working on all cores without losing the order of the rows.
//
// Nothing here writes to a database. A reader hands batches to its caller, which commits all or none.
package ingest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A File is open for reading at any offset, from many goroutines at once.
type File interface {
	io.ReaderAt
	io.Closer
}

// An Input is a file's content: what is left when its compression is undone. It can be read any number of
// times, also at once, and holds nothing open in between.
type Input struct {
	Name string // for messages
	Size int64  // as stored, so the content may be longer
	// Version tells a stored file from what it becomes when written again. It is "" if it cannot be.
	Version string

	open   func(context.Context) (File, error)
	unpack []Unpacker // outermost first
	spool  *Spool
	read   atomic.Int64

	unpacking sync.Mutex
	unpacked  *Input // in the spool
}

// An Unpacker undoes one layer of compression. Closing its result leaves packed open.
type Unpacker func(ctx context.Context, packed io.Reader) (io.ReadCloser, error)

// NewInput returns the first size bytes of what open gives. The context is that of one pass.
func NewInput(name string, size int64, open func(context.Context) (File, error)) *Input {
	return &Input{Name: name, Size: size, open: open}
}

// InputOf returns an input whose bytes need no opening, such as a bytes.Reader's.
func InputOf(name string, content io.ReaderAt, size int64) *Input {
	return NewInput(name, size, func(context.Context) (File, error) { return alwaysOpen{content}, nil })
}

type alwaysOpen struct{ io.ReaderAt }

func (alwaysOpen) Close() error { return nil }

// Unpacked returns the input that lies under one more layer of compression. Should it be read at an offset,
// it is first copied to the spool.
func (in *Input) Unpacked(layer Unpacker, spool *Spool) *Input {
	layers := append(in.unpack[:len(in.unpack):len(in.unpack)], layer)
	return &Input{Name: in.Name, Size: in.Size, open: in.open, unpack: layers, spool: spool}
}

// TakeProgress returns how many stored bytes have been read since it was last called.
func (in *Input) TakeProgress() int64 { return in.read.Swap(0) }

// A Content is an open Input that can be read at any offset, from many goroutines at once. Its errors, io.EOF
// apart, are ready for the user.
type Content struct {
	*io.SectionReader
	file File
}

// Close ends the pass.
func (c *Content) Close() { _ = c.file.Close() } // it was only read

// OpenAt starts a pass that reads at offsets. It ends with an error once ctx is done.
func (in *Input) OpenAt(ctx context.Context) (*Content, error) {
	if len(in.unpack) == 0 {
		return in.openStored(ctx)
	}
	in.unpacking.Lock()
	defer in.unpacking.Unlock()
	if in.unpacked == nil {
		stream, err := in.Open(ctx)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		if in.unpacked, err = in.spool.Add(ctx, in.Name, stream); err != nil {
			return nil, err
		}
	}
	return in.unpacked.openStored(ctx)
}

func (in *Input) openStored(ctx context.Context) (*Content, error) {
	file, err := in.open(ctx)
	if err != nil {
		return nil, ReadError(in.Name, err)
	}
	return &Content{io.NewSectionReader(&meter{ctx, in, file}, 0, in.Size), file}, nil
}

type meter struct {
	ctx  context.Context
	in   *Input
	file File
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.file.ReadAt(p, offset)
	m.in.read.Add(int64(n))
	switch {
	case n == len(p):
		return n, nil
	case errors.Is(err, io.EOF):
		return n, sqlerr.New(sqlerr.IOError, "file %q became shorter while it was being read", m.in.Name)
	}
	return n, ReadError(m.in.Name, err)
}

// A Stream is one pass over an Input from its start. Its errors, io.EOF apart, are ready for the user.
type Stream struct {
	ctx     context.Context
	name    string
	content io.Reader
	stored  *Content
	layers  []io.Closer
}

// Open starts a pass. It ends with an error once ctx is done.
func (in *Input) Open(ctx context.Context) (*Stream, error) {
	const packedBufferBytes = 64 << 10
	stored, err := in.openStored(ctx)
	if err != nil {
		return nil, err
	}
	s := &Stream{ctx: ctx, name: in.Name, content: stored, stored: stored}
	for _, unpack := range in.unpack {
		layer, err := unpack(ctx, bufio.NewReaderSize(s.content, int(min(in.Size, packedBufferBytes))))
		if err != nil {
			s.Close()
			return nil, ReadError(in.Name, err)
		}
		s.content, s.layers = layer, append(s.layers, layer)
	}
	return s, nil
}

// OpenText starts a pass that gives UTF-8 without a byte-order mark. Text that is in UTF-8 already, as it is
// by default, comes as it is, bad bytes included.
func (in *Input) OpenText(ctx context.Context, from encoding.Encoding) (*Stream, error) {
	s, err := in.Open(ctx)
	if err != nil {
		return nil, err
	}
	const markBytes = 3
	buffered := bufio.NewReaderSize(s.content, markBytes) // longer reads pass it by
	start, err := buffered.Peek(markBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		s.Close()
		return nil, ReadError(in.Name, err)
	}
	if s.content = buffered; from == nil {
		from = encoding.Nop
	}
	if from != encoding.Nop || len(start) > 0 && start[0] >= 0xef { // text that cannot have a mark is spared the copying
		s.content = transform.NewReader(buffered, unicode.BOMOverride(from.NewDecoder()))
	}
	return s, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = ReadError(s.name, err)
	}
	return n, err
}

// Close ends the pass.
func (s *Stream) Close() {
	for _, layer := range s.layers {
		_ = layer.Close() // it was only read
	}
	s.stored.Close()
}

// ReadUpTo extends text to size bytes, unless source ends first. The buffer grows with the data, so a small input
// stays cheap.
func ReadUpTo(source io.Reader, text []byte, size int) (_ []byte, atEOF bool, err error) {
	const firstBytes = 1 << 10
	for len(text) < size && err == nil {
		if len(text) == cap(text) {
			text = slices.Grow(text, min(size-len(text), max(3*len(text), firstBytes)))
		}
		var n int
		n, err = source.Read(text[len(text):min(size, cap(text))])
		text = text[:len(text)+n]
	}
	if errors.Is(err, io.EOF) {
		return text, true, nil
	}
	return text, false, err
}

// ReadError makes a failure to open or read a file ready for the user.
func ReadError(name string, err error) error {
	var known *sqlerr.Error
	var system *fs.PathError
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return sqlerr.New(sqlerr.UndefinedFile, "file %q does not exist", name)
	case errors.As(err, &system):
		err = system.Err
	}
	return sqlerr.New(sqlerr.IOError, "could not read file %q: %w", name, err)
}
