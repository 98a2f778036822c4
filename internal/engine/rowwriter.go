package engine

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A rowWriter turns the rows of one statement into effects. Every row that is written passes its checks.
// It hands batches on in the form in which they came.
type rowWriter struct {
	*effects
	x        *execution
	target   *plan.Target
	rows     int64  // for the command tag
	returned *spool // if the statement has RETURNING
	moves    *moves // if the statement may change keys

	returnedShards []uint16 // in a cluster, of each row that is returned and could have met a conflict

	checks, generators []*expr.Program // as the target lists them
	account            *memory.Account
	nulls, failing     vector.Bitmap
	batch, ordinal     vector.Vector
}

func (x *execution) newRowWriter(target *plan.Target) *rowWriter {
	return &rowWriter{effects: x.newEffects(target.Table, x.view), x: x, target: target}
}

// run calls feed, which writes the rows.
func (w *rowWriter) run(feed func() error) error {
	w.account = w.x.db.memory.Open()
	defer w.account.Close()
	if w.target.Returning != nil {
		w.returned = w.x.db.newSpool()
	}
	err := sqlerr.Guard(func() error {
		if err := w.compile(); err != nil {
			return err
		}
		if err := feed(); err != nil || w.moves == nil {
			return err
		}
		return w.checkMoves()
	})
	if err != nil {
		w.returned.close()
	}
	return err
}

// gather is run, and returns the changes. If it fails, nothing is left to close.
func (w *rowWriter) gather(feed func() error) (r records, err error) {
	if err = w.run(feed); err == nil {
		r, err = w.finish(w.x.ctx)
	}
	if err != nil {
		w.returned.close()
		w.close()
	}
	return r, err
}

// rowsIn returns the share of the count that falls to a shard.
func (w *rowWriter) rowsIn(shard int) (rows int64) {
	for a := range actions {
		if a != remove || w.moves == nil {
			rows += w.rowsOf(a, shard)
		}
	}
	return rows
}

// each passes on the rows of a statement's node, less the columns that it returns. If they may repeat, they
// are keyed: they begin with their keys.
func (w *rowWriter) each(node plan.Node, keyed, repeats bool, write func(*vector.Batch) error) error {
	var seen *keySet
	var first vector.Batch
	if repeats {
		seen = w.newKeySet()
	}
	return w.x.run(node, func(b *vector.Batch) error {
		if keyed {
			if b = w.stillDue(b, columnsOf(b, 0, len(w.key))); b.Len == 0 {
				return nil
			}
		}
		if repeats {
			fresh, err := seen.addNew(columnsOf(b, 0, len(w.key)))
			if err != nil || !fresh.Any() {
				return err
			}
			first.Gather(b, rowsOf(fresh))
			b = &first
		}
		if w.returned == nil {
			return write(b)
		}
		written := len(b.Cols) - len(w.target.Returning)
		if err := write(columnsOf(b, 0, written)); err != nil {
			return err
		}
		var keys *vector.Batch
		if keyed {
			keys = columnsOf(b, 0, len(w.key))
		}
		return w.give(columnsOf(b, written, len(b.Cols)), keys)
	})
}

// upsert writes rows of the table's columns over whatever has their keys.
func (w *rowWriter) upsert(rows *vector.Batch) error {
	if err := w.check(rows); err != nil {
		return err
	}
	return w.store(rows)
}

// store is upsert for rows that have been checked.
func (w *rowWriter) store(rows *vector.Batch) error {
	w.rows += int64(rows.Len)
	if len(w.table.Key) == 0 {
		return w.append(w.x.ctx, upsert, w.withHiddenKey(rows))
	}
	if txn := w.x.session.txn; txn == nil || txn.pinned == nil {
		return w.append(w.x.ctx, upsert, rows)
	}
	// Under REPEATABLE READ, a write must not hide one that its snapshot could not see.
	found, _, err := w.x.view.lookUp(w.x.ctx, w.table, rows.Pick(w.key))
	if err != nil {
		return err
	}
	slices.Sort(found) // so that the last of two equal keys still wins
	if err := w.appendRows(w.x.ctx, replace, rows, found); err != nil {
		return err
	}
	return w.appendRows(w.x.ctx, add, rows, rowsOf(absent(rows.Len, found)))
}

func (w *rowWriter) withHiddenKey(rows *vector.Batch) *vector.Batch {
	bigint, n := types.Int8.Type(), int64(rows.Len)
	w.batch.SetPacked(bigint, rows.Len, vector.Codes{}, vector.Frame{Base: w.db.batch, Step: 1}, nil)
	w.ordinal.Reset(bigint, rows.Len)
	first := w.db.ordinal.Add(n) - n
	for i := range w.ordinal.Ints {
		w.ordinal.Ints[i] = first + int64(i)
	}
	return &vector.Batch{Len: rows.Len, Cols: append(slices.Clip(rows.Cols), &w.batch, &w.ordinal)}
}

func (w *rowWriter) delete(keys *vector.Batch) error {
	w.rows += int64(keys.Len)
	return w.append(w.x.ctx, remove, keys)
}

func (w *rowWriter) update(update *plan.Update) error {
	if w.unconditional = true; update.ChangesKey {
		w.moves = w.newMoves()
	}
	return w.each(update.Node, true, update.Repeats, func(b *vector.Batch) error {
		return w.replace(columnsOf(b, 0, len(w.key)), columnsOf(b, len(w.key), len(b.Cols)))
	})
}

// replace writes rows of the table's columns in place of those that the view has under the keys.
func (w *rowWriter) replace(keys, rows *vector.Batch) error {
	if err := w.check(rows); err != nil {
		return err
	}
	if w.moves != nil {
		if err := w.checkSameShards(keys, rows.Pick(w.key)); err != nil {
			return err
		}
		if _, err := w.moves.left.add(keys); err != nil {
			return err
		}
		if err := w.append(w.x.ctx, remove, keys); err != nil {
			return err
		}
		return w.add(rows)
	}
	if w.rows += int64(rows.Len); len(w.table.Key) == 0 {
		rows = &vector.Batch{Len: rows.Len, Cols: slices.Concat(rows.Cols, keys.Cols)}
	}
	return w.append(w.x.ctx, replace, rows)
}

// add writes checked rows whose keys no other row may have.
func (w *rowWriter) add(rows *vector.Batch) error {
	if w.rows += int64(rows.Len); w.moves != nil {
		if err := w.arrive(rows.Pick(w.key)); err != nil {
			return err
		}
	}
	return w.append(w.x.ctx, add, rows)
}

// absent returns which of n rows are not among found.
func absent(n int, found []uint32) vector.Bitmap {
	mask := vector.Bitmap(nil).Filled(n)
	for _, row := range found {
		mask.Unset(int(row))
	}
	return mask
}

func rowsOf(mask vector.Bitmap) []uint32 {
	var s vector.Selection
	s.Set(mask)
	return s.Rows()
}
