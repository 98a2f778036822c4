package cluster

import (
	"context"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/store"
)

// A head is a shard's store.Head. It moves only while the owner's key is the one that was created at its epoch.
type head struct {
	registry registry.Registry
	shard    int
	epoch    int64 // 0 for a follower
}

func (n *Node) head(shard int, epoch int64) store.Head { return head{n.config.Registry, shard, epoch} }

// ViewHead returns that of a shard, for reading only.
func (n *Node) ViewHead(shard int) store.Head { return n.head(shard, 0) }

func (h head) Load(ctx context.Context) (string, error) {
	entry, err := h.registry.Get(ctx, headKey(h.shard))
	return entry.Value, err
}

func (h head) Swap(ctx context.Context, old, next string) error {
	key := headKey(h.shard)
	entry, err := h.registry.Get(ctx, key)
	if err != nil {
		return err
	}
	if entry.Value != old || h.epoch == 0 {
		return store.ErrConflict
	}
	revision, err := h.registry.Commit(ctx, registry.Transaction{
		Revised: map[string]int64{key: entry.Revised}, Created: map[string]int64{ownerKey(h.shard): h.epoch}, Put: map[string]string{key: next},
	})
	if err == nil && revision == 0 {
		return store.ErrConflict
	}
	return err
}
