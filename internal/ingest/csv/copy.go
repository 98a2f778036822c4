package csv

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Copy reads the data of a COPY FROM by PostgreSQL's rules, and guesses nothing. A batch's columns are those
// given, which are the data's. The source may be read on other goroutines, but never after Copy returns.
//
// In csv a line of \. is data, as in PostgreSQL 18, unless it is the last: older psql sends that one.
func Copy(ctx context.Context, source io.Reader, table string, columns []catalog.Column, opts plan.CopyOptions,
	zone *time.Location, emit func(*vector.Batch) error,
) error {
	return copyInChunks(ctx, source, place("COPY "+table), columns, opts, zone, defaultChunkBytes, emit)
}

func copyInChunks(ctx context.Context, source io.Reader, name place, columns []catalog.Column, opts plan.CopyOptions,
	zone *time.Location, chunkBytes int, emit func(*vector.Batch) error,
) error {
	if opts.Format == plan.CopyBinary {
		return copyBinary(ctx, source, name, columns, emit)
	}
	d := dialect{syntax: copyCSVSyntax, separator: opts.Delimiter, quote: opts.Quote, escape: opts.Escape, null: opts.Null}
	if opts.Format == plan.CopyText {
		d.syntax, d.quote, d.escape = copyTextSyntax, '\\', 0
	}
	r := newReader(source, d, name, chunkBytes)
	r.width, r.zone = len(columns), zone
	for position, column := range columns {
		r.fields = append(r.fields, field{
			Column: column, position: position,
			forceNull: slices.Contains(opts.ForceNull, column.ID), forceNotNull: slices.Contains(opts.ForceNotNull, column.ID),
		})
	}
	if err := r.startCopy(opts); err != nil {
		return err
	}
	return r.read(ctx, emit)
}

// startCopy learns how lines end from the first, and takes it off if it is a header.
func (r *reader) startCopy(opts plan.CopyOptions) error {
	c := r.first
	if err := r.cutter.cut(c); err != nil {
		return err
	}
	if c.index(); len(c.records) > 0 {
		r.lineEnd = c.lineEnd(int(c.edges[c.records[0].fields]))
	}
	if !opts.Header || len(c.records) > 0 && c.raw(c.records[0]) == `\.` && r.syntax == copyTextSyntax {
		return nil
	}
	names, line, err := r.header(func(string) bool { return true })
	if err != nil || !opts.MatchHeader {
		return err
	}
	where := r.place.line(max(line, 1))
	if len(names) != len(r.fields) {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "wrong number of fields in header line: got %d, expected %d",
			len(names), len(r.fields)).In("%s", where)
	}
	for j, name := range names {
		if want := r.fields[j].Name; name != want {
			return sqlerr.New(sqlerr.BadCopyFileFormat, "column name mismatch in header line field %d: got %q, expected %q",
				j+1, excerpt(name, shownBytes), want).In("%s", where)
		}
	}
	return nil
}

// checkLineEnd refuses a line that ends otherwise than the first, which is how a stray one in a value shows.
func (r *reader) checkLineEnd(p *piece, rec record) *sqlerr.Error {
	end := p.lineEnd(int(p.edges[rec.first+rec.fields]))
	if end == r.lineEnd || end == "" {
		return nil
	}
	what, escape := "carriage return", `\r`
	if end == "\n" || r.lineEnd == "\r" {
		what, escape = "newline", `\n`
	}
	if r.syntax == copyTextSyntax {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "literal %s found in data", what).WithHint(`Use "%s" to represent %s.`, escape, what)
	}
	return sqlerr.New(sqlerr.BadCopyFileFormat, "unquoted %s found in data", what).WithHint("Use quoted CSV field to represent %s.", what)
}
