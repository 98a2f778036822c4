package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/vector"
)

// An action is one kind of change to rows. A statement's changes are logged in this order.
type action int

const (
	remove  action = iota // keys that it read
	replace               // rows that it read
	add                   // rows whose keys it found absent, or removed
	upsert                // rows, whatever is there
	actions
)

// effects collects one statement's changes to one table. Large ones go to segments as they come.
type effects struct {
	db            *DB
	table         *catalog.Table
	key           []int                   // the key's positions among the stored columns
	read          *view                   // nil if they depend on no rows
	writers       [actions][]changeWriter // by shard, made at first need
	unconditional bool                    // versions have no say
	truncated     bool                    // the transaction has emptied the table
	rejects       *rejectWriter           // if bad rows were set aside

	router router
	some   vector.Batch
}

// newEffects collects changes that were worked out from v, which is nil if they depend on no rows.
func (x *execution) newEffects(table *catalog.Table, v *view) *effects {
	txn := x.session.txn
	e := &effects{db: x.db, table: table, read: v, truncated: txn != nil && slices.Contains(txn.truncated, table.ID)}
	stored := table.StoredColumns()
	for _, column := range table.KeyColumns() {
		e.key = append(e.key, catalog.Position(stored, column.ID))
	}
	return e
}

// append takes keys to remove, or else whole stored rows, in any form.
func (e *effects) append(ctx context.Context, a action, rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	if len(e.db.ports) == 1 {
		return e.writer(a, 0).Append(ctx, rows)
	}
	keys := rows
	if a != remove {
		keys = rows.Pick(e.key)
	}
	for i, positions := range e.router.route(keys, len(e.db.ports)) {
		if len(positions) == 0 {
			continue
		}
		e.some.Gather(rows, positions)
		if err := e.writer(a, i).Append(ctx, &e.some); err != nil {
			return err
		}
	}
	return nil
}

// appendRows is append for some rows of a batch.
func (e *effects) appendRows(ctx context.Context, a action, rows *vector.Batch, positions []uint32) error {
	var picked vector.Batch
	picked.Gather(rows, positions)
	return e.append(ctx, a, &picked)
}

func (e *effects) writer(a action, i int) changeWriter {
	if e.writers[a] == nil {
		e.writers[a] = make([]changeWriter, len(e.db.ports))
	}
	if e.writers[a][i] == nil {
		e.writers[a][i] = e.newWriter(a, i)
	}
	return e.writers[a][i]
}

func (e *effects) newWriter(a action, i int) changeWriter {
	var w *shard.Writer
	switch port := e.db.ports[i]; a {
	case remove:
		w = port.NewDeleter(e.table, shard.UnchangedSince(e.read.sequence(i)))
	case replace:
		w = port.NewWriter(e.table, shard.UnchangedSince(e.read.sequence(i)))
	case add:
		w = port.NewWriter(e.table, shard.Absent())
	default:
		return e.db.newUpserter(e.table, buildRequest{Shard: i, Unconditional: e.unconditional, Truncated: e.truncated})
	}
	if e.unconditional && a != remove {
		w.IgnoreVersions()
	}
	if e.truncated {
		w.FollowTruncate()
	}
	return w
}

// rowsOf returns how many rows or keys have been appended for a shard.
func (e *effects) rowsOf(a action, i int) int64 {
	if e.writers[a] == nil || e.writers[a][i] == nil {
		return 0
	}
	return e.writers[a][i].Rows()
}

func (e *effects) finish(ctx context.Context) (records, error) {
	e.read = nil // a transaction must not keep each of its views in memory
	r := make(records, len(e.db.ports))
	finish := func(i int) error {
		for _, writers := range e.writers {
			if writers == nil || writers[i] == nil {
				continue
			}
			change, err := writers[i].Finish(ctx)
			if err != nil {
				return err
			}
			r[i] = append(r[i], change)
		}
		return nil
	}
	// Shards' last segments are built side by side, but a few rows are not worth a goroutine.
	var busy []int
	for i := range r {
		if e.rowsOf(upsert, i)+e.rowsOf(replace, i)+e.rowsOf(add, i) > int64(e.db.ports[i].BulkRows()) {
			busy = append(busy, i)
		} else if err := finish(i); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(together(len(busy), func(n int) error { return finish(busy[n]) })...); err != nil {
		return nil, err
	}
	if e.rejects != nil {
		return e.rejects.joinTo(r)
	}
	return r, nil
}

// close frees the changes, once they are committed or given up.
func (e *effects) close() {
	if e.rejects != nil {
		e.rejects.close()
	}
	for _, writers := range e.writers {
		for _, w := range writers {
			if w != nil {
				w.Close()
			}
		}
	}
}
