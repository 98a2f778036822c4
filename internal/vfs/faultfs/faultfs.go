// Package faultfs is a disk in memory that fails on request, as badly as package vfs allows.
//
// It numbers the operations that change something, from 0, so a test can fail each in turn. The seed decides what
// power loss does to everything unsynced: the same operations and seed leave the same disk. Releasing a mapping
// overwrites it, so a later read shows up as garbage.
package faultfs

import (
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"github.com/millrace-db/millrace/internal/vfs"
)

const never = math.MaxInt

// An FS is one run of one machine: once it has stopped, every call fails with EIO, and Reboot or Restart gives
// the next.
type FS struct {
	mu      sync.Mutex
	random  *rand.Rand
	dirs    map[string]*directory
	locks   map[string]*lock
	handles int

	occupied map[string]int // by path; such files are in no directory

	ops        int
	stopAt     int
	stopped    bool
	failSyncAt int
	failAt     int
	capacity   int
	inodes     int
	watcher    func(Moment)
}

// New returns an empty disk.
func New(seed uint64) *FS {
	return &FS{
		random:   rand.New(rand.NewPCG(seed, 0)),
		dirs:     map[string]*directory{"/": newDirectory(), ".": newDirectory()},
		locks:    map[string]*lock{},
		occupied: map[string]int{},
		stopAt:   never, failSyncAt: never, failAt: never, capacity: never,
	}
}

// Ops returns the number of changing operations so far, which is the number of the next.
func (f *FS) Ops() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ops
}

// Handles returns the number of files not closed and mappings not released.
func (f *FS) Handles() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.handles
}

// LosePowerAt stops the machine just before the given operation, and returns f.
func (f *FS) LosePowerAt(op int) *FS { return f.set(&f.stopAt, op) }

// FailSyncAt fails the first Sync or SyncDir at or after the given operation, once, and returns f. As on Linux,
// the file's unsynced bytes stay readable, but no later Sync writes them.
func (f *FS) FailSyncAt(op int) *FS { return f.set(&f.failSyncAt, op) }

// SetCapacity limits the total size of the files, and returns f. A write that passes the limit stores what fits
// and fails with ENOSPC.
func (f *FS) SetCapacity(bytes int) *FS { return f.set(&f.capacity, bytes) }

// Used returns the total size of the files.
func (f *FS) Used() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.used()
}

// Mend takes back the faults that have yet to strike, and the limit on size. It reports whether the machine still runs.
func (f *FS) Mend() (running bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopAt, f.failSyncAt, f.capacity = never, never, never
	return !f.stopped
}

func (f *FS) set(setting *int, value int) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	*setting = value
	return f
}

// LosePower stops the machine now.
func (f *FS) LosePower() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopped = true
}

