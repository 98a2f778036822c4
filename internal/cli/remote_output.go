package cli

import (
	"io"
	"slices"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// remoteBatchBytes is how much of a server's text is gathered before it is printed.
const remoteBatchBytes = 64 << 10

// A remoteOutput turns a server's rows back into batches, so that they are printed as local ones are.
type remoteOutput struct {
	out     *output
	columns []engine.Column
	parsers []format.Parser
	rows    *vector.Batch // nil unless the statement returns rows
	bytes   int
}

func (r *remoteOutput) start(columns []engine.Column) error {
	r.columns, r.parsers, r.rows = slices.Clone(columns), nil, new(vector.Batch)
	for i, c := range columns {
		t := r.heldAs(c.Type)
		r.columns[i].Type = t
		r.parsers, r.rows.Cols = append(r.parsers, format.TextParser(t, nil)), append(r.rows.Cols, vector.New(t))
	}
	return nil
}

// heldAs keeps as text what would be printed as that very text. This spares the parsing, and keeps a timestamptz
// in the session's zone, which the server reports only after the script.
func (r *remoteOutput) heldAs(t types.Type) types.Type {
	text, json := types.Text.Type(), r.out.format == fileformat.JSON
	switch {
	case isBinary(r.out.format) || export.IsNumber(t):
		return t
	case json && t.Kind == types.TimestampTZ.Array():
		return types.ArrayOf(text)
	case json && (t.IsArray() || t.Kind == types.Bool || t.Kind == types.JSONB || t.Kind == types.JSON):
		return t
	}
	return text
}

func (r *remoteOutput) row(cells [][]byte) error {
	for i, column := range r.rows.Cols {
		if r.bytes += 8 + len(cells[i]); cells[i] == nil {
			column.PushNull()
			continue
		}
		column.Extend(1)
		if err := r.parsers[i](column, r.rows.Len, column.CopyBytes(cells[i])); err != nil {
			return err
		}
	}
	if r.rows.Len++; r.bytes < remoteBatchBytes {
		return nil
	}
	return r.flush()
}

// flush starts the result late, so that a statement which fails at once prints no heading.
func (r *remoteOutput) flush() error {
	if r.out.result == nil {
		if err := r.out.start(r.columns, nil); err != nil {
			return err
		}
	}
	err := r.out.result.Write(r.rows)
	r.rows.Reset(0)
	r.bytes = 0
	return err
}

func (r *remoteOutput) copyOut(binary bool) (io.Writer, error) { return r.out.copyOut(binary) }

func (r *remoteOutput) end(tag string) error {
	if r.rows != nil {
		if err := r.flush(); err != nil {
			return err
		}
		r.rows = nil
	}
	return r.out.end(tag)
}
