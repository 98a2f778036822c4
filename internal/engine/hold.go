package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
)

// A node holds snapshots for another's view for as long as the call that asked for them stays open. So nothing is left
// behind when the other fails.

type holdRequest struct {
	Shards    []int
	Ends      []uint64
	Operation uint64
	Pin       uint64
}

type holdAnswer struct {
	ID        uint64
	Sequences []uint64
	Overtaken bool // and so nothing is held
}

// A hold is some snapshots on one node, as the asking node knows them.
type hold struct {
	holdAnswer
	node    string
	release func()
}

// held is a node's side of a hold.
type held struct {
	mu        sync.RWMutex
	shards    []int
	snapshots []*shard.Snapshot // nil once they are released
}

// heldShards names some snapshots of a hold.
type heldShards struct {
	Hold    uint64
	Shards  []int
	Pending [][]byte // for each, the record of a transaction's changes, if it has any
}

func init() {
	addVerb("hold", func(ctx context.Context, db *DB, q holdRequest, send func([]byte) error) error {
		answer, release, err := db.cluster.holdHere(ctx, q)
		if err != nil {
			return err
		}
		defer release()
		return keepOpen(ctx, send, answer)
	})
}

// hold heeds ctx only until it returns.
func (c *clustered) hold(ctx context.Context, node string, q holdRequest) (h *hold, err error) {
	if h = (&hold{node: node}); node == c.Name() {
		h.holdAnswer, h.release, err = c.holdHere(ctx, q)
	} else {
		h.release, err = c.open(ctx, node, "hold", q, &h.holdAnswer)
	}
	if err == nil && h.Overtaken {
		h.release()
		return nil, errOvertaken
	}
	return h, err
}

func (c *clustered) holdHere(ctx context.Context, q holdRequest) (answer holdAnswer, release func(), _ error) {
	h := &held{shards: q.Shards}
	answer.ID = rand.Uint64()
	release = func() {
		c.held.Delete(answer.ID)
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, snapshot := range h.snapshots {
			snapshot.Release()
		}
		h.snapshots = nil
	}
	for n, i := range q.Shards {
		snapshot, err := c.snapshotFor(ctx, i, q.Ends[n], q)
		if err != nil {
			release()
			return answer, nil, err
		}
		h.snapshots, answer.Sequences = append(h.snapshots, snapshot), append(answer.Sequences, snapshot.Sequence())
		answer.Overtaken = answer.Overtaken || q.Pin == 0 && snapshot.Operation() != q.Operation
	}
	c.held.Store(answer.ID, h)
	return answer, release, nil
}

func (c *clustered) snapshotFor(ctx context.Context, i int, end uint64, q holdRequest) (snapshot *shard.Snapshot, _ error) {
	err := c.withReplica(i, func(r *replica) (err error) {
		if err := c.await(ctx, r.Shard, end, q.Operation); err != nil {
			return err
		}
		if q.Pin != 0 {
			snapshot, err = r.OpenPin(ctx, q.Pin)
			return err
		}
		snapshot = r.Snapshot()
		if err = r.Err(); err != nil { // it may have been stopped just before
			snapshot.Release()
		}
		return err
	})
	return snapshot, err
}

// withHeld runs work on a view of the snapshots, in the order in which they are named.
func (c *clustered) withHeld(ctx context.Context, named heldShards, work func(*view) error) error {
	found, ok := c.held.Load(named.Hold)
	if !ok {
		return cluster.ErrNotHere
	}
	overlays := make([]shard.Overlay, len(named.Shards))
	for n, record := range named.Pending {
		if record == nil {
			continue
		}
		changes, release, err := c.db.ports[named.Shards[n]].Review(ctx, shard.Proposal{Record: record})
		if err != nil {
			return err
		}
		defer release()
		overlays[n].Add(changes...)
	}
	v := found.(*held).view(named.Shards, overlays)
	if v == nil {
		return cluster.ErrNotHere
	}
	defer v.release()
	return work(v)
}

// view returns nil if the hold has been released.
func (h *held) view(shards []int, overlays []shard.Overlay) *view {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.snapshots == nil {
		return nil
	}
	snapshots := make([]*shard.Snapshot, len(shards))
	for n, i := range shards {
		snapshots[n] = h.snapshots[slices.Index(h.shards, i)].With(&overlays[n])
	}
	return viewOf(snapshots)
}
