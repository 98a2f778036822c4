package file

import (
	"errors"
	"io/fs"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

// A Verdict is what Verify has found of one file.
type Verdict struct {
	Path  string
	Bytes int
	Err   error // nil if it is sound
}

// Verify checks every checksum of the log in dir, and changes nothing. It passes the sound records to visit, whose error
// counts against their file, and returns the numbers of the first and the last. A write that a crash tore is no damage.
func Verify(fsys vfs.FS, dir string, visit func(seq uint64, record []byte) error) (first, last uint64, verdicts []Verdict) {
	l := &Log{fs: fsys, dir: dir}
	witness := l.hearWitness() // first, since the log may be growing
	files, salt, err := readIndex(fsys, l.indexPath())
	if err != nil {
		return 0, 0, []Verdict{{Path: l.indexPath(), Err: orMissing(l.indexPath(), err)}}
	}
	l.files, l.salt = files, salt
	verdicts = []Verdict{{Path: l.indexPath(), Bytes: len(files.encode(salt))}}
	for i, start := range files {
		v := Verdict{Path: l.path(start)}
		data, release, err := fsys.Map(v.Path)
		if v.Err = orMissing(v.Path, err); err == nil {
			v.Bytes, v.Err = len(data), sqlerr.Guard(func() error { return l.verifyFile(i, data, witness, visit) })
			release()
		}
		verdicts = append(verdicts, v)
	}
	return files[0], l.last, verdicts
}

func orMissing(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return missing(path)
	}
	return err
}

// verifyFile leaves the number of the file's last sound record in l.last.
func (l *Log) verifyFile(i int, data []byte, witness testimony, visit func(seq uint64, record []byte) error) error {
	path, end := l.path(l.files[i]), 0
	for l.last = l.files[i] - 1; ; l.last++ {
		f, ok := parseFrame(data, end, l.salt, l.last+1)
		if !ok || !f.intact() {
			break
		}
		if err := visit(f.seq, f.record); err != nil {
			return sqlerr.From(err).In("%s", path)
		}
		end += f.size()
	}
	next, older := l.last+1, i+1 < len(l.files)
	if older && next < l.files[i+1] || !older && (vouchedFor(data[end:], l.salt, next) || witness.vouchesFor(l.salt, next)) {
		return damaged(path, next, end)
	}
	return nil
}
