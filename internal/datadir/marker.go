package datadir

import (
	"encoding/binary"
	"math/bits"
	"path/filepath"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/split"
)

// The marker says that a directory holds a database, and of how many shards. Its name says how far that has come.
const (
	markerFile = "FORMAT"
	// Until every shard exists, which tells a creation that was interrupted from a database that has lost files.
	newMarkerFile = markerFile + ".new"
	// Until a restore is complete. Nothing opens such a directory, and a restore may clear it.
	restoringMarkerFile = markerFile + ".restoring"
)

var markerFormat = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'D'}, Version: 1}

func validShardCount(n int) bool {
	return 0 < n && n <= split.Partitions && bits.OnesCount(uint(n)) == 1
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

// publish gives a marker its final name, which makes the directory a database.
func publish(fsys vfs.FS, path, marker string) error {
	if err := fsys.Rename(filepath.Join(path, marker), filepath.Join(path, markerFile)); err != nil {
		return err
	}
	return fsys.SyncDir(path)
}
