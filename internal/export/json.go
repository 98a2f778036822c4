package export

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() { register(newJSON, fileformat.JSON) }

// jsonLines writes an object or an array for each row.
type jsonLines struct {
	w        io.Writer
	brackets string
	keys     [][]byte // each with the comma before it and the colon after
	printers []format.Printer
	line     []byte
}

func newJSON(w io.Writer, columns []Column, opts Options) (Writer, error) {
	j := &jsonLines{w: w, brackets: "{}"}
	if opts.Arrays {
		j.brackets = "[]"
	}
	for i, name := range distinctNames(columns) {
		var key []byte
		if i > 0 {
			key = []byte{','}
		}
		if !opts.Arrays {
			key = append(jsonb.AppendQuoted(key, name), ':')
		}
		j.keys, j.printers = append(j.keys, key), append(j.printers, jsonPrinter(columns[i].Type, opts.Zone))
	}
	return j, nil
}

func (j *jsonLines) Write(rows *vector.Batch) error {
	for row := range rows.Len {
		line := append(j.line[:0], j.brackets[0])
		for i, column := range rows.Cols {
			line = appendJSON(append(line, j.keys[i]...), j.printers[i], column, row)
		}
		j.line = append(line, j.brackets[1], '\n')
		if _, err := j.w.Write(j.line); err != nil {
			return err
		}
	}
	return nil
}

func (*jsonLines) Close() error { return nil }

func appendJSON(dst []byte, show format.Printer, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	return show(dst, v, row)
}

var lineEnds = strings.NewReplacer("\n", " ", "\r", " ")

// jsonPrinter writes what JSON has a value for as that, and all else as a string of its text form.
func jsonPrinter(t types.Type, zone *time.Location) format.Printer {
	if t.IsArray() {
		return jsonArrayPrinter(t, zone)
	}
	show, number := format.TextPrinter(t, zone), IsNumber(t)
	switch {
	case t.Kind == types.JSONB || t.Kind.IsInteger():
		return show
	case t.Kind == types.JSON: // which keeps its spacing, but must stay on the row's line
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append(dst, lineEnds.Replace(v.Strings[row])...)
		}
	case t.Kind == types.Bool:
		return func(dst []byte, v *vector.Vector, row int) []byte { return strconv.AppendBool(dst, v.Ints[row] != 0) }
	case t.Kind.IsText():
		return func(dst []byte, v *vector.Vector, row int) []byte { return jsonb.AppendQuoted(dst, v.Strings[row]) }
	}
	var text []byte
	return func(dst []byte, v *vector.Vector, row int) []byte {
		if text = show(text[:0], v, row); number && text[len(text)-1] <= '9' { // NaN and Infinity end in a letter
			return append(dst, text...)
		}
		return jsonb.AppendQuoted(dst, vector.AsString(text))
	}
}

func jsonArrayPrinter(t types.Type, zone *time.Location) format.Printer {
	var elements vector.Vector
	show := jsonPrinter(t.Elem(), zone)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		elements.SetElements(t, v.Strings[row])
		dst = append(dst, '[')
		for i := range elements.Len {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, show, &elements, i)
		}
		return append(dst, ']')
	}
}
