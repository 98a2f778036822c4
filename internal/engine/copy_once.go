package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var errRequestIDReused = sqlerr.New(sqlerr.UniqueViolation, "the request_id was used for another request").
	WithDetail("The table, the columns, the options or the data differ from those of its first use.").
	WithHint("Use a new request_id for new rows, and send the same bytes in a retry.")

// A copyRequest is a COPY FROM STDIN that has a request_id.
type copyRequest struct {
	id   string
	hash *xxh3.Hasher // of the statement, and of the data as it is read
	data io.Reader    // once the client has been asked for it
}

// copyOnce runs a COPY FROM STDIN, unless one with its request_id has committed. Then it answers as that one did.
func (x *execution) copyOnce(statement *ast.CopyInto, r *Result, copyRows func() error) error {
	switch {
	case statement.RequestID == "":
		return copyRows()
	case len(statement.RequestID) > MaxRequestID:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a request_id can have at most %d bytes", MaxRequestID)
	case x.session.txn != nil:
		return sqlerr.New(sqlerr.ActiveTransaction, "COPY with a request_id cannot run inside a transaction block").
			WithHint("Send it as a statement of its own, with autocommit on.")
	}
	x.request = newCopyRequest(x.ownRequestID(statement.RequestID), statement)
	if err := copyRows(); !errors.Is(err, shard.ErrClaimed) {
		return err
	}
	first, err := x.receipt(x.request.id)
	if first == nil { // it has just expired
		return cmp.Or[error](err, sqlerr.New(sqlerr.StatementCompletionUnknown, "the request_id was used, but is no longer remembered"))
	}
	fingerprint, err := x.request.fingerprint()
	if err != nil {
		return err
	}
	if first.fingerprint != fingerprint {
		return errRequestIDReused
	}
	x.session.notify("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "this request has been carried out already, so nothing was written"))
	r.tag, r.counts, r.wrote = "COPY", true, true
	r.rows, err = strconv.ParseInt(string(first.answer), 10, 64)
	return err
}

func newCopyRequest(id string, statement *ast.CopyInto) *copyRequest {
	q := &copyRequest{id: id, hash: xxh3.New()}
	fmt.Fprint(q.hash, nameText(statement.Table))
	for _, column := range statement.Columns {
		fmt.Fprintf(q.hash, " %q", column.Name)
	}
	for _, o := range statement.Options {
		fmt.Fprintf(q.hash, ",%q=%q%q", o.Name, o.Value, o.Columns)
	}
	fmt.Fprintln(q.hash)
	return q
}

// receive passes on the client's data, or fails with shard.ErrClaimed if it need not be parsed.
func (q *copyRequest) receive(x *execution, data io.Reader) (io.Reader, error) {
	q.data = io.TeeReader(data, q.hash)
	first, err := x.receipt(q.id)
	if first != nil {
		return nil, shard.ErrClaimed
	}
	return q.data, err
}

// fingerprint reads what is left of the data.
func (q *copyRequest) fingerprint() (string, error) {
	_, err := io.Copy(io.Discard, q.data)
	sum := q.hash.Sum128().Bytes()
	return string(sum[:]), err
}

// claim adds the statement's request_id, if it has one, to the changes that write so many rows.
func (x *execution) claim(r records, rows int64) (records, error) {
	if x.request == nil {
		return r, nil
	}
	fingerprint, err := x.request.fingerprint()
	if err != nil {
		return nil, err
	}
	return x.db.claiming(r, request{id: x.request.id, fingerprint: fingerprint, answer: strconv.AppendInt(nil, rows, 10)})
}

func (x *execution) receipt(id string) (*receipt, error) {
	return onView(x.db.snapshot, func(v *view) (*receipt, error) { return v.receipt(x.ctx, id) })
}
