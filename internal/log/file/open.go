package file

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

// Open opens the log in dir, making it if need be, and drops a write that a crash tore. A missing file, or damage
// in the newest, fails here with SQLSTATE XX001; damage in an older file fails the reader that reaches it.
func Open(fsys vfs.FS, dir string) (*Log, error) {
	return open(fsys, dir, limits{file: 64 << 20, recent: 16 << 20, ahead: 128 << 10})
}

func open(fsys vfs.FS, dir string, limits limits) (*Log, error) {
	l := &Log{fs: fsys, dir: dir, limits: limits, buffer: bufio.NewWriterSize(nil, 64<<10)}
	if err := l.recover(); err != nil {
		if l.active != nil {
			_ = l.active.Close()
		}
		return nil, err
	}
	l.openWitness()
	return l, nil
}

func (l *Log) recover() error {
	if err := l.fs.MakeDir(l.dir); err != nil {
		return err
	}
	if err := vfs.SweepDrafts(l.fs, l.dir, indexName); err != nil {
		return err
	}
	present, err := l.fileStarts()
	if err != nil {
		return err
	}
	files, salt, err := readIndex(l.fs, l.indexPath())
	if errors.Is(err, fs.ErrNotExist) {
		return l.create(present)
	}
	if err != nil {
		return err
	}
	l.files, l.salt = files, salt
	for _, start := range files {
		if !slices.Contains(present, start) {
			return missing(l.path(start))
		}
	}
	// A killed process may have replaced the index without syncing the directory.
	if err := l.fs.SyncDir(l.dir); err != nil {
		return err
	}
	for _, start := range present {
		if !slices.Contains(files, start) { // truncated, or made but never listed
			if err := l.fs.Remove(l.path(start)); err != nil {
				return err
			}
		}
	}
	return sqlerr.Guard(l.recoverActive)
}

// create starts a new log. An earlier attempt can only have left the first file, empty.
func (l *Log) create(present []uint64) error {
	for _, start := range present {
		data, release, err := l.fs.Map(l.path(start))
		if err != nil {
			return err
		}
		release()
		if start != 1 || len(data) > 0 {
			return missing(l.indexPath())
		}
	}
	l.salt = rand.Uint32()
	return l.roll(index{1})
}

// recoverActive finds the end of the newest file, and makes the file durable up to there and no further.
func (l *Log) recoverActive() error {
	path := l.path(l.files.active())
	data, release, err := l.fs.Map(path)
	if err != nil {
		return err
	}
	defer release()

	l.last = l.files.active() - 1
	end, lastWrite := 0, 0
	for {
		f, ok := parseFrame(data, end, l.salt, l.last+1)
		if !ok || !f.intact() {
			break
		}
		if f.synced == l.last {
			lastWrite = end
		}
		end += f.size()
		l.last++
	}
	witness := l.hearWitness()
	if vouchedFor(data[end:], l.salt, l.last+1) || witness.vouchesFor(l.salt, l.last+1) {
		return damagedEnd(path, l.last+1, end)
	}
	if witness.vouchesFor(l.salt, l.last) {
		lastWrite = end
	}
	l.end, l.filled = int64(end), int64(end)

	if l.active, err = l.fs.Reopen(path); err != nil {
		return err
	}
	// The last write may be only in the kernel's cache, even marked clean there if its sync failed. Readers are
	// about to take it for durable, so it is written again.
	if _, err := l.active.WriteAt(bytes.Clone(data[lastWrite:end]), int64(lastWrite)); err != nil {
		return err
	}
	if err := l.active.Truncate(l.filled); err != nil {
		return err
	}
	return l.active.Sync()
}

func damaged(path string, seq uint64, offset int) *sqlerr.Error {
	return sqlerr.Corrupt(path, "record %d, at byte %d, is cut short or fails its checksum", seq, offset)
}

// damagedEnd is for the newest file, whose earlier records are of use without the rest.
func damagedEnd(path string, seq uint64, offset int) error {
	return damaged(path, seq, offset).
		WithHint("Restore a backup. Or, to give up that record and all later ones, cut the file to %d bytes and delete %s beside it.", offset, witnessName)
}
