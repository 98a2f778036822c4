package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/vector"
)

// An execution is one run of one statement.
type execution struct {
	db       *DB
	session  *Session
	user     *catalog.User
	settings *settings // as they were at its start
	env      expr.Env
	view     *view         // while it reads or writes rows
	profile  *exec.Profile // under EXPLAIN ANALYZE
	files    []*queriedFiles

	describing sync.Once
	described  function.Catalog

	writes      bool         // so it reads no stale rows
	afterWrites bool         // its transaction had written rows when it began
	request     *copyRequest // if it may be sent again
	redo        redo

	scratch  *memory.Account // for expressions outside its plans
	activity activity
	tally    *memory.Tally // of its activity, or of the one that it is a part of

	ctx     context.Context // ends on the client's cancel, statement_timeout or Close
	cancel  context.CancelCauseFunc
	unwatch func() bool
	timed   bool
	left    time.Duration // of statement_timeout
	result  *Result       // if not nil, it has taken over the duty to close
}

// execute runs work as a statement, which sees every write that has been acknowledged.
func (s *Session) execute(ctx context.Context, o opening, params []*vector.Vector, work func(*execution) error) error {
	if s.db.cluster == nil || s.current.readsStale() {
		return s.executeAsIs(ctx, o, params, work)
	}
	return s.executeAsIs(ctx, o, params, func(x *execution) error {
		if err := x.catchUp(); err != nil {
			return withStaleHint(err)
		}
		return work(x)
	})
}

// catchUp is the database's, after which the statement's role may have lost its powers.
func (x *execution) catchUp() error {
	defer x.enter(x.enter(telemetry.Wait))
	if err := x.db.catchUp(x.ctx); err != nil {
		return err
	}
	err := x.session.refreshUser()
	x.user, x.env.Func.User = x.session.user, x.session.user.Name
	return err
}

// executeTree is execute for a statement that may act on the session alone, and then works while Kafka is down.
func (s *Session) executeTree(ctx context.Context, o opening, tree ast.Statement, params []*vector.Vector, work func(*execution) error) error {
	switch tree.(type) {
	case nil, *ast.Show, *ast.Fetch:
	case *ast.Execute:
		return s.execute(ctx, o, params, work)
	case ast.SessionStatement:
		if !s.current.readsStale() {
			s.db.tryToCatchUp(ctx)
		}
	default:
		return s.execute(ctx, o, params, work)
	}
	return s.executeAsIs(ctx, o, params, work)
}

func withStaleHint(err error) error {
	if !sqlerr.Is(err, sqlerr.ConnectionFailure) {
		return err
	}
	return sqlerr.From(err).WithHint("To read what the nodes have, SET %s = 'stale'.", setting.Consistency)
}

// executeAsIs is execute without the wait for what other nodes have written.
func (s *Session) executeAsIs(ctx context.Context, o opening, params []*vector.Vector, work func(*execution) error) error {
	if err := s.identify(); err != nil {
		s.Fail()
		s.db.telemetry.CountError(s.client.Door, err)
		return err
	}
	x := s.newExecution(ctx, params)
	x.begin(o)
	err := x.step(func() error { return work(x) })
	if x.result == nil {
		x.close()
	}
	return err
}

func (s *Session) newExecution(ctx context.Context, params []*vector.Vector) *execution {
	x := &execution{db: s.db, session: s, user: s.user, settings: s.current, timed: s.current.timeout > 0, left: s.current.timeout}
	x.tally = &x.activity.tally
	x.scratch = s.db.memory.Open()
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.unwatch = context.AfterFunc(s.db.life, func() { x.cancel(context.Cause(s.db.life)) })
	now := s.db.now()
	x.env = expr.Env{Params: params, Func: function.Env{
		Context: x.ctx, Scratch: x.scratch.Scratch(), Database: Name, User: s.user.Name, Catalog: x.describedCatalog, Sessions: x,
		Zone: s.Zone(), TransactionStart: now, StatementStart: now, Setting: s.current.lookUp, Assign: s.assign, ProcessID: s.client.ProcessID,
	}}
	if s.txn != nil {
		x.env.Func.TransactionStart, x.afterWrites = s.txn.start, s.txn.hasWritten()
	}
	if chosen := s.current.snapshot; chosen != nil { // so that views and roll-ups which depend on the time are as they were
		x.env.Func.TransactionStart, x.env.Func.StatementStart = chosen.Created, chosen.Created
	}
	return x
}

// step does some of the statement's work. Only these steps count towards statement_timeout, so that a client may
// take its time over a result.
func (x *execution) step(work func() error) error {
	if x.timed {
		start, timer := time.Now(), time.AfterFunc(x.left, func() { x.cancel(context.DeadlineExceeded) })
		defer func() {
			timer.Stop()
			x.left -= time.Since(start)
		}()
	}
	failure := x.session.do(func() error {
		err := x.session.applyAssignments(work())
		if errors.Is(err, context.Canceled) && x.ctx.Err() != nil && !sqlerr.Is(err, sqlerr.StatementCompletionUnknown) {
			return interruption(x.ctx)
		}
		return err
	})
	if failure != nil {
		x.activity.err = failure
	}
	return failure
}

// interrupted returns nil until the statement is cancelled.
func (x *execution) interrupted() error {
	if x.ctx.Err() == nil {
		return nil
	}
	return interruption(x.ctx)
}

// interruption says why ctx ended. A caller's own cause has no SQLSTATE, and counts as a cancel.
func interruption(ctx context.Context) error {
	if cause := context.Cause(ctx); !sqlerr.Is(cause, sqlerr.InternalError) {
		return cause
	}
	return ctx.Err()
}

func (x *execution) release() {
	x.view.release()
	x.view = nil
}

func (x *execution) close() {
	x.end()
	x.unwatch()
	x.cancel(nil)
	x.release()
	x.scratch.Close()
	x.session.closeFiles(&x.files)
}

func (x *execution) run(node plan.Node, emit func(*vector.Batch) error) error {
	config := exec.Config{
		Source: &tableSource{view: x.view, session: x.session, x: x}, Files: x.readFiles, System: x.callSystem, Env: &x.env, Profile: x.profile,
		Memory: x.db.memory, Tally: x.tally, SpillDir: x.db.spillDir, BatchRows: x.db.opts.BatchRows,
	}
	return x.view.run(x.ctx, node, config, emit)
}

// names returns what the statement's names mean in a catalog.
func (x *execution) names(tables *catalog.Catalog) bind.Context {
	return bind.Context{
		Catalog: tables, Virtual: virtualDefinitions, InspectFiles: x.inspectFiles, Procedures: procedureSignatures,
		SystemFunctions: x.systemSignatures(), Zone: x.settings.zone, SearchPath: x.settings.path, TempSchema: x.tempSchema(),
		Interrupted: x.interrupted, Functions: x.db.functions, User: x.user.ID, Require: func(need catalog.Need) error { return x.authorize(need) },
	}
}
