package exec

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

func (r *run) filter(n *plan.Filter) (stream, error) {
	input, err := r.build(n.Input)
	return through(input, func() (operator, error) { return newFilter(n.Condition, n.Input.Columns(), r.Env) }), err
}

func newFilter(condition *expr.Expr, layout []expr.Column, env *expr.Env) (operator, error) {
	program, err := expr.Compile(condition, layout, env)
	var mask vector.Bitmap
	var selection vector.Selection
	var out vector.Batch
	return func(b *vector.Batch, emit sink) error {
		mask = mask.Filled(b.Len)
		if err := program.Filter(b, mask); err != nil {
			return err
		}
		if selection.Set(mask); selection.Count == 0 {
			return nil
		}
		out.Select(b, &selection)
		return emit(&out)
	}, err
}

func (r *run) project(n *plan.Project) (stream, error) {
	input, err := r.build(n.Input)
	return through(input, func() (operator, error) {
		p, err := newProjection(plan.ExprsOf(n.Outputs), n.Input.Columns(), r.Env)
		return func(b *vector.Batch, emit sink) error {
			out, err := p.eval(b)
			if err != nil {
				return err
			}
			return emit(out)
		}, err
	}), err
}

// A projection evaluates a list of expressions.
type projection struct {
	programs []*expr.Program
	out      vector.Batch
}

func newProjection(list []*expr.Expr, layout []expr.Column, env *expr.Env) (*projection, error) {
	p := &projection{out: vector.Batch{Cols: make([]*vector.Vector, len(list))}}
	for _, e := range list {
		program, err := expr.Compile(e, layout, env)
		if err != nil {
			return nil, err
		}
		p.programs = append(p.programs, program)
	}
	return p, nil
}

func (p *projection) eval(b *vector.Batch) (_ *vector.Batch, err error) {
	p.out.Len = b.Len
	for i, program := range p.programs {
		if p.out.Cols[i], err = program.Eval(b); err != nil {
			return nil, err
		}
	}
	return &p.out, nil
}
