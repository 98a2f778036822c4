package cassandra

import (
	"cmp"
	"context"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const (
	chunksInFlight = 4
	chunksPerNote  = 16
)

func (n *namespace) Create(ctx context.Context, name string) (store.Writer, error) {
	if err := store.CheckName(name); err != nil {
		return nil, err
	}
	u := &upload{namespace: n, object: object{name: name, upload: gocql.TimeUUID()}, ctx: ctx}
	u.writes, u.writing = errgroup.WithContext(ctx)
	u.writes.SetLimit(chunksInFlight)
	return store.NewPartWriter(chunkBytes, u), nil
}

type upload struct {
	*namespace
	object
	ctx     context.Context
	writes  *errgroup.Group
	writing context.Context // ends when a write fails
	chunks  int
}

func (u *upload) Send(chunk []byte) error {
	if u.writing.Err() != nil {
		return cmp.Or(u.writes.Wait(), u.ctx.Err())
	}
	number := u.chunks
	if number%chunksPerNote == 0 {
		if err := u.noteLoose(u.ctx, u.object, number+chunksPerNote); err != nil {
			return err
		}
	}
	u.chunks, u.bytes = number+1, u.bytes+int64(len(chunk))
	id := u.upload
	u.writes.Go(func() error {
		return u.exec(u.writing, "INSERT INTO $.chunks (upload, number, data, crc32c) VALUES (?, ?, ?, ?)", id, number, chunk, checksum(chunk))
	})
	return nil
}

func (u *upload) Finish(chunk []byte) (err error) {
	if len(chunk) > 0 {
		err = u.Send(chunk)
	}
	if err = cmp.Or(err, u.writes.Wait()); err == nil && time.Since(u.upload.Time()) > looseAge/2 {
		err = sqlerr.New(sqlerr.IOError, "could not write %s within %v", u.fullName(u.name), looseAge/2)
	}
	if err != nil {
		u.Discard()
		return err
	}
	// After an error the row may be there all the same, so the chunks are left for reclaim to judge.
	if err := u.exec(u.ctx, "INSERT INTO $.objects (store, name, upload, bytes) VALUES (?, ?, ?, ?)", u.store, u.name, u.upload, u.bytes); err != nil {
		return err
	}
	_ = u.forgetLoose(u.ctx, u.upload) // or else reclaim does
	return nil
}

// Discard is brief, since Cassandra may be down. What it leaves is reclaimed later.
func (u *upload) Discard() {
	_ = u.writes.Wait() // so that no chunk is written after its deletion
	if u.chunks > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 2*time.Second)
		defer cancel()
		_ = u.deleteChunks(ctx, u.upload, u.chunks)
	}
}
