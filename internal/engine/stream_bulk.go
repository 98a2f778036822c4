package engine

import (
	"context"
	"iter"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/subscription"
	"github.com/millrace-db/millrace/internal/vector"
)

// A stream's bulk write ends at any of these limits.
const (
	bulkMemoryShare = 8        // it holds one part in so many of the memory limit
	bulkLoggedBytes = 64 << 20 // of rejects, and of the rows of partitions that brought too few for a segment
	rejectOverhead  = 256      // about what a reject takes beside its message
)

func (h host) WorthBulk(def *catalog.Table, backlog int64) bool {
	// Sorting drops a key's earlier rows before they meet the stored version, so they would not be counted as stale.
	sortsVersions := len(def.OrderBy) > 0 && def.VersionColumn != 0
	return backlog > 2*int64(len(h.ports)*h.ports[0].BulkRows()) && !sortsVersions && !h.hasFeed(def)
}

// hasFeed reports whether a table has a change feed, which would show a bulk write as a reset.
func (h host) hasFeed(def *catalog.Table) bool {
	return slices.ContainsFunc(h.catalog().HiddenOf(def.ID), func(hidden *catalog.Table) bool { return hidden.Role == catalog.Feed })
}

func (h host) WriteBulk(ctx context.Context, sub *catalog.Subscription, def *catalog.Table, runs iter.Seq[subscription.Run]) error {
	return h.execute(ctx, func(x *execution) error {
		w, err := x.newStreamWriter(sub.ID, sub.Name, def, false)
		if err != nil {
			return err
		}
		b := &bulkStream{streamWriter: w, partitions: map[int32]*bulkPartition{}}
		defer b.close()
		for run := range runs {
			if err := b.add(streamRunOf(run)); err != nil {
				return err
			}
			if b.isFull() {
				break
			}
		}
		r, err := b.finish()
		if err != nil {
			return err
		}
		if h.hasFeed(def) {
			return catalog.ErrStale
		}
		return h.commit(x.ctx, r)
	})
}

// A bulkStream turns runs of whole rows into segments, and the records that commit them with their positions. Each
// partition has its own segments, because a shard counts applied and stale rows by change.
type bulkStream struct {
	*streamWriter
	partitions map[int32]*bulkPartition
	rejected   int64 // bytes
}

// A bulkPartition is what one partition has brought, by shard.
type bulkPartition struct {
	rows    []*shard.Writer
	records records // the rejects and advances
}

func (b *bulkStream) add(run streamRun) error {
	p := b.partitions[run.partition]
	if p == nil {
		p = &bulkPartition{records: make(records, len(b.x.db.ports))}
		for _, s := range b.x.db.ports {
			p.rows = append(p.rows, s.NewWriter(b.table, shard.Expectation{}))
		}
		b.partitions[run.partition] = p
	}
	b.records = p.records
	b.divert = func(i int, rows *vector.Batch) error { return p.rows[i].Append(b.x.ctx, rows) }
	if err := b.streamWriter.add(&run); err != nil {
		return err
	}
	for _, bad := range run.rejects {
		b.rejected += rejectOverhead + int64(len(bad.Raw))
	}
	return nil
}

func (b *bulkStream) isFull() bool {
	logged, held := b.rejected, b.rejected
	for _, p := range b.partitions {
		for _, w := range p.rows {
			inline, building := w.Bytes()
			logged, held = logged+inline, held+inline+building
		}
	}
	return logged >= bulkLoggedBytes || held >= b.x.db.memory.Limit()/bulkMemoryShare
}

// finish stores the segments, on all cores, and puts each partition's rows before its advances.
func (b *bulkStream) finish() (records, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range b.partitions {
		for i, w := range p.rows {
			group.Go(func() error {
				return sqlerr.Guard(func() error {
					rows, err := w.Finish(b.x.ctx)
					if rows.Rows() > 0 {
						p.records[i] = slices.Insert(p.records[i], 0, rows)
					}
					return err
				})
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := make(records, len(b.x.db.ports))
	for _, partition := range slices.Sorted(maps.Keys(b.partitions)) {
		for i, changes := range b.partitions[partition].records {
			all[i] = append(all[i], changes...)
		}
	}
	return all, nil
}

func (b *bulkStream) close() {
	for _, p := range b.partitions {
		for _, w := range p.rows {
			w.Close()
		}
	}
}
