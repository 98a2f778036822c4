package engine

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A redo is what a statement's earlier tries have committed. In a cluster some shards may take their records while
// others meet a conflict, and the statement then runs again for those others alone.
type redo struct {
	committed []bool // by shard; nil until there is one
	rows      int64
	returned  *spool
}

// rereadsTarget reports whether a write, as it was bound, reads other rows of its table than those that it changes. Run again
// for some shards, it would see its own effects on the others.
func rereadsTarget(statement plan.Statement) bool {
	switch s := statement.(type) {
	case *plan.Explain:
		return rereadsTarget(s.Statement)
	case *plan.Insert:
		return scansOf(s.Node, s.Into().Table.ID) > 0
	case *plan.Update:
		return scansOf(s.Node, s.Into().Table.ID) > 1
	case *plan.Delete:
		return scansOf(s.Node, s.Into().Table.ID) > 1
	}
	return false
}

func scansOf(root plan.Node, table catalog.TableID) (count int) {
	plan.Visit(root, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok && scan.Table == table {
			count++
		}
	})
	return count
}

// note takes over what a try has done on the shards that have committed its records.
func (d *redo) note(w *rowWriter, r records) error {
	committed := r.committed()
	if !slices.Contains(committed, true) {
		return nil
	}
	if d.committed == nil {
		d.committed = make([]bool, len(r))
	}
	for i, done := range committed {
		if done {
			d.committed[i], d.rows = true, d.rows+w.rowsIn(i)
		}
	}
	if w.returned == nil {
		return nil
	}
	if d.returned == nil {
		d.returned = w.db.newSpool()
	}
	for shards := w.returnedShards; ; {
		rows, err := w.returned.next()
		if rows == nil || err != nil {
			return err
		}
		if kept := keepRows(rows, func(row int) bool { return committed[shards[row]] }); kept.Len > 0 {
			if err := d.returned.add(kept); err != nil {
				return err
			}
		}
		shards = shards[rows.Len:]
	}
}

// complete makes the last try, which has succeeded, tell of them all.
func (d *redo) complete(w *rowWriter, r records) error {
	if d.committed == nil {
		return nil
	}
	err := d.note(w, r)
	w.returned.close()
	w.rows, w.returned, d.returned = d.rows, d.returned, nil
	return err
}

func keepRows(rows *vector.Batch, keep func(row int) bool) *vector.Batch {
	var positions []uint32
	for row := range rows.Len {
		if keep(row) {
			positions = append(positions, uint32(row))
		}
	}
	kept := new(vector.Batch)
	kept.Gather(rows, positions)
	return kept
}

// stillDue returns the rows whose keys lie on the shards that the statement has yet to change.
func (w *rowWriter) stillDue(rows, keys *vector.Batch) *vector.Batch {
	committed := w.x.redo.committed
	if committed == nil {
		return rows
	}
	shards := w.router.shardsOf(keys, len(committed))
	return keepRows(rows, func(row int) bool { return !committed[shards[row]] })
}

// give adds rows to those that the statement returns. It has written them under the keys.
func (w *rowWriter) give(rows, keys *vector.Batch) error {
	if w.db.cluster != nil && keys != nil {
		w.returnedShards = append(w.returnedShards, w.router.shardsOf(keys, len(w.db.ports))...)
	}
	return w.returned.add(rows)
}

var errKeyChangesShard = sqlerr.Unsupported("in a cluster, changing a key to one of another shard").
	WithDetail("The row could be lost or doubled, since each shard commits on its own.").
	WithHint("Insert the row under its new key, and then delete the old one.")

// checkSameShards refuses new keys that would take rows to other shards of a cluster.
func (w *rowWriter) checkSameShards(old, next *vector.Batch) error {
	if shards := len(w.db.ports); w.db.cluster != nil && !slices.Equal(new(router).shardsOf(old, shards), w.router.shardsOf(next, shards)) {
		return errKeyChangesShard
	}
	return nil
}
