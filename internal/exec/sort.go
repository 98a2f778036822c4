package exec

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/spill"
	"github.com/millrace-db/millrace/internal/vector"
)

// sort has each worker sort what it reads, and merges their runs. Only the first keep rows need be right.
func (r *run) sort(n *plan.Sort, keep int) (stream, error) {
	input, err := r.build(n.Input)
	if err != nil {
		return stream{}, err
	}
	layout := n.Input.Columns()
	keys := sortKeys(n.Keys, layout)
	sorters := make([]*sorter, r.workersFor(input))
	err = r.drain(input, func(worker int) (sink, error) {
		sorters[worker] = &sorter{
			run: r, layout: layout, keys: keys, keep: keep,
			rows: vector.NewBatch(expr.Types(layout)), charge: r.account.Charge(),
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
	var runs []sortedRun
	var charges []*memory.Charge
	for _, s := range sorters {
		runs, charges = slices.Concat(runs, s.spilled, s.heldRuns()), append(charges, s.charge)
		if len(s.spilled) > 0 {
			r.Profile.note(n, "spilled")
		}
	}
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
	run    *run
	layout []expr.Column
	keys   []vector.SortKey
	keep   int
	rows   *vector.Batch
	admit  operator // nil until there is a threshold

	charge    *memory.Charge
	held      []heldRun
	heldBytes int64
	spilled   []sortedRun
}

const (
	topSlack        = 256     // rows that a top-N lets gather beyond twice N before it sorts again
	maxRunRows      = 1 << 20 // sorted in one go, which cannot be cancelled
	sortBytesPerRow = 24      // what vector.SortedRows needs
	spilledRunRows  = 512     // in each batch on disk, since a merge holds one of every run
)

func (s *sorter) add(b *vector.Batch) error {
	if s.admit != nil {
		return s.admit(b, s.collect)
	}
	return s.collect(b)
}

func (s *sorter) collect(b *vector.Batch) (err error) {
	s.rows.Append(b)
	if (s.rows.Len-topSlack)/2 < s.keep {
		if !s.charge.Try(s.heldBytes + s.rows.Bytes() + sortBytesPerRow*int64(s.rows.Len)) {
			return s.spill()
		}
		if s.rows.Len >= maxRunRows {
			s.seal()
		}
		return nil
	}
	best := vector.NewBatch(s.rows.Types())
	best.AppendRows(s.rows, vector.SortedRows(s.rows, s.keys)[:s.keep])
	s.rows = best
	s.admit, err = newFilter(s.beatsLast(s.keys), s.layout, nil)
	return err
}

// Keys beyond these do not take part in the threshold, which keeps its expression small.
const thresholdKeys = 3

// beatsLast returns the condition under which a row sorts before the last one kept.
func (s *sorter) beatsLast(keys []vector.SortKey) *expr.Expr {
	if len(keys) == 0 || len(s.keys)-len(keys) == thresholdKeys {
		return expr.NewBool(len(keys) > 0)
	}
	key := keys[0]
	column, last := s.layout[key.Column].Ref(), vector.New(s.layout[key.Column].Type)
	last.AppendRows(s.rows.Cols[key.Column], []uint32{uint32(s.rows.Len - 1)})
	isNull, later := expr.NewPredicate(expr.IsNull, column), s.beatsLast(keys[1:])
	if last.IsNull(0) {
		if key.NullsFirst {
			return expr.NewPredicate(expr.And, isNull, later)
		}
		return expr.NewPredicate(expr.Or, expr.NewPredicate(expr.Not, isNull), later)
	}
	before := expr.Lt
	if key.Descending {
		before = expr.Gt
	}
	terms := []*expr.Expr{
		expr.NewPredicate(before, column, expr.NewConst(last)),
		expr.NewPredicate(expr.And, expr.NewPredicate(expr.Eq, column, expr.NewConst(last)), later),
	}
	if key.NullsFirst {
		terms = append(terms, isNull)
	}
	return expr.NewPredicate(expr.Or, terms...)
}

// A heldRun is sorted rows in memory.
type heldRun struct {
	rows  *vector.Batch
	order []uint32
}

// seal sorts the collected rows into a run.
func (s *sorter) seal() {
	order := vector.SortedRows(s.rows, s.keys)
	s.held = append(s.held, heldRun{s.rows, order[:min(len(order), s.keep)]})
	s.heldBytes += s.rows.Bytes() + 4*int64(len(order))
	s.rows = vector.NewBatch(s.rows.Types())
}

func (h heldRun) batches() sortedRun {
	var out vector.Batch
	return func() (*vector.Batch, error) {
		n := min(len(h.order), vector.BlockRows)
		if n == 0 {
			return nil, nil
		}
		out.Gather(h.rows, h.order[:n])
		h.order = h.order[n:]
		return &out, nil
	}
}

// spill moves all rows in memory to disk, as one sorted run.
func (s *sorter) spill() error {
	s.seal()
	var extents []spill.Extent
	chop := chopper(spilledRunRows)
	err := mergeRuns(s.heldRuns(), s.keys, s.rows.Types(), cancellable(s.run.ctx, func(b *vector.Batch) error {
		return chop(b, func(piece *vector.Batch) error {
			at, err := s.run.disk.Write(piece)
			extents = append(extents, at)
			return err
		})
	}))
	s.held, s.heldBytes = nil, 0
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
	for i, h := range s.held {
		runs[i] = h.batches()
	}
	return runs
}
