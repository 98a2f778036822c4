package exec

import (
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/spill"
	"github.com/millrace-db/millrace/internal/vector"
)

// A store keeps batches in order, to be read any number of times: in memory while they fit, then on disk.
type store struct {
	disk    *spill.File
	charge  *memory.Charge
	bytes   int64
	held    []*vector.Batch
	dicts   map[*vector.Vector]bool // that held batches keep alive
	spilled []spill.Extent
}

func (r *run) newStore() *store {
	return &store{disk: r.disk, charge: r.account.Charge(), dicts: map[*vector.Vector]bool{}}
}

func (s *store) isEmpty() bool { return len(s.held)+len(s.spilled) == 0 }

func (s *store) add(b *vector.Batch) error {
	if s.spilled == nil {
		held := new(vector.Batch)
		held.Hold(b)
		if s.bytes += held.Bytes() + s.newDictBytes(held); s.charge.Try(s.bytes) {
			s.held = append(s.held, held)
			return nil
		}
		s.dicts = nil
	}
	at, err := s.disk.Write(b)
	s.spilled = append(s.spilled, at)
	return err
}

// newDictBytes counts each dictionary once. One may be a join's right side, whose own charge ends before the store's.
func (s *store) newDictBytes(b *vector.Batch) (bytes int64) {
	for _, col := range b.Cols {
		if col.Form == vector.Dict && !s.dicts[col.Dict] {
			s.dicts[col.Dict] = true
			bytes += col.Dict.Bytes()
		}
	}
	return bytes
}

// stream makes each batch a morsel.
func (s *store) stream() stream {
	return stream{morsels: len(s.held) + len(s.spilled), open: func() (reader, error) {
		return func(morsel int, emit sink) error {
			if morsel < len(s.held) {
				return emit(s.held[morsel])
			}
			return s.disk.Each(s.spilled[morsel-len(s.held):][:1], emit)
		}, nil
	}}
}
