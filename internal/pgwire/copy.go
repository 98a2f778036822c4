package pgwire

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// copyIn asks the client for the data of a COPY FROM STDIN. What the statement leaves unread is skipped later.
func (c *conn) copyIn(ctx context.Context, columns int, binary bool) (io.Reader, error) {
	watched := c.in.watching
	c.in.unwatch() // the reader will notice a closed connection
	// Clients send Sync before they learn that the statement is a COPY, and again after it. The first must go
	// unanswered even if nothing gets read.
	if c.in.reader.Buffered() > 0 && c.in.nextIs(syncMessage) {
		if _, err := c.in.next(); err != nil {
			return nil, err
		}
	}
	code := uint16(pgproto3.TextFormat)
	if binary {
		code = pgproto3.BinaryFormat
	}
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: byte(code), ColumnFormatCodes: slices.Repeat([]uint16{code}, columns)})
	c.out.flush()
	return &copyReader{conn: c, ctx: ctx, watched: watched}, nil
}

// A copyReader streams the bodies of CopyData messages, whatever their size, up to CopyDone.
type copyReader struct {
	*conn
	ctx context.Context // the statement's
	err error

	watched bool // the connection was, and is again after the data: a load may go on for long
}

func (r *copyReader) Read(p []byte) (n int, _ error) {
	if r.err != nil {
		return 0, r.err
	}
	stop := r.in.interruptWhenDone(r.ctx)
	// Some clients send a message for each row, so take all that have arrived.
	for r.err == nil && n < len(p) && (n == 0 || r.in.reader.Buffered() > 0) {
		if r.in.unread == 0 {
			r.err = r.nextData()
		} else {
			var read int
			read, r.err = r.in.Read(p[n:])
			n += read
		}
	}
	if stop(); r.err != nil && r.ctx.Err() != nil {
		r.err = context.Cause(r.ctx)
	}
	if errors.Is(r.err, io.EOF) && r.watched {
		r.in.watch()
	}
	return n, r.err
}

func (r *copyReader) nextData() error {
	if !r.in.hasNext() {
		r.in.stall.start()
	}
	kind, err := r.in.next()
	r.in.stall.stop()
	switch {
	case err != nil || kind == copyDataMessage:
		return err
	case kind == copyDoneMessage:
		return io.EOF
	case kind == copyFailMessage:
		return receive(r.conn, func(message *pgproto3.CopyFail) error {
			return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", message.Message)
		})
	case (kind == flushMessage || kind == syncMessage) && r.in.unread == 0:
		return nil
	}
	err = sqlerr.New(sqlerr.ProtocolViolation, "unexpected message type 0x%02X during COPY from stdin", kind)
	r.end(err)
	return err
}
