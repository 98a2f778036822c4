package csv

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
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
		unnamed := 0
		for j, position := range ingest.Match(p.header, columns) {
			if isUnnamed(p.header[j]) {
				if seen[j] == 0 {
					continue
				}
				unnamed++
			}
			if position < 0 {
				position = len(columns)
				columns = append(columns, catalog.Column{ID: catalog.ColumnID(position + 1), Name: p.fields[j].Name})
				evidence = append(evidence, 0)
			}
			evidence[position] |= seen[j]
		}
		switch where := p.place.line(p.headerLine); {
		case unnamed > 1 && 2*unnamed >= len(p.header):
			return sqlerr.New(sqlerr.BadCopyFileFormat, "the header has no name for %d of its %d fields", unnamed, len(p.header)).
				WithHint("The first line must name the columns. Remove any title above it.").In("%s", where)
		case len(columns) > MaxColumns:
			return sqlerr.New(sqlerr.TooManyColumns, "the files have more than %d columns between them", MaxColumns).In("%s", where)
		}
		return nil
	})
	for i := range columns {
		columns[i].Type = evidence[i].Type()
	}
	return columns, err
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
