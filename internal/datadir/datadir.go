// Package datadir opens, checks and restores the directory that holds a database on one machine. Its layout is in
// docs/formats/directory.md.
//
// A database appears in it whole or not at all. A directory that has lost files is refused, and never taken for a
// new one. One process at a time has it open.
package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/split"
)

const (
	reserveFile = "RESERVE"
	shardPrefix = "shard-"

	// Within a shard's folder.
	logFolder     = "log"
	objectsFolder = "objects"
	headFile      = "HEAD"
)

func shardPath(path string, shard int) string {
	return filepath.Join(path, fmt.Sprintf("%s%04d", shardPrefix, shard))
}

func isShardName(name string) bool { return strings.HasPrefix(name, shardPrefix) }

// A Dir is a data directory that this process has locked.
type Dir struct {
	Path    string
	Shards  int
	Created bool         // it held no whole database before Open
	Reserve *vfs.Reserve // the space that its shards keep for a full disk

	fsys vfs.FS
	lock vfs.Lock
	logs []*file.Log
}

// Open locks a directory. One that is missing or empty gets so many shards, or one if that is zero. Any other count
// must be that of the database which is there.
func Open(fsys vfs.FS, path string, shards int) (_ *Dir, err error) {
	if err := refuseForeign(fsys, path); err != nil {
		return nil, err
	}
	d := &Dir{Path: path, fsys: fsys}
	if d.lock, err = lockDirectory(fsys, path); err != nil {
		return nil, err
	}
	if err = fsys.SyncDir(path); err == nil { // a killed process may have renamed the marker without doing so
		d.Shards, err = d.countShards(shards)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	d.Reserve = vfs.NewReserve(fsys, filepath.Join(path, reserveFile))
	return d, nil
}

// OpenShards recovers or creates the shards, and gives each the config with files of its own. The caller stops those that
// it gets, even with an error, before it closes d.
func (d *Dir) OpenShards(ctx context.Context, config shard.Config) (shards []*shard.Shard, _ error) {
	for i := range d.Shards {
		s, err := d.openShard(ctx, shardPath(d.Path, i), config)
		if err != nil {
			return shards, err
		}
		shards = append(shards, s)
	}
	if !d.Created {
		return shards, nil
	}
	return shards, publish(d.fsys, d.Path, newMarkerFile)
}

// Advertise tells those who find the directory locked where they can connect instead.
func (d *Dir) Advertise(url string) error {
	if err := d.lock.SetNote(url); !sqlerr.Is(err, sqlerr.DiskFull) { // a server is needed most when the disk is full
		return err
	}
	return nil
}

// Close closes the shards' logs, and unlocks the directory.
func (d *Dir) Close() error {
	var errs []error
	for _, log := range d.logs {
		errs = append(errs, log.Close())
	}
	return errors.Join(append(errs, d.lock.Close())...)
}

// Exists reports whether a directory on the real disk holds a database.
func Exists(dir string) bool {
	names, _ := vfs.OS.List(dir) // what cannot be listed is left for Open to explain
	return slices.Contains(names, markerFile)
}

// visibleNames lists a directory, which need not exist, without what file systems and desktops put there unasked.
func visibleNames(fsys vfs.FS, path string) ([]string, error) {
	names, err := fsys.List(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" || strings.HasPrefix(name, ".") }), err
}

// refuseForeign keeps a mistyped path from putting a database, or even its lock, among somebody's files.
func refuseForeign(fsys vfs.FS, path string) error {
	names, err := visibleNames(fsys, path)
	if err = cmp.Or(err, refuseUnrestored(path, names)); err != nil {
		return err
	}
	foreign := ""
	for _, name := range names {
		switch {
		case name == markerFile, name == newMarkerFile, isShardName(name):
			return nil
		case name != vfs.LockFile && !strings.HasPrefix(name, newMarkerFile):
			foreign = cmp.Or(foreign, name)
		}
	}
	if foreign == "" {
		return nil
	}
	return sqlerr.New(sqlerr.WrongObjectType, "directory %s is not a database, and holds other files such as %q", path, foreign).
		WithHint("Check the path. To create a database, name an empty or new directory, such as %s.", filepath.Join(path, "millrace-data"))
}

func lockDirectory(fsys vfs.FS, path string) (vfs.Lock, error) {
	if err := fsys.MakeDir(path); err != nil {
		return nil, err
	}
	lock, err := fsys.Lock(path)
	if locked, ok := errors.AsType[*vfs.LockedError](err); ok {
		if locked.Note == "" {
			return nil, sqlerr.New(sqlerr.ObjectInUse, "%w by another process", err).
				WithHint("Wait for it to end, or share the directory through millrace serve.")
		}
		return nil, sqlerr.New(sqlerr.ObjectInUse, "%w by a server", err).WithHint("Connect to it with --url %s", locked.Note)
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

func (d *Dir) countShards(wanted int) (int, error) {
	count, _, err := readMarker(d.fsys, filepath.Join(d.Path, markerFile))
	if d.Created = errors.Is(err, fs.ErrNotExist); d.Created {
		count, _, err = readMarker(d.fsys, filepath.Join(d.Path, newMarkerFile))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		count = cmp.Or(wanted, 1)
		return count, d.mark(count)
	case err != nil:
		return 0, err
	case wanted != 0 && wanted != count:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "directory %s has %d shards, not %d", d.Path, count, wanted)
	}
	return count, nil
}

// mark fixes the shard count of a new directory, before any shard exists.
func (d *Dir) mark(shards int) error {
	if !validShardCount(shards) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%d shards is not a power of two up to %d", shards, split.Partitions)
	}
	names, err := d.fsys.List(d.Path)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(names, isShardName); i >= 0 {
		return sqlerr.Corrupt(filepath.Join(d.Path, markerFile), "it is missing, although %s exists", names[i])
	}
	if err := vfs.SweepDrafts(d.fsys, d.Path, markerFile); err != nil {
		return err
	}
	return writeMarker(d.fsys, filepath.Join(d.Path, newMarkerFile), shards)
}

// openLog makes no log for a database that had one: starting afresh would hide the loss of its writes.
func (d *Dir) openLog(path string) (*file.Log, error) {
	names, err := visibleNames(d.fsys, path)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && !d.Created {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the log in %s is missing", path).
			WithHint("Nothing was deleted. Put it back, or restore the whole data directory from one backup.")
	}
	return file.Open(d.fsys, path)
}

func (d *Dir) openShard(ctx context.Context, path string, config shard.Config) (*shard.Shard, error) {
	log, err := d.openLog(filepath.Join(path, logFolder))
	if err != nil {
		return nil, err
	}
	d.logs = append(d.logs, log)
	objects := filepath.Join(path, objectsFolder)
	if config.Store, err = dir.OpenStore(d.fsys, objects); err != nil {
		return nil, err
	}
	if config.Head, err = dir.OpenHead(d.fsys, filepath.Join(path, headFile)); err != nil {
		return nil, err
	}
	config.Log, config.Reserve, config.StorePrefix = log, d.Reserve.NewShare(), objects+string(filepath.Separator)
	s, err := shard.Open(ctx, config)
	if err != nil {
		failure := sqlerr.From(err)
		return nil, failure.In("%s", strings.TrimSuffix(path+", "+failure.Where, ", "))
	}
	return s, nil
}
