package exec

import (
	"errors"
	"math"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

const keepAll = math.MaxInt

func (r *run) limit(n *plan.Limit) (stream, error) {
	count, err := r.rowCount(n.Count, keepAll, "LIMIT", sqlerr.InvalidRowCountInLimit)
	if err != nil {
		return stream{}, err
	}
	offset, err := r.rowCount(n.Offset, 0, "OFFSET", sqlerr.InvalidRowCountInOffset)
	if err != nil || count == 0 {
		return stream{}, err
	}
	end := offset + min(count, keepAll-offset)
	if n.KeepsOffset {
		offset = 0
	}
	var input stream
	if sort, ok := n.Input.(*plan.Sort); ok {
		input, err = r.Profile.measure(sort, func(plan.Node) (stream, error) { return r.sort(sort, end) })
	} else {
		input, err = r.wanting(n.Input, end).build(n.Input)
	}
	return single(func(emit sink) error { return r.emitRange(input, offset, end, emit) }), err
}

// A limitedScan is read only until it has given so many rows.
type limitedScan struct {
	scan *plan.Scan
	rows int
}

// wanting returns a run in which the scan that a node's rows come straight from knows how many are wanted.
func (r *run) wanting(node plan.Node, rows int) *run {
	switch n := node.(type) {
	case *plan.Project:
		return r.wanting(n.Input, rows)
	case *plan.Scan:
		below := *r
		below.limited = limitedScan{n, rows}
		return &below
	}
	return r
}

// emitRange emits rows [from, to) of a stream, and reads no further.
func (r *run) emitRange(input stream, from, to int, emit sink) error {
	enough := errors.New("enough rows") // a new one, or an outer LIMIT's would be taken for it
	var wanted vector.Batch
	err := r.inOrder(input, func(b *vector.Batch) error {
		if from < b.Len {
			some := b
			if from > 0 || to < b.Len {
				wanted.Slice(b, from, min(to, b.Len))
				some = &wanted
			}
			if err := emit(some); err != nil {
				return err
			}
		}
		if from, to = max(from-b.Len, 0), to-b.Len; to <= 0 {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

func (r *run) rowCount(e *expr.Expr, absent int, clause string, code sqlerr.Code) (int, error) {
	if e == nil {
		return absent, nil
	}
	value, err := expr.Evaluate(e, r.Env)
	if err != nil || value.IsNull(0) {
		return absent, err
	}
	if value.Ints[0] < 0 {
		return 0, sqlerr.New(code, "%s must not be negative", clause)
	}
	return int(value.Ints[0]), nil
}
