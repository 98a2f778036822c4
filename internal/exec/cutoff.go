package exec

import (
	"slices"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A cutoff is the row that others must sort before, to be among the first N. All workers of a top-N share it, and so
// does the scan that its first key comes from.
type cutoff struct {
	keys []vector.SortKey // over last
	last atomic.Pointer[vector.Batch]

	scan   *plan.Scan // or nil
	source plan.ScanColumn
}

func newCutoff(n *plan.Sort) *cutoff {
	c := &cutoff{keys: sortKeys(n.Keys, n.Input.Columns())}
	if len(n.Keys) > 0 {
		c.trace(n.Input, n.Keys[0].Column.ID)
	}
	return c
}

// trace follows a column down to its scan, through nodes where leaving out a row only removes rows with its value.
func (c *cutoff) trace(node plan.Node, id expr.ColumnID) {
	switch n := node.(type) {
	case *plan.Scan:
		if i := plan.ScanPosition(n.Read, id); i >= 0 {
			c.scan, c.source = n, n.Read[i]
		}
	case *plan.Filter:
		c.trace(n.Input, id)
	case *plan.Project:
		for _, output := range n.Outputs {
			if output.Column.ID == id && output.Expr.Op == expr.Ref {
				c.trace(n.Input, output.Expr.Column.ID)
			}
		}
	case *plan.Join:
		if slices.Contains([]plan.JoinKind{plan.Inner, plan.Left, plan.Semi, plan.Anti, plan.Mark}, n.Kind) {
			c.trace(n.Left, id)
		}
	}
}

// offer takes the last of N sorted rows, if it sorts before the present one.
func (c *cutoff) offer(rows *vector.Batch) {
	row := vector.NewBatch(rows.Types())
	row.Len = 1
	for _, key := range c.keys {
		if column := row.Cols[key.Column]; column.Len == 0 {
			column.AppendRows(rows.Cols[key.Column], []uint32{uint32(rows.Len - 1)})
		}
	}
	for {
		last := c.last.Load()
		if last != nil && vector.CompareRows(c.keys, row, 0, last, 0) >= 0 || c.last.CompareAndSwap(last, row) {
			return
		}
	}
}

// A cutoffFilter drops the rows that, by their first few keys, cannot beat a cutoff. It belongs to one worker.
type cutoffFilter struct {
	*cutoff
	columns []expr.Column // of those keys
	layout  []expr.Column

	compiled *vector.Batch // the row that program compares with
	program  *expr.Program
}

func (f *cutoffFilter) Filter(b *vector.Batch, mask vector.Bitmap) (err error) {
	last := f.last.Load()
	if last == nil {
		return nil
	}
	if last != f.compiled && (f.compiled == nil || vector.CompareRows(f.keys[:len(f.columns)], last, 0, f.compiled, 0) != 0) {
		if f.program, err = expr.Compile(f.beats(last, 0), f.layout, &expr.Env{Brief: true}); err != nil {
			return err
		}
		f.compiled = last
	}
	return f.program.Filter(b, mask)
}

// beats returns the condition under which a row that ties with last in the keys before the i-th may sort before it.
func (f *cutoffFilter) beats(last *vector.Batch, i int) *expr.Expr {
	if len(f.keys) == 0 {
		return expr.NewBool(false)
	}
	key, column := f.keys[i], f.columns[i].Ref()
	value, isNull := expr.NewConst(last.Cols[key.Column]), expr.NewPredicate(expr.IsNull, column)
	before, upTo := expr.Lt, expr.Le
	if key.Descending {
		before, upTo = expr.Gt, expr.Ge
	}
	later := expr.NewBool(i+1 < len(f.keys))
	if i+1 < len(f.columns) {
		later = f.beats(last, i+1)
	}
	var condition *expr.Expr
	switch {
	case value.Value.IsNull(0) && key.NullsFirst:
		return expr.NewPredicate(expr.And, isNull, later)
	case value.Value.IsNull(0):
		return expr.NewPredicate(expr.Or, expr.NewPredicate(expr.Not, isNull), later)
	case i+1 == len(f.keys):
		condition = expr.NewPredicate(before, column, value)
	case i+1 == len(f.columns):
		condition = expr.NewPredicate(upTo, column, value)
	default:
		condition = expr.NewPredicate(expr.And, expr.NewPredicate(upTo, column, value),
			expr.NewPredicate(expr.Or, expr.NewPredicate(before, column, value), later))
	}
	if key.NullsFirst {
		return expr.NewPredicate(expr.Or, condition, isNull)
	}
	return condition
}

// rank puts the most promising portions first, and likewise the blocks of each. A part's blocks stay together, for the
// sake of work on its dictionaries.
func (c *cutoff) rank(portions []*portion) error {
	key := vector.SortKey{Descending: c.keys[0].Descending, NullsFirst: true} // an unknown bound may be the best
	for _, p := range portions {
		lowest, highest, err := p.part.Bounds(c.source.Stored)
		if err != nil {
			return err
		}
		if p.best = lowest; key.Descending {
			p.best = highest
		}
		if p.best != nil {
			p.order = vector.SortedRows(&vector.Batch{Len: blocksIn(p.part), Cols: []*vector.Vector{p.best}}, []vector.SortKey{key})
			p.order = slices.DeleteFunc(p.order, func(block uint32) bool { return !p.blocks.Get(int(block)) })
		}
	}
	unknown := vector.Null(c.source.Column.Type)
	bestOf := func(p *portion) (*vector.Vector, int) {
		if len(p.order) == 0 {
			return unknown, 0
		}
		return p.best, int(p.order[0])
	}
	slices.SortStableFunc(portions, func(p, q *portion) int {
		a, i := bestOf(p)
		b, j := bestOf(q)
		return key.Compare(a, i, b, j)
	})
	return nil
}

// excludesValues reports whether a block's bounds show that only a NULL of it could beat the cutoff.
func (c *cutoff) excludesValues(s step) bool {
	last, key := c.last.Load(), c.keys[0]
	if last == nil || s.pieces != nil || s.best == nil || s.best.IsNull(s.block) {
		return false
	}
	order := key.Compare(s.best, s.block, last.Cols[key.Column], 0)
	return order > 0 || order == 0 && len(c.keys) == 1
}
