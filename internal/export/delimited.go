package export

import (
	"io"
	"strings"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() { register(newDelimited, fileformat.CSV, fileformat.CopyText) }

const (
	formulaStarts = "=+-@\t\r\n"

	// The control characters that the text format spells as a backslash and a letter.
	controls       = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)

// delimited writes COPY's text and csv formats. Package csv cannot: it does not tell NULL from the empty string.
type delimited struct {
	Options
	w       io.Writer
	fields  []field
	special [256]bool // the bytes that make a value need quotes or escapes

	line, value []byte
}

type field struct {
	print                               format.Printer
	forceQuote, quotePadded, noFormulas bool
}

func newDelimited(w io.Writer, columns []Column, opts Options) (Writer, error) {
	d := &delimited{Options: opts, w: w}
	special := controls + `\`
	if opts.Format == fileformat.CSV {
		special = "\r\n" + string([]byte{opts.Quote})
	}
	for _, c := range append([]byte(special), opts.Delimiter) {
		d.special[c] = true
	}
	if opts.Header {
		names := &vector.Batch{Len: 1}
		for _, c := range columns {
			names.Cols = append(names.Cols, vector.Of(types.Text.Type(), c.Name))
			d.addField(types.Text.Type(), false)
		}
		if err := d.Write(names); err != nil {
			return nil, err
		}
		d.fields = nil
	}
	for i, c := range columns {
		d.addField(c.Type, opts.ForceQuote != nil && opts.ForceQuote[i])
	}
	return d, nil
}

func (d *delimited) addField(t types.Type, forceQuote bool) {
	d.fields = append(d.fields, field{
		print: format.TextPrinter(t, d.Zone), forceQuote: forceQuote,
		quotePadded: d.QuotePadded && t.Kind.IsText(), noFormulas: d.EscapeFormulas && !IsNumber(t),
	})
}

func (d *delimited) Write(rows *vector.Batch) error {
	for row := range rows.Len {
		line := d.line[:0]
		for i, column := range rows.Cols {
			if i > 0 {
				line = append(line, d.Delimiter)
			}
			if column.Nulls != nil && column.Nulls.Get(row) {
				line = append(line, d.Null...)
				continue
			}
			f, start := &d.fields[i], len(line)
			if line = f.print(line, column, row); !d.isPlain(f, line[start:]) {
				line = d.protect(f, line, start)
			}
		}
		d.line = append(line, '\n')
		if _, err := d.w.Write(d.line); err != nil {
			return err
		}
	}
	return nil
}

// isPlain reports whether a value can stand as it was printed.
func (d *delimited) isPlain(f *field, value []byte) bool {
	for _, c := range value {
		if d.special[c] {
			return false
		}
	}
	if f.forceQuote || f.isFormula(value) || f.quotePadded && isPadded(value) {
		return false
	}
	// In csv it must pass neither for NULL nor, alone on its line, for the end of the data.
	return d.Format == fileformat.CopyText || string(value) != d.Null && (len(d.fields) > 1 || string(value) != `\.`)
}

func isPadded(text []byte) bool { return len(text) > 0 && min(text[0], text[len(text)-1]) <= ' ' }

func (f *field) isFormula(value []byte) bool {
	return f.noFormulas && len(value) > 0 && strings.IndexByte(formulaStarts, value[0]) >= 0
}

// protect quotes or escapes the value that is line[start:].
func (d *delimited) protect(f *field, line []byte, start int) []byte {
	if d.value = d.value[:0]; f.isFormula(line[start:]) {
		d.value = append(d.value, '\'')
	}
	d.value, line = append(d.value, line[start:]...), line[:start]
	if d.Format == fileformat.CSV {
		line = append(line, d.Quote)
		for _, c := range d.value {
			if c == d.Quote || c == d.Escape {
				line = append(line, d.Escape)
			}
			line = append(line, c)
		}
		return append(line, d.Quote)
	}
	for _, c := range d.value {
		if d.special[c] {
			line = append(line, '\\')
			if i := strings.IndexByte(controls, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		line = append(line, c)
	}
	return line
}

func (*delimited) Close() error { return nil }
