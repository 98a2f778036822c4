package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
)

// A SetCall is one set-returning function of an Expand.
type SetCall struct {
	Func *function.Func // from function.ResolveSet
	Args []*expr.Expr   // over the input's columns
	Cols []expr.Column  // one for each of Func.Set.Columns
}

func (c SetCall) String() string { return expr.NewCall(c.Func, c.Func.Result, c.Args...).String() }

// Expand repeats each input row for the rows of the sets that Calls give for it. The calls run in lockstep, and
// the shorter sets are padded with NULLs; a row whose sets are all empty is dropped. It produces the input's
// columns, those of Calls, then Ordinality, and keeps the input's order. A function in FROM expands a Values of one row.
type Expand struct {
	Input      Node
	Calls      []SetCall
	Ordinality *expr.Column // a bigint that counts from 1 for each input row, or nil
}

// Columns implements Node.
func (n *Expand) Columns() []expr.Column {
	columns := slices.Clone(n.Input.Columns())
	for _, call := range n.Calls {
		columns = append(columns, call.Cols...)
	}
	if n.Ordinality != nil {
		columns = append(columns, *n.Ordinality)
	}
	return columns
}

// Inputs implements Node.
func (n *Expand) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Expand) Exprs() (exprs []**expr.Expr) {
	for _, call := range n.Calls {
		exprs = each(exprs, call.Args)
	}
	return exprs
}
