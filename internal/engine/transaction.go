package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A transaction buffers its statements' changes, and lays them over the snapshots that it reads.
type transaction struct {
	explicit bool // opened by BEGIN
	failed   bool
	start    int64
	queries  int   // statements that have read or written rows
	pinned   *view // under REPEATABLE READ, from the first of those

	overlays   []shard.Overlay // by shard
	effects    []*effects      // behind the overlays' changes, and then the open ones
	open       []*effects      // not in the overlays until they are sealed; see bufferBlind
	savepoints []savepoint     // the first is the start, and has no name

	truncated []catalog.TableID

	ddl     []string // committed at once
	dropped []catalog.TableID
}

// maxSavepoints is generous, as some drivers set one before each statement and release none.
const maxSavepoints = 100_000

// A savepoint is how far a transaction had come.
type savepoint struct {
	name                             string
	changes                          []int // by shard
	queries, effects, truncated, ddl int
	lasting, current                 *settings
}

var errFailedTransaction = sqlerr.New(sqlerr.InFailedTransaction,
	"current transaction is aborted, commands ignored until end of transaction block")

func outsideBlock(command string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NoActiveTransaction, "%s can only be used in transaction blocks", command)
}

// A Status says where a session stands. The values are those of the wire protocol.
type Status byte

// The statuses.
const (
	Idle          Status = 'I'
	InTransaction Status = 'T'
	Failed        Status = 'E'
)

// Status says whether a BEGIN is open, and whether it has failed.
func (s *Session) Status() Status {
	switch {
	case s.txn == nil || !s.txn.explicit:
		return Idle
	case s.txn.failed:
		return Failed
	}
	return InTransaction
}

// BeginImplicit makes the statements up to the next EndImplicit one transaction, as a pipeline's are.
// Calling it again, or within BEGIN, is harmless. Without it each statement commits alone, which is
// better: it is retried when it meets another writer.
func (s *Session) BeginImplicit() { s.implicit = true }

// EndImplicit commits the implicit transaction, if there is one and it has not failed.
func (s *Session) EndImplicit(ctx context.Context) error {
	s.implicit = false
	if s.txn == nil || s.txn.explicit {
		return nil
	}
	var err error
	if !s.txn.failed {
		err = s.executeAsIs(ctx, doing(telemetry.Other, "COMMIT", ""), nil, (*execution).commit)
	}
	if s.txn != nil {
		s.rollback()
	}
	return err
}

// Fail fails the open transaction, for an error that the door found itself, such as a bad parameter.
// The session's own errors have done so already; calling it again is harmless.
func (s *Session) Fail() {
	if s.txn != nil {
		s.txn.failed = true
		s.presence.mu.Lock()
		defer s.presence.mu.Unlock()
		s.showState()
	}
}

func (s *Session) refuseInBlock(command string) error {
	if s.Status() != Idle {
		return sqlerr.New(sqlerr.ActiveTransaction, "%s cannot run inside a transaction block", command)
	}
	return nil
}

func (s *Session) begin() {
	s.txn = &transaction{start: s.db.now(), overlays: make([]shard.Overlay, len(s.db.ports))}
	s.mark("")
}

func (s *Session) mark(name string) {
	txn := s.txn
	changes := make([]int, len(txn.overlays))
	for i := range changes {
		changes[i] = len(txn.overlays[i].Changes())
	}
	txn.savepoints = append(txn.savepoints,
		savepoint{name, changes, txn.queries, len(txn.effects), len(txn.truncated), len(txn.ddl), s.lasting, s.current})
}

