package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
)

// A Call is one aggregate of an Aggregate.
//
// If Func is an OrderedSet, Args are the direct arguments, which read only group keys, and Order is the one
// key of WITHIN GROUP. Like the arguments, it is then an expression over the input, of the type that Func takes.
type Call struct {
	Column   expr.Column
	Func     *aggregate.Func
	Args     []*expr.Expr
	Distinct bool
	Order    []OrderKey
	Filter   *expr.Expr // or nil

	// A call that is Mergeable can take and give states, whose columns have Func's StateTypes.
	// A state whose first column is NULL is empty.
	Merges  bool          // Args are the columns of a state
	State   []expr.Column // if set, it gives these in place of Column
	Negated bool          // the State undoes the input; or is all NULL, unless Func Retracts
}

// Columns returns what the call adds to the Aggregate's output.
func (c Call) Columns() []expr.Column {
	if c.State != nil {
		return c.State
	}
	return []expr.Column{c.Column}
}

// Mergeable reports whether the call has states that can be merged in any order.
func (c Call) Mergeable() bool { return c.Func.Mergeable() && !c.Distinct && len(c.Order) == 0 }

// An OrderKey is one term of the ORDER BY inside a Call.
type OrderKey struct {
	Expr       *expr.Expr
	Descending bool
	NullsFirst bool
}

// ShowsInputOrder reports whether the result depends on the order of the Aggregate's input.
func (c Call) ShowsInputOrder() bool {
	return c.Func.OrderSensitive && !c.Distinct && len(c.Order) == 0
}

// exprs adds pointers to the call's expressions to all.
func (c *Call) exprs(all []**expr.Expr) []**expr.Expr {
	all = each(all, c.Args)
	for i := range c.Order {
		all = append(all, &c.Order[i].Expr)
	}
	return present(all, &c.Filter)
}

// Repeats reports whether c is sure to give the same result as another call of the same Aggregate.
func (c Call) Repeats(other Call) bool {
	sameKey := func(a, b OrderKey) bool {
		return a.Descending == b.Descending && a.NullsFirst == b.NullsFirst && expr.Equal(a.Expr, b.Expr)
	}
	if c.State != nil || other.State != nil || c.Merges != other.Merges || c.Merges && !slices.Equal(c.Func.Args, other.Func.Args) {
		return false
	}
	return c.Func.Name == other.Func.Name && c.Distinct == other.Distinct &&
		slices.EqualFunc(c.Args, other.Args, expr.Equal) && expr.Equal(c.Filter, other.Filter) &&
		slices.EqualFunc(c.Order, other.Order, sameKey) && !anyVolatile(c.exprs(nil))
}

func anyVolatile(all []**expr.Expr) bool {
	return slices.ContainsFunc(all, func(e **expr.Expr) bool { return (*e).IsVolatile() })
}

// String returns the call as SQL, after words for what it does with states.
func (c Call) String() string {
	args := list(c.Args, (*expr.Expr).String)
	order := list(c.Order, func(k OrderKey) string {
		return describeKey(SortKey{Column: expr.Column{Name: k.Expr.String()}, Descending: k.Descending, NullsFirst: k.NullsFirst})
	})
	switch {
	case c.Func.OrderedSet:
		args += ") WITHIN GROUP (ORDER BY " + order
	case len(c.Args) == 0:
		args = "*"
	case order != "":
		args += " ORDER BY " + order
	}
	if c.Distinct {
		args = "DISTINCT " + args
	}
	text := c.Func.Name + "(" + args + ")" + describeFilter(c.Filter)
	if c.Merges {
		text = "merged " + text
	}
	if c.State != nil {
		text = "state of " + text
	}
	if c.Negated {
		text = "negated " + text
	}
	return text
}

func describeFilter(filter *expr.Expr) string {
	if filter == nil {
		return ""
	}
	return " FILTER (WHERE " + filter.String() + ")"
}

// SplitCalls makes Mergeable calls give their states, and returns the calls that merge those into the same columns.
func SplitCalls(ids NewColumn, calls []Call) (merges []Call) {
	giveStates(ids, calls)
	for _, c := range calls {
		merges = append(merges, Call{Column: c.Column, Func: c.Func, Args: expr.Refs(c.State), Merges: true})
	}
	return merges
}
