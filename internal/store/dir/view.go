package dir

import "github.com/millrace-db/millrace/internal/vfs"

// ViewStore is OpenStore for a caller that only reads. It makes and sweeps nothing, so it needs no lock and works on a
// disk that cannot be written.
func ViewStore(fsys vfs.FS, dir string) *Store { return &Store{fsys, dir} }

// ViewHead is to OpenHead as ViewStore is to OpenStore.
func ViewHead(fsys vfs.FS, path string) *Head { return &Head{fs: fsys, path: path} }
