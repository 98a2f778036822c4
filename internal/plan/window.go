package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/window"
)

// Window produces the columns of its input, then one for each call.
//
// It sorts each partition by Order itself, and gives the partitions in any order. With neither Partition nor Order,
// it keeps the order of its input.
type Window struct {
	Input     Node
	Partition []expr.Column
	Order     []SortKey
	Calls     []WindowCall
}

// A WindowCall is one function of a Window.
type WindowCall struct {
	Column expr.Column
	Func   *window.Func
	Args   []*expr.Expr
	Filter *expr.Expr // or nil; only for an aggregate
	Frame  window.Frame

	// The offsets of the frame's bounds that have one. They read no column of the input. For ROWS and GROUPS
	// they are bigints; for RANGE see window.RangeOffset.
	StartOffset, EndOffset *expr.Expr

	// AtMost, an integer that reads no column, lets the Window leave out rows for which this call gives more, and
	// miscount the others like them. It is nil unless every call is a window.Ranking.
	AtMost *expr.Expr
}

// Columns implements Node.
func (n *Window) Columns() []expr.Column {
	columns := slices.Clone(n.Input.Columns())
	for _, call := range n.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

// Inputs implements Node.
func (n *Window) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Window) Exprs() []**expr.Expr {
	var all []**expr.Expr
	for i := range n.Calls {
		all = n.Calls[i].exprs(all)
	}
	return all
}

// SortKeys returns the order in which the node needs its input.
func (n *Window) SortKeys() []SortKey {
	keys := make([]SortKey, len(n.Partition))
	for i, column := range n.Partition {
		keys[i].Column = column
	}
	return append(keys, n.Order...)
}

func (c *WindowCall) exprs(all []**expr.Expr) []**expr.Expr {
	return present(each(all, c.Args), &c.Filter, &c.StartOffset, &c.EndOffset, &c.AtMost)
}

// Repeats reports whether c is sure to give the same result as another call of the same Window.
func (c WindowCall) Repeats(other WindowCall) bool {
	return c.Func.Name == other.Func.Name && c.Frame == other.Frame &&
		slices.EqualFunc(c.Args, other.Args, expr.Equal) && expr.Equal(c.Filter, other.Filter) &&
		expr.Equal(c.StartOffset, other.StartOffset) && expr.Equal(c.EndOffset, other.EndOffset) &&
		!anyVolatile(c.exprs(nil))
}

// String returns the call as SQL, with its frame unless that is the default.
func (c WindowCall) String() string {
	args := list(c.Args, (*expr.Expr).String)
	if len(c.Args) == 0 && c.Func.IsAggregate() {
		args = "*"
	}
	text := c.Func.Name + "(" + args + ")" + describeFilter(c.Filter)
	if c.Frame != window.DefaultFrame {
		text += " OVER (" + c.Frame.Describe(optional(c.StartOffset), optional(c.EndOffset)) + ")"
	}
	return text
}

func describeWindow(n *Window) entry {
	e := entry{title: "Window"}
	e.detail("Partition Key", list(n.Partition, func(c expr.Column) string { return c.Name }))
	e.detail("Sort Key", list(n.Order, describeKey))
	e.detail("Calls", list(n.Calls, WindowCall.String))
	for _, call := range n.Calls {
		if call.AtMost != nil {
			e.detail("Top", call.String()+" <= "+call.AtMost.String())
		}
	}
	return e
}
