package engine

import (
	"context"
	"errors"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/store"
)

// Open implements cluster.Host.
func (c *clustered) Open(ctx context.Context, i int, head store.Head, owner bool) error {
	s, err := c.port(i).OpenReplica(ctx, head, owner)
	if err == nil {
		c.replace(i, c.db.newReplica(s, owner))
	}
	return err
}

// Close implements cluster.Host.
func (c *clustered) Close(i int) { c.replace(i, nil) }

func (c *clustered) replace(i int, next *replica) {
	if old := c.db.replicas[i].Load(); next != nil && old != nil && old.Err() == nil {
		// What a reader has seen through the old one must not vanish for a moment.
		seen := old.Snapshot()
		_ = c.await(c.db.life, next.Shard, seen.Sequence(), 0)
		seen.Release()
	}
	c.db.replicas[i].Swap(next).stop()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// Err implements cluster.Host.
func (c *clustered) Err(i int) error { return c.db.replicas[i].Load().Err() }

// HeadMoved implements cluster.Host.
func (c *clustered) HeadMoved(i int) { c.db.replicas[i].Load().HeadMoved() }

// withReplica runs work on this node's replica of a shard. If there is none, or it stops meanwhile, another node's may serve.
func (c *clustered) withReplica(i int, work func(*replica) error) error {
	r := c.db.replicas[i].Load()
	if r == nil || r.Err() != nil {
		return cluster.ErrNotHere
	}
	err := work(r)
	if err != nil && (r.Err() != nil || c.db.replicas[i].Load() != r || errors.Is(err, store.ErrConflict)) {
		return cluster.ErrNotHere
	}
	return err
}

// withControl runs work on the control shard, and again if that is replaced meanwhile.
func (c *clustered) withControl(work func(*shard.Shard) error) error {
	for {
		control := c.control()
		if err := work(control); err == nil || c.control() == control {
			return err
		}
	}
}
