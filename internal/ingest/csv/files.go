package csv

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Options say what Open would otherwise find out or assume.
type Options struct {
	Delimiter byte           // by default comma, tab, semicolon or bar, whichever fits each file
	Null      string         // an unquoted text that means NULL, as an empty field does
	Encoding  string         // a name that web browsers know; by default UTF-8. A byte-order mark wins
	DateOrder string         // "mdy" or "dmy"; by default each file's own dates settle it
	Zone      *time.Location // of a timestamptz that names none; by default UTC

	// Progress is told how far the load has come, Infer included, on the goroutine that calls Infer and Read.
	Progress func(done, total int64)

	chunkBytes int
}

// Files are delimited files with headers, to be loaded into one table. They are for one goroutine.
type Files struct {
	opts     Options
	inputs   *ingest.Inputs
	encoding encoding.Encoding
	passes   int64 // over the inputs that Progress covers
	done     int64 // the bytes of the passes that are over
}

var (
	zipExtensions = []string{".csv", ".tsv", ".tab", ".psv"}
	dateOrders    = map[string]datetime.Order{"mdy": datetime.MonthFirst, "dmy": datetime.DayFirst}
)

// Open checks the options and finds the files, which may be plain, gzip or zip.
func Open(paths []string, opts Options) (*Files, error) {
	f := &Files{opts: opts, encoding: encoding.Nop, passes: 1}
	if f.opts.chunkBytes == 0 {
		f.opts.chunkBytes = defaultChunkBytes
	}
	f.opts.DateOrder = strings.ToLower(opts.DateOrder)
	if _, known := dateOrders[f.opts.DateOrder]; !known && opts.DateOrder != "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "date order %q is not mdy or dmy", opts.DateOrder)
	}
	if opts.Delimiter >= utf8.RuneSelf || strings.IndexByte("\"\r\n", opts.Delimiter) >= 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "delimiter must be an ASCII character other than a quote or a line end")
	}
	if opts.Encoding != "" {
		named, err := htmlindex.Get(opts.Encoding)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "encoding %q is not known", opts.Encoding).
				WithHint("Use a name such as windows-1252, latin1, shift_jis, gbk or utf-16le.")
		}
		if named != unicode.UTF8 { // whose decoder would hide bad bytes
			f.encoding = named
		}
	}
	var err error
	if f.inputs, err = ingest.OpenInputs(paths, zipExtensions); err != nil {
		return nil, err
	}
	return f, nil
}

// Close releases the files.
func (f *Files) Close() { f.inputs.Close() }

// A pass is a reader of one file, past its header.
type pass struct {
	*reader
	stream     *ingest.Stream
	header     []string
	headerLine int
}

// withPass calls use with a new pass over an input.
func (f *Files) withPass(input *ingest.Input, use func(*pass) error) error {
	stream, err := input.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	source, err := f.decoded(stream)
	if err != nil {
		return err
	}
	d, declared, err := sniff(source, f.opts.Delimiter)
	if err != nil {
		return err
	}
	d.null = f.opts.Null
	p := &pass{reader: newReader(source, d, place(input.Name), f.opts.chunkBytes), stream: stream}
	p.header, p.headerLine, err = p.reader.header(func(raw string) bool {
		wanted := !declared && !d.isBlank(raw)
		declared = false
		return wanted
	})
	if err != nil {
		return err
	}
	if p.header == nil {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "file %q is empty", input.Name).WithHint("Its first line must name the columns.")
	}
	return use(p)
}

// decoded returns a file as UTF-8. One that starts with ASCII has no byte-order mark, and is spared the copying.
func (f *Files) decoded(stream io.Reader) (*bufio.Reader, error) {
	source := bufio.NewReaderSize(stream, sampleBytes)
	start, err := source.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if f.encoding == encoding.Nop && utf8.Valid(start) {
		return source, nil
	}
	return bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(f.encoding.NewDecoder())), sampleBytes), nil
}

// eachInput makes a pass over every input, as a part of the progress.
func (f *Files) eachInput(use func(*ingest.Input, *pass) error) error {
	for _, input := range f.inputs.List {
		if err := f.withPass(input, func(p *pass) error { return use(input, p) }); err != nil {
			return err
		}
		f.done += input.Size
		f.report(0)
	}
	return nil
}

func (f *Files) report(position int64) {
	if f.opts.Progress != nil {
		total := f.inputs.Size
		f.opts.Progress(min((f.done+position)/f.passes, total), total)
	}
}

// Read parses every file into the given columns, and returns the fields whose columns have other names.
// A batch has an entry for each column, which is nil if the file lacks it.
func (f *Files) Read(ctx context.Context, columns []catalog.Column, emit func(*vector.Batch) error) ([]ingest.Rename, error) {
	var renames []ingest.Rename
	err := f.eachInput(func(input *ingest.Input, p *pass) error {
		if err := p.bind(columns); err != nil {
			return err.In("%s", p.place.line(p.headerLine))
		}
		for j, field := range p.fields {
			rename := ingest.Rename{From: p.header[j], To: field.Name}
			if field.position >= 0 && rename.From != rename.To && !slices.Contains(renames, rename) {
				renames = append(renames, rename)
			}
		}
		p.zone, p.order = f.opts.Zone, f.dateOrder(ctx, input, p.fields)
		return p.read(ctx, func(batch *vector.Batch) error {
			defer f.report(p.stream.Position())
			return emit(batch)
		})
	})
	return renames, err
}

// bind matches the header with a table's columns. A field without a name needs no column while it is blank.
func (p *pass) bind(columns []catalog.Column) *sqlerr.Error {
	positions, names := ingest.Match(p.header, columns), ingest.Names(p.header)
	p.width = len(columns)
	for j, position := range positions {
		f := field{Column: catalog.Column{Name: names[j]}, position: position}
		if position >= 0 {
			f.Column = columns[position]
		} else if !isUnnamed(p.header[j]) {
			e := sqlerr.New(sqlerr.UndefinedColumn, "the table has no column %q for the field %q", names[j], excerpt(p.header[j], shownBytes))
			if e.Hint = sqlerr.Suggest(names[j], catalog.Names(columns)); e.Hint == "" {
				e.Hint = "Remove the field, or load into a new table. The columns are: " + excerpt(strings.Join(catalog.Names(columns), ", "), shownBytes)
			}
			return e
		}
		p.fields = append(p.fields, f)
	}
	for position, column := range columns {
		if column.NotNull && column.Default == "" && column.Generated == "" && !slices.Contains(positions, position) {
			return sqlerr.New(sqlerr.NotNullViolation, "the file has no field for column %q, which cannot be null", column.Name)
		}
	}
	return nil
}

func isUnnamed(field string) bool { return strings.TrimSpace(field) == "" }
