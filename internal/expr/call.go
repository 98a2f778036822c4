package expr

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A call keeps the promise made to a function.Kernel: Flat arguments, and no NULLs unless it wants them.
type call struct {
	result    types.Type
	seesNulls bool
	kernel    function.Kernel
	shortcut  function.Shortcut
	args      []evaluator

	stored     []*vector.Vector
	flat       []flattener
	inputs     vector.Batch
	present    vector.Bitmap
	selection  vector.Selection
	dense      vector.Batch
	denseValue vector.Vector
	out        vector.Vector
}

func newCall(e *Expr, site function.Site, kernel function.Kernel, args []evaluator) *call {
	c := &call{
		result: e.Type, seesNulls: e.Func.SeesNulls, kernel: kernel, args: args,
		stored: make([]*vector.Vector, len(args)),
		flat:   make([]flattener, len(args)),
		inputs: vector.Batch{Cols: make([]*vector.Vector, len(args))},
	}
	if e.Func.Shortcut != nil {
		c.shortcut = e.Func.Shortcut(site)
	}
	return c
}

func (c *call) eval(b *vector.Batch) (*vector.Vector, error) {
	for i, arg := range c.args {
		v, err := arg.eval(b)
		if err != nil {
			return nil, err
		}
		c.stored[i] = v
	}
	if c.shortcut != nil && c.shortcut(&c.out, c.stored) {
		return &c.out, nil
	}
	hasNulls := false
	c.inputs.Len = b.Len
	for i, v := range c.stored {
		c.inputs.Cols[i] = c.flat[i].flatten(v)
		hasNulls = hasNulls || c.inputs.Cols[i].Nulls != nil
	}
	c.out.Reset(c.result, b.Len)
	if hasNulls && !c.seesNulls {
		return &c.out, c.skipNulls()
	}
	return &c.out, c.kernel(&c.out, c.inputs.Cols)
}

func (c *call) skipNulls() error {
	c.out.Nulls = c.out.OwnNulls(c.out.Len)
	for _, v := range c.inputs.Cols {
		c.out.Nulls.Or(v.Nulls)
	}
	c.present = append(c.present[:0], c.out.Nulls...)
	c.present.Invert(c.out.Len)
	if c.selection.Set(c.present); c.selection.Count == 0 {
		return nil
	}
	c.dense.Select(&c.inputs, &c.selection)
	c.denseValue.Reset(c.result, c.dense.Len)
	if err := c.kernel(&c.denseValue, c.dense.Cols); err != nil {
		return err
	}
	c.out.Scatter(c.selection.Rows(), &c.denseValue)
	return nil
}

// A flattener is Vector.Flat, except that it spreads a constant once and not for every batch.
type flattener struct {
	constant *vector.Vector // what scratch is filled with, if anything
	scratch  vector.Vector
	view     vector.Vector
}

func (f *flattener) flatten(v *vector.Vector) *vector.Vector {
	if v.Form == vector.Flat {
		return v
	}
	if v.Form == vector.Dict && v.IsConstant() {
		if f.constant != v.Dict || f.scratch.Len < v.Len {
			f.constant = v.Dict
			v.Flat(&f.scratch)
		}
		f.view.Slice(&f.scratch, 0, v.Len)
		return &f.view
	}
	f.constant = nil
	return v.Flat(&f.scratch)
}
