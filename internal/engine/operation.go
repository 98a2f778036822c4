package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// In a cluster, a commit that must reach all shards or none is an operation. It is committed in the registry, with a
// record for each shard, and those are then logged by its author or, if that fails, by anyone. The control shard's goes
// last, so its number says that the operation is finished. Only then can the next be committed.

// isOperation reports whether records are to be one. Those that a shard's rows could reject cannot.
func (r records) isOperation(bulkRows int) bool {
	var rows int64
	var shared, bulk bool
	for _, changes := range r {
		for _, c := range changes {
			if c.Defines() {
				return true
			}
			rows, shared, bulk = rows+c.Rows(), shared || c.IsShared(), bulk || c.IsBulk()
		}
	}
	return !r.isConditional() && (shared || r.shards() > 1 && (bulk || rows > int64(bulkRows)))
}

// shards counts those that have a record.
func (r records) shards() (count int) {
	for _, changes := range r {
		count += min(len(changes), 1)
	}
	return count
}

func (r records) isConditional() bool {
	return slices.ContainsFunc(r, func(changes []shard.Change) bool { return slices.ContainsFunc(changes, shard.Change.IsConditional) })
}

// operate commits what decide returns, which sees all operations before it. It may call decide several times.
func (c *clustered) operate(ctx context.Context, decide func() (records, error)) error {
	if err := c.operating.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.operating.Release(1)
	for {
		last, err := c.finishLast(ctx)
		if err != nil {
			return err
		}
		r, err := decide()
		if err != nil {
			return err
		}
		proposals, draft, err := c.draft(ctx, last, r)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		switch committed, err := c.Commit(c.db.life, draft); {
		case err != nil:
			return shard.UnknownOutcome(err)
		case committed:
			return c.carryOut(ctx, r, proposals)
		}
	}
}

// finishLast returns the last operation that was committed, once it is finished.
func (c *clustered) finishLast(ctx context.Context) (cluster.Operation, error) {
	applied := c.control().Operation()
	last, err := c.LastOperation(ctx)
	switch {
	case err != nil:
		return last, err
	case last.Number < applied: // the shards would take the next for a repetition, and ignore it
		return last, sqlerr.New(sqlerr.DataCorrupted, "etcd knows of %d operations, but the shards have had %d", last.Number, applied).
			WithHint("etcd has lost data, or was restored from an older copy. Restore a backup into a new cluster.")
	}
	return last, c.awaitOrFinish(ctx, last)
}

// draft refuses what any shard would reject. That is the same for all, and stays so unless another operation comes first.
func (c *clustered) draft(ctx context.Context, last cluster.Operation, r records) (proposals []shard.Proposal, _ cluster.Draft, _ error) {
	for i, changes := range append(slices.Clip(r), shard.SharedOf(r[0])) {
		if err := c.withControl(func(control *shard.Shard) error { return control.Vet(ctx, last.Number, changes...) }); err != nil {
			return nil, cluster.Draft{}, err
		}
		proposal, err := c.port(i).Propose(last.Number+1, changes...)
		if err != nil {
			return nil, cluster.Draft{}, err
		}
		proposals = append(proposals, proposal)
	}
	body, err := cbor.Marshal(proposals)
	if err != nil {
		return nil, cluster.Draft{}, err
	}
	draft, err := c.Draft(ctx, last, body)
	return proposals, draft, err
}

// carryOut logs an operation that this node has committed, and returns once it is visible.
func (c *clustered) carryOut(ctx context.Context, r records, proposals []shard.Proposal) error {
	sequences, err := c.logOperation(c.db.life, proposals)
	ctx, stop := c.linger(ctx)
	defer stop()
	if err == nil {
		err = c.withControl(func(control *shard.Shard) error { return control.Await(ctx, sequences[c.Control()]) })
	}
	if err != nil {
		if !errors.Is(err, log.ErrUnknownOutcome) {
			err = shard.UnknownOutcome(sqlerr.From(err))
		}
		return sqlerr.From(err).WithDetail("It is committed in etcd, and takes effect once Kafka can be reached.")
	}
	return c.db.eachShard(func(i int) error {
		var counts []shard.Count
		if slices.ContainsFunc(r[i], func(c shard.Change) bool { return !c.IsShared() }) {
			counts, _ = c.outcome(ctx, i, sequences[i], proposals[i]) // it has been accepted, so they only make notices
		}
		shard.Settle(r[i], counts)
		return nil
	})
}

func (c *clustered) logOperation(ctx context.Context, proposals []shard.Proposal) (sequences []uint64, err error) {
	sequences = make([]uint64, len(proposals))
	logTo := func(i int) (err error) {
		sequences[i], err = c.append(ctx, i, proposals[i])
		return err
	}
	if err := c.db.eachShard(logTo); err != nil {
		return nil, err
	}
	return sequences, logTo(c.Control())
}

// finish logs an operation again, which does nothing to the shards that have it.
func (c *clustered) finish(ctx context.Context, o cluster.Operation) error {
	body, err := c.Body(ctx, o)
	if err != nil {
		return err
	}
	var proposals []shard.Proposal
	if err := fromWire.Unmarshal(body, &proposals); err != nil {
		return err
	}
	_, err = c.logOperation(ctx, proposals)
	return err
}

// awaitOrFinish returns once an operation is finished, which it leaves to its author at first.
func (c *clustered) awaitOrFinish(ctx context.Context, o cluster.Operation) error {
	for {
		patient, cancel := context.WithTimeout(ctx, min(c.Lease()/10, time.Second))
		err := c.withControl(func(control *shard.Shard) error { return control.AwaitOperation(patient, o.Number) })
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		if err := c.finish(ctx, o); err != nil {
			return err
		}
	}
}

// awaitOperation is for a reader, who leaves the finishing to keepUp. That needs Kafka, so it fails while Kafka is down.
func (c *clustered) awaitOperation(ctx context.Context, number uint64) error {
	for {
		err := c.withControl(func(control *shard.Shard) error { return c.await(ctx, control, 0, number) })
		if !errors.Is(err, cluster.ErrBehind) {
			return err
		}
		if err := c.db.catchUp(ctx); err != nil {
			return err
		}
	}
}

// awaitDefinitions is for a writer whose rows a shard has found stale. The control shard may not have the cause yet.
func (db *DB) awaitDefinitions(ctx context.Context) error {
	if err := db.catchUp(ctx); err != nil || db.cluster == nil {
		return err
	}
	return db.cluster.awaitOperation(ctx, db.cluster.Topology().Operation().Number)
}
