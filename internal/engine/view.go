package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/vector"
)

// A view is the database at one moment: a snapshot of each shard.
type view []*shard.Snapshot

func (db *DB) snapshot() view {
	if len(db.shards) > 1 {
		db.across.RLock()
		defer db.across.RUnlock()
	}
	v := make(view, len(db.shards))
	for i, s := range db.shards {
		v[i] = s.Snapshot()
	}
	return v
}

func (v view) release() {
	for _, snapshot := range v {
		snapshot.Release()
	}
}

func (v view) catalog() *catalog.Catalog { return v[0].Catalog() }

// Parts implements plan.Source.
func (v view) Parts(table catalog.TableID) ([]plan.Part, error) {
	var all []plan.Part
	for _, snapshot := range v {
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

// lookUp returns the stored rows that have the given keys, and for each the position of its key.
func (v view) lookUp(table *catalog.Table, keys *vector.Batch) (found []uint32, rows *vector.Batch, err error) {
	if len(v) == 1 {
		return v[0].Lookup(table.ID, keys)
	}
	var router router
	var some vector.Batch
	rows = vector.NewBatch(catalog.Types(table.StoredColumns()))
	for i, positions := range router.route(keys, len(v)) {
		if len(positions) == 0 {
			continue
		}
		some.Gather(keys, positions)
		hits, stored, err := v[i].Lookup(table.ID, &some)
		if err != nil {
			return nil, nil, err
		}
		for _, hit := range hits {
			found = append(found, positions[hit])
		}
		if len(hits) > 0 {
			rows.Append(stored)
		}
	}
	return found, rows, nil
}

// A router finds the shards of keys. Each shard holds an equal range of the partitions.
type router struct {
	digester vector.Digester
	rows     [][]uint32
}

// route returns the positions of each shard's keys, in order. They are valid until the next call.
func (r *router) route(keys *vector.Batch, shards int) [][]uint32 {
	if r.rows == nil {
		r.rows = make([][]uint32, shards)
	}
	for i := range r.rows {
		r.rows[i] = r.rows[i][:0]
	}
	for row, digest := range r.digester.Digests(keys) {
		i := int(digest>>vector.PartitionShift) * shards / partitions
		r.rows[i] = append(r.rows[i], uint32(row))
	}
	return r.rows
}
