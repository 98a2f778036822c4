package exec

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

func (r *run) expand(n *plan.Expand) (stream, error) {
	input, err := r.build(n.Input)
	return through(input, func() (operator, error) {
		e := &expander{run: r, added: vector.NewBatch(expr.Types(n.Columns()[len(n.Input.Columns()):]))}
		cols := e.added.Cols
		for _, call := range n.Calls {
			args, err := newProjection(call.Args, n.Input.Columns(), r.Env)
			if err != nil {
				return nil, err
			}
			site := function.Site{Env: &r.Env.Func, Args: call.Func.Args, Result: call.Func.Result, Consts: make([]*vector.Vector, len(call.Args))}
			e.sets = append(e.sets, &setReader{
				cursor: call.Func.Set.Prepare(site), seesNulls: call.Func.SeesNulls, args: args, cols: cols[:len(call.Cols)],
			})
			cols = cols[len(call.Cols):]
		}
		if n.Ordinality != nil {
			e.ordinality = cols[0]
		}
		return e.expand, nil
	}), err
}

const weighedEvery = 16 // input rows, as most sets are small

// An expander fills batches with the sets of one input row after another, and cuts a set where a batch is full.
type expander struct {
	run        *run
	sets       []*setReader
	ordinality *vector.Vector // or nil

	added         *vector.Batch // the sets' columns and the ordinality
	origins       []uint32      // the input row behind each of its rows
	repeated, out vector.Batch
}

func (e *expander) expand(b *vector.Batch, emit sink) error {
	for _, s := range e.sets {
		args, err := s.args.eval(b)
		if err != nil {
			return err
		}
		s.flat.Flatten(args)
	}
	for row := range b.Len {
		for _, s := range e.sets {
			if err := s.open(row); err != nil {
				return err
			}
		}
		for done := 0; ; {
			n, err := e.fill(row, done)
			if err != nil {
				return err
			}
			if done += n; len(e.origins) < vector.BlockRows {
				break
			}
			if err := e.flush(b, emit); err != nil {
				return err
			}
		}
		if row%weighedEvery == 0 && e.added.Bytes() > pieceBytes {
			if err := e.flush(b, emit); err != nil {
				return err
			}
		}
	}
	return e.flush(b, emit)
}

// fill adds as many of an input row's results as there is room for, after the first done, and counts them.
func (e *expander) fill(row, done int) (longest int, err error) {
	room := vector.BlockRows - len(e.origins)
	for _, s := range e.sets {
		if s.ended {
			continue
		}
		n, err := s.cursor.Next(s.cols, room)
		if err != nil {
			return 0, err
		}
		s.ended, longest = n < room, max(longest, n)
	}
	for range longest {
		e.origins = append(e.origins, uint32(row))
	}
	if v := e.ordinality; v != nil {
		v.Extend(longest)
		for i := range longest {
			v.Ints[v.Len-longest+i] = int64(done + i + 1)
		}
	}
	for _, col := range e.added.Cols {
		for col.Len < len(e.origins) {
			col.PushNull()
		}
	}
	return longest, nil
}

func (e *expander) flush(input *vector.Batch, emit sink) error {
	if err := e.run.ctx.Err(); err != nil || len(e.origins) == 0 {
		return err
	}
	e.repeated.Gather(input, e.origins)
	e.out.Len, e.out.Cols = len(e.origins), append(append(e.out.Cols[:0], e.repeated.Cols...), e.added.Cols...)
	err := emit(&e.out)
	e.origins = e.origins[:0]
	e.added.Reset(0)
	return err
}

// A setReader is one call of an Expand.
type setReader struct {
	cursor    function.Cursor
	seesNulls bool
	args      *projection
	flat      vector.Batch
	cols      []*vector.Vector
	ended     bool
}

func (s *setReader) open(row int) error {
	for _, arg := range s.flat.Cols {
		if !s.seesNulls && arg.IsNull(row) {
			s.ended = true
			return nil
		}
	}
	s.ended = false
	return s.cursor.Open(s.flat.Cols, row)
}
