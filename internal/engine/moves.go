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
	left, taken *keySet
}

func (w *rowWriter) newMoves() *moves { return &moves{w.newKeySet(), w.newKeySet()} }

// arrive refuses a key that the statement has already given to a row.
func (w *rowWriter) arrive(keys *vector.Batch) error {
	fresh, err := w.moves.taken.addNew(keys)
	for row := 0; err == nil && row < keys.Len; row++ {
		if !fresh.Get(row) {
			return w.duplicateKey(keys, row)
		}
	}
	return err
}

// checkMoves refuses a key that belongs to a row which has stayed where it was.
func (w *rowWriter) checkMoves() error {
	m := w.moves
	var keys, unvacated vector.Batch
	var ids []uint32
	var finder hashtable.Finder
	for all, from := m.taken.Keys(), 0; from < all.Len; from += vector.BlockRows {
		if err := w.x.ctx.Err(); err != nil {
			return err
		}
		keys.Slice(all, from, min(from+vector.BlockRows, all.Len))
		ids = vector.Resize(ids, keys.Len)
		m.left.Find(&finder, &keys, ids)
		var rows []uint32
		for row, id := range ids {
			if id == hashtable.Absent {
				rows = append(rows, uint32(row))
			}
		}
		if len(rows) == 0 {
			continue
		}
		unvacated.Gather(&keys, rows)
		found, _, err := w.x.view.lookUp(w.x.ctx, w.table, &unvacated)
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
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", w.table.KeyName).
		WithDetail("Key (%s)=(%s) already exists.", names, w.describe(keys, row))
}
