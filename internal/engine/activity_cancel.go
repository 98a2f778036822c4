package engine

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

var (
	errCancelled  = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")
	errTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")
)

// A stopRequest names one statement, or else all of a session's.
type stopRequest struct {
	By        asker
	Statement int64
	PID       uint32
	Terminate bool          // the session too
	Patience  time.Duration // for that to be closed
}

// A stopOutcome is one node's. The greatest is the cluster's.
type stopOutcome int

const (
	notFound stopOutcome = iota
	notAllowed
	lingering
	stopped
)

var stopWork = newCall("stop", func(ctx context.Context, db *DB, q stopRequest) (outcome stopOutcome, _ error) {
	for _, p := range db.roster.all() {
		switch {
		case q.Statement != 0:
			if q.By.oversees(p) && p.cancel(q.Statement, errCancelled) {
				return stopped, nil
			}
		case p.client.ProcessID != q.PID:
		case !q.By.oversees(p):
			outcome = notAllowed
		case q.Terminate:
			return db.terminate(ctx, p, q.Patience)
		default:
			p.cancel(0, errCancelled)
			return stopped, nil
		}
	}
	return outcome, nil
})

// cancel stops the statement with an id, or with 0 all of them.
func (p *presence) cancel(id int64, cause error) (found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, x := range p.running {
		if id == 0 || x.activity.id == id {
			x.cancel(cause)
			found = true
		}
	}
	return found
}

func (db *DB) terminate(ctx context.Context, p *presence, patience time.Duration) (stopOutcome, error) {
	if p.terminated.Store(true); p.client.Terminate != nil {
		p.client.Terminate(errTerminated)
	}
	p.cancel(0, errTerminated)
	for deadline := time.Now().Add(patience); patience > 0 && slices.Contains(db.roster.all(), p); {
		if time.Now().After(deadline) {
			return lingering, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return lingering, ctx.Err()
		}
	}
	return stopped, nil
}

// stop asks every node. It may run on any of the statement's workers.
func (x *execution) stop(what string, q stopRequest) (stopOutcome, error) {
	if err := x.session.refuseEffect(what); err != nil {
		return notFound, err
	}
	if x.session.presence.client == nil { // a subscription's write, in which a table's owner would act as the administrator
		return notFound, sqlerr.Unsupported("%s outside a session", what)
	}
	q.By = askerOf(x.user)
	outcomes, err := stopWork.onEveryNode(x.ctx, x.db, q.Patience, q)
	switch outcome := slices.Max(outcomes); {
	case x.ctx.Err() != nil: // it may have been its own target
		return outcome, x.ctx.Err()
	case outcome == notFound && err != nil:
		return outcome, sqlerr.New(sqlerr.ConnectionFailure, "%s has not heard from every node: %v", what, err).WithHint("See millrace.nodes.")
	default:
		return outcome, nil
	}
}

func cancelQuery(x *execution, args []*vector.Vector) error {
	id := args[0].Ints[0]
	outcome, err := x.stop("cancel_query", stopRequest{Statement: id})
	if err == nil && outcome != stopped {
		return sqlerr.New(sqlerr.UndefinedObject, "query %d is not running", id).WithHint("millrace.queries lists those that you may cancel.")
	}
	return err
}

// Signal implements function.Signaller.
func (x *execution) Signal(pid uint32, terminate bool, patience time.Duration) (bool, error) {
	what, action := "pg_cancel_backend", "cancel query"
	if terminate {
		what, action = "pg_terminate_backend", "terminate process"
	}
	outcome, err := x.stop(what, stopRequest{PID: pid, Terminate: terminate, Patience: patience})
	if outcome == notAllowed {
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", action).
			WithDetail("Only superusers may do that to the session of another role.")
	}
	return outcome == stopped, err
}
