package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/pgcatalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// No timeout ends a session that is idle outside a transaction, so what its cursors keep is bounded: a little memory
// among them, and a spill file for each. They hold no snapshot.
const (
	maxHeldCursors = 1000
	maxHeldBytes   = 256 << 10
)

// maxCursors counts those of a transaction too, each of which keeps a plan and a snapshot.
const maxCursors = 10_000

// A cursor is a query that runs as far as it is fetched. One that outlives its transaction has spooled the rest.
type cursor struct {
	columns []Column
	origins []Origin
	formats []int16 // see OpenCursor
	label   label
	hold    bool
	query   int // its number within the transaction that declared it, until that has committed

	rows   source
	batch  *vector.Batch // the last that rows gave
	unread int           // the first such row of it
	onRow  bool          // it is neither before the first row nor after the last
	err    error         // once it has failed
	reader *Result       // of the last FETCH, which may have a part of batch on loan
}

func (s *Session) cursor(name string) (*cursor, error) {
	if c := s.cursors[name]; c != nil {
		return c, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name)
}

func (s *Session) closeCursors(match func(*cursor) bool) {
	maps.DeleteFunc(s.cursors, func(name string, c *cursor) bool {
		if !match(c) {
			return false
		}
		s.declared.Delete(name)
		c.reader.Close()
		c.rows.close()
		return true
	})
}

func (x *execution) declare(p *Prepared) error {
	if err := x.readFor(p); err != nil {
		return err
	}
	return x.openCursor(p, p.plan.(*plan.Declare), nil)
}

// openCursor takes over the statement's view and files.
func (x *execution) openCursor(p *Prepared, declare *plan.Declare, formats []int16) error {
	s := x.session
	switch {
	case s.txn == nil && !declare.Hold:
		return outsideBlock("DECLARE CURSOR")
	case s.cursors[declare.Name] != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", declare.Name)
	case len(s.cursors) >= maxCursors:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d cursors", maxCursors).
			WithHint("CLOSE some of those in pg_cursors.")
	}
	if declare.Hold {
		if count, _ := s.held(); count >= maxHeldCursors {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d cursors WITH HOLD", maxHeldCursors).
				WithHint("CLOSE some of those in pg_cursors.")
		}
	}
	own := s.newExecution(context.WithoutCancel(x.ctx), x.env.Params)
	own.view, x.view = x.view, nil
	own.files, x.files = x.files, nil
	c := &cursor{
		columns: resultColumns(&declare.Query), origins: originsOf(&declare.Query), formats: formats,
		label: p.label, hold: declare.Hold, rows: own.pull(declare.Node), reader: new(Result),
	}
	if s.txn != nil {
		c.query = s.txn.queries
	} else if err := s.hold(x.ctx, c); err != nil {
		c.rows.close()
		return err
	}
	s.cursors[declare.Name] = c
	s.declared.Store(declare.Name, pgcatalog.Cursor{Name: declare.Name, Script: p.Script, Hold: declare.Hold, Created: x.env.Func.StatementStart})
	return nil
}

// held counts the cursors WITH HOLD, and the memory of those that have spooled their rows.
func (s *Session) held() (count int, bytes int64) {
	for _, c := range s.cursors {
		if c.hold {
			count++
		}
		if rows, ok := c.rows.(*spool); ok {
			bytes += rows.bytes
		}
	}
	return count, bytes
}

// holdCursors readies the cursors that are to outlive the transaction. One that has failed ends with it.
func (s *Session) holdCursors(ctx context.Context) error {
	s.closeCursors(func(c *cursor) bool { return c.query > 0 && c.err != nil })
	for _, c := range s.cursors {
		if c.hold && c.query > 0 {
			if err := s.hold(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// hold runs a cursor's query to its end, and keeps the rows that have not been fetched.
func (s *Session) hold(ctx context.Context, c *cursor) error {
	c.reader.Close()
	_, taken := s.held()
	rest, onRow := s.db.newSpool(), c.onRow
	rest.most = maxHeldBytes - taken
	var rows vector.Batch
	for c.take(ctx, vector.BlockRows, &rows) {
		c.err = rest.add(&rows)
	}
	c.rows.close()
	c.rows, c.batch, c.onRow = rest, nil, onRow
	return c.err
}

// take makes dst up to n more rows. It reports false at the end, or if it has set c.err.
func (c *cursor) take(ctx context.Context, n int64, dst *vector.Batch) bool {
	if c.err == nil && (c.batch == nil || c.unread == c.batch.Len) {
		if query, ok := c.rows.(*running); ok {
			defer context.AfterFunc(ctx, func() { query.x.cancel(context.Cause(ctx)) })()
		}
		c.batch, c.err = c.rows.next()
		c.unread = 0
	}
	if c.onRow = c.err == nil && c.batch != nil; c.onRow {
		dst.Slice(c.batch, c.unread, c.unread+int(min(n, int64(c.batch.Len-c.unread))))
		c.unread += dst.Len
	}
	return c.onRow
}

func (x *execution) fetch(statement *ast.Fetch, r *Result) error {
	c, err := x.session.cursor(statement.Cursor)
	switch {
	case err != nil:
		return err
	case c.err != nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", statement.Cursor)
	case statement.Count == 0 && c.onRow:
		return sqlerr.Unsupported("fetching a cursor's current row again")
	case !statement.Move && !slices.Equal(c.columns, r.Columns):
		return errResultChanged
	}
	c.reader.Close()
	if query, ok := c.rows.(*running); ok {
		x.showMemoryOf(query.x)
	}
	f := &fetched{ctx: x.ctx, cursor: c, left: statement.Count}
	if !statement.Move {
		r.tag, c.reader = "FETCH", r
		r.stream(x, f)
		return nil
	}
	for r.tag, r.counts = "MOVE", true; ; r.rows += int64(f.rows.Len) {
		if rows, err := f.next(); rows == nil {
			return err
		}
	}
}

// fetched is the source of one FETCH.
type fetched struct {
	ctx    context.Context
	cursor *cursor
	left   int64
	rows   vector.Batch
}

func (f *fetched) next() (*vector.Batch, error) {
	if f.left == 0 || !f.cursor.take(f.ctx, f.left, &f.rows) {
		return nil, f.cursor.err
	}
	f.left -= int64(f.rows.Len)
	return &f.rows, nil
}

func (f *fetched) close() { f.rows = vector.Batch{} }
