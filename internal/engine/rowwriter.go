package engine

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A rowWriter turns the rows of one statement into effects. Every row that is written passes its checks.
// It hands batches on in the form in which they came.
type rowWriter struct {
	*effects
	x     *execution
	rows  int64  // for the command tag
	moves *moves // if the statement may change keys

	nulls          vector.Bitmap
	batch, ordinal vector.Vector
}

func (x *execution) newRowWriter(table *catalog.Table) *rowWriter {
	return &rowWriter{effects: x.db.newEffects(table, x.view), x: x}
}

// gather runs feed, which writes the rows, and returns their changes. If it fails, nothing is left to close.
func (w *rowWriter) gather(feed func() error) (r records, err error) {
	err = sqlerr.Guard(func() error {
		if err := feed(); err != nil {
			return err
		}
		if w.moves != nil {
			if err := w.checkMoves(); err != nil {
				return err
			}
		}
		r, err = w.finish(w.x.ctx)
		return err
	})
	if err != nil {
		w.close()
	}
	return r, err
}

// upsert writes rows of the table's columns over whatever has their keys.
func (w *rowWriter) upsert(rows *vector.Batch) error {
	if err := w.checkNotNull(rows); err != nil {
		return err
	}
	w.rows += int64(rows.Len)
	if len(w.table.Key) == 0 {
		return w.append(w.x.ctx, upsert, w.withHiddenKey(rows))
	}
	if txn := w.x.session.txn; txn == nil || txn.pinned == nil {
		return w.append(w.x.ctx, upsert, rows)
	}
	// Under REPEATABLE READ, a write must not hide one that its snapshot could not see.
	found, _, err := w.x.view.lookUp(w.table, rows.Pick(w.key))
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
	if update.ChangesKey {
		w.moves = newMoves(w.table)
	}
	return w.x.run(update.Node, func(b *vector.Batch) error {
		return w.replace(columnsOf(b, 0, len(w.key)), columnsOf(b, len(w.key), len(b.Cols)))
	})
}

// replace writes rows of the table's columns in place of those that the view has under the keys.
func (w *rowWriter) replace(keys, rows *vector.Batch) error {
	if err := w.checkNotNull(rows); err != nil {
		return err
	}
	if w.moves != nil {
		w.moves.leave(keys)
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

// checkNotNull reports the first row that breaks a constraint.
func (w *rowWriter) checkNotNull(rows *vector.Batch) error {
	row, name := rows.Len, ""
	for i, column := range w.table.Columns {
		if !column.NotNull {
			continue
		}
		for null := range rows.Cols[i].NullRows(&w.nulls).Ones() {
			if null < row {
				row, name = null, column.Name
			}
			break
		}
	}
	if row == rows.Len {
		return nil
	}
	return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint",
		name, w.table.Name).WithDetail("Failing row contains (%s).", w.describe(rows, row))
}

// describe prints one row for an error.
func (w *rowWriter) describe(b *vector.Batch, row int) string {
	const longest = 64
	values := make([]string, len(b.Cols))
	for i, col := range b.Cols {
		if values[i] = "null"; col.IsNull(row) {
			continue
		}
		text := format.TextPrinter(col.Type, w.x.env.Func.Zone)(nil, col.Flat(new(vector.Vector)), row)
		if values[i] = string(text); len(text) > longest {
			values[i] = strings.ToValidUTF8(values[i][:longest], "") + "..."
		}
	}
	return strings.Join(values, ", ")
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
