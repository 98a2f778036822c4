package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs"
)

// The file that marks a data directory and holds its shard count: see docs/formats/directory.md. It has the second
// name until every shard exists, which tells a creation that was interrupted from a database that has lost files.
const (
	markerFile    = "FORMAT"
	newMarkerFile = markerFile + ".new"
)

var markerFormat = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'D'}, Version: 1}

const (
	shardPrefix = "shard-"
	partitions  = 4096
	reserveFile = "RESERVE"
)

func validShardCount(n int) bool { return 0 < n && n <= partitions && bits.OnesCount(uint(n)) == 1 }

func (db *DB) open(path string) (err error) {
	db.path = path
	if err := db.refuseForeign(path); err != nil {
		return err
	}
	if db.lock, err = lockDirectory(db.opts.FS, path); err != nil {
		return err
	}
	if err := db.opts.FS.SyncDir(path); err != nil { // a killed process may have renamed the marker without doing so
		return err
	}
	count, err := db.shardCount(path)
	if err != nil {
		return err
	}
	db.reserve = vfs.NewReserve(db.opts.FS, filepath.Join(path, reserveFile))
	for i := range count {
		if err := db.openShard(shardPath(path, i), db.shardConfig(count)); err != nil {
			return err
		}
	}
	if db.created {
		if err := db.finishCreation(path); err != nil {
			return err
		}
	}
	v := db.snapshot()
	defer v.release()
	db.batch = v.catalog().FirstBatch
	for _, snapshot := range v.shards {
		db.batch += int64(snapshot.Sequence())
	}
	db.recovered = v.sequence(0)
	if err := db.finishDDL(v); err != nil {
		return err
	}
	if err := db.finishSnapshots(); err != nil {
		return err
	}
	return db.dropSchemas(db.life, func(s catalog.Schema) bool { return s.Temporary })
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
func (db *DB) refuseForeign(path string) error {
	names, err := visibleNames(db.opts.FS, path)
	if err = cmp.Or(err, refuseUnrestored(path, names)); err != nil {
		return err
	}
	foreign := ""
	for _, name := range names {
		switch {
		case name == markerFile, name == newMarkerFile, strings.HasPrefix(name, shardPrefix):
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

// readMarker returns the shard count in a marker, and the file's size.
func readMarker(fsys vfs.FS, marker string) (shards, bytes int, _ error) {
	contents, err := markerFormat.Read(fsys, marker)
	if err != nil {
		return 0, 0, err
	}
	if len(contents) != 4 || !validShardCount(int(binary.LittleEndian.Uint32(contents))) {
		return 0, 0, sqlerr.Corrupt(marker, "it holds no shard count")
	}
	return int(binary.LittleEndian.Uint32(contents)), len(markerFormat.Wrap(contents)), nil
}

func writeMarker(fsys vfs.FS, marker string, shards int) error {
	draft, err := vfs.DraftOf(fsys, marker, markerFormat.Wrap(binary.LittleEndian.AppendUint32(nil, uint32(shards))))
	if err != nil {
		return err
	}
	return draft.Commit()
}

func (db *DB) shardCount(path string) (int, error) {
	count, _, err := readMarker(db.opts.FS, filepath.Join(path, markerFile))
	if db.created = errors.Is(err, fs.ErrNotExist); db.created {
		count, _, err = readMarker(db.opts.FS, filepath.Join(path, newMarkerFile))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return db.markDirectory(path)
	case err != nil:
		return 0, err
	case db.opts.Shards != 0 && db.opts.Shards != count:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "directory %s has %d shards, not %d", path, count, db.opts.Shards)
	}
	return count, nil
}

// markDirectory fixes the shard count of a new directory, before any shard exists.
func (db *DB) markDirectory(path string) (int, error) {
	count := cmp.Or(db.opts.Shards, 1)
	if !validShardCount(count) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%d shards is not a power of two up to %d", count, partitions)
	}
	names, err := db.opts.FS.List(path)
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, shardPrefix) {
			return 0, sqlerr.Corrupt(filepath.Join(path, markerFile), "it is missing, although %s exists", name)
		}
	}
	if err := vfs.SweepDrafts(db.opts.FS, path, markerFile); err != nil {
		return 0, err
	}
	return count, writeMarker(db.opts.FS, filepath.Join(path, newMarkerFile), count)
}

func (db *DB) finishCreation(path string) error {
	if err := db.opts.FS.Rename(filepath.Join(path, newMarkerFile), filepath.Join(path, markerFile)); err != nil {
		return err
	}
	return db.opts.FS.SyncDir(path)
}

// openLog makes no log for a database that had one: starting afresh would hide the loss of its writes.
func (db *DB) openLog(path string) (*file.Log, error) {
	names, err := visibleNames(db.opts.FS, path)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && !db.created {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the log in %s is missing", path).
			WithHint("Nothing was deleted. Put it back, or restore the whole data directory from one backup.")
	}
	return file.Open(db.opts.FS, path)
}

func (db *DB) openShard(path string, config shard.Config) error {
	log, err := db.openLog(filepath.Join(path, "log"))
	if err != nil {
		return err
	}
	db.logs = append(db.logs, log)
	objects := filepath.Join(path, "objects")
	store, err := dir.OpenStore(db.opts.FS, objects)
	if err != nil {
		return err
	}
	head, err := dir.OpenHead(db.opts.FS, filepath.Join(path, "HEAD"))
	if err != nil {
		return err
	}
	config.Log, config.Store, config.Head, config.Reserve = log, store, head, db.reserve.NewShare()
	config.StorePrefix, config.Sealing = objects+string(filepath.Separator), db.across.RLocker()
	s, err := shard.Open(db.life, config)
	if err != nil {
		failure := sqlerr.From(err)
		return failure.In("%s", strings.TrimSuffix(path+", "+failure.Where, ", "))
	}
	db.shards, db.ports = append(db.shards, s), append(db.ports, s.Port)
	return nil
}
