package optimize

import (
	"math"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/types"
)

// A comparison such as year > 2019.5 converts every row. Converting the constant instead leaves the column
// bare, so a scan can skip blocks and compare stored codes.

// uncast returns the integer or date under a cast that keeps distinct values distinct and in order, or nil.
func uncast(e *expr.Expr) *expr.Expr {
	if e.Op != expr.Call || !e.Func.IsCast() || e.Type.Mod != 0 {
		return nil
	}
	from, to := e.Args[0].Type.Kind, e.Type.Kind
	if from.IsInteger() && (to == types.Numeric || to == types.Float8 && from != types.Int8) || from == types.Date && to == types.Timestamp {
		return e.Args[0]
	}
	return nil
}

// floor returns the greatest integer or date that is not above a constant, and whether it equals the constant.
// It returns nil if there is none.
func floor(e *expr.Expr) (below *expr.Expr, exact bool) {
	if e.Op != expr.Const || isNull(e) {
		return nil, false
	}
	switch e.Type.Kind {
	case types.Numeric:
		if x := e.Value.Decimals[0]; x.IsFinite() {
			if whole, fits := x.Floor().Int64(); fits {
				return expr.NewInt(types.Int8, whole), x.Floor().Cmp(x) == 0
			}
		}
	case types.Float8:
		if x := e.Value.Floats[0]; math.Abs(x) < 1<<62 {
			return expr.NewInt(types.Int8, int64(math.Floor(x))), math.Floor(x) == x
		}
	case types.Timestamp:
		if x := e.Value.Ints[0]; datetime.IsFinite(x) {
			days, micros := datetime.Split(x)
			return expr.NewInt(types.Date, days), micros == 0
		}
	}
	return nil, false
}

func uncastComparison(e *expr.Expr) *expr.Expr {
	value := uncast(e.Args[0])
	if value == nil {
		return e
	}
	switch bound, exact := floor(e.Args[1]); {
	case bound == nil:
	case exact:
		return expr.NewPredicate(e.Op, value, bound)
	case e.Op == expr.Lt, e.Op == expr.Le:
		return expr.NewPredicate(expr.Le, value, bound)
	case e.Op == expr.Gt, e.Op == expr.Ge:
		return expr.NewPredicate(expr.Gt, value, bound)
	}
	return e
}

func uncastList(e *expr.Expr) *expr.Expr {
	args := []*expr.Expr{uncast(e.Args[0])}
	if args[0] == nil {
		return e
	}
	for _, item := range e.Args[1:] {
		switch whole, exact := floor(item); {
		case whole == nil:
			return e
		case exact:
			args = append(args, whole)
		}
	}
	if len(args) == 1 {
		return e
	}
	return e.WithArgs(args)
}
