// Package csv reads delimited text, from files and from COPY FROM STDIN, and COPY's binary format too.
//
// Rows reach the caller in the order of the input, on the caller's goroutine, as Flat batches of at most
// vector.BlockRows rows that are borrowed until the callback returns. They are the same rows however the
// input is cut into chunks, and an error is always that of the first bad row. Rows before it may have been
// delivered, so the caller commits only at the end. Memory depends on the number of cores, not on the input.
//
// One goroutine at a time reads a chunk and marks its separators; all cores then parse chunks, a column at a time.
package csv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// The limits on an input.
const (
	MaxRecordBytes = 32 << 20
	MaxColumns     = 1600
)

// A reader makes one pass over an input.
type reader struct {
	dialect
	cutter cutter
	place  place

	first   *chunk // read ahead for the header, and not handed on yet
	skip    int    // its records that are not data
	lineEnd string // COPY wants every line to end as the first does

	fields []field
	width  int // of a batch
	zone   *time.Location
	order  ingest.DateOrder
}

// A field is one position in a record, and the column that it goes to.
type field struct {
	catalog.Column
	position                int // in the batch; -1 for a field that must be blank
	forceNull, forceNotNull bool
}

func newReader(source io.Reader, d dialect, name place, chunkBytes int) *reader {
	r := &reader{dialect: d, place: name, first: new(chunk)}
	r.cutter = cutter{scanner: scanner{dialect: &r.dialect}, source: source, place: name, chunkBytes: chunkBytes}
	return r
}

// header takes the next record that is wanted off the front of the input. It returns nil if there is none.
func (r *reader) header(wanted func(raw string) bool) (names []string, line int, err error) {
	for c := r.first; ; r.skip++ {
		for r.skip == len(c.records) {
			if c.last {
				return nil, 0, nil
			}
			if err := r.cutter.cut(c); err != nil {
				return nil, 0, err
			}
			c.index()
			r.skip = 0
		}
		if rec := c.records[r.skip]; wanted(c.raw(rec)) {
			r.skip++
			line = c.lineOf(rec, 0)
			if names, err = r.names(c, rec); err != nil {
				return nil, 0, r.explain(err).In("%s", r.place.line(line))
			}
			return names, line, nil
		}
	}
}

func (r *reader) names(c *chunk, rec record) ([]string, error) {
	if err := format.CheckText(c.raw(rec)); err != nil {
		return nil, err
	}
	if c.unclosed && r.skip == len(c.records) {
		return nil, errUnclosedQuote
	}
	if rec.fields > MaxColumns {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "header has %d fields, and the limit is %d", rec.fields, MaxColumns)
	}
	names, u := make([]string, rec.fields), unquoter{dialect: &r.dialect}
	for j := range names {
		name, _, err := u.value(c.field(rec, j))
		if err != nil {
			return nil, err
		}
		names[j] = strings.Clone(name) // outlives the chunk
	}
	return names, nil
}

// explain adds what a file's owner can do about an error.
func (r *reader) explain(err error) *sqlerr.Error {
	e := sqlerr.From(err)
	if r.syntax == fileSyntax && e.Code == sqlerr.CharacterNotInRepertoire {
		return e.WithHint("If the file is not UTF-8, name its encoding, such as --encoding windows-1252.")
	}
	return e
}

// A piece is a chunk with all that one goroutine needs to parse it.
type piece struct {
	chunk
	unquoter
	skip     int
	rows     []record // the records that are data, up to the first of a wrong shape
	shapeErr error    // what is wrong with that one
	finished bool     // rows end at an end marker
	badText  bool     // somewhere a byte is NUL or not UTF-8
	hasQuote bool

	texts      []string
	converters []ingest.Converter
	batches    []*vector.Batch // the first filled of them hold rows
	filled     int
	evidence   []ingest.Evidence
}

var errFinished = errors.New("the rest of the input is not needed")

// run calls work on each piece's rows, in parallel, and then deliver, in order. Deliver may return errFinished.
func (r *reader) run(ctx context.Context, work, deliver func(*piece) error) error {
	err := ingest.Pipeline[piece]{
		Fill: r.fill,
		Work: func(p *piece) error {
			r.findRows(p)
			return work(p)
		},
		Deliver: func(p *piece) error {
			if err := deliver(p); err != nil || !p.finished {
				return err
			}
			return errFinished
		},
	}.Run(ctx)
	if errors.Is(err, errFinished) {
		return nil
	}
	return err
}

func (r *reader) fill(p *piece) (last bool, err error) {
	if first := r.first; first != nil && first.line > 0 {
		p.chunk, p.skip = *first, r.skip
	} else {
		p.skip, err = 0, r.cutter.cut(&p.chunk)
	}
	r.first = nil
	return p.last, err
}

// findRows checks the shape of each record, and sets aside those that are not data.
func (r *reader) findRows(p *piece) {
	p.index()
	p.dialect, p.scratch = &r.dialect, p.scratch[:0]
	p.badText = !utf8.Valid(p.text) || bytes.IndexByte(p.text, 0) >= 0
	p.hasQuote = bytes.IndexByte(p.text, r.quote) >= 0
	p.rows, p.shapeErr, p.finished = p.records[:0], nil, false
	for i := p.skip; i < len(p.records); i++ {
		rec, isLast := p.records[i], p.last && i == len(p.records)-1
		var err *sqlerr.Error
		switch raw := p.raw(rec); {
		case isLast && p.unclosed:
			p.shapeErr = errUnclosedQuote.In("%s", r.place.line(p.lineOf(rec, int(rec.fields)-1)))
			return
		case r.syntax == fileSyntax:
			if (raw == "" || raw[0] == r.separator || raw[0] == ' ') && r.isBlank(raw) {
				continue
			}
		case raw == `\.` && (r.syntax == copyTextSyntax || isLast):
			p.finished = true
			return
		default:
			err = r.checkLineEnd(p, rec)
		}
		if err == nil && int(rec.fields) != len(r.fields) {
			err = r.wrongWidth(p, rec)
		}
		if err != nil {
			p.shapeErr = err.In("%s", r.place.line(p.lineOf(rec, 0)))
			return
		}
		p.rows = append(p.rows, rec)
	}
}

// isBlank reports whether a record is an empty line, or the bare separators that spreadsheets save for one.
func (d *dialect) isBlank(raw string) bool {
	for i := range len(raw) {
		if raw[i] != d.separator && raw[i] != ' ' {
			return false
		}
	}
	return true
}

func (r *reader) wrongWidth(p *piece, rec record) *sqlerr.Error {
	e := sqlerr.New(sqlerr.BadCopyFileFormat, "extra data after last expected column")
	if int(rec.fields) < len(r.fields) {
		e = sqlerr.New(sqlerr.BadCopyFileFormat, "missing data for column %q", r.fields[rec.fields].Name)
	}
	e = e.WithDetail("The line has %d fields, not %d: %s", rec.fields, len(r.fields), excerpt(p.raw(rec), shownBytes))
	if r.syntax == fileSyntax && int(rec.fields) > len(r.fields) {
		return e.WithHint("The first line must name every column, and a value that holds %q needs quotes. "+
			"--delimiter sets another separator.", r.separator)
	}
	return e
}

// read parses the rest of the input into batches.
func (r *reader) read(ctx context.Context, emit func(*vector.Batch) error) error {
	return r.run(ctx, r.parse, func(p *piece) error {
		for _, batch := range p.batches[:p.filled] {
			if err := emit(batch); err != nil {
				return err
			}
		}
		return nil
	})
}
