package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"path/filepath"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs"
)

// The file that marks a data directory and holds its shard count: see docs/formats/directory.md.
const markerFile = "FORMAT"

var markerFormat = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'D'}, Version: 1}

const (
	shardPrefix = "shard-"
	partitions  = 4096
)

func validShardCount(n int) bool { return 0 < n && n <= partitions && bits.OnesCount(uint(n)) == 1 }

func (db *DB) open(path string) error {
	if err := db.lockDirectory(path); err != nil {
		return err
	}
	count, err := db.shardCount(path)
	if err != nil {
		return err
	}
	for i := range count {
		if err := db.openShard(filepath.Join(path, fmt.Sprintf("%s%04d", shardPrefix, i))); err != nil {
			return err
		}
	}
	v := db.snapshot()
	defer v.release()
	for _, snapshot := range v {
		db.batch += int64(snapshot.Sequence())
	}
	if err := db.finishDDL(v); err != nil {
		return err
	}
	return db.dropSchemas(db.life, func(s catalog.Schema) bool { return s.Temporary })
}

func (db *DB) lockDirectory(path string) error {
	if err := db.opts.FS.MakeDir(path); err != nil {
		return err
	}
	lock, err := db.opts.FS.Lock(path)
	if locked, ok := errors.AsType[*vfs.LockedError](err); ok {
		if locked.Note == "" {
			return sqlerr.New(sqlerr.ObjectInUse, "%w by another process", err).
				WithHint("Wait for it to end, or share the directory through millrace serve.")
		}
		return sqlerr.New(sqlerr.ObjectInUse, "%w by a server", err).WithHint("Connect to it with --url %s", locked.Note)
	}
	if err == nil {
		db.lock = lock
	}
	return err
}

func (db *DB) shardCount(path string) (int, error) {
	marker := filepath.Join(path, markerFile)
	contents, err := markerFormat.Read(db.opts.FS, marker)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return db.markDirectory(path)
	case err != nil:
		return 0, err
	case len(contents) != 4 || !validShardCount(int(binary.LittleEndian.Uint32(contents))):
		return 0, sqlerr.Corrupt(marker, "it holds no shard count")
	}
	count := int(binary.LittleEndian.Uint32(contents))
	if db.opts.Shards != 0 && db.opts.Shards != count {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "directory %s has %d shards, not %d", path, count, db.opts.Shards)
	}
	return count, nil
}

// markDirectory fixes the shard count of a new directory, before any shard exists.
func (db *DB) markDirectory(path string) (int, error) {
	count, marker := db.opts.Shards, filepath.Join(path, markerFile)
	if count == 0 {
		count = 1
	}
	if !validShardCount(count) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%d shards is not a power of two up to %d", count, partitions)
	}
	names, err := db.opts.FS.List(path)
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, shardPrefix) {
			return 0, sqlerr.Corrupt(marker, "it is missing, although %s exists", name)
		}
	}
	if err := vfs.SweepDrafts(db.opts.FS, path, markerFile); err != nil {
		return 0, err
	}
	draft, err := vfs.DraftOf(db.opts.FS, marker, markerFormat.Wrap(binary.LittleEndian.AppendUint32(nil, uint32(count))))
	if err != nil {
		return 0, err
	}
	return count, draft.Commit()
}

func (db *DB) openShard(path string) error {
	log, err := file.Open(db.opts.FS, filepath.Join(path, "log"))
	if err != nil {
		return err
	}
	db.logs = append(db.logs, log)
	store, err := dir.OpenStore(db.opts.FS, filepath.Join(path, "objects"))
	if err != nil {
		return err
	}
	head, err := dir.OpenHead(db.opts.FS, filepath.Join(path, "HEAD"))
	if err != nil {
		return err
	}
	s, err := shard.Open(db.life, shard.Config{
		Log: log, Store: store, Head: head, Clock: db.opts.Clock,
		FlushBytes: db.opts.FlushBytes, BulkRows: db.opts.BulkRows, SegmentRows: db.opts.SegmentRows,
	})
	if err == nil {
		db.shards = append(db.shards, s)
	}
	return err
}
