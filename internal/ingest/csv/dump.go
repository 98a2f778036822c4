package csv

import (
	"cmp"
	"context"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A dump is a file that COPY TO wrote in one of PostgreSQL's own formats. It is read as COPY FROM STDIN would be.
type dump struct {
	input *ingest.Input
	opts  *ingest.Options
	rules plan.CopyOptions
}

// NewTextDump returns a Reader of a file in COPY's text format.
func NewTextDump(in *ingest.Input, opts *ingest.Options) ingest.Reader {
	rules := plan.CopyOptions{Format: plan.CopyText, Delimiter: cmp.Or(opts.Delimiter, '\t'), Null: `\N`, Header: opts.Header != nil && *opts.Header}
	if len(opts.Nulls) > 0 {
		rules.Null = opts.Nulls[0]
	}
	return &dump{in, opts, rules}
}

// NewBinaryDump returns a Reader of a file in COPY's binary format.
func NewBinaryDump(in *ingest.Input, opts *ingest.Options) ingest.Reader {
	return &dump{in, opts, plan.CopyOptions{Format: plan.CopyBinary}}
}

func (d *dump) Rows() int64 { return 0 }

func (d *dump) Fields(context.Context) ([]ingest.Field, error) {
	return nil, sqlerr.Unsupported("taking columns from file %q, which is in COPY's text or binary format,", d.input.Name).
		WithHint("Create the table first, and load it without %s.", ingest.Spell("evolve", ""))
}

func (d *dump) Read(ctx context.Context, into *ingest.Sink) error {
	o := d.opts
	if o.Quote != nil || o.Escape != nil || o.Skip != nil || o.DateOrder != nil || o.Decimal != 0 || o.Thousands != nil || len(o.Nulls) > 1 {
		return sqlerr.Unsupported("an option of CSV files for file %q, which is in COPY's text or binary format,", d.input.Name).
			WithHint("Its options are delimiter, null, header, encoding and timezone.")
	}
	open := d.input.Open
	if d.rules.Format == plan.CopyText {
		open = func(ctx context.Context) (*ingest.Stream, error) { return d.input.OpenText(ctx, o.Encoding) }
	}
	stream, err := open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	return copyInChunks(ctx, stream, place(d.input.Name), d.rules, o.Zone, defaultChunkBytes, into)
}
