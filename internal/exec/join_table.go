package exec

import (
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A joinTable is a join's right side, ready to be probed by many workers.
type joinTable struct {
	*joinShape
	count int
	// Flat rows serve as the dictionaries of the output's right columns, so a value is copied only if somebody
	// reads it. For outer joins a row of NULLs follows the last.
	rows    *vector.Batch
	keys    *vector.Batch
	index   *hashtable.Index
	matched []atomic.Bool // if the join keeps right rows

	// For a hashed MarkTest: the rows whose value is NULL, by their keys; and all, by their keys and value.
	nullValues, values *hashtable.Index
}

// newJoinTable takes the held rows over.
func (r *run) newJoinTable(shape *joinShape, held *heldRows) (*joinTable, error) {
	t := &joinTable{joinShape: shape, count: held.len}
	if shape.Kind.PadsLoneLeft() {
		held.addNulls()
	}
	t.rows = held.compact()
	rows := new(vector.Batch)
	rows.Slice(t.rows, 0, t.count)
	_, keyExprs := shape.keyExprs()
	var err error
	if t.keys, err = r.evalAll(keyExprs, shape.right, rows); err != nil {
		return nil, err
	}
	keys := &vector.Batch{Len: t.count, Cols: t.keys.Cols[:len(shape.Keys)]}
	unmatchable := vector.Bitmap(nil).Cleared(t.count)
	for i, key := range shape.Keys {
		if !key.NullsMatch {
			unmatchable.Or(keys.Cols[i].Nulls)
		}
	}
	if t.index, err = hashtable.NewIndex(keys, unmatchable, r.spread); err != nil {
		return nil, err
	}
	if shape.markKey != nil {
		isNull := t.keys.Cols[len(shape.Keys)].Nulls
		skipped := vector.Bitmap(nil).Filled(t.count)
		skipped.AndNot(isNull)
		skipped.Or(unmatchable)
		if t.nullValues, err = hashtable.NewIndex(keys, skipped, r.spread); err != nil {
			return nil, err
		}
		unmatchable.Or(isNull)
		if t.values, err = hashtable.NewIndex(t.keys, unmatchable, r.spread); err != nil {
			return nil, err
		}
	}
	if shape.Kind.KeepsRight() {
		t.matched = make([]atomic.Bool, t.count)
	}
	return t, r.ctx.Err()
}

// evalAll returns the expressions' values for a batch of any length, as Flat columns.
func (r *run) evalAll(list []*expr.Expr, layout []expr.Column, rows *vector.Batch) (*vector.Batch, error) {
	out := vector.NewBatch(exprTypes(list))
	out.Len = rows.Len
	for i, e := range list {
		if position := expr.Position(layout, e.Column.ID); e.Op == expr.Ref && position >= 0 {
			out.Cols[i] = rows.Cols[position].Flat(out.Cols[i])
			continue
		}
		inner := r.nested(1)
		inner.openAccount()
		defer inner.account.Close()
		program, err := expr.Compile(e, layout, inner.Env)
		if err != nil {
			return nil, err
		}
		err = chopper(vector.BlockRows)(rows, func(b *vector.Batch) error {
			v, err := program.Eval(b)
			if err == nil {
				out.Cols[i].Append(v)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// emitRemaining outputs the right rows that could only be judged once the left side had ended.
func (t *joinTable) emitRemaining(emit sink) error {
	if !t.Kind.KeepsRight() {
		return nil
	}
	out := newPairing(t.output, t.left, t.right)
	nulls := vector.NewBatch(expr.Types(t.left))
	for i, c := range t.left {
		nulls.Cols[i].SetConstant(1, vector.Null(c.Type))
	}
	zeros, rows := make([]uint32, min(t.count, vector.BlockRows)), make([]uint32, 0, min(t.count, vector.BlockRows))
	for row := range t.count {
		if t.matched[row].Load() == (t.Kind == plan.RightSemi) {
			rows = append(rows, uint32(row))
		}
		if len(rows) == cap(rows) || row == t.count-1 && len(rows) > 0 {
			if err := emit(out.gather(nulls, zeros[:len(rows)], t.rows, rows)); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return nil
}

// A pairing builds some of the columns of pairs of rows.
type pairing struct {
	left, right []int // for each column, its position on that side, or -1
	out         *vector.Batch
}

func newPairing(columns, left, right []expr.Column) *pairing {
	return &pairing{positionsOf(columns, left), positionsOf(columns, right), vector.NewBatch(expr.Types(columns))}
}

// gather pairs leftRows[i] with rightRows[i]. A nil leftRows stands for all left rows, in order.
func (p *pairing) gather(left *vector.Batch, leftRows []uint32, right *vector.Batch, rightRows []uint32) *vector.Batch {
	p.out.Len = len(rightRows)
	for i, col := range p.out.Cols {
		switch {
		case p.left[i] >= 0 && leftRows == nil:
			col.View(left.Cols[p.left[i]])
		case p.left[i] >= 0:
			col.Gather(left.Cols[p.left[i]], leftRows)
		case p.right[i] < 0:
		case right.Cols[p.right[i]].Form != vector.Flat:
			col.Gather(right.Cols[p.right[i]], rightRows)
		case right.Len == 1 && allZero(rightRows): // a scalar subquery, which comparisons then treat as a constant
			col.SetConstant(len(rightRows), right.Cols[p.right[i]])
		default:
			col.SetDict(len(rightRows), vector.CodesOf(rightRows), right.Cols[p.right[i]])
		}
	}
	return p.out
}

func allZero(rows []uint32) bool {
	_, greatest := kernel.MinMax(rows)
	return greatest == 0
}

// keep returns the selected left rows, for the kinds of join that output no right column.
func (p *pairing) keep(left *vector.Batch, rows *vector.Selection) *vector.Batch {
	p.out.Len = rows.Count
	for i, position := range p.left {
		if position >= 0 {
			p.out.Cols[i].Select(left.Cols[position], rows)
		}
	}
	return p.out
}
