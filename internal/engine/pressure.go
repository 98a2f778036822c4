package engine

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// Backlog returns zero if a write of rows would start at once, or else about how long it would wait for flushes or
// compaction to catch up. If those are behind because they fail, it returns the error that the write would get.
func (db *DB) Backlog() (time.Duration, error) {
	var longest time.Duration
	for _, s := range db.eachReplica {
		wait, err := s.Backlog()
		if err != nil {
			return 0, sqlerr.From(s.Explain(err))
		}
		longest = max(longest, wait)
	}
	return longest, nil
}

// AwaitRoom returns once Backlog would report no wait, or with its error. A source that can leave its rows where
// they are calls it before it reads more.
func (db *DB) AwaitRoom(ctx context.Context) error {
	for i := range db.ports {
		if err := db.awaitRoomIn(ctx, i); err != nil {
			return sqlerr.From(db.explain(err))
		}
	}
	return nil
}

var awaitRoom = newErrand("await-room", cluster.OwnerFirst, func(ctx context.Context, _ *DB, r *replica, _ nothing) (nothing, error) {
	return nothing{}, r.AwaitRoom(ctx)
})

// awaitRoomIn asks another node only if the last commit to the shard has left it crowded.
func (db *DB) awaitRoomIn(ctx context.Context, shard int) error {
	c := db.cluster
	if c != nil && !c.crowded[shard].Load() {
		return nil
	}
	_, err := awaitRoom.send(ctx, db, shard, nothing{})
	if c != nil && err == nil {
		c.crowded[shard].Store(false)
	}
	return err
}

// admit waits for room on the shards to which the records bring rows. It comes before any lock that readers,
// TRUNCATE or DROP TABLE need.
func (db *DB) admit(ctx context.Context, r records) (err error) {
	timer := db.telemetry.Time(ctx, telemetry.Admit)
	defer func() { err = timer.Stop(err) }()
	for i, changes := range r {
		if !slices.ContainsFunc(changes, shard.Change.HasRows) {
			continue
		}
		if err := db.awaitRoomIn(ctx, i); err != nil {
			return err
		}
		if db.cluster != nil {
			continue
		}
		if err := db.shards[i].Reserve(changes...); err != nil {
			return err
		}
	}
	return nil
}
