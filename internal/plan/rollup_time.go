package plan

import (
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// InZone returns e with its functions pinned to a time zone.
func InZone(e *expr.Expr, zone *time.Location) *expr.Expr {
	return e.Rewrite(func(part *expr.Expr) *expr.Expr {
		if part.Op != expr.Call || !part.Func.ReadsOnlyZone() {
			return part
		}
		return expr.NewCall(part.Func.InZone(zone), part.Type, part.Args...)
	})
}

// timeRounders take a date or a time as their second argument.
var timeRounders = []string{"date_trunc", "date_bin", "time_bucket", "timezone"}

// BucketedColumn returns the column of dates or times that e is, or rounds. It returns nil for any other expression.
func BucketedColumn(e *expr.Expr) *expr.Column {
	if k := e.Type.Kind; k != types.Date && k != types.Timestamp && k != types.TimestampTZ {
		return nil
	}
	switch {
	case e.Op == expr.Ref:
		return &e.Column
	case e.Op == expr.Relabel, e.Op == expr.Call && e.Func.IsCast():
		return BucketedColumn(e.Args[0])
	case e.Op == expr.Call && slices.Contains(timeRounders, e.Func.Name):
		others := slices.Delete(slices.Clone(e.Args), 1, 2)
		if !slices.ContainsFunc(others, func(arg *expr.Expr) bool { return len(arg.Columns()) > 0 }) {
			return BucketedColumn(e.Args[1])
		}
	}
	return nil
}

// TimeColumn returns the table's column that the time bucket rounds, or 0 if there is no bucket.
func (r *Rollup) TimeColumn() catalog.ColumnID {
	if r.Bucket < 0 {
		return 0
	}
	scan := r.Scan()
	return scan.Read[expr.Position(scan.Columns(), BucketedColumn(r.Query.Groups[r.Bucket].Expr).ID)].Stored
}

// Horizon returns the instant by which a bucket must have ended to be past the roll-up's own retention, or nil
// if there is none. It never goes back as now goes on.
func (r *Rollup) Horizon(now *expr.Expr) *expr.Expr {
	def := r.View.Rollup
	var limits []*expr.Expr
	if def.Floor != nil {
		limits = append(limits, expr.NewInt(types.TimestampTZ, *def.Floor))
	}
	if retention := types.Span(def.Retention); retention != (types.Span{}) {
		// Going back by months or days does not keep order at the end of a longer month, or in a repeated hour.
		// The last instant of the day or hour before knows how far the horizon had come.
		endOfLast := func(unit string) *expr.Expr {
			return minus(builtin("date_trunc", expr.NewConst(vector.Of(types.Text.Type(), unit)), now), types.Span{Micros: 1})
		}
		limits = append(limits, minus(now, retention))
		if retention.Months != 0 {
			limits = append(limits, minus(endOfLast("day"), retention))
		}
		if r.Zone.String() != "UTC" {
			limits = append(limits, minus(endOfLast("hour"), retention))
		}
	}
	switch len(limits) {
	case 0:
		return nil
	case 1:
		return InZone(limits[0], r.Zone)
	}
	return InZone(builtin("greatest", limits...), r.Zone)
}

// Kept returns the condition that a group is within the roll-up's own retention at some time, or nil if all are.
// A bucket has ended by the horizon if it lies before the one that the horizon falls in.
func (r *Rollup) Kept(groups []expr.Column, now *expr.Expr) *expr.Expr {
	horizon := r.Horizon(now)
	if horizon == nil {
		return nil
	}
	rounding, bucket := r.Query.Groups[r.Bucket].Expr, groups[r.Bucket].Ref()
	column := BucketedColumn(rounding)
	if cast, _ := function.Cast(horizon.Type, column.Type.Plain(), function.Explicit); cast != nil {
		horizon = expr.NewCall(cast.InZone(r.Zone), cast.Result, horizon)
	}
	oldest := rounding.Rewrite(func(part *expr.Expr) *expr.Expr {
		if part.Op == expr.Ref && part.Column.ID == column.ID {
			return horizon
		}
		return part
	})
	return expr.NewPredicate(expr.Or, expr.NewPredicate(expr.Ge, bucket, oldest), expr.NewPredicate(expr.IsNull, bucket))
}

func minus(instant *expr.Expr, span types.Span) *expr.Expr {
	return builtin("-", instant, expr.NewConst(vector.Of(types.Interval.Type(), span.Pair())))
}

// builtin applies a built-in function to arguments of exactly its types.
func builtin(name string, args ...*expr.Expr) *expr.Expr {
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		argTypes[i] = arg.Type
	}
	f, err := function.Resolve(name, argTypes)
	if err != nil {
		panic(err)
	}
	return expr.NewCall(f, f.Result, args...)
}
