package exec

import (
	"context"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// sort has each worker sort what it reads, and merges their runs. Only the first keep rows need be right.
func (r *run) sort(n *plan.Sort, keep int) (stream, error) {
	input, err := r.build(n.Input)
	if err != nil {
		return stream{}, err
	}
	layout := n.Input.Columns()
	keys := make([]vector.SortKey, len(n.Keys))
	for i, k := range n.Keys {
		keys[i] = vector.SortKey{Column: expr.Position(layout, k.Column.ID), Descending: k.Descending, NullsFirst: k.NullsFirst}
	}
	sorters := make([]*sorter, r.workersFor(input))
	err = r.drain(input, func(worker int) (sink, error) {
		sorters[worker] = &sorter{layout: layout, keys: keys, keep: keep, rows: vector.NewBatch(expr.Types(layout))}
		return sorters[worker].add, nil
	})
	if err != nil {
		return stream{}, err
	}
	runs := make([]sortedRun, len(sorters))
	err = r.together(len(sorters), func(_ context.Context, worker int) error {
		runs[worker] = sorters[worker].finish()
		return nil
	})
	return single(func(emit sink) error { return mergeRuns(runs, keys, expr.Types(layout), emit) }), err
}

// A sorter collects one worker's rows. For a top-N it keeps cutting them down to the best N, whose last row
// then turns away worse ones before they are copied.
type sorter struct {
	layout []expr.Column
	keys   []vector.SortKey
	keep   int
	rows   *vector.Batch
	admit  operator // nil until there is a threshold
}

// A top-N lets this many rows gather beyond twice N before it sorts again.
const topSlack = 256

func (s *sorter) add(b *vector.Batch) error {
	if s.admit != nil {
		return s.admit(b, s.collect)
	}
	return s.collect(b)
}

func (s *sorter) collect(b *vector.Batch) (err error) {
	s.rows.Append(b)
	if (s.rows.Len-topSlack)/2 < s.keep {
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

// finish sorts the rows and hands them out a block at a time.
func (s *sorter) finish() sortedRun {
	order := vector.SortedRows(s.rows, s.keys)
	order = order[:min(len(order), s.keep)]
	var out vector.Batch
	return func() (*vector.Batch, error) {
		n := min(len(order), vector.BlockRows)
		if n == 0 {
			return nil, nil
		}
		out.Gather(s.rows, order[:n])
		order = order[n:]
		return &out, nil
	}
}
