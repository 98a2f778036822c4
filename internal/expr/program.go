package expr

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/vector"
)

// Env is what is fixed for one run of a statement.
type Env struct {
	Func   function.Env
	Params []*vector.Vector // one Flat row each

	// Outer holds the current row of an enclosing query, for a subquery that runs once for each.
	Outer map[ColumnID]*vector.Vector

	// PieceRows, if set, is the most rows to evaluate at once. See PieceRowsFor.
	PieceRows int

	// Board, if set, is shared by the workers of the run.
	Board *Board

	// Brief says that a program may see only a few batches, so that it should not count on later rows.
	Brief bool
}

// A Program evaluates one expression on batches. It owns scratch memory, so each goroutine compiles its own.
type Program struct {
	value evaluator
	test  tester // set for booleans; value then wraps it

	perEntry *entryTester // the test, if it is one
	sparse   narrowTester
}

// Compile prepares e for batches whose columns are layout.
func Compile(e *Expr, layout []Column, env *Env) (*Program, error) {
	c := newCompiler(layout, env)
	c.root, e = e, Fold(e, env)
	if len(c.env.Outer) > 0 {
		c.root = e // which differs from one outer row to the next, if it depends on that
	}
	p := &Program{}
	if isPredicate(e) {
		p.test = c.tester(e)
		p.value = &verdictValue{test: p.test}
		p.perEntry, _ = p.test.(*entryTester)
		p.sparse.narrow = c.narrowing(e)
	} else {
		p.value = c.evaluator(e)
	}
	if c.env.PieceRows > 0 && isComputed(e) {
		cut := pieces{rows: c.env.PieceRows, positions: c.narrowing(e).positions}
		p.value, p.test = &pieceEvaluator{pieces: cut, whole: p.value}, &pieceTester{pieces: cut, whole: p.test}
	}
	return p, c.err
}

// Eval returns the value for each row, in any form. It is valid while b is, and until the next call.
func (p *Program) Eval(b *vector.Batch) (*vector.Vector, error) {
	if p.perEntry != nil {
		p.perEntry.yesOnly = false
	}
	return p.value.eval(b)
}

// Filter clears the bit of each row for which the expression is not true. Rows whose bit is already clear
// cannot cause an error.
func (p *Program) Filter(b *vector.Batch, mask vector.Bitmap) error {
	test := p.test
	if p.perEntry != nil {
		p.perEntry.yesOnly = true
	}
	if p.sparse.narrow.pays(b, mask) {
		p.sparse.inner, test = test, &p.sparse
	}
	v, err := test.test(b, mask)
	if err == nil {
		mask.And(v.yes)
	}
	return err
}

// Evaluate returns the one Flat row of an expression that reads no column. An Immutable one needs no env.
func Evaluate(e *Expr, env *Env) (*vector.Vector, error) {
	if e = Fold(e, env); e.Op == Const {
		return e.Value, nil
	}
	return evaluate(e, env)
}

func evaluate(e *Expr, env *Env) (*vector.Vector, error) {
	c := newCompiler(nil, env)
	program := c.evaluator(e)
	if c.err != nil {
		return nil, c.err
	}
	v, err := program.eval(&vector.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	value := v.Clone()
	value.Type = e.Type
	return value, nil
}

// Fold replaces parameters, and whatever else is the same for every row of this run, by constants.
// A part that fails is left in place, to fail only if a row reaches it.
func Fold(e *Expr, env *Env) *Expr {
	return e.Rewrite(func(n *Expr) *Expr {
		switch {
		case n.Op == Param && env != nil && n.Index < len(env.Params):
			return NewConst(env.Params[n.Index])
		case n.Op == Ref && env != nil && env.Outer[n.Column.ID] != nil:
			return NewConst(env.Outer[n.Column.ID])
		case n.Op == Ref, n.Op == Const, n.Op == Call && n.Func.Volatility == function.Volatile:
			return n
		case !AllConst(n.Args):
			return n
		}
		if value, err := evaluate(n, env); err == nil {
			return NewConst(value)
		}
		return n
	})
}