// findSavepoint returns the position of the newest savepoint of that name.
func (s *Session) findSavepoint(command, name string) (int, error) {
	if s.Status() == Idle {
		return 0, outsideBlock(command)
	}
	for i := len(s.txn.savepoints) - 1; i > 0; i-- {
		if s.txn.savepoints[i].name == name {
			return i, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", name)
}

// rewind undoes all that it can since a savepoint, which stays.
func (s *Session) rewind(position int) {
	txn, to := s.txn, s.txn.savepoints[position]
	s.discardSince(to)
	if kept := txn.ddl[to.ddl:]; len(kept) > 0 {
		s.notify("WARNING", sqlerr.New(sqlerr.Warning, "the rollback did not undo %s", strings.Join(kept, ", ")).
			WithDetail("Changes to definitions commit at once."))
	}
	txn.savepoints, txn.failed = txn.savepoints[:position+1], false
	s.lasting, s.current = to.lasting, to.current
}

// discardSince frees the changes made since a savepoint, and first the results that may be reading them.
func (s *Session) discardSince(to savepoint) {
	txn := s.txn
	s.closeCursors(func(c *cursor) bool { return c.query > to.queries })
	s.closeResults(func(r *Result) bool { return r.query > to.queries })
	for i, n := range to.changes {
		txn.overlays[i].Rewind(n)
	}
	for _, e := range txn.effects[to.effects:] {
		e.close()
	}
	txn.effects, txn.open = slices.Delete(txn.effects, to.effects, len(txn.effects)), nil
	txn.truncated = txn.truncated[:to.truncated]
}

func (s *Session) rollback() {
	s.rewind(0)
	s.endTransaction()
}

// commit ends the transaction, whether or not it succeeds.
func (x *execution) commit() error {
	s := x.session
	err := cmp.Or(s.txn.seal(x.ctx), s.holdCursors(x.ctx))
	r := s.txn.records()
	if err == nil && x.db.cluster != nil {
		err = x.db.cluster.foresee(x.ctx, r)
	}
	if err == nil {
		err = x.commitRows(r, s.txn.effects, x.db.commit)
	}
	if err != nil {
		s.rollback()
		return err
	}
	x.announceSkipped(r.count())
	for _, c := range s.cursors {
		if c.hold {
			c.query = 0
		}
	}
	s.discardSince(s.txn.savepoints[0])
	s.endTransaction()
	return nil
}

func (s *Session) endTransaction() {
	s.txn.pinned.release()
	s.txn = nil
	s.settle()
}

// read returns the view for a statement that reads or writes rows.
func (x *execution) read() (*view, error) {
	s, txn := x.session, x.session.txn
	if txn != nil {
		txn.queries++
	}
	switch {
	case s.current.snapshot != nil:
		return s.readChosen()
	case txn == nil:
		return x.snapshot(), nil
	case txn.pinned != nil:
		return txn.pinned.with(txn.overlays), nil
	}
	for {
		base := x.snapshot()
		if s.current.values[setting.Isolation] != setting.RepeatableRead {
			defer base.release()
			return base.with(txn.overlays), nil
		}
		err := base.fix(x.ctx)
		if err == nil {
			txn.pinned = base
			return base.with(txn.overlays), nil
		}
		if base.release(); !errors.Is(err, errOvertaken) {
			return nil, err
		}
	}
}

// catalog returns the tables that the session's next statement would see.
func (s *Session) catalog() *catalog.Catalog {
	if chosen := s.current.snapshot; chosen != nil {
		return chosen.catalog
	}
	if s.txn != nil && s.txn.pinned != nil {
		return s.txn.pinned.catalog()
	}
	return s.db.catalog()
}

func (txn *transaction) add(r records) {
	for i, changes := range r {
		txn.overlays[i].Add(changes...)
	}
}

// seal finishes the open changes. It comes before anything that reads them, follows them or marks their end.
func (txn *transaction) seal(ctx context.Context) error {
	for _, e := range txn.open {
		r, err := e.finish(ctx)
		if err != nil {
			return err
		}
		txn.add(r)
	}
	txn.open = nil
	return nil
}

// records returns the changes to commit, less those to tables that the transaction went on to drop.
func (txn *transaction) records() records {
	r := make(records, len(txn.overlays))
	for i := range r {
		r[i] = slices.DeleteFunc(slices.Clone(txn.overlays[i].Changes()),
			func(change shard.Change) bool { return slices.Contains(txn.dropped, change.Table) })
	}
	return r
}

// allowMode refuses a change of mode that comes too late.
func (txn *transaction) allowMode(name, value string) error {
	nested := len(txn.savepoints) > 1
	switch {
	case name == setting.Isolation && txn.queries > 0:
		return sqlerr.New(sqlerr.ActiveTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case name == setting.Isolation && nested:
		return sqlerr.New(sqlerr.ActiveTransaction, "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction")
	case value == "off" && (nested || txn.queries > 0):
		return sqlerr.New(sqlerr.ActiveTransaction, "transaction read-write mode must be set before any query")
	}
	return nil
}
