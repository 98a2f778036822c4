package exec

import (
	"cmp"
	"context"
	"sync"

	"github.com/millrace-db/millrace/internal/cores"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// together runs work once for each of n workers, the first on this goroutine, and returns the first error.
// The context that work gets is cancelled by any error.
func (r *run) together(n int, work func(ctx context.Context, worker int) error) error {
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	var failure error
	var once sync.Once
	guarded := func(worker int) {
		if err := sqlerr.Guard(func() error { return work(ctx, worker) }); err != nil {
			once.Do(func() { failure = err })
			cancel(err)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < n; worker++ {
		others.Go(func() { guarded(worker) })
	}
	if n > 1 {
		// Go keeps the newest goroutine for this core, and an idle one naps before it dares to take that. So let it be this one.
		go func() {}()
	}
	if n > 0 {
		guarded(0)
	}
	others.Wait()
	return failure
}

// cancellable makes a sink fail once ctx is done, which stops even a very long morsel promptly.
func cancellable(ctx context.Context, emit sink) sink {
	return func(b *vector.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return emit(b)
	}
}

// workersFor returns how many workers drain will use.
func (r *run) workersFor(s stream) int { return min(r.Workers, s.morsels) }

// drain reads a whole stream in no particular order. Each worker has a sink of its own.
func (r *run) drain(s stream, newSink func(worker int) (sink, error)) error {
	if s.anyOrder != nil {
		s.anyOrder()
	}
	workers := r.workersFor(s)
	queue := newMorselQueue(s.morsels, workers)
	wanted, dismiss := context.WithCancel(r.ctx)
	defer dismiss()
	return r.together(workers, func(ctx context.Context, worker int) error {
		read, err := s.open()
		if err != nil {
			return err
		}
		emit, err := newSink(worker)
		if err != nil {
			return err
		}
		emit = cancellable(ctx, emit)
		core := r.claimCore(s, worker > 0)
		defer core.Leave()
		defer dismiss() // no morsel is left for those that still wait for a core
		for core.Proceed(wanted.Done()) && ctx.Err() == nil {
			morsel, ok := queue.next(worker)
			if !ok {
				break
			}
			if err := read(morsel, emit); err != nil {
				return err
			}
		}
		return cmp.Or(r.ctx.Err(), ctx.Err()) // wanted may hear of the run's end before ctx does
	})
}

// spread runs short tasks as the morsels of a stream without rows.
func (r *run) spread(tasks int, run func(task int)) error {
	if tasks == 1 {
		run(0)
		return nil
	}
	return r.drain(stream{morsels: tasks, open: func() (reader, error) {
		return func(task int, _ sink) error {
			run(task)
			return nil
		}, nil
	}}, func(int) (sink, error) { return nil, nil })
}

// nested returns a run for work within one morsel, whose worker has a core already and must not wait for another.
func (r *run) nested(workers int) *run {
	inner := *r
	inner.Workers, inner.job = workers, nil
	return &inner
}

// claimCore returns a worker's place among those of all queries. A lone morsel cannot take turns, and needs none.
func (r *run) claimCore(s stream, helper bool) *cores.Worker {
	if s.morsels == 1 || s.waits {
		return nil
	}
	return r.job.Worker(helper)
}

// A morselQueue gives each worker a run of neighbouring morsels, so that work done once per segment, on its
// dictionaries, is seldom done by two. A worker that runs out takes half of the longest run.
type morselQueue struct {
	mu   sync.Mutex
	runs []morselRun
}

type morselRun struct{ from, to int }

func newMorselQueue(morsels, workers int) *morselQueue {
	q := &morselQueue{runs: make([]morselRun, workers)}
	for i := range q.runs {
		q.runs[i] = morselRun{morsels / workers * i, morsels / workers * (i + 1)}
		if i == workers-1 {
			q.runs[i].to = morsels
		}
	}
	return q
}

func (q *morselQueue) next(worker int) (morsel int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := &q.runs[worker]
	if own.from == own.to {
		longest := own
		for i, other := range q.runs {
			if other.to-other.from > longest.to-longest.from {
				longest = &q.runs[i]
			}
		}
		if longest == own {
			return 0, false
		}
		middle := (longest.from + longest.to) / 2
		*own, longest.to = morselRun{middle, longest.to}, middle
	}
	own.from++
	return own.from - 1, true
}
