package datadir

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs"
)

// refuseUnrestored is given the names in a directory.
func refuseUnrestored(path string, names []string) error {
	if !slices.Contains(names, restoringMarkerFile) {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the restore into %s has not finished", path).
		WithHint("Wait for it. If it was interrupted, run millrace restore again.")
}

// Restore makes a database of so many shards from a backup, in a directory that is missing or empty or that
// an interrupted restore has left. The database appears whole or not at all.
func Restore(ctx context.Context, fsys vfs.FS, path string, shards int, from backup.Place, p backup.Point) (backup.Restored, error) {
	if err := errors.Join(backup.CheckShardCount(shards), refuseOccupied(fsys, path)); err != nil {
		return backup.Restored{}, err
	}
	lock, err := lockDirectory(fsys, path)
	if err != nil {
		return backup.Restored{}, err
	}
	defer lock.Close()
	if err := refuseOccupied(fsys, path); err != nil { // somebody may have been quicker
		return backup.Restored{}, err
	}
	restored, err := restoreShards(ctx, fsys, path, shards, from, p)
	if err != nil {
		if removeShards(fsys, path) == nil && fsys.SyncDir(path) == nil {
			_ = fsys.Remove(filepath.Join(path, restoringMarkerFile)) // or else the next restore replaces it
		}
		return restored, err
	}
	return restored, publish(fsys, path, restoringMarkerFile)
}

func refuseOccupied(fsys vfs.FS, path string) error {
	names, err := visibleNames(fsys, path)
	if err != nil {
		return err
	}
	interrupted := slices.Contains(names, restoringMarkerFile)
	for _, name := range names {
		switch {
		case name == vfs.LockFile, strings.HasPrefix(name, restoringMarkerFile), interrupted && isShardName(name):
		case name == markerFile, name == newMarkerFile, isShardName(name):
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "directory %s holds a database already", path).
				WithHint("A restore replaces nothing. Name an empty or new directory, or move this one away.")
		default:
			return sqlerr.New(sqlerr.WrongObjectType, "directory %s holds other files, such as %q", path, name).
				WithHint("Check the path, or name an empty or new directory.")
		}
	}
	return nil
}

func restoreShards(ctx context.Context, fsys vfs.FS, path string, shards int, from backup.Place, p backup.Point) (none backup.Restored, _ error) {
	if err := vfs.SweepDrafts(fsys, path, restoringMarkerFile); err != nil {
		return none, err
	}
	if err := writeMarker(fsys, filepath.Join(path, restoringMarkerFile), shards); err != nil {
		return none, err
	}
	if err := emptyShards(fsys, path); err != nil {
		return none, err
	}
	var target backup.Target
	for i := range shards {
		objects, err := dir.OpenStore(fsys, filepath.Join(shardPath(path, i), objectsFolder))
		if err != nil {
			return none, err
		}
		target.Shards = append(target.Shards, objects)
	}
	restored, err := backup.Restore(ctx, from, p, target)
	for i := 0; i < shards && err == nil; i++ {
		err = startShard(ctx, fsys, shardPath(path, i), restored.Manifests[i])
	}
	return restored, err
}

// startShard gives a shard that has its objects an empty log and a head.
func startShard(ctx context.Context, fsys vfs.FS, path, manifest string) error {
	log, err := file.Open(fsys, filepath.Join(path, logFolder))
	if err != nil {
		return err
	}
	if err := log.Close(); err != nil {
		return err
	}
	head, err := dir.OpenHead(fsys, filepath.Join(path, headFile))
	if err != nil {
		return err
	}
	return head.Swap(ctx, "", manifest)
}

// eachShardFolder visits the folders of the shards in a directory, each after those within it.
func eachShardFolder(fsys vfs.FS, path string, visit func(folder string, files []string) error) error {
	names, err := fsys.List(path)
	if err != nil {
		return err
	}
	within := []string{logFolder, objectsFolder}
	for _, shard := range slices.DeleteFunc(names, func(name string) bool { return !isShardName(name) }) {
		for _, inner := range append(within, "") {
			folder := filepath.Join(path, shard, inner)
			files, err := fsys.List(folder)
			if err == nil {
				err = visit(folder, slices.DeleteFunc(files, func(name string) bool { return slices.Contains(within, name) }))
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// emptyShards removes the files that a restore has made.
func emptyShards(fsys vfs.FS, path string) error {
	return eachShardFolder(fsys, path, func(folder string, files []string) error {
		for _, name := range files {
			if err := fsys.Remove(filepath.Join(folder, name)); err != nil {
				return err
			}
		}
		if err := fsys.SyncDir(folder); err != nil {
			return err
		}
		_ = fsys.Remove(folder) // an empty one does no harm
		return nil
	})
}

// removeShards is emptyShards, and fails if a folder remains.
func removeShards(fsys vfs.FS, path string) error {
	if err := emptyShards(fsys, path); err != nil {
		return err
	}
	return eachShardFolder(fsys, path, func(string, []string) error { return errors.New("a shard's folder could not be removed") })
}
