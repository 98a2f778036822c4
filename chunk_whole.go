package millrace

import (
	"context"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// wholeChunk reads a chunk into memory. What it returns holds no connection, cannot fail midway, and already has the
// token that follows it.
func (db *DB) wholeChunk(ctx context.Context, token Token, rows int) (_ *Chunk, count int64, _ error) {
	streamed, err := db.Chunk(ctx, token, rows)
	if err != nil {
		return nil, 0, err
	}
	defer streamed.Close()
	held := &heldResult{described: streamed.columns}
	err = sqlerr.Guard(func() error {
		for batch := streamed.fetch(); batch != nil; batch = streamed.fetch() {
			held.batches, count = append(held.batches, batch.Clone()), count+int64(batch.Len)
		}
		return streamed.err
	})
	if err != nil {
		return nil, 0, publicError(err)
	}
	whole, err := newChunk(held, &chunkResult{token: streamed.Token()})
	return whole, count, err
}

// A heldResult is rows that lie in Go's memory.
type heldResult struct {
	described []engine.Column
	batches   []*vector.Batch
}

func (r *heldResult) columns() []engine.Column { return r.described }
func (r *heldResult) detached() bool           { return true }
func (r *heldResult) tag() string              { return "" }
func (r *heldResult) close()                   { r.batches = nil }

func (r *heldResult) next() (batch *vector.Batch, _ error) {
	if len(r.batches) > 0 {
		batch, r.batches[0], r.batches = r.batches[0], nil, r.batches[1:]
	}
	return batch, nil
}
