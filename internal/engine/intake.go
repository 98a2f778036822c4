package engine

import (
	"fmt"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// An intake takes rows from a reader. It completes and checks them, writes the good ones, and at each bad one
// either fails or sets it aside in millrace.rejects.
type intake struct {
	w         *rowWriter
	into      *plan.CopyFrom
	positions []int // of the reader's columns among the table's
	defaults  []*expr.Program
	whole     vector.Batch

	skips   func(ingest.Reject) bool // whether a bad row is of a sort that can be set aside
	because string                   // ends the messages that count those
}

func (w *rowWriter) newIntake(into *plan.CopyFrom) (_ *intake, err error) {
	in := &intake{w: w, into: into, skips: func(ingest.Reject) bool { return true }}
	for _, column := range into.Columns {
		in.positions = append(in.positions, catalog.Position(w.table.Columns, column.ID))
	}
	in.whole.Cols = make([]*vector.Vector, len(w.table.Columns))
	in.defaults, err = w.x.compile(into.Defaults, nil)
	return in, err
}

func (in *intake) sink() *ingest.Sink {
	return &ingest.Sink{Columns: in.into.Columns, Emit: in.emit, Reject: in.reject}
}

func (in *intake) emit(rows *ingest.Rows) (err error) {
	whole := &in.whole
	whole.Len = rows.Len
	clear(whole.Cols)
	for i, col := range rows.Cols {
		whole.Cols[in.positions[i]] = col
	}
	for i, col := range whole.Cols {
		if col == nil {
			if whole.Cols[i], err = in.defaults[i].Eval(&vector.Batch{Len: rows.Len}); err != nil {
				return err
			}
		}
	}
	return in.admit(whole, rows)
}

// admit takes the rows of a source, made whole.
func (in *intake) admit(rows *vector.Batch, source *ingest.Rows) error {
	w := in.w
	reject := func(row int, column string, err *sqlerr.Error) error {
		at, raw := source.Origin(row)
		return in.reject(ingest.Reject{Place: at, Column: column, Raw: raw, Err: err})
	}
	storeGood := func(complete *vector.Batch, first int, byRow []*violation) error {
		if byRow == nil {
			return w.store(complete)
		}
		var good []uint32
		for row, broken := range byRow {
			if broken == nil {
				good = append(good, uint32(row))
			} else if err := reject(first+row, broken.column, broken.err); err != nil {
				return w.withRow(sqlerr.From(err), complete, row)
			}
		}
		if len(good) == 0 {
			return nil
		}
		var kept vector.Batch
		kept.Gather(complete, good)
		return w.store(&kept)
	}
	return w.sift(rows, 0, storeGood, func(row int, err *sqlerr.Error) error { return reject(row, "", err) })
}

func (in *intake) reject(bad ingest.Reject) error {
	policy, w := in.into.OnError, in.w
	switch {
	case !policy.Ignore || !in.skips(bad):
		return placed(bad, bad.Err)
	case policy.Limit > 0 && in.rejected() == policy.Limit:
		return placed(bad, sqlerr.New(sqlerr.InvalidTextRepresentation, "skipped more than REJECT_LIMIT (%d) rows%s", policy.Limit, in.because).
			WithDetail("The last: %s", bad.Err.Message))
	case w.rejects == nil:
		w.rejects = w.x.newRejectWriter(w.table)
	}
	return w.rejects.add(bad)
}

// placed says in an error where a bad row is.
func placed(bad ingest.Reject, err *sqlerr.Error) *sqlerr.Error {
	switch {
	case bad.Err.Where != "":
		return err.In("%s", bad.Err.Where)
	case bad.Column == "":
		return err.In("%s, line %d", bad.File, bad.Line)
	}
	return err.In("%s, line %d, column %s", bad.File, bad.Line, bad.Column)
}

func (in *intake) rejected() int64 {
	if in.w.rejects == nil {
		return 0
	}
	return in.w.rejects.rows
}

// rejectsQuery returns the SQL that shows the statement's bad rows.
func (in *intake) rejectsQuery() string {
	at := time.UnixMicro(in.w.x.env.Func.StatementStart).UTC().Format("2006-01-02 15:04:05.999999Z")
	return fmt.Sprintf("SELECT source, line, reason, raw FROM millrace.rejects WHERE table_name = %s AND rejected_at = '%s'",
		parse.QuoteString(in.w.table.Name), at)
}

func (in *intake) announceRejects() {
	if n := in.rejected(); n > 0 && !in.into.OnError.Silent {
		in.w.x.session.notify("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "%s%s", skipped(n, ""), in.because).
			WithHint("See %s", in.rejectsQuery()))
	}
}
