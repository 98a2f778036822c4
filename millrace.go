// Package millrace is the Go library of the Millrace database. [Open] runs a database inside the program and
// [Connect] reaches a server. Both return a [DB], which takes the same calls and gives the same values and errors.
//
// A write that has returned without an error is on disk and visible to the next query. One process at a time
// holds a directory. A DB is safe for concurrent use; each call has a session of its own, so a setting or a
// temporary table lasts for one call, or one [DB.Transact]. Values that it hands out are the caller's to keep.
package millrace

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const exportBuffer = 64 << 10

// A DB is an open database, or a pool of connections to a server.
type DB struct {
	backend backend
	closed  atomic.Bool
}

// Close cancels running statements, and releases the directory or the connections.
func (db *DB) Close() error {
	db.closed.Store(true)
	return publicError(db.backend.close())
}

// Exec runs a statement, with args as its parameters $1, $2 and so on, and returns the number of rows that
// it wrote. Without args, sql may hold several statements: they run as one transaction, and the count is
// their sum.
func (db *DB) Exec(ctx context.Context, sql string, args ...any) (rows int64, err error) {
	return db.exec(ctx, sql, args, transfer{})
}

// Query runs one statement, with args as its parameters $1, $2 and so on. The rows come from one snapshot,
// which is held until they are closed or read to the end.
func (db *DB) Query(ctx context.Context, sql string, args ...any) (*Rows, error) {
	r, err := db.query(ctx, sql, args)
	if err != nil {
		return nil, publicError(err)
	}
	return newRows(r)
}

// QueryRow is Query for a statement of which only the first row is wanted. Any error waits for Scan, which
// must be called.
func (db *DB) QueryRow(ctx context.Context, sql string, args ...any) *Row {
	rows, err := db.Query(ctx, sql, args...)
	return &Row{rows, err}
}

// Export is Exec for SQL that holds a COPY ... TO STDOUT, whose data it streams to w. After an error w may hold
// part of the data.
func (db *DB) Export(ctx context.Context, w io.Writer, sql string) error {
	_, err := db.exec(ctx, sql, nil, transfer{out: w})
	return err
}

func (db *DB) exec(ctx context.Context, sql string, args []any, data transfer) (int64, error) {
	s, err := db.backend.acquire(ctx)
	if err != nil {
		return 0, publicError(err)
	}
	defer s.release()
	done, err := execute(ctx, s, sql, args, data)
	if err == nil {
		err = checkNothingLingers(s, done)
	}
	if err != nil {
		return 0, publicError(err)
	}
	return done.written, nil
}

func (db *DB) query(ctx context.Context, sql string, args []any) (result, error) {
	s, err := db.backend.acquire(ctx)
	if err != nil {
		return nil, err
	}
	r, err := startQuery(ctx, s, sql, args)
	if err == nil && r.columns() == nil {
		err = checkNothingLingers(s, outcome{lastTag: r.tag()})
	}
	if err != nil {
		s.release()
		return nil, err
	}
	return &leased{r, s}, nil
}

// checkNothingLingers refuses a call whose author expects its session to outlive it.
func checkNothingLingers(s session, done outcome) error {
	switch {
	case s.status() != engine.Idle:
		return sqlerr.Unsupported("a transaction that spans calls").
			WithDetail("The transaction was rolled back.").WithHint("Call Transact, or put BEGIN and COMMIT in one Exec.")
	case done.lastTag == "SET" && !done.worked: // other work has committed by now, and an error would have it done again
		return sqlerr.Unsupported("a setting that spans calls").
			WithHint("Put SET before the statements that need it, in one Exec or Transact.")
	}
	return nil
}

// logWarning is where a call's warnings go, such as those about a file that COPY reads.
func logWarning(n engine.Notice) {
	if n.Severity == "WARNING" {
		slog.Warn("millrace: "+n.Error.Error(), "sqlstate", string(n.Code), "hint", n.Hint)
	}
}
