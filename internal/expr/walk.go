package expr

import (
	"slices"

	"github.com/millrace-db/millrace/internal/function"
)

// Contains reports whether match holds for e or anything below it.
func (e *Expr) Contains(match func(*Expr) bool) bool {
	return match(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Contains(match) })
}

// Visit calls look for e, and then for everything below it.
func (e *Expr) Visit(look func(*Expr)) {
	look(e)
	for _, arg := range e.Args {
		arg.Visit(look)
	}
}

// Bare returns e without the relabelling around it.
func (e *Expr) Bare() *Expr {
	for e.Op == Relabel {
		e = e.Args[0]
	}
	return e
}

// Columns returns the columns that e reads, each once.
func (e *Expr) Columns() []Column { return e.appendColumns(nil, false) }

// ColumnsOf returns the columns that the expressions read, each once.
func ColumnsOf(list []*Expr) (columns []Column) {
	for _, e := range list {
		columns = e.appendColumns(columns, false)
	}
	return columns
}

func (e *Expr) appendColumns(columns []Column, inLet bool) []Column {
	if e.Op == Ref && (e.Column.ID != subjectID || !inLet) && Position(columns, e.Column.ID) < 0 {
		return append(columns, e.Column)
	}
	for i, arg := range e.Args {
		columns = arg.appendColumns(columns, inLet || e.Op == Let && i == 1)
	}
	return columns
}

// IsVolatile reports whether e may give another value for the same row.
func (e *Expr) IsVolatile() bool {
	return e.Contains(func(n *Expr) bool { return n.Op == Call && n.Func.Volatility == function.Volatile })
}

// IsImmutable reports whether e depends on nothing but its columns: not on a parameter, the session, the time or chance.
func (e *Expr) IsImmutable() bool {
	return !e.Contains(func(n *Expr) bool { return n.Op == Param || n.Op == Call && n.Func.Volatility != function.Immutable })
}

// AllConst reports whether each of the expressions is a constant.
func AllConst(list []*Expr) bool {
	return !slices.ContainsFunc(list, func(e *Expr) bool { return e.Op != Const })
}

// Rewrite returns e with each node replaced by what change makes of it, leaves first.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	node := e
	for i, arg := range e.Args {
		if rewritten := arg.Rewrite(change); rewritten != arg {
			if node == e {
				node = e.WithArgs(slices.Clone(e.Args))
			}
			node.Args[i] = rewritten
		}
	}
	return change(node)
}

// WithArgs returns a copy of e with other arguments.
func (e Expr) WithArgs(args []*Expr) *Expr {
	e.Args = args
	return &e
}

// Size counts the nodes of e.
func (e *Expr) Size() int {
	size := 1
	for _, arg := range e.Args {
		size += arg.Size()
	}
	return size
}
