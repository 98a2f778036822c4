package engine

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// records holds the changes of one commit, by shard.
type records [][]shard.Change

// everywhere returns records that make the same changes on every shard.
func (db *DB) everywhere(changes ...shard.Change) records {
	all := make(records, len(db.ports))
	for i := range all {
		all[i] = slices.Clone(changes)
	}
	return all
}

// tables returns the tables that change, in order of id.
func (r records) tables() []catalog.TableID {
	var ids []catalog.TableID
	for _, changes := range r {
		for _, change := range changes {
			ids = append(ids, change.Table)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// count returns what the records did to users' tables, once they have been committed.
func (r records) count() (sum shard.Count) {
	for _, changes := range r {
		for _, change := range changes {
			if !change.Table.IsSystem() {
				sum.Add(change.Count())
			}
		}
	}
	return sum
}

// movedTo points the changes that were collected for a table at the id that it has got since.
func (r records) movedTo(id catalog.TableID) records {
	for _, changes := range r {
		for i := range changes {
			if !changes[i].Table.IsSystem() {
				changes[i].Table = id
			}
		}
	}
	return r
}

// Each commit takes one share of its tables' gates. A statement that keeps losing to other writers takes the whole
// gate while it runs. Waiters are served in order, so neither kind starves.
const wholeGate = math.MaxInt32

func (db *DB) gate(table catalog.TableID) *semaphore.Weighted {
	gate, known := db.gates.Load(table)
	if !known {
		gate, _ = db.gates.LoadOrStore(table, semaphore.NewWeighted(wholeGate))
	}
	return gate.(*semaphore.Weighted)
}

// commit makes changes to rows, when there is room for them and their tables' gates allow.
func (db *DB) commit(ctx context.Context, r records) error {
	if err := db.admit(ctx, r); err != nil {
		return err
	}
	for _, table := range r.tables() {
		gate := db.gate(table)
		if err := gate.Acquire(ctx, 1); err != nil {
			return err
		}
		defer gate.Release(1)
	}
	return db.log(ctx, r)
}

// log commits each shard's record, whose rows have been admitted. If it is cancelled, it has changed nothing.
func (db *DB) log(ctx context.Context, r records) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	log := db.logHere
	if db.cluster != nil {
		log = db.cluster.log
	}
	if err := log(ctx, r); err != nil {
		return err
	}
	count := r.count()
	db.telemetry.CountRows(count.Written-count.Stale-count.Expired, count.Stale, count.Expired, count.Removed)
	return nil
}

// logHere is log on one machine.
func (db *DB) logHere(ctx context.Context, r records) error {
	isRecord := func(changes []shard.Change) bool { return len(changes) > 0 }
	first := slices.IndexFunc(r, isRecord)
	switch {
	case first < 0:
		return nil
	case slices.ContainsFunc(r[first+1:], isRecord):
		return db.logAcross(ctx, r, first)
	case len(db.shards) > 1:
		db.across.RLock()
		defer db.across.RUnlock()
	}
	_, err := db.shards[first].CommitAdmitted(ctx, r[first]...)
	return err
}

// logDecided commits what decide returns, a change to the named snapshots, while nothing else changes them.
func (db *DB) logDecided(ctx context.Context, decide func() (records, error)) error {
	if db.cluster != nil {
		return db.cluster.operate(ctx, decide)
	}
	db.pinning.Lock()
	defer db.pinning.Unlock()
	r, err := decide()
	if err != nil {
		return err
	}
	return db.log(ctx, r)
}

// logAcross commits to several shards while nothing else commits or takes a snapshot. All shards agree before any
// logs, so only a failing disk can split the commit. The first shard goes alone, as finishDDL relies on.
func (db *DB) logAcross(ctx context.Context, r records, first int) error {
	db.across.Lock()
	defer db.across.Unlock()
	if db.life.Err() != nil {
		return context.Cause(db.life)
	}
	err := db.eachShard(func(i int) error { return db.shards[i].Check(r[i]...) })
	if err == nil {
		err = db.dir.Reserve.Assure(int64(r.shards()) * shard.LeastReserve / 2) // or a full disk could split it
	}
	if err != nil {
		return err
	}
	if _, err := db.shards[first].CommitAdmitted(ctx, r[first]...); sqlerr.Is(err, sqlerr.StatementCompletionUnknown) {
		return db.endSplit(err)
	} else if err != nil {
		return err
	}
	err = db.eachShard(func(i int) (err error) {
		if i > first && len(r[i]) > 0 {
			_, err = db.shards[i].CommitAdmitted(context.WithoutCancel(ctx), r[i]...)
		}
		return err
	})
	if err != nil {
		return db.endSplit(err)
	}
	return nil
}

// endSplit stops the database, whose shards may now disagree on their definitions, and returns the commit's own error.
func (db *DB) endSplit(cause error) error {
	const message, hint = "a commit may have reached only some shards: %v", "Mend the disk, open the database again, and repeat the write."
	db.end(sqlerr.New(sqlerr.IOError, message, cause).WithHint(hint))
	return sqlerr.New(sqlerr.StatementCompletionUnknown, message, cause).WithHint(hint)
}
