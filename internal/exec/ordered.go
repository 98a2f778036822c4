package exec

import (
	"context"
	"sync"

	"github.com/millrace-db/millrace/internal/vector"
)

// Workers run this far ahead of an ordered consumer, which bounds the memory that a slow client holds.
const (
	morselsAheadPerWorker = 2
	batchesAheadPerMorsel = blocksPerMorsel
)

// inOrder passes a stream's batches to emit in their order, on this goroutine.
func (r *run) inOrder(s stream, emit sink) error {
	if s.morsels == 0 {
		return nil
	}
	read, err := s.open()
	if err != nil {
		return err
	}
	// The first morsel is read alone: it is often the only one, or enough for a LIMIT.
	emit = cancellable(r.ctx, emit)
	alone := 1
	if r.Workers == 1 || s.morsels == 2 {
		alone = s.morsels
	}
	for morsel := range alone {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := read(morsel, emit); err != nil {
			return err
		}
	}
	if alone == s.morsels {
		return nil
	}
	return r.readAhead(s, alone, emit)
}

// A parcel carries one morsel's batches from the worker that reads it to the consumer.
type parcel struct {
	batches chan *vector.Batch
	err     error // set before batches is closed
}

// readAhead has workers read the morsels from first onwards, while this goroutine emits them in order.
func (r *run) readAhead(s stream, first int, emit sink) error {
	workers := min(r.Workers, s.morsels-first)
	parcels := make(chan *parcel, morselsAheadPerWorker*workers)
	var claims sync.Mutex
	claim := func(ctx context.Context) (int, *parcel) {
		claims.Lock()
		defer claims.Unlock()
		p := &parcel{batches: make(chan *vector.Batch, batchesAheadPerMorsel)}
		if first == s.morsels || send(ctx, parcels, p) != nil {
			return 0, nil
		}
		first++
		return first - 1, p
	}
	var spare sync.Pool
	due := s.morsels - first
	wanted, dismiss := context.WithCancel(r.ctx)
	defer dismiss()
	return r.together(1+workers, func(ctx context.Context, worker int) error {
		if worker == 0 {
			defer dismiss()
			return unpack(ctx, parcels, due, &spare, emit)
		}
		read, err := s.open()
		if err != nil {
			return err
		}
		core := r.claimCore(s, worker > 1)
		defer core.Leave()
		for core.Proceed(wanted.Done()) {
			morsel, p := claim(ctx)
			if p == nil {
				break
			}
			// An error waits its turn, since a LIMIT may be satisfied before it.
			p.err = read(morsel, inPieces(func(b *vector.Batch) error {
				held, _ := spare.Get().(*vector.Batch)
				if held == nil {
					held = new(vector.Batch)
				}
				held.Hold(b)
				return send(ctx, p.batches, held)
			}))
			close(p.batches)
		}
		return nil
	})
}

func unpack(ctx context.Context, parcels <-chan *parcel, due int, spare *sync.Pool, emit sink) error {
	for range due {
		p, err := receive(ctx, parcels)
		for err == nil {
			var b *vector.Batch
			if b, err = receive(ctx, p.batches); b == nil {
				break
			}
			err = emit(b)
			spare.Put(b)
		}
		if err != nil {
			return err
		}
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

func send[T any](ctx context.Context, to chan<- T, x T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- x:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func receive[T any](ctx context.Context, from <-chan *T) (*T, error) {
	select {
	case x := <-from:
		return x, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
