package expr

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A branch is one arm of a CASE or COALESCE.
type branch struct {
	narrow narrowing
	value  evaluator
	flat   flattener
}

// fill writes the branch's value into the given rows of out.
func (br *branch) fill(out *vector.Vector, b *vector.Batch, rows vector.Bitmap) error {
	narrow := br.narrow.apply(b, rows)
	if narrow.Len == 0 {
		return nil
	}
	v, err := br.value.eval(narrow)
	if err == nil {
		out.Scatter(br.narrow.selection.Rows(), br.flat.flatten(v))
	}
	return err
}

type caseValue struct {
	result    types.Type
	whens     []tester
	thens     []*branch
	otherwise *branch
	pending   vector.Bitmap
	out       vector.Vector
}

func (c *caseValue) eval(b *vector.Batch) (*vector.Vector, error) {
	c.out.Reset(c.result, b.Len)
	c.pending = c.pending.Filled(b.Len)
	for i := 0; i < len(c.whens) && c.pending.Any(); i++ {
		v, err := c.whens[i].test(b, c.pending)
		if err != nil {
			return nil, err
		}
		v.yes.And(c.pending)
		if err := c.thens[i].fill(&c.out, b, v.yes); err != nil {
			return nil, err
		}
		c.pending.AndNot(v.yes)
	}
	return &c.out, c.otherwise.fill(&c.out, b, c.pending)
}

type coalesce struct {
	result  types.Type
	args    []*branch
	pending vector.Bitmap
	out     vector.Vector
}

func (c *coalesce) eval(b *vector.Batch) (*vector.Vector, error) {
	c.out.Reset(c.result, b.Len)
	c.pending = c.pending.Filled(b.Len)
	for _, arg := range c.args {
		c.out.Nulls = nil
		if err := arg.fill(&c.out, b, c.pending); err != nil {
			return nil, err
		}
		if c.out.Nulls == nil {
			break
		}
		copy(c.pending, c.out.Nulls)
	}
	return &c.out, nil
}
