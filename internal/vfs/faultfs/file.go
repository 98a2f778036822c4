package faultfs

import (
	"bytes"
	"io/fs"
	"slices"
	"syscall"
)

// An inode is a file's contents: what reads show, what is safe, and the edits that lead from one to the other.
type inode struct {
	data, durable []byte
	unsynced      []edit
	number        int  // in order of creation, which unlike a name repeats from run to run
	shared        bool // a copy of the disk has the same slices
}

func (f *FS) newInode() *inode {
	f.inodes++
	return &inode{number: f.inodes}
}

// unshare comes before any change to the slices' contents.
func (n *inode) unshare() {
	if n.shared {
		n.data, n.durable, n.unsynced, n.shared = bytes.Clone(n.data), bytes.Clone(n.durable), slices.Clone(n.unsynced), false
	}
}

// An edit writes data at an offset or, if data is nil, sets the size to the offset.
type edit struct {
	offset int
	data   []byte
}

func (e edit) apply(contents []byte) []byte {
	if missing := e.offset + len(e.data) - len(contents); missing > 0 {
		contents = append(contents, make([]byte, missing)...)
	}
	if e.data == nil {
		return contents[:e.offset]
	}
	copy(contents[e.offset:], e.data)
	return contents
}

func (n *inode) change(e edit) {
	n.unshare()
	n.data = e.apply(n.data)
	n.unsynced = append(n.unsynced, e)
}

type directory struct {
	files, durable map[string]*inode
	unsynced       []relink
}

func newDirectory() *directory {
	return &directory{files: map[string]*inode{}, durable: map[string]*inode{}}
}

// A relink is a creation (no from), a removal (no to) or a rename.
type relink struct {
	from, to string
	node     *inode
}

func (r relink) apply(files map[string]*inode) {
	delete(files, r.from)
	if r.to != "" {
		files[r.to] = r.node
	}
}

func (d *directory) change(r relink) {
	r.apply(d.files)
	d.unsynced = append(d.unsynced, r)
}

type file struct {
	fs   *FS
	path string
	node *inode // nil once closed
}

func (f *FS) open(path string, node *inode) *file {
	f.handles++
	return &file{f, path, node}
}

func (f *FS) used() (bytes int) {
	for _, d := range f.dirs {
		for _, node := range d.files {
			bytes += len(node.data)
		}
	}
	for _, size := range f.occupied {
		bytes += size
	}
	return bytes
}

func (f *FS) free() int {
	if f.capacity == never {
		return never
	}
	return max(f.capacity-f.used(), 0)
}

func (f *file) enter(op string, run func() error) error {
	if f.node == nil {
		return &fs.PathError{Op: op, Path: f.path, Err: fs.ErrClosed}
	}
	return f.fs.enter(op, f.path, true, run)
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.enter("write", func() error {
		var failure error
		if n = len(p); f.fs.fails() {
			n, failure = f.fs.random.IntN(n+1), syscall.EIO
		}
		if growth, free := int(offset)+n-len(f.node.data), f.fs.free(); growth > free {
			n, failure = max(n-(growth-free), 0), syscall.ENOSPC
		}
		if n > 0 {
			f.node.change(edit{int(offset), bytes.Clone(p[:n])})
		}
		return failure
	})
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.enter("truncate", func() error {
		f.node.change(edit{offset: int(size)})
		return nil
	})
}

func (f *file) Sync() error {
	return f.enter("sync", func() error {
		n := f.node
		if f.fs.syncFails() {
			n.durable, n.unsynced = n.survivor(f.fs.random), nil
			return syscall.EIO
		}
		n.unshare()
		for _, e := range n.unsynced {
			n.durable = e.apply(n.durable)
		}
		n.unsynced = nil
		return nil
	})
}

func (f *file) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.node == nil {
		return fs.ErrClosed
	}
	f.node = nil
	f.fs.handles--
	return nil
}
