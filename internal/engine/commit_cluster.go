package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// log commits each shard's record on its own, unless they are an operation. If it is called again after some have
// failed, it commits only those.
func (c *clustered) log(ctx context.Context, r records) error {
	if !slices.Contains(r.committed(), true) && r.isOperation(c.controlPort.BulkRows()) {
		return c.operate(ctx, func() (records, error) { return r, nil })
	}
	var due []int
	for i, changes := range r {
		if len(changes) > 0 && !changes[0].IsCommitted() {
			due = append(due, i)
		}
	}
	ctx, stop := c.linger(ctx)
	defer stop()
	for n := 0; n < len(due) && len(due) > 1; n++ { // what the catalog rules out for one shard must reach no other
		if err := c.withControl(func(control *shard.Shard) error { return control.Vet(ctx, 0, r[due[n]]...) }); err != nil {
			return r.explainPartial(err)
		}
	}
	var failure error
	for _, err := range together(len(due), func(n int) error { return c.commit(ctx, due[n], r[due[n]]) }) {
		if gravity(err) > gravity(failure) {
			failure = err
		}
	}
	return r.explainPartial(failure)
}

// lingerTime is how long a statement that has been cancelled still waits to hear what became of its records.
const lingerTime = time.Second

// linger returns a context for that wait, which could otherwise last as long as an outage.
func (c *clustered) linger(ctx context.Context) (_ context.Context, stop func()) {
	late, cancel := context.WithCancel(telemetry.Carry(c.db.life, ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(lingerTime, cancel) })
	return late, func() {
		unwatch()
		cancel()
	}
}

// gravity ranks the shards' errors, so that a caller tries again only if that is right for all.
func gravity(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, shard.ErrConflict), errors.Is(err, catalog.ErrStale), errors.Is(err, shard.ErrMoved):
		return 1
	case errors.Is(err, log.ErrUnknownOutcome):
		return 3
	}
	return 2
}

// committed reports for each shard whether it has had its record.
func (r records) committed() []bool {
	done := make([]bool, len(r))
	for i, changes := range r {
		done[i] = len(changes) > 0 && changes[0].IsCommitted()
	}
	return done
}

func (r records) explainPartial(failure error) error { return explainPartial(failure, r.committed()) }

// explainPartial names the shards that have committed, if any. A client must then not take the error to mean that nothing has.
func explainPartial(failure error, committed []bool) error {
	var shards []string
	for i, done := range committed {
		if done {
			shards = append(shards, strconv.Itoa(i))
		}
	}
	if failure == nil || shards == nil {
		return failure
	}
	if partial, ok := errors.AsType[partialFailure](failure); ok {
		failure = partial.error
	}
	return sqlerr.New(sqlerr.StatementCompletionUnknown, "only a part was committed: %w", partialFailure{failure}).
		WithDetail("The changes to these shards stand: %s.", strings.Join(shards, ", ")).
		WithHint("In a cluster a write is atomic within each shard. millrace.shards shows their partitions.")
}

// A partialFailure is what kept some shards from committing.
type partialFailure struct{ error }

func (p partialFailure) Unwrap() error { return p.error }

func (c *clustered) commit(ctx context.Context, i int, changes []shard.Change) error {
	proposal, err := c.port(i).Propose(0, changes...)
	if err != nil {
		return err
	}
	sequence, err := c.append(telemetry.Carry(c.db.life, ctx), i, proposal) // a cancel would only leave some shards out
	if err != nil {
		return err
	}
	counts, err := c.outcome(ctx, i, sequence, proposal)
	if err == nil {
		shard.Settle(changes, counts)
	}
	return err
}

func (c *clustered) append(ctx context.Context, i int, proposal shard.Proposal) (uint64, error) {
	sequence, err := c.port(i).Append(ctx, proposal)
	if errors.Is(err, log.ErrUnknownOutcome) { // whose own SQLSTATE is also that of failures which write nothing
		return 0, shard.UnknownOutcome(sqlerr.From(err))
	}
	c.noteEnd(i, sequence)
	return sequence, err
}

type outcomeRequest struct {
	Shard             int
	Sequence, Request uint64
}

type outcome struct {
	Counts  []shard.Count
	Crowded bool
}

var tellOutcome = newCall("outcome", func(ctx context.Context, db *DB, q outcomeRequest) (o outcome, _ error) {
	err := db.cluster.withReplica(q.Shard, func(r *replica) (err error) {
		if err := db.cluster.await(ctx, r.Shard, q.Sequence, 0); err != nil {
			return err
		}
		wait, failure := r.Backlog()
		o.Crowded = wait > 0 || failure != nil
		o.Counts, err = r.Outcome(ctx, q.Sequence, q.Request)
		return err
	})
	return o, err
})

// outcome asks the replicas what became of a record that has been logged. One that has started since may not know, nor
// one that has a damaged file. Any error but the record's rejection says that the outcome is unknown.
func (c *clustered) outcome(ctx context.Context, i int, sequence uint64, proposal shard.Proposal) ([]shard.Count, error) {
	unable := map[string]error{}
	for search := c.Search(); ; {
		node, err := search.Next(ctx, i, cluster.NearFirst)
		if err = cmp.Or(err, unable[node]); errors.Is(err, shard.ErrNoOutcome) {
			return nil, err
		} else if err != nil {
			return nil, shard.UnknownOutcome(sqlerr.From(err))
		}
		o, err := tellOutcome.on(ctx, c.db, node, outcomeRequest{i, sequence, proposal.Request})
		switch {
		case err == nil || shard.IsRejection(err):
			c.crowded[i].Store(o.Crowded)
			return o.Counts, err
		case !cluster.IsPassing(err):
			unable[node] = err
		}
		search.Failed(node, err)
	}
}

var checkRecord = newErrand("check", cluster.NearFirst, func(ctx context.Context, db *DB, r *replica, q checkRequest) (nothing, error) {
	changes, release, err := r.Review(ctx, shard.Proposal{Record: q.Record})
	if err != nil {
		return nothing{}, err
	}
	defer release()
	if err := db.cluster.await(ctx, r.Shard, q.End, 0); err != nil {
		return nothing{}, err
	}
	return nothing{}, r.Check(changes...)
})

type checkRequest struct {
	Record []byte
	End    uint64
}

// foresee returns the conflict that a commit would meet on some shard now. That leaves only a moment in
// which one can split it.
func (c *clustered) foresee(ctx context.Context, r records) error {
	if !r.isConditional() || r.shards() == 1 {
		return nil
	}
	if err := c.db.catchUp(ctx); err != nil {
		return err
	}
	return c.db.eachShard(func(i int) error {
		if !slices.ContainsFunc(r[i], shard.Change.IsConditional) {
			return nil
		}
		proposal, err := c.port(i).Propose(0, r[i]...)
		if err == nil {
			_, err = checkRecord.send(ctx, c.db, i, checkRequest{proposal.Record, c.knownEnds[i].Load()})
		}
		if errors.Is(err, catalog.ErrStale) { // which the commit mends
			return nil
		}
		return err
	})
}
