package engine

import (
	"context"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/store/cache"
)

// This is all that backups and checks know of where the shards are.

// saveShard is a checkpoint without the folds and index builds of CHECKPOINT, which a backup need not wait for.
var saveShard = newErrand("save", cluster.OwnerOnly, func(ctx context.Context, _ *DB, r *replica, _ nothing) (nothing, error) {
	return nothing{}, r.Checkpoint(ctx)
})

// filesOf goes past a node's cache, whose copies would hide damage in the store, and which a backup would flood.
func (db *DB) filesOf(shard int) backup.ShardFiles {
	if db.cluster == nil {
		return datadir.ShardFiles(db.opts.FS, db.dir.Path, shard)
	}
	objects, name := db.cluster.Store(shard), cluster.StoreName(shard)
	if cached, ok := objects.(*cache.Store); ok {
		objects = cached.Remote()
	}
	return backup.ShardFiles{Objects: backup.Place{Store: objects, Prefix: name + "/"}, Head: db.cluster.ViewHead(shard), HeadPath: name + "/HEAD"}
}

// checkFiles reports on each file of a database that is running.
func (db *DB) checkFiles(ctx context.Context, report func(backup.Verdict) error) error {
	if db.cluster == nil {
		return datadir.Check(ctx, db.opts.FS, db.dir.Path, report)
	}
	for i := range db.cluster.Control() + 1 {
		if err := datadir.CheckShard(ctx, db.filesOf(i), report); err != nil {
			return err
		}
	}
	return nil
}

// RestoreCluster makes a cluster of a backup, on services that hold none. It appears whole or not at all.
func RestoreCluster(ctx context.Context, config cluster.Config, from backup.Place, p backup.Point) error {
	return cluster.Found(ctx, config, func(shards int) ([]string, error) {
		target := backup.Target{Control: config.Store(shards)}
		for i := range shards {
			target.Shards = append(target.Shards, config.Store(i))
		}
		restored, err := backup.Restore(ctx, from, p, target)
		return append(restored.Manifests, restored.Control), err
	})
}
