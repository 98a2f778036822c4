package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
)

// await waits for a record and an operation, but gives another replica its chance after a while.
func (c *clustered) await(ctx context.Context, s *shard.Shard, sequence, operation uint64) error {
	if s.HasReached(sequence, operation) {
		return nil
	}
	patient, cancel := context.WithTimeout(ctx, c.Lease()/4)
	defer cancel()
	err := cmp.Or(s.Await(patient, sequence), s.AwaitOperation(patient, operation))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return cluster.ErrBehind
	}
	return err
}

func (c *clustered) catchUpOwner(ctx context.Context, i int, r *replica) error {
	if !r.owner {
		return cluster.ErrNotHere
	}
	ends, err := c.Topic.Ends(ctx)
	if err != nil {
		return err
	}
	return c.await(ctx, r.Shard, ends[i], 0)
}

// catchUp lets later views, and the catalog, show every write that has been acknowledged by now, on whichever node.
func (db *DB) catchUp(ctx context.Context) error {
	c := db.cluster
	if c == nil {
		return nil
	}
	for {
		ends, err := c.Topic.Ends(ctx)
		if err != nil {
			return err
		}
		for i, end := range ends {
			c.noteEnd(i, end)
		}
		err = c.withControl(func(control *shard.Shard) error { return c.await(ctx, control, ends[c.Control()], 0) })
		if !errors.Is(err, cluster.ErrBehind) {
			return err
		}
	}
}

// tryToCatchUp is for those who can do with an older catalog, and must work while Kafka is down.
func (db *DB) tryToCatchUp(ctx context.Context) (caughtUp bool) {
	if db.cluster == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second/2)
	defer cancel()
	return db.catchUp(ctx) == nil
}

func (c *clustered) noteEnd(i int, end uint64) {
	for known := c.knownEnds[i].Load(); known < end && !c.knownEnds[i].CompareAndSwap(known, end); {
		known = c.knownEnds[i].Load()
	}
}

func (c *clustered) ends() []uint64 {
	ends := make([]uint64, c.Shards)
	for i := range ends {
		ends[i] = c.knownEnds[i].Load()
	}
	return ends
}
