package engine

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A request is a write that its sender may repeat under the same id. The other fields are kept for it.
type request struct {
	id, fingerprint string
	answer          []byte
}

// A receipt is what became of a request.
type receipt struct {
	fingerprint             string
	answer                  []byte
	written, stale, removed int64
	expired                 int64
}

// claiming returns records whose commit fails with shard.ErrClaimed if the request's id has been used.
func (db *DB) claiming(r records, q request) (records, error) {
	if len(q.id) > shard.MaxRequestID {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a request's id can have at most %d bytes", shard.MaxRequestID)
	}
	claimed := db.everywhere(shard.Claim(shard.Request{ID: q.id, Fingerprint: q.fingerprint, Answer: string(q.answer)}))
	for i, changes := range r {
		claimed[i] = slices.Concat(changes, claimed[i])
	}
	return claimed, nil
}

var findReceipt = newQuestion("receipt", (*shard.Snapshot).Receipt)

// receipt returns nil for an id that is free.
func (v *view) receipt(ctx context.Context, id string) (*receipt, error) {
	receipts, err := findReceipt.askAll(ctx, v, id)
	if err != nil {
		return nil, err
	}
	var sum *receipt
	for i, got := range receipts {
		switch {
		case got == nil && i == 0:
			return nil, nil
		case got == nil:
			return nil, sqlerr.New(sqlerr.StatementCompletionUnknown, "the request with this id reached only some shards").
				WithHint("If the table has a key, send it again under a new id.")
		case i == 0:
			sum = &receipt{fingerprint: got.Fingerprint, answer: []byte(got.Answer)}
		}
		sum.expired += got.Expired
		sum.written, sum.stale, sum.removed = sum.written+got.Written, sum.stale+got.Stale, sum.removed+got.Removed
	}
	return sum, nil
}
