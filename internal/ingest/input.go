// Package ingest is what the readers of every file format share: opening inputs, naming and typing columns,
// turning text into vectors, and working on all cores without losing the order of the rows.
//
// Nothing here writes to a database. A reader hands batches to its caller, which commits all or none.
package ingest

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"

	gzipBufferBytes = 256 << 10
)

// An Input is a file, or one member of a zip. It can be read any number of times, also at once.
type Input struct {
	Name string // for messages
	Size int64  // what a Stream's Position reaches at the end

	open    func() (io.ReadCloser, error)
	gzipped bool
}

// Inputs are the files of one load, in the order in which later rows replace earlier ones.
type Inputs struct {
	List     []*Input
	Size     int64 // of them all
	archives []io.Closer
}

// OpenInputs finds the inputs at some paths. A file's first bytes say whether it is compressed.
// Of a zip it takes the members that have one of the extensions.
func OpenInputs(paths, extensions []string) (*Inputs, error) {
	inputs := new(Inputs)
	for _, name := range paths {
		if err := inputs.add(name, extensions); err != nil {
			inputs.Close()
			return nil, readError(name, err)
		}
	}
	for _, in := range inputs.List {
		inputs.Size += in.Size
	}
	return inputs, nil
}

func (ins *Inputs) add(name string, extensions []string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", name).
			WithHint("Name the files of a folder one by one, and send a stream with COPY FROM STDIN.")
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	magic, err := io.ReadAll(io.LimitReader(file, int64(len(zipMagic))))
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if string(magic) == zipMagic {
		return ins.addZip(name, extensions)
	}
	ins.List = append(ins.List, &Input{
		Name: name, Size: info.Size(), gzipped: strings.HasPrefix(string(magic), gzipMagic),
		open: func() (io.ReadCloser, error) { return os.Open(name) },
	})
	return nil
}

func (ins *Inputs) addZip(name string, extensions []string) error {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return err
	}
	ins.archives = append(ins.archives, archive)
	before := len(ins.List)
	for _, member := range archive.File {
		hidden := strings.Contains("/"+path.Clean(member.Name), "/.") || strings.HasPrefix(member.Name, "__MACOSX/")
		if !hidden && slices.Contains(extensions, strings.ToLower(path.Ext(member.Name))) {
			ins.List = append(ins.List, &Input{
				Name: name + ":" + member.Name, Size: int64(member.UncompressedSize64), open: member.Open,
			})
		}
	}
	if len(ins.List) == before {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "zip %q has no member that ends in %s", name, strings.Join(extensions, ", ")).
			WithHint("If it is a workbook, save the sheet as CSV.")
	}
	return nil
}

// Close releases the archives.
func (ins *Inputs) Close() {
	for _, archive := range ins.archives {
		_ = archive.Close() // it was only read
	}
}

// A Stream is one pass over an Input's uncompressed bytes.
type Stream struct {
	name    string
	raw     meter
	content io.Reader
}

type meter struct {
	io.ReadCloser
	position atomic.Int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.position.Add(int64(n))
	return n, err
}

// Open starts a pass.
func (in *Input) Open() (*Stream, error) {
	raw, err := in.open()
	if err != nil {
		return nil, readError(in.Name, err)
	}
	s := &Stream{name: in.Name, raw: meter{ReadCloser: raw}}
	if s.content = &s.raw; in.gzipped {
		if s.content, err = gzip.NewReader(bufio.NewReaderSize(&s.raw, gzipBufferBytes)); err != nil {
			s.Close()
			return nil, readError(in.Name, err)
		}
	}
	return s, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = readError(s.name, err)
	}
	return n, err
}

// Position says how much of the Input's Size has been read. Any goroutine may ask.
func (s *Stream) Position() int64 { return s.raw.position.Load() }

// Close ends the pass.
func (s *Stream) Close() { _ = s.raw.Close() } // it was only read

func readError(name string, err error) error {
	var known *sqlerr.Error
	var system *fs.PathError
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, fs.ErrNotExist):
		return sqlerr.New(sqlerr.UndefinedFile, "file %q does not exist", name)
	case errors.As(err, &system):
		return sqlerr.New(sqlerr.IOError, "could not read file %q: %w", name, system.Err)
	}
	return sqlerr.New(sqlerr.BadCopyFileFormat, "compressed file %q is damaged or cut short: %v", name, err)
}
