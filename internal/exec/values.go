package exec

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// The nodes here make rows from nothing.

func (r *run) values(n *plan.Values) (stream, error) {
	rows := vector.NewBatch(expr.Types(n.Cols))
	rows.Len = len(n.Rows)
	for _, row := range n.Rows {
		for i, e := range row {
			value, err := expr.Evaluate(e, r.Env)
			if err != nil {
				return stream{}, err
			}
			rows.Cols[i].Append(value)
		}
	}
	return blocksOf(rows), nil
}

func (r *run) series(n *plan.Series) (stream, error) {
	args := [3]int64{2: 1}
	for i, e := range []*expr.Expr{n.Start, n.Stop, n.Step} {
		if e == nil {
			continue
		}
		value, err := expr.Evaluate(e, r.Env)
		if err != nil || value.IsNull(0) {
			return stream{}, err
		}
		args[i] = value.Ints[0]
	}
	start, stop, step := args[0], args[1], args[2]
	var last uint64 // the number of the last row; their count may not fit
	switch {
	case step == 0:
		return stream{}, sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	case start != stop && start < stop != (step > 0):
		return stream{}, nil
	case step > 0:
		last = uint64(stop-start) / uint64(step)
	default:
		last = uint64(start-stop) / uint64(-step)
	}
	morsels := last/vector.BlockRows + 1
	return stream{morsels: int(morsels), open: func() (reader, error) {
		out := vector.NewBatch(expr.Types(n.Columns()))
		return func(morsel int, emit sink) error {
			first := uint64(morsel) * vector.BlockRows
			out.Reset(int(min(last-first, vector.BlockRows-1)) + 1)
			values := out.Cols[0].Ints
			for i := range values {
				values[i] = start + (int64(first)+int64(i))*step
			}
			return emit(out)
		}, nil
	}}, nil
}
