package engine

import (
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/vector"
)

// A view is the database at one moment: a snapshot of each shard. In a cluster those are spread over the nodes.
type view struct {
	tables *catalog.Catalog
	shards []*shard.Snapshot // unless they are spread

	spread   *spread
	pending  records // of the transaction, to be laid over those that are spread
	released bool
}

func viewOf(snapshots []*shard.Snapshot) *view {
	return &view{tables: snapshots[0].Catalog(), shards: snapshots}
}

// snapshot sees every write that was acknowledged before the statement began.
func (db *DB) snapshot() *view {
	if db.cluster != nil {
		return db.cluster.newView(db.cluster.ends())
	}
	if len(db.shards) > 1 {
		db.across.RLock()
		defer db.across.RUnlock()
	}
	snapshots := make([]*shard.Snapshot, len(db.shards))
	for i, s := range db.shards {
		snapshots[i] = s.Snapshot()
	}
	return viewOf(snapshots)
}

// snapshot is the database's, or as recent a one as the session asks for.
func (s *Session) snapshot() *view {
	if s.db.cluster != nil && s.current.readsStale() {
		return s.db.cluster.newView(nil)
	}
	return s.db.snapshot()
}

func (x *execution) snapshot() *view {
	if x.writes {
		return x.db.snapshot()
	}
	return x.session.snapshot()
}

// onView runs work on a view that it takes, and on another if a definition changes before that has reached its shards.
func onView[T any](take func() *view, work func(*view) (T, error)) (T, error) {
	for {
		v := take()
		answer, err := work(v)
		if v.release(); !v.isOutdated(err) {
			return answer, err
		}
	}
}

// glimpse returns a view of only the shards that are at hand, which in a cluster may be none, for estimates.
func (db *DB) glimpse() *view {
	if db.cluster == nil {
		return db.snapshot()
	}
	v := &view{tables: db.catalog()}
	for _, r := range db.eachReplica {
		if snapshot := r.Snapshot(); r.Err() == nil && snapshot.Catalog().Version == v.tables.Version {
			v.shards = append(v.shards, snapshot)
		} else {
			snapshot.Release()
		}
	}
	return v
}

// with returns a view of the same moment that also sees a transaction's changes so far. It is released on its own.
func (v *view) with(overlays []shard.Overlay) *view {
	over := &view{tables: v.tables, spread: v.spread}
	if v.spread != nil {
		v.spread.users.Add(1)
		for i := range overlays {
			over.pending = append(over.pending, overlays[i].Changes())
		}
	}
	for i, snapshot := range v.shards {
		over.shards = append(over.shards, snapshot.With(&overlays[i]))
	}
	return over
}

// release does nothing to a nil view, or a second time.
func (v *view) release() {
	if v == nil {
		return
	}
	for _, snapshot := range v.shards {
		snapshot.Release()
	}
	if v.spread != nil && !v.released {
		v.released = true
		v.spread.release()
	}
}

func (v *view) catalog() *catalog.Catalog { return v.tables }

func (v *view) count() int {
	if v.spread != nil {
		return len(v.spread.holds)
	}
	return len(v.shards)
}

// sequence returns the number of a record that all reads of a shard have seen so far. It outlasts the release.
func (v *view) sequence(shard int) uint64 {
	if v.spread != nil {
		return v.spread.sequence(shard)
	}
	return v.shards[shard].Sequence()
}

// Parts implements plan.Source, for the shards that are at hand.
func (v *view) Parts(table catalog.TableID) ([]plan.Part, error) {
	var all []plan.Part
	for _, snapshot := range v.shards {
		parts, err := snapshot.Parts(table)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			all = append(all, part)
		}
	}
	return all, nil
}

type keysToFind struct {
	Table catalog.TableID
	Keys  *vector.Batch
}

type foundRows struct {
	Positions []uint32
	Rows      *vector.Batch
}

var findRows = newQuestion("find", func(s *shard.Snapshot, q keysToFind) (found foundRows, err error) {
	found.Positions, found.Rows, err = s.Lookup(q.Table, q.Keys)
	return found, err
})

// lookUp returns the stored rows that have the given keys, and for each the position of its key.
func (v *view) lookUp(ctx context.Context, table *catalog.Table, keys *vector.Batch) (found []uint32, rows *vector.Batch, err error) {
	if len(v.shards) == 1 {
		return v.shards[0].Lookup(table.ID, keys)
	}
	var shards []int
	routes := new(router).route(keys, v.count())
	for i, positions := range routes {
		if len(positions) > 0 {
			shards = append(shards, i)
		}
	}
	answers, err := findRows.ask(ctx, v, shards, func(i int) keysToFind {
		some := new(vector.Batch)
		some.Gather(keys, routes[i])
		return keysToFind{table.ID, some}
	})
	if err != nil {
		return nil, nil, err
	}
	rows = vector.NewBatch(catalog.Types(table.StoredColumns()))
	for n, answer := range answers {
		for _, hit := range answer.Positions {
			found = append(found, routes[shards[n]][hit])
		}
		if len(answer.Positions) > 0 {
			rows.Append(answer.Rows)
		}
	}
	return found, rows, nil
}
