package dir

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs"
)

var headFormat = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'H'}, Version: 1}

// A Head is a store.Head in one file. It only ever shows a value that survives power loss.
type Head struct {
	fs   vfs.FS
	path string

	mu      sync.Mutex
	inDoubt bool // a swap failed, perhaps between the rename and the directory's sync
}

// OpenHead opens the head at path, making its directory if need be. The file appears at the first Swap.
func OpenHead(fsys vfs.FS, path string) (*Head, error) {
	if err := prepare(fsys, filepath.Dir(path), filepath.Base(path)); err != nil {
		return nil, err
	}
	return &Head{fs: fsys, path: path}, nil
}

// Load implements store.Head.
func (h *Head) Load(context.Context) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.load()
}

// Swap implements store.Head.
func (h *Head) Swap(_ context.Context, old, next string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	current, err := h.load()
	if err != nil {
		return err
	}
	if current != old {
		return store.ErrConflict
	}
	return h.write(next)
}

func (h *Head) load() (string, error) {
	value, err := headFormat.Read(h.fs, h.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err == nil && h.inDoubt:
		// Syncing again would prove nothing about the failed sync; writing again does.
		err = h.write(string(value))
	}
	if err != nil {
		return "", err
	}
	return string(value), nil
}

func (h *Head) write(value string) error {
	draft, err := vfs.DraftOf(h.fs, h.path, headFormat.Wrap([]byte(value)))
	if err != nil {
		return err
	}
	err = draft.Commit()
	h.inDoubt = err != nil
	return err
}
