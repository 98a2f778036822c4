package backup

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs"
)

// ViewFolder returns the objects in a folder, for reading only.
func ViewFolder(fsys vfs.FS, path string) Place {
	return Place{dir.ViewStore(fsys, path), prefixOf(path)}
}

func prefixOf(folder string) string { return filepath.Clean(folder) + string(filepath.Separator) }

func keepsFolderFromBeingEmpty(name string) bool {
	isMarkerDraft := strings.HasPrefix(name, markerName+".") && store.CheckName(name) != nil
	return name != vfs.LockFile && name != "lost+found" && !strings.HasPrefix(name, ".") && !isMarkerDraft
}

// OpenFolder makes or opens a folder to add backups to, and keeps other writers out until the lock is closed.
func OpenFolder(fsys vfs.FS, path string) (Place, vfs.Lock, error) {
	names, err := fsys.List(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Place{}, nil, err
	}
	// Somebody's files do not even get a lock among them.
	if other := slices.IndexFunc(names, keepsFolderFromBeingEmpty); other >= 0 && len(backupsAmong(names)) == 0 {
		if _, err := markerFormat.Read(fsys, filepath.Join(path, markerName)); err != nil { // its name alone is a common one
			return Place{}, nil, errForeign(path, names[other])
		}
	}
	if err := fsys.MakeDir(path); err != nil {
		return Place{}, nil, err
	}
	lock, err := fsys.Lock(path)
	if _, locked := errors.AsType[*vfs.LockedError](err); locked {
		return Place{}, nil, sqlerr.New(sqlerr.ObjectInUse, "another backup to %s is under way", path).WithHint("Wait for it to end.")
	} else if err != nil {
		return Place{}, nil, err
	}
	objects, err := dir.OpenStore(fsys, path)
	if err != nil {
		return Place{}, nil, errors.Join(err, lock.Close())
	}
	return Place{objects, prefixOf(path)}, lock, nil
}
