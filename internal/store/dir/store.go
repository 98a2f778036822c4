// Package dir keeps objects as the files of one directory, and a head as one small file.
//
// Both write a draft, sync it, rename it and sync the directory, so a name never shows half a file. Opening sweeps
// away the drafts of a crashed process. The caller holds the lock that keeps other processes out, opens each store
// and head once, and shares it.
package dir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs"
)

// A Store is a store.Store in a directory that holds nothing else.
type Store struct {
	fs  vfs.FS
	dir string
}

// OpenStore opens the store in dir, making the directory if need be.
func OpenStore(fsys vfs.FS, dir string) (*Store, error) {
	if err := prepare(fsys, dir, ""); err != nil {
		return nil, err
	}
	return &Store{fsys, dir}, nil
}

// prepare makes dir, sweeps it, and makes durable what a killed process had renamed but not synced.
func prepare(fsys vfs.FS, dir, prefix string) error {
	if err := fsys.MakeDir(dir); err != nil {
		return err
	}
	if err := vfs.SweepDrafts(fsys, dir, prefix); err != nil {
		return err
	}
	return fsys.SyncDir(dir)
}

// Create implements store.Store.
func (s *Store) Create(_ context.Context, name string) (store.Writer, error) {
	if err := store.CheckName(name); err != nil {
		return nil, err
	}
	draft, err := vfs.NewDraft(s.fs, filepath.Join(s.dir, name))
	if err != nil {
		return nil, err
	}
	return draft, nil
}

// Open implements store.Store by mapping the file.
func (s *Store) Open(_ context.Context, name string) (data []byte, release func(), err error) {
	if err := store.CheckName(name); err != nil {
		return nil, nil, err
	}
	path := filepath.Join(s.dir, name)
	data, release, err = s.fs.Map(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", path, store.ErrNotFound)
	}
	return data, release, err
}

// List implements store.Store.
func (s *Store) List(_ context.Context, prefix string) ([]string, error) {
	names, err := s.fs.List(s.dir)
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || store.CheckName(name) != nil // no draft has a valid name
	}), err
}

// Delete implements store.Store.
func (s *Store) Delete(_ context.Context, name string) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	if err := s.fs.Remove(filepath.Join(s.dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
