package millrace

import (
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Rows is the result of a query, read a row at a time by one goroutine.
type Rows struct {
	session  *engine.Session // nil once closed
	result   *engine.Result
	batch    vector.Batch // a copy, so that Scan never touches a mapped file
	printers []format.Printer
	row      int
	err      error
}

// A Column describes one column of a result.
type Column struct {
	Name string
	Type string // as SQL spells it, such as "bigint" or "numeric(12,2)"
}

func newRows(session *engine.Session, result *engine.Result) *Rows {
	r := &Rows{session: session, result: result}
	for _, c := range result.Columns {
		r.batch.Cols = append(r.batch.Cols, vector.New(c.Type))
		r.printers = append(r.printers, format.TextPrinter(c.Type, time.UTC))
	}
	return r
}

// Columns describes the result.
func (r *Rows) Columns() []Column {
	columns := make([]Column, len(r.result.Columns))
	for i, c := range r.result.Columns {
		columns[i] = Column{c.Name, c.Type.String()}
	}
	return columns
}

// Next moves to the next row. When there is none, or on an error, it closes the rows and returns false;
// Err tells which.
func (r *Rows) Next() bool {
	if r.session == nil {
		return false
	}
	if r.row++; r.row < r.batch.Len {
		return true
	}
	r.row = 0
	r.batch.Reset(0)
	r.err = publicError(sqlerr.Guard(func() error {
		borrowed, err := r.result.Next()
		if borrowed != nil {
			r.batch.Append(borrowed)
		}
		return err
	}))
	if r.err != nil || r.batch.Len == 0 {
		r.Close()
	}
	return r.session != nil
}

// Scan copies the current row to dest, which has a pointer for each column. Each may point to a bool, a
// number, a string, []byte, time.Time, time.Duration, [16]byte or any, or be a [database/sql.Scanner].
// An array also goes into a slice of those, and jsonb into whatever [encoding/json.Unmarshal] takes.
// For a column that may be NULL, pass a pointer to a pointer.
func (r *Rows) Scan(dest ...any) error {
	switch {
	case r.row >= r.batch.Len:
		return publicError(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "there is no row to scan").
			WithHint("Call Scan only after Next has returned true."))
	case len(dest) != len(r.batch.Cols):
		return publicError(sqlerr.New(sqlerr.DatatypeMismatch, "the row has %d columns, but Scan got %d pointers",
			len(r.batch.Cols), len(dest)))
	}
	for i, column := range r.batch.Cols {
		if err := (cell{column, r.row, r.printers[i]}).scan(dest[i]); err != nil {
			return publicError(sqlerr.New(sqlerr.DatatypeMismatch, "cannot scan column %q (%s) into %T: %w",
				r.result.Columns[i].Name, column.Type, dest[i], err))
		}
	}
	return nil
}

// Err returns the error that ended the rows, if one did.
func (r *Rows) Err() error { return r.err }

// Close stops the query and releases its snapshot. It may be called more than once.
func (r *Rows) Close() {
	if r.session != nil {
		r.session.Close()
		r.session, r.batch = nil, vector.Batch{}
	}
}

// A Row is the result of QueryRow.
type Row struct {
	rows *Rows
	err  error
}

// Scan copies the first row to dest as Rows.Scan does, or returns ErrNoRows.
func (r *Row) Scan(dest ...any) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	switch {
	case r.rows.Next():
		return r.rows.Scan(dest...)
	case r.rows.err != nil:
		return r.rows.err
	}
	return ErrNoRows
}
