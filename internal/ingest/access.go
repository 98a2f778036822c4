package ingest

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Access says which files may be read. The zero Access allows none.
type Access struct {
	// AnyPath allows whatever the process can open, pipes included.
	AnyPath bool
	// Root, without AnyPath, allows the regular files under one folder. Relative paths start there.
	Root *os.Root
	// Stdin is what the path "-" stands for, if anything.
	Stdin io.Reader
	// S3 serves the paths that begin with s3://, if they are allowed.
	S3 ObjectStore
}

// An ObjectStore holds files under keys in buckets. Its errors are ready for the user.
type ObjectStore interface {
	// Object returns the object that has a key, or nil if there is none.
	Object(ctx context.Context, bucket, key string) (*Input, error)
	// List calls found for each object whose key has a prefix.
	List(ctx context.Context, bucket, prefix string, found func(key string, object *Input) error) error
}

// Within returns the name under Root of a path that is relative to it, or absolute. Root itself sees to it that
// no link leads out.
func (a Access) Within(path string) (string, error) {
	if a.Root == nil {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "this server does not open its own files, such as %q", path).
			WithHint("Start it with --file-root DIR, or keep the file on the client: use millrace load --url, or psql's \\copy.")
	}
	name := path
	if root, err := filepath.Abs(a.Root.Name()); err == nil && filepath.IsAbs(path) {
		name, _ = filepath.Rel(root, path) // both are absolute, so it cannot fail
	}
	if !filepath.IsLocal(name) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "%q is outside the server's --file-root", path).
			WithHint("Give a path relative to that folder.")
	}
	return filepath.Clean(name), nil
}

// Writable returns a folder, for the caller to close, and the name that a file to be written has in it.
func (a Access) Writable(path string) (dir *os.Root, name string, err error) {
	open := os.OpenRoot
	if !a.AnyPath {
		if path, err = a.Within(path); err != nil {
			return nil, "", err
		}
		open = a.Root.OpenRoot
	}
	dir, err = open(filepath.Dir(path))
	return dir, filepath.Base(path), err
}
