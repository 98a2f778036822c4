package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// A keySet numbers the keys that one statement has met, within the memory limit.
type keySet struct {
	*hashtable.Table
	charge *memory.Charge
	ids    []uint32
}

func (w *rowWriter) newKeySet() *keySet {
	return &keySet{Table: hashtable.New(catalog.Types(w.table.KeyColumns())), charge: w.account.Charge()}
}

// add returns each key's number. They are valid until the next call.
func (s *keySet) add(keys *vector.Batch) ([]uint32, error) {
	s.ids = vector.Resize(s.ids, keys.Len)
	s.Insert(keys, s.ids)
	return s.ids, s.charge.Require(s.Bytes(), "the keys that a statement writes")
}

// addNew returns the rows at which a key is met for the first time.
func (s *keySet) addNew(keys *vector.Batch) (vector.Bitmap, error) {
	before := s.Len()
	ids, err := s.add(keys)
	fresh, seen := vector.Bitmap(nil).Cleared(keys.Len), vector.Bitmap(nil).Cleared(keys.Len)
	for row, id := range ids {
		if i := int(id) - before; i >= 0 && !seen.Get(i) {
			seen.Set(i)
			fresh.Set(row)
		}
	}
	return fresh, err
}
