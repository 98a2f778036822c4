package engine

import (
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// moves follows a statement that changes keys, so that no row lands on another and silently replaces it.
// Keys need be unique only when the statement ends, so two rows may swap theirs.
type moves struct {
	left, taken *hashtable.Table
	ids         []uint32
	finder      hashtable.Finder
}

func newMoves(table *catalog.Table) *moves {
	key := catalog.Types(table.KeyColumns())
	return &moves{left: hashtable.New(key), taken: hashtable.New(key)}
}

func (m *moves) leave(keys *vector.Batch) {
	m.ids = vector.Resize(m.ids, keys.Len)
	m.left.Insert(keys, m.ids)
}

// arrive refuses a key that the statement has already given to a row.
func (w *rowWriter) arrive(keys *vector.Batch) error {
	m := w.moves
	before := m.taken.Len()
	m.ids = vector.Resize(m.ids, keys.Len)
	m.taken.Insert(keys, m.ids)
	seen := vector.Bitmap(nil).Cleared(keys.Len)
	for row, id := range m.ids {
		i := int(id) - before
		if i < 0 || seen.Get(i) {
			return w.duplicateKey(keys, row)
		}
		seen.Set(i)
	}
	return nil
}

// checkMoves refuses a key that belongs to a row which has stayed where it was.
func (w *rowWriter) checkMoves() error {
	m := w.moves
	var keys, unvacated vector.Batch
	for all, from := m.taken.Keys(), 0; from < all.Len; from += vector.BlockRows {
		if err := w.x.ctx.Err(); err != nil {
			return err
		}
		keys.Slice(all, from, min(from+vector.BlockRows, all.Len))
		m.ids = vector.Resize(m.ids, keys.Len)
		m.left.Find(&m.finder, &keys, m.ids)
		var rows []uint32
		for row, id := range m.ids {
			if id == hashtable.Absent {
				rows = append(rows, uint32(row))
			}
		}
		if len(rows) == 0 {
			continue
		}
		unvacated.Gather(&keys, rows)
		found, _, err := w.x.view.lookUp(w.table, &unvacated)
		if err != nil {
			return err
		}
		if len(found) > 0 {
			return w.duplicateKey(&unvacated, int(found[0]))
		}
	}
	return nil
}

func (w *rowWriter) duplicateKey(keys *vector.Batch, row int) error {
	names := strings.Join(catalog.Names(w.table.KeyColumns()), ", ")
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", w.table.Name+"_pkey").
		WithDetail("Key (%s)=(%s) already exists.", names, w.describe(keys, row))
}
