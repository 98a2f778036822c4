// Package vfs is the disk as Millrace uses it, so that tests can pass in one that fails.
//
// It promises what POSIX does and no more. Bytes survive power loss once their file is synced. A created,
// renamed or removed name survives once its directory is synced. Until then any part of a change may be lost.
package vfs

import (
	"fmt"
	"io"
)

// An FS is a file system. It is safe for concurrent use. A missing path gives an error that is fs.ErrNotExist.
type FS interface {
	// MakeDir durably creates a directory and its missing parents.
	MakeDir(dir string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// SyncDir makes the directory's names durable.
	SyncDir(dir string) error

	// Create makes a new, empty file. If the path exists the error is fs.ErrExist.
	Create(path string) (File, error)
	// Reopen opens an existing file for more writing.
	Reopen(path string) (File, error)
	// Map returns a file's bytes, read-only and 8-byte aligned. They outlive the file's removal and must not be
	// touched after release, which is called once. Reading them can fault: do so under sqlerr.Guard.
	Map(path string) (data []byte, release func(), err error)
	// Rename atomically gives a file another name in the same directory, replacing any file of that name.
	Rename(from, to string) error
	// Remove deletes a file.
	Remove(path string) error
	// Occupy makes a file, which need not exist, take up so many bytes of the disk. Its contents mean nothing. If there
	// is no room, it keeps its size.
	Occupy(path string, bytes int64) error

	// Lock takes a directory for this holder alone, until Close or the end of the process, by way of a file
	// named LockFile in it. If another holds it the error is a *LockedError.
	Lock(dir string) (Lock, error)
}

// A File is open for writing, by one goroutine at a time. A failed write may have stored a part of its bytes.
type File interface {
	io.WriterAt
	Truncate(size int64) error
	// Sync makes the contents and size durable. After a failure the unsynced bytes may be gone for good, even
	// though reads still show them and a second Sync succeeds.
	Sync() error
	Close() error
}

// LockFile is the name of the file that FS.Lock keeps in a directory.
const LockFile = "LOCK"

// A Lock is the exclusive hold on a directory.
type Lock interface {
	// SetNote leaves a short text, such as the holder's URL, for whoever finds the directory locked.
	SetNote(note string) error
	Close() error
}

// A LockedError says that somebody else holds a directory.
type LockedError struct {
	Dir  string
	Note string // the holder's note, or "" if it left none
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("directory %s is in use", e.Dir)
}
