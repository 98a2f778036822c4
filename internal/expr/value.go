package expr

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

type columnValue int

func (c columnValue) eval(b *vector.Batch) (*vector.Vector, error) { return b.Cols[c], nil }

type constValue struct {
	value *vector.Vector
	out   vector.Vector
}

func (c *constValue) eval(b *vector.Batch) (*vector.Vector, error) {
	c.out.SetConstant(b.Len, c.value)
	return &c.out, nil
}

type relabel struct {
	to  types.Type
	arg evaluator
	out vector.Vector
}

func (r *relabel) eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := r.arg.eval(b)
	if err != nil {
		return nil, err
	}
	if v.Type.Kind == types.Float4 && v.Form == vector.Packed {
		v = v.Flat(&r.out) // the rounding to real goes with the type
	}
	r.out.View(v)
	r.out.Type = r.to
	return &r.out, nil
}

// verdictValue turns a test into a column of booleans.
type verdictValue struct {
	test tester
	all  vector.Bitmap
	out  vector.Vector
}

func (t *verdictValue) eval(b *vector.Batch) (*vector.Vector, error) {
	t.all = t.all.Filled(b.Len)
	v, err := t.test.test(b, t.all)
	if err != nil {
		return nil, err
	}
	t.out.SetBools(b.Len, v.yes, v.unknown)
	return &t.out, nil
}
