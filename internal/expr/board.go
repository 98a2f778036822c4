package expr

import (
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/millrace-db/millrace/internal/vector"
)

// A Board lets the programs of one run share their work on large dictionaries: those that meet one at the same time
// divide it, and one that comes later finds it done. It keeps no results alive. The zero Board is ready for use.
type Board struct {
	mu    sync.Mutex
	works []weak.Pointer[dictionaryWork]
}

// A jobName is the same in all programs that were compiled from one expression.
type jobName struct {
	root    *Expr
	ordinal int // of the part of root that runs per entry
	dict    *vector.Vector
}

// workOn returns the work that another program has begun, or else new work if that is due.
func (b *Board) workOn(job jobName, due bool) (w *dictionaryWork) {
	if due {
		w = &dictionaryWork{jobName: job}
	}
	if b == nil || job.dict.Len <= vector.BlockRows {
		return w
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range slices.Backward(b.works) {
		if begun := p.Value(); begun != nil && begun.jobName == job {
			return begun
		}
	}
	if due {
		b.works = slices.DeleteFunc(b.works, func(p weak.Pointer[dictionaryWork]) bool { return p.Value() == nil })
		b.works = append(b.works, weak.Make(w))
	}
	return w
}

// A dictionaryWork is the results of an expression for each entry of a dictionary.
type dictionaryWork struct {
	jobName
	begun, finished sync.Once
	taken           atomic.Int64 // entries
	pending         sync.WaitGroup
	failed          atomic.Bool // perhaps on an entry that no live row has, so the rows decide

	values *vector.Vector
	verdict
	yesSet, unknownSet vector.CodeSet
}

// join computes pieces until none is left, and waits for those that others have taken.
func (w *dictionaryWork) join(c entryComputer, pieceRows int, piece func(from, to int) *vector.Batch) {
	entries := w.dict.Len
	w.begun.Do(func() {
		w.pending.Add((entries + pieceRows - 1) / pieceRows)
		w.failed.Store(c.begin(w) != nil)
	})
	compute := func(from int) {
		ok := false
		defer func() { // also after a fault in mapped memory, so that nobody waits for ever
			if !ok {
				w.failed.Store(true)
			}
			w.pending.Done()
		}()
		ok = !w.failed.Load() && c.compute(w, piece(from, min(from+pieceRows, entries)), from) == nil
	}
	for {
		from := int(w.taken.Add(int64(pieceRows))) - pieceRows
		if from >= entries {
			break
		}
		compute(from)
	}
	if w.pending.Wait(); !w.failed.Load() {
		w.finished.Do(func() { c.finish(w) })
	}
}