// enter locks f, numbers the operation if it changes something, and runs it unless the machine has stopped.
func (f *FS) enter(op, path string, changes bool, run func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if changes && f.ops >= f.stopAt {
		f.stopped = true
	}
	var err error = syscall.EIO
	if !f.stopped {
		if changes {
			f.begin(op, path)
		}
		if failsPartWay := op == "write" || op == "sync"; !changes || failsPartWay || !f.fails() {
			err = run()
		}
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// begin shows the watcher an operation, and numbers it.
func (f *FS) begin(op, path string) {
	if f.watcher != nil {
		f.watcher(Moment{Op: op, Path: path, fs: f})
	}
	f.ops++
}

// fails reports whether the operation under way is one that the watcher has failed.
func (f *FS) fails() bool { return f.ops-1 == f.failAt }

// inDir enters an operation on a directory that must exist.
func (f *FS) inDir(op, dir string, changes bool, run func(*directory) error) error {
	return f.enter(op, dir, changes, func() error {
		d := f.dirs[filepath.Clean(dir)]
		if d == nil {
			return syscall.ENOENT
		}
		return run(d)
	})
}

// onFile enters an operation on a file that must exist.
func (f *FS) onFile(op, path string, changes bool, run func(d *directory, name string) error) error {
	return f.enter(op, path, changes, func() error {
		d, name := f.dirs[filepath.Dir(path)], filepath.Base(path)
		if d == nil || d.files[name] == nil {
			return syscall.ENOENT
		}
		return run(d, name)
	})
}

func (f *FS) syncFails() bool {
	if f.ops <= f.failSyncAt {
		return f.fails()
	}
	f.failSyncAt = never
	return true
}

// MakeDir implements vfs.FS.
func (f *FS) MakeDir(dir string) error {
	return f.enter("mkdir", dir, true, func() error {
		for dir := filepath.Clean(dir); f.dirs[dir] == nil; dir = filepath.Dir(dir) {
			f.dirs[dir] = newDirectory()
		}
		return nil
	})
}

// List implements vfs.FS.
func (f *FS) List(dir string) (names []string, err error) {
	err = f.inDir("list", dir, false, func(d *directory) error {
		names = slices.Collect(maps.Keys(d.files))
		for path, child := range f.dirs {
			if child != d && f.dirs[filepath.Dir(path)] == d {
				names = append(names, filepath.Base(path))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error {
	return f.inDir("sync", dir, true, func(d *directory) error {
		if f.syncFails() {
			return syscall.EIO
		}
		d.durable, d.unsynced = maps.Clone(d.files), nil
		return nil
	})
}

// Create implements vfs.FS.
func (f *FS) Create(path string) (opened vfs.File, err error) {
	err = f.inDir("create", filepath.Dir(path), true, func(d *directory) error {
		name := filepath.Base(path)
		if d.files[name] != nil {
			return syscall.EEXIST
		}
		d.change(relink{to: name, node: f.newInode()})
		opened = f.open(path, d.files[name])
		return nil
	})
	return opened, err
}

// Reopen implements vfs.FS.
func (f *FS) Reopen(path string) (opened vfs.File, err error) {
	err = f.onFile("open", path, false, func(d *directory, name string) error {
		opened = f.open(path, d.files[name])
		return nil
	})
	return opened, err
}

// Map implements vfs.FS with a copy of the file.
func (f *FS) Map(path string) (data []byte, release func(), err error) {
	var words []uint64
	err = f.onFile("open", path, false, func(d *directory, name string) error {
		contents := d.files[name].data
		words = make([]uint64, len(contents)/8+1)
		data = unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(contents))
		copy(data, contents)
		f.handles++
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return data, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if words == nil {
			panic("faultfs: the mapping of " + path + " was released twice")
		}
		for i := range words {
			words[i] = 0xDBDBDBDBDBDBDBDB
		}
		words = nil
		f.handles--
	}, nil
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.onFile("rename", from, true, func(d *directory, name string) error {
		if filepath.Dir(from) != filepath.Dir(to) {
			return syscall.EXDEV
		}
		d.change(relink{from: name, to: filepath.Base(to), node: d.files[name]})
		return nil
	})
}

// Remove implements vfs.FS.
func (f *FS) Remove(path string) error {
	return f.onFile("remove", path, true, func(d *directory, name string) error {
		d.change(relink{from: name})
		return nil
	})
}

// Occupy implements vfs.FS. No outcome depends on when it fails, so it is not numbered.
func (f *FS) Occupy(path string, bytes int64) error {
	return f.enter("allocate", path, false, func() error {
		if int(bytes)-f.occupied[path] > f.free() {
			return syscall.ENOSPC
		}
		f.occupied[path] = int(bytes)
		return nil
	})
}

// Lock implements vfs.FS.
func (f *FS) Lock(dir string) (held vfs.Lock, err error) {
	err = f.inDir("lock", dir, false, func(d *directory) error {
		key := filepath.Clean(dir)
		if holder := f.locks[key]; holder != nil {
			return &vfs.LockedError{Dir: dir, Note: holder.note}
		}
		if d.files[vfs.LockFile] == nil {
			d.change(relink{to: vfs.LockFile, node: f.newInode()})
		}
		f.locks[key] = &lock{fs: f, dir: key}
		held = f.locks[key]
		return nil
	})
	return held, err
}

type lock struct {
	fs        *FS
	dir, note string
}

func (l *lock) SetNote(note string) error {
	return l.fs.enter("write", l.dir, false, func() error {
		l.note = note
		return nil
	})
}

func (l *lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.fs.locks[l.dir] != l {
		return fs.ErrClosed
	}
	delete(l.fs.locks, l.dir)
	return nil
}
