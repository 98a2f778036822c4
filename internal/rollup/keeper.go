package rollup

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// While writes go on, a round of folds is followed by a rest that is so many times as long,
	restFactor = 9
	// but no more than this longer than the round, so that entries cannot pile up without bound.
	longestRest = 10 * time.Second
	// A shard that has had no record for this long, and for as long as the last round took, is quiet. That ends a rest.
	quietTime = 200 * time.Millisecond
	// Without writes, buckets still pass their retention and what has failed may work again.
	idleTime = time.Minute
)

// A Keeper folds the ledgers of the shard that this replica owns, one at a time. It is safe for concurrent use.
type Keeper struct {
	shard     *shard.Shard
	resources Resources
	clock     func() time.Time
	opened    uint64 // the shard's sequence number at first

	turn    *semaphore.Weighted
	ledgers map[catalog.TableID]*upkeep // guarded by turn
}

// upkeep is what a Keeper remembers of one ledger.
type upkeep struct {
	ledger
	census census
	// stuck is the record that gave up on building the ledger because an expression fails on some row. Only a write
	// after it can mend that.
	stuck  uint64
	logged string // the last failure, so that it is logged once
}

// NewKeeper returns a Keeper whose clock decides when buckets are dropped.
func NewKeeper(s *shard.Shard, r Resources, clock func() time.Time) *Keeper {
	k := &Keeper{shard: s, resources: r, clock: clock, turn: semaphore.NewWeighted(1), ledgers: map[catalog.TableID]*upkeep{}}
	k.opened, _ = k.newest()
	return k
}

// Run folds in the background until ctx ends or the shard stops.
func (k *Keeper) Run(ctx context.Context) {
	k.rest(ctx, 0)
	for ctx.Err() == nil && k.shard.Err() == nil {
		began := time.Now()
		sequence := k.round(ctx)
		k.rest(ctx, time.Since(began))
		idle, cancel := context.WithTimeout(ctx, idleTime)
		_ = k.shard.Await(idle, sequence+1) // whatever ends the wait, the loop's condition tells
		cancel()
	}
}

// Finish folds what is due, if the shard has been written to since the Keeper was made.
func (k *Keeper) Finish(ctx context.Context) {
	if sequence, _ := k.newest(); sequence > k.opened {
		k.round(ctx)
	}
}

// round folds what is due in each ledger, and returns the sequence number that the shard had before.
func (k *Keeper) round(ctx context.Context) uint64 {
	sequence, c := k.newest()
	for _, def := range c.Tables {
		if def.Role == catalog.LedgerRole {
			_ = k.inTurn(ctx, def.ID, foldDue) // logged there
		}
	}
	return sequence
}

func (k *Keeper) newest() (uint64, *catalog.Catalog) {
	snapshot := k.shard.Snapshot()
	defer snapshot.Release()
	return snapshot.Sequence(), snapshot.Catalog()
}

// rest keeps folding to a small share of the time while writes go on.
func (k *Keeper) rest(ctx context.Context, worked time.Duration) {
	until := time.Now().Add(min(restFactor*worked, worked+longestRest))
	for {
		before, _ := k.newest()
		select {
		case <-time.After(max(quietTime, worked)):
		case <-ctx.Done():
			return
		}
		if after, _ := k.newest(); after == before || time.Now().After(until) {
			return
		}
	}
}

// Build returns once the ledgers of a roll-up hold all the rows that its table had when it was made, or with the error
// that its query gives.
func (k *Keeper) Build(ctx context.Context, view *catalog.View) error {
	for _, l := range view.Rollup.Ledgers {
		if err := k.inTurn(ctx, l.ID, foldAll); err != nil {
			return err
		}
	}
	return nil
}

// Fold merges and repairs all that it can in the ledgers of some tables. A row on which an expression fails is no
// error here, nor is a missing function: the ledger stays dirty. One ledger's error does not stop the others.
func (k *Keeper) Fold(ctx context.Context, chosen func(owner catalog.TableID) bool) (failure error) {
	_, c := k.newest()
	for _, def := range c.Tables {
		if def.Role != catalog.LedgerRole || !chosen(def.Owner) || k.resources.lacksFunction(c, def) {
			continue
		}
		if err := k.inTurn(ctx, def.ID, foldAll); !isRowError(err) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

func foldAll(ctx context.Context, f *fold) error {
	span, due, err := f.due(ctx, true)
	if due && err == nil {
		_, err = f.replace(ctx, span, true)
	}
	return err
}

func foldDue(ctx context.Context, f *fold) error {
	span, due, err := f.due(ctx, false)
	if !due || err != nil || f.stuck > 0 && f.census.newest <= f.stuck {
		return err
	}
	if _, err = f.replace(ctx, span, true); isRowError(err) && f.census.allDirty {
		// The entries that writes go on appending are of no use, and must not pile up.
		var shedErr error
		f.stuck, shedErr = f.replace(ctx, span, false)
		err = cmp.Or(shedErr, err)
	}
	return err
}

// inTurn prepares a fold of a ledger's newest state for work. That the ledger is dropped or emptied meanwhile is no error.
func (k *Keeper) inTurn(ctx context.Context, id catalog.TableID, work func(context.Context, *fold) error) error {
	if err := k.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.turn.Release(1)
	snapshot := k.shard.Snapshot()
	defer snapshot.Release()
	c := snapshot.Catalog()
	maps.DeleteFunc(k.ledgers, func(id catalog.TableID, _ *upkeep) bool { return c.Table(id) == nil })
	def := c.Table(id)
	if def == nil {
		return nil
	}
	u := k.ledgers[id]
	if u == nil {
		u = new(upkeep)
		k.ledgers[id] = u
	}
	err := sqlerr.Guard(func() error {
		f, err := k.prepare(snapshot, def, u)
		if err != nil {
			return err
		}
		return work(ctx, f)
	})
	if errors.Is(err, shard.ErrConflict) || sqlerr.Is(err, sqlerr.UndefinedTable) {
		return nil
	}
	if err != nil && ctx.Err() == nil && err.Error() != u.logged {
		u.logged = err.Error()
		slog.Warn("a roll-up cannot be folded", "rollup", def.Name, "cause", k.shard.Explain(err))
	}
	return err
}

func (k *Keeper) prepare(snapshot *shard.Snapshot, def *catalog.Table, u *upkeep) (*fold, error) {
	stored, err := snapshot.Version(def.ID)
	if err != nil {
		return nil, err
	}
	if c := snapshot.Catalog(); u.rollup == nil || u.rollup.View != c.View(def.Rollup) {
		if u.ledger, err = bindLedger(c, k.resources.Functions, def); err != nil {
			return nil, err
		}
	}
	f := &fold{upkeep: u, keeper: k, snapshot: snapshot, stored: stored, now: dropTime(k.clock())}
	return f, u.census.update(stored, u.bucketColumn(), snapshot.Sequence())
}
