// Package store is the contract for what a checkpoint leaves behind: immutable objects, and one small value that
// says which of them count.
//
// An object appears whole and durable, or not at all. Nothing here orders two objects: a checkpoint commits its
// objects first and takes effect when it swaps the Head. Package storetest holds the tests that every
// implementation passes.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
)

var (
	// ErrNotFound is returned by Open for an object that does not exist.
	ErrNotFound = errors.New("no such object")
	// ErrConflict is returned by Swap when the head does not hold the expected value.
	ErrConflict = errors.New("the head was moved by another writer")
)

// A Store holds immutable named objects. It is safe for concurrent use.
//
// Names pass CheckName. The caller makes them unique: an object store cannot refuse a second writer, so a name
// is committed at most once, and is used again only after Delete or a crash that left nothing referring to it.
type Store interface {
	// Create starts an object, which stays invisible until its writer commits.
	Create(ctx context.Context, name string) (Writer, error)
	// Open returns an object's bytes, read-only and 8-byte aligned. They outlive Delete and must not be touched
	// after release, which is called once. They may be mapped from a file: read them under sqlerr.Guard.
	Open(ctx context.Context, name string) (data []byte, release func(), err error)
	// List returns the names of the committed objects that start with prefix, sorted.
	List(ctx context.Context, prefix string) ([]string, error)
	// Delete removes an object, if it exists. After power loss it may be back, whole.
	Delete(ctx context.Context, name string) error
}

// A Writer streams one object, and buffers small writes itself. It belongs to one goroutine.
type Writer interface {
	io.Writer
	// Commit makes the object durable and visible. It fails if any Write did. After an error the object is
	// absent or whole.
	Commit() error
	// Abort discards the object. After Commit it does nothing, so it can be deferred.
	Abort()
}

// A Head is one small value, such as the name of the current manifest. It is safe for concurrent use.
type Head interface {
	// Load returns the value, which is "" until the first Swap.
	Load(ctx context.Context) (string, error)
	// Swap durably replaces old with next, or fails with ErrConflict if the value is not old. After any other
	// error the value may be either, now or after a restart: keep the objects that both name.
	Swap(ctx context.Context, old, next string) error
}

var validName = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z._-]{0,199}$`)

// CheckName accepts the names that every kind of store can hold: up to 200 ASCII letters, digits, dots, dashes
// and underscores, starting with a letter or digit.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q is not a valid object name", name)
	}
	return nil
}
