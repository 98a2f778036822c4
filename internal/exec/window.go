package exec

import (
	"math"
	"slices"
	"sort"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/window"
)

// window sorts its input, in parts that share no partition, and holds each partition until the next one begins.
func (r *run) window(n *plan.Window) (stream, error) {
	input, err := r.build(n.Input)
	if err == nil {
		input, err = r.leadingRows(n, input)
	}
	switch {
	case err != nil:
		return stream{}, err
	case len(n.Partition) > 0 && input.morsels > 1:
		return r.dealtWindow(n, input)
	}
	return single(func(emit sink) error {
		w, err := r.newWindower(n)
		if err != nil {
			return err
		}
		return r.computeWindow(n, w, input, emit)
	}), nil
}

// computeWindow emits the results for whole partitions.
func (r *run) computeWindow(n *plan.Window, w *windower, partitions stream, emit sink) (err error) {
	defer w.charge.Release()
	if keys := n.SortKeys(); len(keys) > 0 {
		if partitions, err = r.sortStream(&plan.Sort{Input: n.Input, Keys: keys}, partitions, keepAll, nil); err != nil {
			return err
		}
	}
	w.emit = cancellable(r.ctx, emit)
	if err := r.inOrder(partitions, inPieces(w.add)); err != nil {
		return err
	}
	return w.flush()
}

// A windower gathers sorted rows, and the arguments of its calls, into chunks of whole partitions.
type windower struct {
	spec  window.Spec
	calls []*window.Call
	feeds []*feed
	emit  sink

	rows   *vector.Batch
	charge *memory.Charge

	chunk   window.Chunk
	chop    operator
	part    vector.Batch
	numbers []uint32
}

func (r *run) newWindower(n *plan.Window) (*windower, error) {
	layout := n.Input.Columns()
	w := &windower{rows: vector.NewBatch(expr.Types(layout)), charge: r.account.Charge(), chop: chopper(vector.BlockRows)}
	keys := sortKeys(n.SortKeys(), layout)
	w.spec = window.Spec{
		Partition: keys[:len(n.Partition)], Order: keys[len(n.Partition):], Env: r.functionEnv(),
		Reserve: func(bytes int64) error {
			if err := r.ctx.Err(); err != nil {
				return err
			}
			return w.charge.Require(w.bytes()+bytes, "a window partition")
		},
	}
	for _, c := range n.Calls {
		call := &window.Call{Func: c.Func, Frame: c.Frame, Args: vector.NewBatch(exprTypes(c.Args))}
		f, err := newFeed(c.Args, c.Filter, layout, r.Env)
		if err == nil {
			call.StartOffset, err = r.frameOffset(c.StartOffset, c.Frame, "starting")
		}
		if err == nil {
			call.EndOffset, err = r.frameOffset(c.EndOffset, c.Frame, "ending")
		}
		if err != nil {
			return nil, err
		}
		f.present.Nullable = func(column int) bool { return !c.Func.IsAggregate() || c.Func.Aggregate.IsNullable(column) }
		if c.Func.IsAggregate() && c.Func.Aggregate.CountsOnly {
			f.present.GroupsOnly, call.Args.Cols = true, nil
		}
		w.calls, w.feeds = append(w.calls, call), append(w.feeds, f)
	}
	return w, nil
}

func (r *run) frameOffset(e *expr.Expr, frame window.Frame, which string) (*vector.Vector, error) {
	if e == nil {
		return nil, nil
	}
	offset, err := expr.Evaluate(e, r.Env)
	switch {
	case err != nil:
	case offset.IsNull(0):
		err = sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", which)
	case frame.Unit != window.Range && offset.Ints[0] < 0:
		err = sqlerr.New(sqlerr.InvalidFrameSize, "frame %s offset must not be negative", which)
	}
	return offset, err
}

func (w *windower) bytes() int64 {
	total := w.rows.Bytes()
	for _, call := range w.calls {
		total += call.Args.Bytes() + 4*int64(cap(call.Taken))
	}
	return total
}

// add computes all partitions but the last one of b, which may go on in the next batch.
func (w *windower) add(b *vector.Batch) error {
	inLast := func(rows *vector.Batch, i int) bool {
		return vector.CompareRows(w.spec.Partition, rows, i, b, b.Len-1) == 0
	}
	last := sort.Search(b.Len, func(i int) bool { return inLast(b, i) })
	if last > 0 || w.rows.Len > 0 && !inLast(w.rows, w.rows.Len-1) {
		if err := w.hold(b, 0, last); err != nil {
			return err
		}
		if err := w.flush(); err != nil {
			return err
		}
	}
	return w.hold(b, last, b.Len)
}

// hold keeps rows [from, to) of b.
func (w *windower) hold(b *vector.Batch, from, to int) error {
	if from == to {
		return nil
	}
	if w.rows.Len > math.MaxInt32-b.Len {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a window partition can have at most %d rows", math.MaxInt32)
	}
	w.part.Slice(b, from, to)
	w.numbers = vector.Resize(w.numbers, w.part.Len)
	for i := range w.numbers {
		w.numbers[i] = uint32(w.rows.Len + i)
	}
	for i, call := range w.calls {
		// With row numbers for groups, a feed tells which rows it took.
		taken, args, err := w.feeds[i].take(&w.part, aggregate.Groups{Rows: w.part.Len, IDs: w.numbers})
		if err != nil {
			return err
		}
		if taken.Rows > 0 {
			added := &vector.Batch{Len: taken.Rows, Cols: args}
			if err := w.spec.Env.Scratch.Fit(added.TextBytes()); err != nil {
				return err
			}
			call.Args.Append(added)
		}
		if call.Func.IsAggregate() {
			call.Taken = append(call.Taken, taken.IDs...)
		}
	}
	w.rows.Append(&w.part)
	return w.spec.Reserve(0)
}

// flush emits the rows that are held, with the results of the calls.
func (w *windower) flush() error {
	if w.rows.Len == 0 {
		return nil
	}
	if err := w.chunk.Load(&w.spec, w.rows); err != nil {
		return err
	}
	out := &vector.Batch{Len: w.rows.Len, Cols: slices.Clone(w.rows.Cols)}
	for _, call := range w.calls {
		results, err := w.chunk.Compute(call)
		if err != nil {
			return err
		}
		out.Cols = append(out.Cols, results)
	}
	err := w.chop(out, w.emit)
	w.rows.Reset(0)
	for _, call := range w.calls {
		call.Args.Reset(0)
		call.Taken = call.Taken[:0]
	}
	return err
}
