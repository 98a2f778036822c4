//go:build unix

package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// OS is the operating system's file system. What it creates is private to the user.
var OS FS = osFS{}

const (
	dirMode  = 0o700
	fileMode = 0o600
)

type osFS struct{}

func (o osFS) MakeDir(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, dirMode)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := o.MakeDir(parent); err != nil {
			return err
		}
		err = os.Mkdir(dir, dirMode)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Whoever made an existing directory may have died before syncing its name. A parent that we may not read,
	// or on a read-only image that cannot sync, is not ours to look after.
	if err := o.SyncDir(parent); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil
}

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

func (osFS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (osFS) Create(path string) (File, error) { return openFile(path, os.O_CREATE|os.O_EXCL) }
func (osFS) Reopen(path string) (File, error) { return openFile(path, 0) }
func (osFS) Rename(from, to string) error     { return os.Rename(from, to) }
func (osFS) Remove(path string) error         { return os.Remove(path) }

func openFile(path string, flags int) (File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, fileMode)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (osFS) Occupy(path string, bytes int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	defer f.Close() // nothing was written
	had, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if bytes > had {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = allocate(f, had, bytes)
		}
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			_ = f.Truncate(had) // frees what it did get
			return &fs.PathError{Op: "allocate", Path: path, Err: err}
		}
	}
	return f.Truncate(bytes)
}

func (osFS) Map(path string) ([]byte, func(), error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close() // the mapping does not need the descriptor
	info, err := f.Stat()
	if err != nil {
		return nil, nil, err
	}
	if info.Size() == 0 {
		return nil, func() {}, nil
	}
	data, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, &fs.PathError{Op: "mmap", Path: path, Err: err}
	}
	forget := sqlerr.NameMapping(path, data)
	return data, func() {
		forget()
		_ = unix.Munmap(data) // fails only for an address that is not mapped
	}, nil
}

func (osFS) Lock(dir string) (Lock, error) {
	f, err := os.OpenFile(filepath.Join(dir, LockFile), os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	// Unlike an fcntl lock, flock also keeps out a second holder within this process.
	switch err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case err == nil:
		if err = f.Truncate(0); err == nil { // drops the last holder's note
			return osLock{f}, nil
		}
	case errors.Is(err, unix.EWOULDBLOCK):
		note, _ := io.ReadAll(f) // without the note the error is still right
		err = &LockedError{Dir: dir, Note: string(note)}
	default:
		err = &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
	_ = f.Close()
	return nil, err
}

type osLock struct{ *os.File }

// Close unlocks first, since a child that has been forked and has not yet started its program shares the descriptor.
func (l osLock) Close() error {
	return errors.Join(unix.Flock(int(l.Fd()), unix.LOCK_UN), l.File.Close())
}

func (l osLock) SetNote(note string) error {
	if err := l.Truncate(0); err != nil {
		return err
	}
	_, err := l.WriteAt([]byte(note), 0)
	return err
}
