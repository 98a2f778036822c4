package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
)

// Repeats reports whether c is sure to give the same result as another call of the same Aggregate.
func (c Call) Repeats(other Call) bool {
	return c.Func.Name == other.Func.Name && c.Distinct == other.Distinct &&
		slices.EqualFunc(c.Args, other.Args, expr.Equal) && expr.Equal(c.Filter, other.Filter) &&
		!slices.ContainsFunc(c.Args, (*expr.Expr).IsVolatile) && (c.Filter == nil || !c.Filter.IsVolatile())
}

// String returns the call as SQL.
func (c Call) String() string {
	args := list(c.Args, (*expr.Expr).String)
	if len(c.Args) == 0 {
		args = "*"
	}
	if c.Distinct {
		args = "DISTINCT " + args
	}
	if c.Filter != nil {
		args += ") FILTER (WHERE " + c.Filter.String()
	}
	return c.Func.Name + "(" + args + ")"
}
