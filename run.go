package millrace

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"slices"
	"time"

	"github.com/millrace-db/millrace/split"
)

const (
	maxWorkers       = 5000
	defaultChunkRows = 10_000
	defaultInFlight  = 32 // as many as Connect's pool serves
	defaultPatience  = time.Minute
	splitsPerWorker  = 4 // so that a slow worker leaves some of its share to the others
	endScanTimeout   = 5 * time.Second
)

// Work says what [Run] reads, and how. It needs a Table or Tokens. Every other field has a default.
type Work struct {
	// Table is scanned from its start, and the scan is ended when Run returns. The Splits must cover it exactly.
	// By default there are four for each worker.
	Table string
	ScanOptions
	Splits []split.Split

	// Tokens take the place of the above, for a scan that the caller starts and ends. Each is where one split goes
	// on, or is empty if that is finished.
	Tokens []Token

	Workers   int       // 1 to 5,000; by default GOMAXPROCS
	Scheduler Scheduler // by default [NextAvailable]
	ChunkRows int       // by default 10,000; or [WholeSplit]

	// With Async 0 a worker blocks: it asks for a chunk once it has added the last one. Otherwise it reads that
	// many splits at once, and each one's next chunk is fetched while the worker adds.
	Async int
	// InFlight bounds the requests that all workers together have under way. It is 32 by default.
	InFlight int
	// Patience is how long a chunk is tried again while the server cannot be reached. It is a minute by default.
	Patience time.Duration
	// Indirect sends every request to the DB's own address. Otherwise, in a cluster, a chunk is asked of a node that holds it.
	Indirect bool

	// Progress is called after each chunk has been added, one call at a time, with the sum over all workers and
	// the number of splits that Run has to read.
	Progress func(done Summary, splits int)
}

// A Processor folds rows into a state of type S. Each worker has a state to itself, which needs no lock.
type Processor[S any] struct {
	// Init makes a worker's state. If it is nil, that is a zero S.
	Init func(worker int) *S

	// Add takes a chunk that has arrived whole, and is valid until Add returns. A split's chunks come once each,
	// in order and to one worker. The chunk's Token is where the split goes on after it, so that of the last one
	// is empty. A split without rows has one chunk without rows.
	Add func(state *S, split int, chunk *Chunk) error

	// Merge folds the other workers' states into the first one's, in their order. If it is nil, Run returns no state.
	Merge func(into, from *S) error
}

// A Summary is what a worker has done.
type Summary struct {
	Splits       int // that it has finished
	Chunks, Rows int64
	Retries      int64         // requests that were sent again
	Reading      time.Duration // in requests, with the waits for a turn and between tries
	Adding       time.Duration // in Add
}

func (s *Summary) add(more Summary) {
	*s = Summary{
		s.Splits + more.Splits, s.Chunks + more.Chunks, s.Rows + more.Rows,
		s.Retries + more.Retries, s.Reading + more.Reading, s.Adding + more.Adding,
	}
}

// Run reads the splits of one scan over many workers, and adds each row exactly once. It returns the merged state, and
// a summary for each worker.
//
// A chunk that is cut off by a lost connection or a restart is asked for again, from its token. Any other error,
// such as an expired token or one from the processor, stops all workers and is returned with the summaries so far.
// Nothing runs on after Run has returned.
func Run[S any](ctx context.Context, db *DB, work Work, p Processor[S]) (*S, []Summary, error) {
	if p.Add == nil {
		return nil, nil, invalidWork("the processor has no Add")
	}
	if err := work.complete(); err != nil {
		return nil, nil, err
	}
	if work.Table != "" {
		scan, err := db.StartScan(ctx, work.Table, work.ScanOptions)
		if err != nil {
			return nil, nil, err
		}
		defer db.tryToEndScan(ctx, scan)
		work.Tokens = slices.Repeat([]Token{scan}, len(work.Splits)) // see crew.start
	}
	if p.Init == nil {
		p.Init = func(int) *S { return new(S) }
	}
	states := make([]*S, work.Workers)
	for worker := range states {
		states[worker] = p.Init(worker)
	}
	summaries, err := runWorkers(ctx, db, work, func(worker, split int, chunk *Chunk) error {
		return p.Add(states[worker], split, chunk)
	})
	if err != nil || p.Merge == nil {
		return nil, summaries, err
	}
	for _, state := range states[1:] {
		if err := p.Merge(states[0], state); err != nil {
			return nil, summaries, err
		}
	}
	return states[0], summaries, nil
}

// complete checks the fields, and fills in their defaults.
func (w *Work) complete() (err error) {
	switch {
	case w.Table == "" && w.Tokens == nil:
		return invalidWork("the work needs a Table or Tokens")
	case w.Tokens != nil && (w.Table != "" || w.Splits != nil || !reflect.ValueOf(w.ScanOptions).IsZero()):
		return invalidWork("work with Tokens takes no Table, ScanOptions or Splits: the tokens hold them")
	case w.Workers < 0 || w.Workers > maxWorkers:
		return invalidWork("the number of workers must be between 1 and %d, not %d", maxWorkers, w.Workers)
	case w.ChunkRows < WholeSplit:
		return invalidWork("a chunk cannot have %d rows", w.ChunkRows)
	case w.Async < 0 || w.InFlight < 0 || w.Patience < 0:
		return invalidWork("none of Async, InFlight and Patience can be negative")
	}
	w.Workers = cmp.Or(w.Workers, runtime.GOMAXPROCS(0))
	w.ChunkRows = cmp.Or(w.ChunkRows, defaultChunkRows)
	w.InFlight = cmp.Or(w.InFlight, defaultInFlight)
	w.Patience = cmp.Or(w.Patience, defaultPatience)
	switch {
	case w.Splits != nil:
		err = split.Check(w.Splits)
	case w.Table != "":
		w.Splits, err = split.Divide(splitsPerWorker*w.Workers, split.Exact)
	}
	if err != nil {
		return invalidWork("%w", err)
	}
	return nil
}

// tryToEndScan works after ctx has ended too. A failure spoils no result, and the snapshot expires by itself.
func (db *DB) tryToEndScan(ctx context.Context, scan Token) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endScanTimeout)
	defer cancel()
	_ = db.EndScan(ctx, scan)
}
