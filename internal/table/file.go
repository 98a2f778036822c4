package table

import (
	"sync"
	"sync/atomic"

	secondary "github.com/millrace-db/millrace/internal/index"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A File is a stored segment, or an index file of one. One that cannot be opened is a File all the same, which fails
// whoever reads it and nobody else.
type File struct {
	Name string
	Rows int
	Size int // in bytes; 0 if they cannot be had

	segment *segment.Segment
	index   *secondary.Index // in place of that
	remote  *remote          // in place of both
	err     error

	keysRead atomic.Bool // what look-ups read of it has passed its checksums
	trusted  atomic.Bool // none of its columns needs to
	damaged  atomic.Bool // background compaction should leave it alone
	outcast  atomic.Bool // its dictionaries are neither shared nor handed on; see Version.Disinherit
	keyBox   atomic.Pointer[keyBox]

	columnsRead  sync.Map // the ids of other columns that have passed theirs
	dictionaries sync.Map // by dictionaryKey; see widenedDictionary
	memberships  sync.Map // by column id; see sharedDictionary
	digestOrders sync.Map // by vector.DigestKind; see Part.Search
}

type dictionaryKey struct {
	written *vector.Vector
	as      types.Type
}

// OpenFile opens the segment in data, which should have the given number of rows.
func OpenFile(name string, rows int, data []byte) *File {
	f := &File{Name: name, Rows: rows, Size: len(data)}
	err := sqlerr.Guard(func() (err error) {
		if f.segment, err = segment.Open(name, data); err == nil {
			err = f.checkRows(f.segment.Rows())
		}
		return err
	})
	if err != nil {
		return BrokenFile(name, rows, err)
	}
	return f
}

func (f *File) checkRows(rows int) error {
	if rows != f.Rows {
		return sqlerr.Corrupt(f.Name, "it has %d rows, and should have %d", rows, f.Rows)
	}
	return nil
}

// BrokenFile stands for a segment whose bytes cannot be had.
func BrokenFile(name string, rows int, err error) *File {
	f := &File{Name: name, Rows: rows, err: err}
	f.damaged.Store(true)
	return f
}

// Err returns why the file could not be opened, or nil. A remote one tells only its readers.
func (f *File) Err() error { return f.err }

// Written readies a file that this process has just written, and returns why it cannot be read, if so.
func (f *File) Written() error {
	if f.trust(); f.remote != nil {
		return f.remote.settleSize(access{}, 0)
	}
	return f.err
}

// trust spares a file from being probed for damage.
func (f *File) trust() {
	f.keysRead.Store(true)
	f.trusted.Store(true)
}

// settleSize comes before a file joins a table. Its size is listed, or else 0.
func (f *File) settleSize(a access, listed int) {
	if f.remote != nil {
		_ = f.remote.settleSize(a, listed) // whoever reads the file meets the error again
	}
}

func (f *File) size() int64 {
	if f.remote != nil {
		return f.remote.size.Load()
	}
	return int64(f.Size)
}
