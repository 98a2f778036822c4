package engine

import (
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A systemFunction gives rows in FROM. It gets one row for each parameter, NULL for any but the first if it was left out.
type systemFunction struct {
	name    string
	params  []catalog.Column
	columns func(x *execution, args []*expr.Expr) ([]catalog.Column, error)
	run     func(x *execution, args []*vector.Vector, emit func(*vector.Batch) error) error
}

// systemFunctions are described in docs/scans.md.
var systemFunctions []systemFunction

func init() { // not an initializer, as they bind statements
	systemFunctions = []systemFunction{
		{"start_scan", startScanParams, func(*execution, []*expr.Expr) ([]catalog.Column, error) { return startScanColumns, nil }, startScan},
		{chunkFunction, chunkParams, chunkColumns, readChunk},
	}
	systemFunctions = append(systemFunctions, backupFunctions()...)
}

// systemSignatures describes systemFunctions to the binder.
func (x *execution) systemSignatures() []bind.SystemFunction {
	signatures := make([]bind.SystemFunction, len(systemFunctions))
	for i, f := range systemFunctions {
		signatures[i] = bind.SystemFunction{Name: f.name, Params: f.params, Columns: func(args []*expr.Expr) ([]catalog.Column, error) {
			return f.columns(x, args)
		}}
	}
	return signatures
}

// callSystem is an exec.SystemCaller. It may run on any of the statement's workers.
func (x *execution) callSystem(ctx context.Context, name string, args []*vector.Vector, emit func(*vector.Batch) error) error {
	for _, f := range systemFunctions {
		if f.name != name {
			continue
		}
		if len(args) > 0 && args[0].IsNull(0) {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "the %s given to %s is null", f.params[0].Name, name)
		}
		if name != chunkFunction { // the others take snapshots, or read every file
			if err := x.session.refuseEffect(name); err != nil {
				return err
			}
		}
		inner := x.inner(ctx)
		defer inner.release()
		return f.run(inner, args, emit)
	}
	return sqlerr.New(sqlerr.InternalError, "the engine has no function %s", name)
}

// inner returns an execution within x that has a view and parameters of its own. It needs only to be released.
func (x *execution) inner(ctx context.Context) *execution {
	return &execution{db: x.db, session: x.session, user: x.user, settings: x.settings, env: x.env, afterWrites: x.afterWrites, tally: x.tally, ctx: ctx}
}

// valueOr returns an argument, or else its default.
func valueOr[T vector.Value](arg *vector.Vector, absent T) T {
	if arg.IsNull(0) {
		return absent
	}
	return vector.Values[T](arg)[0]
}
