package csv

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// Infer returns the columns of a table that holds all the files. It looks at every row, so that Read meets
// no value that breaks a type. A field with neither a name nor a value gives no column.
func (f *Files) Infer(ctx context.Context) ([]catalog.Column, error) {
	f.passes++
	var columns []catalog.Column
	var evidence []ingest.Evidence
	err := f.eachInput(func(_ *ingest.Input, p *pass) error {
		seen, err := p.observe(ctx, func() { f.report(p.stream.Position()) })
		if err != nil {
			return err
		}
		if err := p.checkHeader(seen); err != nil {
			return err.In("%s", p.place.line(p.headerLine))
		}
		if p.separator == ';' { // spreadsheets choose it where the comma is the decimal mark
			ingest.DoubtPoints(seen)
		}
		for j, position := range ingest.Match(p.header, columns) {
			if isUnnamed(p.header[j]) && seen[j] == 0 {
				continue
			}
			if position < 0 {
				position = len(columns)
				columns = append(columns, catalog.Column{ID: catalog.ColumnID(position + 1), Name: p.fields[j].Name})
				evidence = append(evidence, 0)
			}
			evidence[position] |= seen[j]
		}
		if len(columns) > MaxColumns {
			return sqlerr.New(sqlerr.TooManyColumns, "the files have more than %d columns between them", MaxColumns).In("%s", p.place)
		}
		return nil
	})
	for i := range columns {
		columns[i].Type = evidence[i].Type()
	}
	return columns, err
}

// checkHeader refuses a first line that is a title or a row of data, which would otherwise name the columns.
func (p *pass) checkHeader(seen []ingest.Evidence) *sqlerr.Error {
	var unnamed, likeValues, unlikeValues int
	for j, name := range p.header {
		number, err := strconv.Atoi(name)
		switch {
		case isUnnamed(name):
			if seen[j] != 0 {
				unnamed++
			}
		case seen[j].Type().Kind == types.Text:
		case err == nil && (number == j || number >= 1900 && number <= 2100): // columns are named by place or by year
		case seen[j].With([]string{name}).Type().Kind != types.Text:
			likeValues++
		default:
			unlikeValues++
		}
	}
	switch {
	case unnamed > 1 && 2*unnamed >= len(p.header):
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the header has no name for %d of its %d fields", unnamed, len(p.header)).
			WithHint("The first line must name the columns. Remove any title above it.")
	case likeValues > 0 && unlikeValues == 0:
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the first line looks like data, not like a header").
			WithHint("Add a line that names the columns. If these are their names, create the table first.")
	}
	return nil
}

// observe gathers the evidence about each field's type.
func (p *pass) observe(ctx context.Context, progress func()) ([]ingest.Evidence, error) {
	for _, name := range ingest.Names(p.header) {
		p.fields = append(p.fields, field{Column: catalog.Column{Name: name}})
	}
	seen := make([]ingest.Evidence, len(p.fields))
	final := make([]atomic.Bool, len(p.fields)) // fields that need no more looking at
	err := p.run(ctx, func(piece *piece) error {
		piece.evidence = append(piece.evidence[:0], make([]ingest.Evidence, len(seen))...)
		for rows := range slices.Chunk(piece.rows, stripRows) {
			for j := range final {
				if final[j].Load() {
					continue
				}
				texts, _ := p.gather(piece, rows, j, nil, 0) // Read reports a field that cannot be read
				if piece.evidence[j] = piece.evidence[j].With(texts); piece.evidence[j].IsFinal() {
					final[j].Store(true)
				}
			}
		}
		return piece.shapeErr
	}, func(piece *piece) error {
		for j, e := range piece.evidence {
			seen[j] |= e
		}
		progress()
		return nil
	})
	return seen, err
}

// dateOrder returns a way to learn a file's date order: from the option, or else from the first date in
// the file that fits only one order.
func (f *Files) dateOrder(ctx context.Context, input *ingest.Input, fields []field) ingest.DateOrder {
	if order, given := dateOrders[f.opts.DateOrder]; given {
		return func() (datetime.Order, error) { return order, nil }
	}
	return sync.OnceValues(func() (order datetime.Order, err error) {
		settled := false
		err = f.withPass(input, func(p *pass) error {
			p.fields = fields
			return p.run(ctx, func(*piece) error { return nil }, func(piece *piece) error {
				if order, settled = p.firstOrder(piece); settled {
					return errFinished
				}
				return piece.shapeErr
			})
		})
		if err == nil && !settled {
			err = sqlerr.New(sqlerr.InvalidDatetimeFormat, "every date in the file can be read with the month or the day first").
				WithHint("Say which with --date-order mdy or --date-order dmy.")
		}
		return order, err
	})
}

func (r *reader) firstOrder(p *piece) (order datetime.Order, settled bool) {
	for _, rec := range p.rows {
		for j, f := range r.fields {
			if !ingest.IsTime(f.Type) {
				continue
			}
			value, _, _ := p.value(p.field(rec, j)) // a field that cannot be read settles nothing
			if order, settled = ingest.OrderOf(value); settled {
				return order, true
			}
		}
	}
	return order, false
}
