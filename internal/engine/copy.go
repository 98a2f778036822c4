package engine

import (
	"io"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/csv"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// copyIn asks the client for its data.
func (x *execution) copyIn(columns int, binary bool) (io.Reader, error) {
	if x.session.client.CopyIn == nil {
		return nil, sqlerr.Unsupported("COPY FROM STDIN without a client that sends data").WithHint("Name a file: COPY name FROM 'path'.")
	}
	data, err := x.session.client.CopyIn(x.ctx, columns, binary)
	if err != nil || x.request == nil {
		return data, err
	}
	return x.request.receive(x, data)
}

// releaseUnlessPinned lets go of the view of a statement that only writes, so that a slow source keeps no old
// files alive.
func (x *execution) releaseUnlessPinned() {
	if txn := x.session.txn; txn == nil || txn.pinned == nil {
		x.release()
	}
}

// copyFrom runs COPY FROM STDIN by PostgreSQL's rules.
func (w *rowWriter) copyFrom(statement *plan.CopyFrom) error {
	x := w.x
	x.releaseUnlessPinned()
	in, err := w.newIntake(statement)
	if err != nil {
		return err
	}
	in.skips, in.because = isOfWrongType, " due to data type incompatibility"
	data, err := x.copyIn(len(statement.Columns), statement.Options.Format == plan.CopyBinary)
	if err != nil {
		return err
	}
	if err := csv.Copy(x.ctx, data, w.table.Name, statement.Options, x.env.Func.Zone, in.sink()); err != nil {
		return err
	}
	if _, err = io.Copy(io.Discard, data); err == nil { // after the end marker, the client may still call the COPY off
		in.announceRejects()
	}
	return err
}

// isOfWrongType reports whether PostgreSQL's ON_ERROR would skip a row: only if a type cannot read one of its values.
func isOfWrongType(bad ingest.Reject) bool {
	code := bad.Err.Code
	return bad.Column != "" && isDataException(bad.Err) && code != sqlerr.BadCopyFileFormat && code != sqlerr.CharacterNotInRepertoire
}
