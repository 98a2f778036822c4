package exec

import (
	"context"
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/spill"
	"github.com/millrace-db/millrace/internal/vector"
)

// sort has each worker sort what it reads, and merges their runs. Only the first keep rows need be right.
func (r *run) sort(n *plan.Sort, keep int) (stream, error) {
	below := *r
	if below.cutoff = nil; keep != keepAll {
		below.cutoff = newCutoff(n)
	}
	input, err := below.build(n.Input)
	if err != nil {
		return stream{}, err
	}
	return r.sortStream(n, input, keep, below.cutoff)
}

// sortStream is sort for an input that is already built. The cutoff is nil if all rows are kept.
func (r *run) sortStream(n *plan.Sort, input stream, keep int, c *cutoff) (_ stream, err error) {
	layout := n.Input.Columns()
	keys := sortKeys(n.Keys, layout)
	sorters := make([]*sorter, r.workersFor(input))
	err = r.drain(input, func(worker int) (sink, error) {
		sorters[worker] = &sorter{
			run: r, keys: keys, keep: keep,
			rows: vector.NewBatch(expr.Types(layout)), charge: r.account.Charge(),
		}
		if c != nil {
			sorters[worker].admit = &cutoffFilter{cutoff: c, layout: layout}
			for _, key := range n.Keys[:min(len(keys), cutoffKeys)] {
				sorters[worker].admit.columns = append(sorters[worker].admit.columns, key.Column)
			}
		}
		return sorters[worker].add, nil
	})
	if err != nil {
		return stream{}, err
	}
	err = r.together(len(sorters), func(_ context.Context, worker int) error {
		sorters[worker].seal()
		return nil
	})
	var held []*vector.Batch
	var runs []sortedRun
	var charges []*memory.Charge
	for _, s := range sorters {
		held, runs, charges = append(held, s.held...), slices.Concat(runs, s.spilled, s.heldRuns()), append(charges, s.charge)
	}
	if len(runs) == len(held) {
		return releasing(mergeHeld(held, keys, expr.Types(layout)), charges), err
	}
	r.Profile.note(n, "spilled")
	merged := single(func(emit sink) error { return mergeRuns(runs, keys, expr.Types(layout), cancellable(r.ctx, emit)) })
	return releasing(merged, charges), err
}

func sortKeys(planned []plan.SortKey, layout []expr.Column) []vector.SortKey {
	keys := make([]vector.SortKey, len(planned))
	for i, k := range planned {
		keys[i] = vector.SortKey{Column: expr.Position(layout, k.Column.ID), Descending: k.Descending, NullsFirst: k.NullsFirst}
	}
	return keys
}

// A sorter collects one worker's rows. For a top-N it keeps cutting them down to the best N, whose last row
// then turns away worse ones before they are copied.
type sorter struct {
	run   *run
	keys  []vector.SortKey
	keep  int
	rows  *vector.Batch
	order vector.Sorter

	admit        *cutoffFilter // for a top-N, else nil
	mask, sample vector.Bitmap
	selection    vector.Selection
	some         vector.Batch

	charge    *memory.Charge
	held      []*vector.Batch
	heldBytes int64
	spilled   []sortedRun
}

const (
	fewRows         = 16 // are quicker to copy than to test against a cutoff
	sampleShare     = 16
	cutoffKeys      = 3       // later ones do not take part, which keeps the condition small
	runRows         = 1 << 16 // are sorted in the cache
	maxTopRows      = 1 << 19 // a top-N sorts twice this many in one go, which cannot be cancelled
	sortBytesPerRow = 24      // what a vector.Sorter needs
	spilledRunRows  = 512     // in each batch on disk, since a merge holds one of every run
	spilledRunBytes = 1 << 20 // of text, likewise
)

func (s *sorter) add(b *vector.Batch) error {
	if s.admit == nil || b.Len <= fewRows {
		return s.collect(b)
	}
	s.mask = s.mask.Filled(b.Len)
	if err := s.admit.Filter(b, s.mask); err != nil {
		return err
	}
	// Many rows pass at first, or if they come in the opposite order. A sample of them gives a cutoff for the rest.
	if s.mask.Count()/(2*sampleShare) > s.keep {
		s.sample = append(s.sample[:0], s.mask...)
		for i := range s.sample {
			s.sample[i] &= math.MaxUint64 / (1<<sampleShare - 1)
		}
		s.mask.AndNot(s.sample)
		if err := s.collectSome(b, s.sample); err != nil {
			return err
		}
		if err := s.admit.Filter(b, s.mask); err != nil {
			return err
		}
	}
	return s.collectSome(b, s.mask)
}

func (s *sorter) collectSome(b *vector.Batch, rows vector.Bitmap) error {
	if s.selection.Set(rows); s.selection.Count == 0 {
		return nil
	}
	s.some.Select(b, &s.selection)
	return s.collect(&s.some)
}

func (s *sorter) collect(b *vector.Batch) error { return eachPiece(b, pieceBytes, s.copy) }

func (s *sorter) copy(b *vector.Batch) error {
	s.rows.Append(b)
	if s.rows.Len/2 >= s.keep || s.rows.Len >= s.keep && s.admit.last.Load() == nil {
		s.rows = s.best()
		s.admit.offer(s.rows)
	}
	if !s.charge.Try(s.heldBytes + 2*s.rows.Bytes() + sortBytesPerRow*int64(s.rows.Len)) {
		return s.spill()
	}
	if s.rows.Len >= runRows && s.keep > maxTopRows {
		s.seal()
	}
	return nil
}

// seal sorts the collected rows into a run. It copies them while they are in the cache, and a merge then reads them
// in order.
func (s *sorter) seal() {
	if s.rows.Len == 0 {
		return
	}
	run := s.best()
	s.held, s.heldBytes = append(s.held, run), s.heldBytes+run.Bytes()
	s.rows.Reset(0)
}

// best returns a sorted copy of as many of the collected rows as are to be kept.
func (s *sorter) best() *vector.Batch {
	best := vector.NewBatch(s.rows.Types())
	best.AppendRows(s.rows, s.order.Sort(s.rows, s.keys)[:min(s.keep, s.rows.Len)])
	return best
}

// spill moves all rows in memory to disk, as one sorted run.
func (s *sorter) spill() error {
	s.seal()
	var extents []spill.Extent
	chop, write := chopper(spilledRunRows), func(piece *vector.Batch) error {
		at, err := s.run.disk.Write(piece)
		extents = append(extents, at)
		return err
	}
	err := mergeRuns(s.heldRuns(), s.keys, s.rows.Types(), cancellable(s.run.ctx, func(b *vector.Batch) error {
		return chop(b, func(piece *vector.Batch) error { return eachPiece(piece, spilledRunBytes, write) })
	}))
	s.held, s.heldBytes, s.rows, s.order = nil, 0, vector.NewBatch(s.rows.Types()), vector.Sorter{}
	s.charge.Release()
	s.spilled = append(s.spilled, func() (*vector.Batch, error) {
		if len(extents) == 0 {
			return nil, nil
		}
		at := extents[0]
		extents = extents[1:]
		return s.run.disk.Read(at)
	})
	return err
}

func (s *sorter) heldRuns() []sortedRun {
	runs := make([]sortedRun, len(s.held))
	for i, rows := range s.held {
		var block vector.Batch
		from := 0
		runs[i] = func() (*vector.Batch, error) {
			if from == rows.Len {
				return nil, nil
			}
			block.Slice(rows, from, min(from+vector.BlockRows, rows.Len))
			from += block.Len
			return &block, nil
		}
	}
	return runs
}
