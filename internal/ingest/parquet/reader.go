// Package parquet reads Parquet files and Arrow IPC files and streams.
//
// Both become batches of Arrow arrays, which are converted on all cores and delivered in order. Memory depends on the
// size of a page or a record batch, and not on that of the file. What a file's counts and sizes ask for is first
// drawn from an allowance, and damage is an error that names the file.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// batchBytes is what a batch of wide rows aims at.
const batchBytes = 8 << 20

// batchRows returns how many rows to take at a time, of some that have a given size together.
func batchRows(rows, bytes int64) int {
	return int(min(max(batchBytes/max(bytes/max(rows, 1), 1), 1), vector.BlockRows))
}

// A source is one pass over a file.
type source interface {
	fields() []arrow.Field
	// next returns the next rows of some fields, which are the same in each call. It returns no rows at the end.
	next(wanted []int) (b batch, last bool, err error)
}

// A batch is rows whose arrays are made on demand, by another goroutine than the next batch's.
type batch struct {
	rows int
	// array is called once for each of the wanted fields, in order. The result borrows from space.
	array func(i int, space *assembly) (arrow.Array, error)
}

type reader struct {
	in     *ingest.Input
	opts   *ingest.Options
	format string
	open   func(*io.SectionReader, *arrowvec.Allowance) (source, error)
	rows   int64 // from Fields
}

// New returns a Reader for a Parquet file.
func New(in *ingest.Input, opts *ingest.Options) ingest.Reader {
	return &reader{in: in, opts: opts, format: "Parquet", open: openParquet}
}

// NewArrow returns a Reader for an Arrow IPC file or stream.
func NewArrow(in *ingest.Input, opts *ingest.Options) ingest.Reader {
	return &reader{in: in, opts: opts, format: "Arrow", open: openArrow}
}

func (r *reader) withSource(ctx context.Context, use func(source, *arrowvec.Allowance) error) error {
	content, err := r.in.OpenAt(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	expansion := r.opts.Expansion(r.in)
	allowance := arrowvec.NewAllowance(expansion.Limit, expansion.Exceeded())
	var src source
	if err := r.guard("", func() (err error) { src, err = r.open(content.SectionReader, allowance); return err }); err != nil {
		return err
	}
	return use(src, allowance)
}

// guard runs work that interprets the file's bytes, and names the file in what goes wrong. The library reports
// much damage by panicking.
func (r *reader) guard(field string, work func() error) error {
	err := func() (err error) {
		defer func() {
			if p := recover(); p != nil {
				if err, _ = p.(error); err == nil {
					err = fmt.Errorf("%v", p)
				}
			}
		}()
		return work()
	}()
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	failure, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || failure.Code == sqlerr.DataCorrupted {
		failure = sqlerr.New(sqlerr.BadCopyFileFormat, "file %q is not valid %s: %v", r.in.Name, r.format, err).
			WithHint("It may be damaged or cut off. Copy or write it again.")
	}
	if field == "" {
		return failure.In("%s", r.in.Name)
	}
	return failure.In("%s, column %s", r.in.Name, field)
}

func (r *reader) decoder(field arrow.Field, allowance *arrowvec.Allowance) (d *arrowvec.Decoder, err error) {
	err = r.guard(field.Name, func() error { d, err = arrowvec.NewDecoder(field, r.opts.Zone, allowance); return err })
	return d, err
}

func fieldNames(src source) (names []string) {
	for _, field := range src.fields() {
		names = append(names, strings.ReplaceAll(strings.ToValidUTF8(field.Name, "_"), "\x00", "_"))
	}
	return names
}

func (r *reader) Fields(ctx context.Context) (fields []ingest.Field, err error) {
	err = r.withSource(ctx, func(src source, allowance *arrowvec.Allowance) error {
		if file, counts := src.(*parquetFile); counts {
			r.rows = max(file.meta.NumRows, 0)
		}
		for i, name := range fieldNames(src) {
			d, err := r.decoder(src.fields()[i], allowance)
			if err != nil {
				return err
			}
			t := d.Type()
			if t.Kind == types.Timestamp && r.opts.Zone != nil {
				t.Kind = types.TimestampTZ
			}
			fields = append(fields, ingest.Field{Name: name, Type: t})
		}
		return nil
	})
	return fields, err
}

func (r *reader) Rows() int64 { return r.rows }

func (r *reader) Read(ctx context.Context, into *ingest.Sink) error {
	return r.withSource(ctx, func(src source, allowance *arrowvec.Allowance) error {
		p := &pass{reader: r, src: src, into: into}
		order, report := ingest.NewDateOrder(r.opts, into, func() (datetime.Order, bool, error) {
			if into.DateOrder == "" {
				return 0, false, errDateOrder
			}
			return 0, false, nil
		})
		defer report()
		parsers := func(t types.Type) format.Parser { return fileParser(ingest.NewConverter(t, r.opts, order)) }
		names := fieldNames(src)
		for i, position := range ingest.Match(names, into.Columns) {
			if position >= 0 {
				d, err := r.decoder(src.fields()[i], allowance)
				if err != nil {
					return err
				}
				d.ConvertTo(into.Columns[position].Type, parsers)
				p.wanted, p.targets = append(p.wanted, i), append(p.targets, target{name: names[i], position: position, decoder: d})
			} else if into.Unknown != nil {
				if err := into.Unknown(names[i], ingest.Place{File: r.in.Name, Line: 1}); err != nil {
					return err
				}
			}
		}
		return ingest.Pipeline[piece]{Fill: p.fill, Work: p.work, Deliver: p.deliver}.Run(ctx)
	})
}

var errDateOrder = sqlerr.New(sqlerr.InvalidDatetimeFormat, "a date that is stored as text may have its month or its day first").
	WithHint("Say which with %s, or dmy.", ingest.Spell("date_order", "mdy"))

// fileParser reads text that goes to a column of another type as a CSV file's would be.
func fileParser(c ingest.Converter) format.Parser {
	texts := make([]string, 1)
	return func(dst *vector.Vector, row int, text string) error {
		texts[0] = text
		_, err := c.Convert(dst, row, texts)
		return err
	}
}
