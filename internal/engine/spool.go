package engine

import (
	"math"

	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/spill"
	"github.com/millrace-db/millrace/internal/vector"
)

// A spool is a source of rows that must outlive their snapshot. What the memory limit has no room for waits on disk.
type spool struct {
	held    []*vector.Batch
	spilled []spill.Extent // these come after

	account *memory.Account
	charge  *memory.Charge
	bytes   int64
	most    int64 // of those
	disk    *spill.File
}

func (db *DB) newSpool() *spool {
	account := db.memory.Open()
	return &spool{account: account, charge: account.Charge(), most: math.MaxInt64, disk: spill.New(db.spillDir)}
}

// add copies rows, of which there is at least one.
func (s *spool) add(rows *vector.Batch) error {
	rows = rows.Clone()
	if size := rows.Bytes(); s.spilled == nil && s.bytes+size <= s.most && s.charge.Try(s.bytes+size) {
		s.held, s.bytes = append(s.held, rows), s.bytes+size
		return nil
	}
	extent, err := s.disk.Write(rows)
	s.spilled = append(s.spilled, extent)
	return err
}

func (s *spool) next() (rows *vector.Batch, err error) {
	switch {
	case len(s.held) > 0:
		rows, s.held[0], s.held = s.held[0], nil, s.held[1:]
	case len(s.spilled) > 0:
		rows, err = s.disk.Read(s.spilled[0])
		s.spilled = s.spilled[1:]
	}
	if len(s.held)+len(s.spilled) == 0 { // its reader may be in no hurry to close it
		s.close()
	}
	return rows, err
}

// close does nothing to a nil spool, or a second time.
func (s *spool) close() {
	if s != nil && s.account != nil {
		s.account.NoteSpill(s.disk.Size())
		s.account.Close()
		s.disk.Close()
		*s = spool{}
	}
}
