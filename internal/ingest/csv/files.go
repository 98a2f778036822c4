package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A file is a delimited input as people save it, of which all that the options leave open is guessed.
type file struct {
	input      *ingest.Input
	opts       *ingest.Options
	chunkBytes int

	*layout                   // from the first pass
	seen    []ingest.Evidence // of each field in all rows, from Fields
	rows    int64             // likewise
}

// New returns a Reader of a delimited file.
func New(in *ingest.Input, opts *ingest.Options) ingest.Reader {
	return &file{input: in, opts: opts, chunkBytes: defaultChunkBytes}
}

func (f *file) Rows() int64 { return f.rows }

// withPass calls use with a new reader, which starts at the first row of data.
func (f *file) withPass(ctx context.Context, use func(*reader) error) error {
	stream, err := f.input.OpenText(ctx, f.opts.Encoding)
	if err != nil {
		return err
	}
	defer stream.Close()
	source, err := f.seekData(stream)
	if err != nil {
		return err
	}
	r := newReader(source, f.dialect, place(f.input.Name), f.chunkBytes)
	r.cutter.lines, r.cutter.holdFooter = f.lines, f.opts.Footer == nil || *f.opts.Footer
	r.usualFields, r.warn = f.usualFields, f.opts.Warning
	for _, name := range ingest.Names(f.names) {
		r.fields = append(r.fields, field{Column: catalog.Column{Name: name}})
	}
	return use(r)
}

// seekData finds the layout, unless it is known, and returns the text from the first row of data on.
func (f *file) seekData(source io.Reader) (_ io.Reader, err error) {
	skip := 0
	if f.opts.Skip != nil {
		skip = *f.opts.Skip
		if source, err = skipLines(source, skip); err != nil {
			return nil, err
		}
	}
	if f.layout != nil {
		_, err := io.CopyN(io.Discard, source, int64(f.offset))
		return source, unlessEOF(err)
	}
	text, last, err := readSample(source, place(f.input.Name), skip+1)
	if err != nil {
		return nil, err
	}
	if f.layout, err = findLayout(text, last, skip+1, place(f.input.Name), f.opts); err != nil {
		return nil, err
	}
	return io.MultiReader(bytes.NewReader(text[f.offset:]), source), nil
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func skipLines(source io.Reader, lines int) (io.Reader, error) {
	buffered := bufio.NewReader(source)
	for lines > 0 {
		c, err := buffered.ReadByte()
		if err != nil {
			return buffered, unlessEOF(err)
		}
		switch c {
		case '\r':
			next, err := buffered.Peek(1)
			if err != nil {
				return buffered, unlessEOF(err)
			}
			if next[0] != '\n' {
				lines--
			}
		case '\n':
			lines--
		}
	}
	return buffered, nil
}

// readSample reads on until the text has a few lines that are not empty, and says whether it is all there is.
func readSample(source io.Reader, name place, line int) (text []byte, last bool, err error) {
	const enoughLines, enoughEmptyLines = 4, 64 << 10
	for size := sampleBytes; ; size *= 2 {
		if text, last, err = ingest.ReadUpTo(source, text, size); err != nil {
			return nil, false, err
		}
		lines := 0
		for range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if lines++; lines > enoughLines {
				break
			}
		}
		switch {
		case last, lines > enoughLines, countLines(text) > enoughEmptyLines, size >= ingest.MaxRecordBytes && lines > 1:
			return text, last, nil
		case size >= ingest.MaxRecordBytes:
			return nil, false, errLongRecord.In("%s", name.line(line))
		}
	}
}

func (f *file) Read(ctx context.Context, into *ingest.Sink) error {
	return f.withPass(ctx, func(r *reader) error {
		if err := f.bind(r.fields, into); err != nil {
			return err
		}
		order, report := ingest.NewDateOrder(f.opts, into, f.orderSearch(ctx, r.fields))
		marks := f.decimalMarks(ctx, r.fields)
		r.converter = func(j int) ingest.Converter {
			return ingest.NewFileConverter(r.fields[j].Type, f.opts, f.orderOf(j, order), marks[j])
		}
		if err := r.read(ctx, into); err != nil {
			return err
		}
		report()
		return nil
	})
}

// positions returns the place of each field's column in the sink, or -1. It does not depend on which are unread.
func (f *file) positions(into *ingest.Sink) ([]int, error) {
	all := into.Columns
	if len(into.Unread) > 0 {
		all = slices.Concat(into.Columns, into.Unread)
		slices.SortFunc(all, func(a, b catalog.Column) int { return cmp.Compare(a.ID, b.ID) })
	}
	positions := ingest.Match(f.names, all)
	if f.headerless && positions[0] < 0 {
		j := 0
		for position, column := range all {
			if column.Generated != "" {
				continue
			}
			if j == len(positions) {
				return nil, sqlerr.New(sqlerr.BadCopyFileFormat, "missing data for column %q", column.Name).
					WithDetail("The file has no header, so its %d fields go to the columns in order.", len(positions)).
					WithHint("Add a header that names the fields.").In("%s", place(f.input.Name).line(f.headerLine))
			}
			positions[j] = position
			j++
		}
	}
	for j, position := range positions {
		if position >= 0 && len(into.Unread) > 0 {
			positions[j] = catalog.Position(into.Columns, all[position].ID)
		}
	}
	return positions, nil
}

// bind gives the fields their columns. A field without a name needs none while it is blank.
func (f *file) bind(fields []field, into *ingest.Sink) error {
	at := place(f.input.Name)
	positions, err := f.positions(into)
	if err != nil {
		return err
	}
	for j, position := range positions {
		switch {
		case position >= 0:
			fields[j] = field{Column: into.Columns[position], position: position}
		case f.names[j] == "" && (f.seen == nil || f.seen[j] == 0):
			fields[j].position = mustBeBlank
		default:
			fields[j].position = passedOver
			if err := into.Unknown(cmp.Or(f.names[j], fields[j].Name), at.at(f.headerLine)); err != nil {
				return err
			}
		}
	}
	for position, column := range into.Columns {
		if column.NotNull && column.Default == "" && column.Generated == "" && !slices.Contains(positions, position) {
			return sqlerr.New(sqlerr.NotNullViolation, "the file has no field for column %q, which cannot be null", column.Name).
				In("%s", at.line(f.headerLine))
		}
	}
	return nil
}
