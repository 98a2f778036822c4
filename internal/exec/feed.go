package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// feeds has a feed for each call, or nil if the call is DISTINCT or its output does not depend on its input.
type feeds []*feed

func newFeeds(shape groupShape, env *expr.Env) (feeds, error) {
	all := make(feeds, len(shape.calls))
	for i, call := range shape.calls {
		if call.Distinct || call.Negated && !call.Func.Retracts() {
			continue
		}
		inputs, order := callInputs(call.Call)
		f, err := newFeed(inputs, call.Filter, shape.layout, env)
		if err != nil {
			return nil, err
		}
		if all[i] = f; call.Merges {
			f.states = make([]vector.Vector, len(inputs))
			f.present.Nullable = func(column int) bool { return column > 0 }
		} else {
			f.present.GroupsOnly = call.Func.CountsOnly && order == nil
			f.present.Nullable = call.Func.IsNullable
		}
	}
	return all, nil
}

// add gives each call's accumulator its arguments.
func (all feeds) add(accumulators []aggregate.Accumulator, groups aggregate.Groups, rows *vector.Batch) error {
	for i, f := range all {
		if f == nil {
			continue
		}
		if err := f.add(accumulators[i], groups, rows); err != nil {
			return err
		}
	}
	return nil
}

// A feed computes one call's arguments.
type feed struct {
	filter *expr.Program // or nil
	reads  []int         // the input columns behind the arguments
	args   *projection   // over reads
	plain  bool          // the arguments are columns, so rows that are left out cost nothing and cannot fail
	taken  int           // rows of the last batch

	scratch           *memory.Scratch
	input             vector.Batch
	states            []vector.Vector // of a call that merges: room to decode each column
	passed            vector.Selection
	filtered, present aggregate.Subset
}

func newFeed(args []*expr.Expr, filter *expr.Expr, layout []expr.Column, env *expr.Env) (f *feed, err error) {
	read := slices.DeleteFunc(expr.ColumnsOf(args), func(c expr.Column) bool { return env.Outer[c.ID] != nil })
	f = &feed{reads: positionsOf(read, layout), plain: areColumns(args), scratch: env.Func.Scratch}
	f.input.Cols = make([]*vector.Vector, len(read))
	if f.args, err = newProjection(args, read, env); err == nil && filter != nil {
		f.filter, err = expr.Compile(filter, layout, env)
	}
	return f, err
}

func areColumns(list []*expr.Expr) bool {
	return !slices.ContainsFunc(list, func(e *expr.Expr) bool { return e.Op != expr.Ref })
}

// Below one row in maskedShare, fetching each row beats passing over the others.
const maskedShare = 32

func (f *feed) add(a aggregate.Accumulator, to aggregate.Groups, b *vector.Batch) error {
	to, args, marked, err := f.eval(b, to)
	if f.taken = to.Rows; marked != nil {
		f.taken = marked.Count
	}
	if err != nil || f.taken == 0 {
		return err
	}
	if to.IDs != nil && !f.plain && looksLong(args, to.Rows) { // each row may begin a group that keeps a copy
		if err := f.scratch.Fit((&vector.Batch{Len: to.Rows, Cols: args}).TextBytes()); err != nil {
			return err
		}
	}
	if marked != nil && to.IDs == nil && f.states == nil && marked.Count*maskedShare >= to.Rows {
		if m, ok := a.(aggregate.Masker); ok && m.AddMarked(to.Sole, marked, args[0]) {
			return nil
		}
	}
	if to, args = f.present.Keep(marked, to, args); f.states != nil {
		return a.Merge(to, f.flatten(args))
	}
	return a.Add(to, args)
}

func (f *feed) flatten(state []*vector.Vector) []*vector.Vector {
	flat := make([]*vector.Vector, len(state))
	for i, column := range state {
		flat[i] = column.Flat(&f.states[i])
	}
	return flat
}

// take evaluates the arguments for the rows that pass the call's FILTER, and drops those with a NULL that the
// call ignores.
func (f *feed) take(b *vector.Batch, to aggregate.Groups) (aggregate.Groups, []*vector.Vector, error) {
	to, args, marked, err := f.eval(b, to)
	if err == nil {
		to, args = f.present.Keep(marked, to, args)
	}
	return to, args, err
}

// eval is take, except that it may leave rows in place and mark those that count. It marks none if all do.
func (f *feed) eval(b *vector.Batch, to aggregate.Groups) (_ aggregate.Groups, args []*vector.Vector, marked *vector.Selection, err error) {
	if marked = b.Marked; f.filter != nil {
		mask := marked.CopyMask(f.passed.Mask, b.Len)
		if err := f.filter.Filter(b, mask); err != nil {
			return to, nil, nil, err
		}
		if f.passed.Set(mask); f.passed.Count == 0 {
			return aggregate.Groups{}, nil, nil, nil
		}
		marked = &f.passed
	}
	for i, position := range f.reads {
		f.input.Cols[i] = b.Cols[position]
	}
	input := &f.input
	if input.Len = b.Len; marked != nil && !f.plain {
		input = new(vector.Batch)
		to, input.Cols = f.filtered.Keep(marked, to, f.input.Cols)
		input.Len, marked = to.Rows, nil
	}
	out, err := f.args.eval(input)
	if err != nil {
		return to, nil, nil, err
	}
	return to, out.Cols, f.present.Present(marked, to.Rows, out.Cols), nil
}
