package expr

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An evaluator computes a value for every row of a batch.
type evaluator interface {
	eval(b *vector.Batch) (*vector.Vector, error)
}

// A tester decides a boolean for the given rows of a batch. Other rows cannot make it fail.
type tester interface {
	test(b *vector.Batch, rows vector.Bitmap) (verdict, error)
}

// A verdict is a boolean as two disjoint bitmaps, which the receiver may overwrite. Bits of rows that were
// not asked about are arbitrary.
type verdict struct {
	yes     vector.Bitmap
	unknown vector.Bitmap // nil if no row is NULL
}

// A compiler turns an Expr into evaluators and testers. It keeps its first error and carries on.
type compiler struct {
	layout []Column
	env    *Env
	err    error
	root   *Expr // these two name the parts that run per entry
	jobs   int

	// entryColumns is set inside an expression that already runs once per entry, to the number of its columns.
	entryColumns int
}

func newCompiler(layout []Column, env *Env) *compiler {
	if env == nil {
		env = &Env{}
	}
	return &compiler{layout: layout, env: env}
}

func (c *compiler) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func isPredicate(e *Expr) bool { return e.Type.Kind == types.Bool }

func (c *compiler) evaluator(e *Expr) evaluator {
	if isComputed(e) {
		if entries, leave, ok := c.enterEntries(e); ok {
			defer leave()
			return &entryEvaluator{entries: entries, result: e.Type, each: c.evaluator(e)}
		}
	}
	switch e.Op {
	case Ref:
		return columnValue(c.position(e.Column))
	case Const:
		return &constValue{value: e.Value}
	case Param:
		c.fail(sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Index+1))
		return nil
	case Relabel:
		return &relabel{to: e.Type, arg: c.evaluator(e.Args[0])}
	case Call:
		return c.call(e)
	case Case:
		return c.caseOf(e)
	case Let:
		return c.let(e)
	case Coalesce:
		return &coalesce{result: e.Type, args: mapped(e.Args, c.branch)}
	}
	return &verdictValue{test: c.tester(e)}
}

func (c *compiler) tester(e *Expr) tester {
	if entries, leave, ok := c.enterEntries(e); ok {
		defer leave()
		return &entryTester{entries: entries, each: c.tester(e)}
	}
	switch e.Op {
	case And, Or:
		return &junction{isOr: e.Op == Or, terms: mapped(e.Args, c.tester)}
	case Not:
		return &negation{term: c.tester(e.Args[0])}
	case Ref, Const, Param, Relabel, Call, Case, Coalesce, Let:
		e = NewPredicate(Eq, e, NewBool(true))
	}
	leaf := c.leafTester(e)
	for _, arg := range e.Args {
		if isComputed(arg) {
			return &narrowTester{narrow: c.narrowing(e), inner: leaf}
		}
	}
	return leaf
}

// leafTester compiles a test whose operands are evaluated for every row of the batch.
func (c *compiler) leafTester(e *Expr) tester {
	switch e.Op {
	case IsNull:
		return &nullTest{arg: c.evaluator(e.Args[0])}
	case In:
		return c.inList(e)
	}
	op, left, right := e.Op, e.Args[0], e.Args[1]
	if left.Op == Const && op != Distinct {
		op, left, right = op.Mirrored(), right, left
	}
	return &comparison{op: op, left: c.evaluator(left), right: c.evaluator(right)}
}

// isComputed reports whether evaluating e takes work and may fail.
func isComputed(e *Expr) bool {
	op := e.Bare().Op
	return op != Ref && op != Const
}

func (c *compiler) call(e *Expr) evaluator {
	site := function.Site{Env: &c.env.Func, Result: e.Type, Consts: make([]*vector.Vector, len(e.Args))}
	for i, arg := range e.Args {
		site.Args = append(site.Args, arg.Type)
		if arg.Op != Const {
			continue
		}
		site.Consts[i] = arg.Value
		if arg.Value.IsNull(0) && !e.Func.SeesNulls {
			return &constValue{value: vector.Null(e.Type)}
		}
	}
	kernel, err := e.Func.Prepare(site)
	c.fail(err)
	return newCall(e, site, kernel, mapped(e.Args, c.evaluator))
}

func (c *compiler) caseOf(e *Expr) evaluator {
	if choice := c.choice(e); choice != nil {
		return choice
	}
	result := &caseValue{result: e.Type}
	for i := 0; i+1 < len(e.Args); i += 2 {
		result.whens = append(result.whens, c.tester(e.Args[i]))
		result.thens = append(result.thens, c.branch(e.Args[i+1]))
	}
	result.otherwise = c.branch(e.Args[len(e.Args)-1])
	return result
}

func (c *compiler) branch(e *Expr) *branch {
	return &branch{narrow: c.narrowing(e), value: c.evaluator(e)}
}

func (c *compiler) position(column Column) int {
	position := Position(c.layout, column.ID)
	if position < 0 {
		c.fail(sqlerr.New(sqlerr.InternalError, "column %q (#%d) is not in the input", column.Name, column.ID))
	}
	return position
}

func mapped[T any](list []*Expr, compile func(*Expr) T) []T {
	out := make([]T, len(list))
	for i, e := range list {
		out[i] = compile(e)
	}
	return out
}
