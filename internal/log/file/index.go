package file

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

const (
	indexName  = "INDEX"
	fileSuffix = ".log"
)

var indexFormat = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'L'}, Version: 1}

// An index lists the log's files by the number of their first record, in order. There is always one, and the last
// takes appends. It is stored, so that a lost file is noticed, and never changed in place.
type index []uint64

func (x index) active() uint64 { return x[len(x)-1] }

// fileOf returns the position of the file that holds seq, which is at least x[0].
func (x index) fileOf(seq uint64) int {
	i, found := slices.BinarySearch(x, seq)
	if found {
		return i
	}
	return i - 1
}

func (x index) encode(salt uint32) []byte {
	contents := binary.LittleEndian.AppendUint32(nil, salt)
	for _, start := range x {
		contents = binary.LittleEndian.AppendUint64(contents, start)
	}
	return indexFormat.Wrap(contents)
}

func readIndex(fsys vfs.FS, path string) (x index, salt uint32, err error) {
	contents, err := indexFormat.Read(fsys, path)
	if err != nil {
		return nil, 0, err
	}
	if len(contents) < 12 || len(contents)%8 != 4 {
		return nil, 0, sqlerr.Corrupt(path, "its list of files has a wrong length")
	}
	for entry := range slices.Chunk(contents[4:], 8) {
		x = append(x, binary.LittleEndian.Uint64(entry))
	}
	if x[0] == 0 || !slices.IsSorted(x) {
		return nil, 0, sqlerr.Corrupt(path, "its list of files is out of order")
	}
	return x, binary.LittleEndian.Uint32(contents), nil
}

func (l *Log) indexPath() string { return filepath.Join(l.dir, indexName) }

func (l *Log) path(start uint64) string {
	return filepath.Join(l.dir, fmt.Sprintf("%020d%s", start, fileSuffix))
}

// fileStarts returns the first record numbers of the log files that the directory holds, in order.
func (l *Log) fileStarts() ([]uint64, error) {
	names, err := l.fs.List(l.dir)
	var starts []uint64
	for _, name := range names {
		start, err := strconv.ParseUint(strings.TrimSuffix(name, fileSuffix), 10, 64)
		if err == nil && filepath.Base(l.path(start)) == name {
			starts = append(starts, start)
		}
	}
	return starts, err
}

func missing(path string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "file %s is missing", path).
		WithHint("The log needs it. Put it back, or restore the database from a copy.")
}
