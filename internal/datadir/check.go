package datadir

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs"
)

// ShardFiles returns those of one shard of a data directory, for reading only.
func ShardFiles(fsys vfs.FS, path string, shard int) backup.ShardFiles {
	path = shardPath(path, shard)
	head := filepath.Join(path, headFile)
	return backup.ShardFiles{
		Objects: backup.ViewFolder(fsys, filepath.Join(path, objectsFolder)),
		Head:    dir.ViewHead(fsys, head), HeadPath: head,
		FS: fsys, LogDir: filepath.Join(path, logFolder),
	}
}

// Check verifies every file of a database, and reports on each. It neither opens nor locks it, so it also works
// on one that is too damaged to open, that is in use or that cannot be written.
func Check(ctx context.Context, fsys vfs.FS, path string, report func(backup.Verdict) error) error {
	names, err := fsys.List(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := refuseUnrestored(path, names); err != nil {
		return err
	}
	if !slices.Contains(names, markerFile) && !slices.ContainsFunc(names, isShardName) {
		return sqlerr.New(sqlerr.InvalidCatalogName, "there is no database in %s", path).WithHint("Check the path.")
	}
	count, marker := checkMarker(fsys, path)
	if marker.Err != nil {
		count = len(slices.DeleteFunc(names, func(name string) bool { return !isShardName(name) }))
	}
	if err := report(marker); err != nil {
		return err
	}
	for i := range count {
		if err := CheckShard(ctx, ShardFiles(fsys, path, i), report); err != nil {
			return err
		}
	}
	return nil
}

func checkMarker(fsys vfs.FS, path string) (shards int, v backup.Verdict) {
	v.Path = filepath.Join(path, markerFile)
	if shards, v.Bytes, v.Err = readMarker(fsys, v.Path); errors.Is(v.Err, fs.ErrNotExist) {
		v.Err = sqlerr.New(sqlerr.DataCorrupted, "file %s is missing", v.Path)
	}
	return shards, v
}

// CheckShard reports on each file of one shard, which may also be a cluster's.
func CheckShard(ctx context.Context, files backup.ShardFiles, report func(backup.Verdict) error) error {
	verdicts, err := backup.CheckShard(ctx, files)
	for i := 0; i < len(verdicts) && err == nil; i++ {
		err = report(verdicts[i])
	}
	return err
}
