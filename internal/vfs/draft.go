package vfs

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
)

const (
	draftSuffix = ".draft~"
	draftBuffer = 256 << 10
)

// draftBuffers are reused because most files are far smaller than one.
var draftBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, draftBuffer) }}

// A Draft is a file that is written under a temporary name, and replaces its path whole or not at all.
// A path has one draft at a time.
type Draft struct {
	fs     FS
	path   string
	file   File // nil once committed or aborted
	buffer *bufio.Writer
}

// NewDraft starts an empty draft of path.
func NewDraft(fsys FS, path string) (*Draft, error) {
	file, err := fsys.Create(path + draftSuffix)
	if err != nil {
		return nil, err
	}
	buffer := draftBuffers.Get().(*bufio.Writer)
	buffer.Reset(io.NewOffsetWriter(file, 0))
	return &Draft{fsys, path, file, buffer}, nil
}

// DraftOf starts a draft of path and writes contents to it. If it fails, as on a full disk, nothing has changed.
func DraftOf(fsys FS, path string, contents []byte) (*Draft, error) {
	d, err := NewDraft(fsys, path)
	if err != nil {
		return nil, err
	}
	_, _ = d.Write(contents) // Flush repeats its error
	if err := d.buffer.Flush(); err != nil {
		d.Abort()
		return nil, err
	}
	return d, nil
}

// Write buffers p. After one failure every later Write and Commit fails.
func (d *Draft) Write(p []byte) (int, error) {
	if d.file == nil {
		return 0, fs.ErrClosed
	}
	return d.buffer.Write(p)
}

// Commit durably puts the draft in place. After an error the path may hold either file, and power loss may
// change which.
func (d *Draft) Commit() error {
	if d.file == nil {
		return fs.ErrClosed
	}
	defer d.Abort()
	if err := d.buffer.Flush(); err != nil {
		return err
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	if err := d.fs.Rename(d.path+draftSuffix, d.path); err != nil {
		return err
	}
	return errors.Join(d.close(), d.fs.SyncDir(filepath.Dir(d.path)))
}

// Abort discards the draft, unless it was committed. What it fails to remove is left to SweepDrafts.
func (d *Draft) Abort() {
	if d.file != nil {
		_ = d.close()
		_ = d.fs.Remove(d.path + draftSuffix)
	}
}

func (d *Draft) close() error {
	err := d.file.Close()
	d.buffer.Reset(nil)
	draftBuffers.Put(d.buffer)
	d.file, d.buffer = nil, nil
	return err
}

// SweepDrafts removes the drafts that a crash left in dir, of the files whose names start with prefix.
func SweepDrafts(fsys FS, dir, prefix string) error {
	names, err := fsys.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasSuffix(name, draftSuffix) && strings.HasPrefix(name, prefix) {
			if err := fsys.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
