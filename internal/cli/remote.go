package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/editor"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/pgclient"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// remote is a connection to a server. It reads the protocol's messages itself, because pgconn must be told
// beforehand whether a script holds a COPY.
type remote struct {
	config *pgconn.Config
	conn   *pgconn.PgConn
	copyIn dataSource

	loadReport string // see engine.LoadReport
}

func dial(url string, copyIn dataSource) (connection, error) {
	config, err := pgclient.ParseURL(url)
	if err != nil {
		return nil, err
	}
	r := &remote{config: config, copyIn: copyIn}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if n.Message == engine.LoadReport {
			r.loadReport = n.Detail
		} else {
			printNotice(n.Severity, pgclient.Error((*pgconn.PgError)(n), ""))
		}
	}
	err = r.open(context.Background())
	refused := err != nil && sqlerr.From(err).Code == sqlerr.InvalidPassword
	if refused && config.Password == "" && isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		if typed, _ := editor.ReadPassword(os.Stdin, os.Stderr, "Password for "+visible(config.User)+": "); typed != "" {
			config.Password = typed
			err = r.open(context.Background())
		}
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// open starts a new session.
func (r *remote) open(ctx context.Context) error {
	conn, err := pgclient.Connect(ctx, r.config,
		"Check the URL, start the server with millrace serve, or work on its directory with --data.")
	if err == nil {
		r.conn = conn
	}
	return err
}

func (r *remote) run(ctx context.Context, sql string, out *output) error {
	return r.exchange(ctx, sql, &remoteOutput{out: out})
}

// A receiver takes the results of statements.
type receiver interface {
	start(columns []engine.Column) error
	row(cells [][]byte) error
	copyOut(binary bool) (io.Writer, error)
	end(tag string) error
}

// ignored is the receiver that keeps nothing.
type ignored struct{}

func (ignored) start([]engine.Column) error     { return nil }
func (ignored) row([][]byte) error              { return nil }
func (ignored) copyOut(bool) (io.Writer, error) { return io.Discard, nil }
func (ignored) end(string) error                { return nil }

func (r *remote) exchange(ctx context.Context, sql string, out receiver) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.send(&pgproto3.Query{String: sql}); err != nil {
		return err
	}
	defer r.cancelWhenDone(ctx)()
	var failure error
	data := io.Discard // of a COPY TO STDOUT
	for {
		message, err := r.conn.ReceiveMessage(context.Background())
		if err != nil {
			return pgclient.ConnectionError(err)
		}
		switch m := message.(type) {
		case *pgproto3.RowDescription:
			err = out.start(pgclient.Columns(m))
		case *pgproto3.DataRow:
			err = out.row(m.Values)
		case *pgproto3.CommandComplete:
			err = out.end(string(m.CommandTag))
		case *pgproto3.CopyInResponse:
			err = r.sendData(ctx, r.copyIn(ctx))
		case *pgproto3.CopyOutResponse:
			data, err = out.copyOut(m.OverallFormat == pgproto3.BinaryFormat)
		case *pgproto3.CopyData:
			_, err = data.Write(m.Data)
		case *pgproto3.ErrorResponse:
			failure = cmp.Or[error](failure, pgclient.Error(pgconn.ErrorResponseToPgError(m), sql))
		case *pgproto3.ReadyForQuery:
			return failure
		}
		if err != nil && failure == nil {
			failure, out, data = err, ignored{}, io.Discard
			r.cancel()
		}
	}
}

func (r *remote) send(message pgproto3.FrontendMessage) error {
	r.conn.Frontend().Send(message)
	if err := r.conn.Frontend().Flush(); err != nil {
		_ = r.close() // so that it is known to be dead
		return pgclient.ConnectionError(err)
	}
	return nil
}

func (r *remote) sendData(ctx context.Context, data io.Reader) error {
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := data.Read(buffer)
		if err := r.send(&pgproto3.CopyData{Data: buffer[:n]}); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return r.send(&pgproto3.CopyDone{})
		}
		if readErr = cmp.Or(readErr, ctx.Err()); readErr != nil {
			return cmp.Or(r.send(&pgproto3.CopyFail{Message: "the client stopped sending"}), readErr)
		}
	}
}

// cancelPause is the wait before a request to cancel is repeated: one that overtakes its statement has no effect.
const cancelPause = 250 * time.Millisecond

// cancelWhenDone stops the statement once ctx ends, at worst by hanging up. After finish, no request is on its way that
// could hit the next statement.
func (r *remote) cancelWhenDone(ctx context.Context) (finish func()) {
	finished, quiet := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(quiet)
		for start := time.Now(); time.Since(start) < pgclient.Patience; {
			r.cancel()
			select {
			case <-finished:
				return
			case <-time.After(cancelPause):
			}
		}
		_ = r.conn.Conn().Close() // the reader reports it
	})
	return func() {
		if close(finished); !unwatch() {
			<-quiet
		}
	}
}

// cancel asks the server to stop the statement.
func (r *remote) cancel() {
	ctx, stop := context.WithTimeout(context.Background(), pgclient.Patience)
	defer stop()
	_ = r.conn.CancelRequest(ctx)
}

func (r *remote) status() engine.Status {
	if !r.alive() {
		return engine.Idle
	}
	return engine.Status(r.conn.TxStatus())
}

func (r *remote) alive() bool { return !r.conn.IsClosed() }

func (r *remote) close() error { return r.conn.Close(context.Background()) }
