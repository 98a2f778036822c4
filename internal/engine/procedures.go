package engine

import (
	"context"
	"time"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A procedure is run by CALL. It gets one row, never NULL, for each argument that was given.
type procedure struct {
	bind.Procedure
	run func(x *execution, args []*vector.Vector) error
}

// procedures are described in docs/system.md.
var procedures = []procedure{
	{bind.Procedure{Name: "wait_for_subscription", Params: []types.Type{types.Text.Type(), types.Interval.Type()}, Required: 1}, waitForSubscription},
	{bind.Procedure{Name: "create_snapshot", Params: []types.Type{types.Text.Type(), types.Interval.Type()}, Required: 1}, createSnapshot},
	{bind.Procedure{Name: "extend_snapshot", Params: []types.Type{types.Text.Type(), types.Interval.Type()}, Required: 2}, extendSnapshot},
	{bind.Procedure{Name: "drop_snapshot", Params: []types.Type{types.Text.Type(), types.Bool.Type()}, Required: 1}, dropSnapshot},
	{bind.Procedure{Name: "end_scan", Params: []types.Type{types.Text.Type()}, Required: 1}, endScan},
	{bind.Procedure{Name: "drain", Params: []types.Type{types.Text.Type()}}, drain},
	{bind.Procedure{Name: "cancel_query", Params: []types.Type{types.Int8.Type()}, Required: 1}, cancelQuery},
}

// procedureSignatures describes procedures to the binder, in the same order.
var procedureSignatures []bind.Procedure

func init() { // not an initializer, as a procedure may bind statements
	for _, p := range procedures {
		procedureSignatures = append(procedureSignatures, p.Procedure)
	}
}

func (x *execution) call(call *plan.CallProcedure) (err error) {
	p, args := procedures[call.Procedure], make([]*vector.Vector, len(call.Args))
	if p.Name != "end_scan" && p.Name != "cancel_query" { // which know whose it is
		if err := x.onlySuperuser("call " + p.Name); err != nil {
			return err
		}
	}
	for i, arg := range call.Args {
		if args[i], err = expr.Evaluate(arg, &x.env); err != nil {
			return err
		}
		if args[i].IsNull(0) {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "argument %d of %s is null", i+1, p.Name)
		}
	}
	return p.run(x, args)
}

func waitForSubscription(x *execution, args []*vector.Vector) error {
	ctx, name := x.ctx, args[0].Strings[0]
	if len(args) > 1 {
		const longest = 100 * 365 * 24 * time.Hour
		span := args[1].Pairs[0].Span()
		limit := (float64(span.Months)*30+float64(span.Days))*float64(24*time.Hour) + float64(span.Micros)*float64(time.Microsecond)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(max(0, min(limit, float64(longest)))),
			sqlerr.New(sqlerr.QueryCanceled, "subscription %q has not caught up in time", name))
		defer cancel()
	}
	lastErr, err := x.db.subscriptions.Wait(ctx, name)
	if err == nil || ctx.Err() == nil {
		return err
	}
	if err = interruption(ctx); lastErr != nil {
		return sqlerr.From(err).WithDetail("It is retrying after this error: %s", lastErr)
	}
	return err
}
