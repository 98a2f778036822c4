package cassandra

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/millrace-db/millrace/internal/store"
)

const (
	looseAge        = 24 * time.Hour // at which an upload can no longer be committed, by any node's clock
	reclaimInterval = time.Hour
)

// noteLoose records that an upload has at most that many chunks, which its object's row may not name.
func (n *namespace) noteLoose(ctx context.Context, o object, chunks int) error {
	return n.exec(ctx, "INSERT INTO $.loose (upload, store, name, chunks) VALUES (?, ?, ?, ?)", o.upload, n.store, o.name, chunks)
}

func (b *bucket) forgetLoose(ctx context.Context, upload gocql.UUID) error {
	return b.exec(ctx, "DELETE FROM $.loose WHERE upload = ?", upload)
}

func (b *bucket) deleteChunks(ctx context.Context, upload gocql.UUID, chunks int) error {
	for number := range chunks {
		if err := b.exec(ctx, "DELETE FROM $.chunks WHERE upload = ? AND number = ?", upload, number); err != nil {
			return err
		}
	}
	return b.forgetLoose(ctx, upload)
}

func (n *namespace) Delete(ctx context.Context, name string) error {
	o, err := n.find(ctx, name, gocql.LocalQuorum)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	chunks := int((o.bytes + chunkBytes - 1) / chunkBytes)
	if err := n.noteLoose(ctx, o, chunks); err != nil {
		return err
	}
	if err := n.exec(ctx, "DELETE FROM $.objects WHERE store = ? AND name = ?", n.store, name); err != nil {
		return err
	}
	return n.deleteChunks(ctx, o.upload, chunks)
}

func (b *bucket) keepReclaiming(ctx context.Context) {
	for {
		select {
		case <-time.After(reclaimInterval):
		case <-ctx.Done():
			return
		}
		if err := b.reclaim(ctx, time.Now().Add(-looseAge)); err != nil && ctx.Err() == nil {
			slog.Warn("chunks that belong to no object stay in Cassandra for now", "cause", err)
		}
	}
}

// reclaim deletes the loose chunks of uploads that began before a time, unless they became an object.
func (b *bucket) reclaim(ctx context.Context, before time.Time) (err error) {
	rows := b.query("SELECT upload, store, name, chunks FROM $.loose").IterContext(ctx)
	n := &namespace{bucket: b}
	var loose object
	for chunks := 0; err == nil && rows.Scan(&loose.upload, &n.store, &loose.name, &chunks); {
		if !loose.upload.Time().Before(before) {
			continue
		}
		var current object
		current, err = n.find(ctx, loose.name, gocql.All) // a commit that failed may have reached one replica
		switch {
		case err == nil && current.upload == loose.upload:
			err = b.forgetLoose(ctx, loose.upload)
		case err == nil, errors.Is(err, store.ErrNotFound):
			err = b.deleteChunks(ctx, loose.upload, chunks)
		}
	}
	return cmp.Or(err, b.explain(ctx, rows.Close()))
}
