package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/feed"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/rollup"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A replica is a shard that this process holds. On one machine that is every shard, for good.
type replica struct {
	*shard.Shard
	owner bool

	keeper        *rollup.Keeper // folds its roll-ups, if it is the owner
	keeping       sync.WaitGroup
	cancelKeeping func()
}

// shardConfig returns what all shards have in common, if there are so many.
func (db *DB) shardConfig(shards int) shard.Config {
	// A bulk write leaves the other half of the memory to its source and to the key index.
	writerBytes := db.memory.Limit() / 2 / int64(shards)
	return shard.Config{
		Clock: db.opts.Clock, FlushBytes: db.opts.FlushBytes, BulkRows: db.opts.BulkRows, SegmentRows: db.opts.SegmentRows,
		WriterBytes: writerBytes, Observers: db.observers(writerBytes), Accept: db.checkRecovered, Telemetry: db.telemetry,
	}
}

// observers returns what keeps a shard's hidden tables, given the memory that its bulk writes have. Theirs is apart
// from that of queries, which must not be able to starve a commit.
func (db *DB) observers(writerBytes int64) map[catalog.Role]shard.Observer {
	const leastBytes = 32 << 20
	pool := memory.NewPool(max(writerBytes/2, leastBytes))
	return map[catalog.Role]shard.Observer{
		catalog.Feed:       feed.Observer{},
		catalog.LedgerRole: &rollup.Observer{Resources: rollup.Resources{Memory: pool, SpillDir: db.spillDir, Functions: db.functions}, BulkBytes: writerBytes / 8},
	}
}

func (db *DB) newReplica(s *shard.Shard, owner bool) *replica {
	r := &replica{Shard: s, owner: owner, cancelKeeping: func() {}}
	if owner {
		r.keeper = rollup.NewKeeper(s, rollup.Resources{Memory: db.memory, SpillDir: db.spillDir, Functions: db.functions}, db.opts.Clock)
		ctx, cancel := context.WithCancel(db.life)
		r.cancelKeeping = cancel
		r.keeping.Go(func() { r.keeper.Run(ctx) })
	}
	return r
}

// stop leaves what a crash would. It does nothing to a nil replica.
func (r *replica) stop() {
	if r != nil {
		r.cancelKeeping()
		r.Stop() // before the wait, as a fold may be stuck behind a record that waits for the store
		r.keeping.Wait()
	}
}

// eachReplica yields those that the process holds now, but for a cluster's control shard.
func (db *DB) eachReplica(yield func(int, *replica) bool) {
	for i := range min(len(db.ports), len(db.replicas)) {
		if r := db.replicas[i].Load(); r != nil && !yield(i, r) {
			return
		}
	}
}

// leads returns the shards that know the catalog and the named snapshots: all on one machine, or else the control shard.
func (db *DB) leads() []*shard.Shard {
	if db.cluster == nil {
		return db.shards
	}
	return []*shard.Shard{db.cluster.control()}
}

func (db *DB) catalog() *catalog.Catalog {
	snapshot := db.leads()[0].Snapshot()
	defer snapshot.Release()
	return snapshot.Catalog()
}

// explain adds what only a shard knows to an error about a damaged file.
func (db *DB) explain(err error) error {
	if err != nil {
		for _, r := range db.eachReplica {
			err = r.Explain(err)
		}
	}
	return err
}

// eachShard runs work for all shards at once, and returns the error of the first that failed.
func (db *DB) eachShard(work func(i int) error) error {
	return cmp.Or(together(len(db.ports), work)...)
}

// together runs work for each of n at once, and returns their errors.
func together(n int, work func(i int) error) []error {
	errs := make([]error, n)
	run := func(i int) { errs[i] = sqlerr.Guard(func() error { return work(i) }) }
	var running sync.WaitGroup
	for i := range n - 1 {
		running.Go(func() { run(i) })
	}
	if n > 0 {
		run(n - 1)
	}
	running.Wait()
	return errs
}
