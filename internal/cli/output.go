package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A layout turns one result into text, appending what is ready to dst. A cell is a value's text form, or nil
// for NULL, and is borrowed.
type layout interface {
	row(dst []byte, cells [][]byte) []byte
	end(dst []byte) []byte
}

// layouts holds each --format. Its function starts a result, and may append a heading.
var layouts = map[string]func(dst []byte, columns []engine.Column, onTerminal bool) ([]byte, layout){
	"table": startTable,
	"csv":   startCSV,
	"json":  startJSON,
}

// An output prints the results of statements.
type output struct {
	w          *bufio.Writer
	format     string
	onTerminal bool
	result     layout // nil unless the statement returns rows
	text       []byte
}

func newOutput(w io.Writer, format string, onTerminal bool) *output {
	return &output{w: bufio.NewWriterSize(w, 64<<10), format: format, onTerminal: onTerminal}
}

func (o *output) write(text []byte) error {
	o.text = text[:0]
	_, err := o.w.Write(text)
	return err
}

func (o *output) start(columns []engine.Column) error {
	var heading []byte
	heading, o.result = layouts[o.format](o.text, columns, o.onTerminal)
	return o.write(heading)
}

func (o *output) row(cells [][]byte) error { return o.write(o.result.row(o.text, cells)) }

// end finishes a statement, given its command tag.
func (o *output) end(tag string) error {
	if o.result == nil {
		say("%s", visible(tag))
		return nil
	}
	err := o.write(o.result.end(o.text))
	if o.result = nil; err != nil {
		return err
	}
	return o.w.Flush()
}

// abandon leaves the result of a failed statement unfinished, so that it cannot be taken for a whole one.
func (o *output) abandon() {
	o.result = nil
	_ = o.w.Flush() // the statement's own error is the one to report
}

func isNumber(t types.Type) bool {
	return t.Kind.IsInteger() || t.Class() == types.FloatClass || t.Class() == types.DecimalClass
}

// measuredRows is how many rows a table holds back to choose its widths. Later rows widen it as they come.
const measuredRows = 1000

type tableLayout struct {
	columns []engine.Column
	widths  []int
	waiting [][]string // the heading and the rows being measured
	rows    int
}

func startTable(dst []byte, columns []engine.Column, _ bool) ([]byte, layout) {
	t := &tableLayout{columns: columns, widths: make([]int, len(columns))}
	names := make([][]byte, len(columns))
	for i, c := range columns {
		names[i] = []byte(c.Name)
	}
	t.waiting = [][]string{t.measure(names)}
	return dst, t
}

func (t *tableLayout) measure(cells [][]byte) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = visible(string(cell)); cell == nil {
			row[i] = "NULL"
		}
		t.widths[i] = max(t.widths[i], min(text.StringWidth(row[i]), widestPadding))
	}
	return row
}

// widestPadding keeps one long value from stretching every line.
const widestPadding = 200

func (t *tableLayout) row(dst []byte, cells [][]byte) []byte {
	if t.rows++; t.rows > measuredRows {
		return t.line(t.release(dst), t.measure(cells))
	}
	t.waiting = append(t.waiting, t.measure(cells))
	return dst
}

func (t *tableLayout) release(dst []byte) []byte {
	for i, row := range t.waiting {
		if dst = t.line(dst, row); i == 0 {
			rules := make([]string, len(t.widths))
			for j, width := range t.widths {
				rules[j] = strings.Repeat("-", width+2)
			}
			dst = append(append(dst, strings.Join(rules, "+")...), '\n')
		}
	}
	t.waiting = nil
	return dst
}

func (t *tableLayout) line(dst []byte, row []string) []byte {
	for i, cell := range row {
		if i > 0 {
			dst = append(dst, " |"...)
		}
		switch padding := strings.Repeat(" ", max(0, t.widths[i]-text.StringWidth(cell))); {
		case isNumber(t.columns[i].Type):
			cell = padding + cell
		case i < len(row)-1:
			cell += padding
		}
		dst = append(append(dst, ' '), cell...)
	}
	return append(dst, '\n')
}

func (t *tableLayout) end(dst []byte) []byte {
	return fmt.Appendf(t.release(dst), "(%s)\n", counted(int64(t.rows), "row"))
}

// csvLayout writes CSV as PostgreSQL does. Package csv cannot: it does not tell NULL from the empty string.
type csvLayout struct{ onTerminal bool }

func startCSV(dst []byte, columns []engine.Column, onTerminal bool) ([]byte, layout) {
	names := make([][]byte, len(columns))
	for i, c := range columns {
		names[i] = []byte(c.Name)
	}
	c := csvLayout{onTerminal}
	return c.row(dst, names), c
}

func (c csvLayout) row(dst []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if c.onTerminal && cell != nil {
			cell = []byte(visible(string(cell)))
		}
		if cell != nil && len(cell) == 0 || bytes.ContainsAny(cell, ",\"\r\n") || string(cell) == `\.` {
			dst = append(append(append(dst, '"'), bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...), '"')
		} else {
			dst = append(dst, cell...)
		}
	}
	return append(dst, '\n')
}

func (csvLayout) end(dst []byte) []byte { return dst }

// jsonLayout writes an array of objects, one to a line.
type jsonLayout struct {
	columns []engine.Column
	keys    [][]byte
	started bool
	quoted  bytes.Buffer
	quoter  *json.Encoder
}

func startJSON(dst []byte, columns []engine.Column, _ bool) ([]byte, layout) {
	j := &jsonLayout{columns: columns}
	j.quoter = json.NewEncoder(&j.quoted)
	j.quoter.SetEscapeHTML(false)
	for _, c := range columns {
		j.keys = append(j.keys, append(j.quote(nil, c.Name), ':'))
	}
	return append(dst, '['), j
}

func (j *jsonLayout) quote(dst []byte, s string) []byte {
	j.quoted.Reset()
	_ = j.quoter.Encode(s) // a string always encodes, and a buffer always takes it
	return append(dst, visible(strings.TrimSuffix(j.quoted.String(), "\n"))...)
}

func (j *jsonLayout) row(dst []byte, cells [][]byte) []byte {
	if j.started {
		dst = append(dst, ",\n "...)
	}
	dst, j.started = append(dst, '{'), true
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = j.value(append(dst, j.keys[i]...), j.columns[i].Type, cell)
	}
	return append(dst, '}')
}

func (j *jsonLayout) value(dst []byte, t types.Type, cell []byte) []byte {
	switch {
	case cell == nil:
		return append(dst, "null"...)
	case t.Kind == types.Bool:
		return fmt.Append(dst, string(cell) == "t")
	case t.Kind == types.JSONB:
		return append(dst, visible(string(cell))...)
	case isNumber(t) && json.Valid(cell): // NaN and the infinities are not
		return append(dst, cell...)
	case t.IsArray():
		if array, ok := j.array(dst, t, cell); ok {
			return array
		}
	}
	return j.quote(dst, string(cell))
}

// array splits a text form into its elements. Another server may send one that Millrace cannot read.
func (j *jsonLayout) array(dst []byte, t types.Type, cell []byte) (_ []byte, ok bool) {
	texts, err := format.ParseValue(types.ArrayOf(types.Text.Type()), time.UTC, string(cell))
	if err != nil {
		return nil, false
	}
	var elements vector.Vector
	elements.SetElements(texts.Type, texts.Strings[0])
	dst = append(dst, '[')
	for i := range elements.Len {
		var element []byte
		if !elements.IsNull(i) {
			element = []byte(elements.Strings[i])
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = j.value(dst, t.Elem(), element)
	}
	return append(dst, ']'), true
}

func (j *jsonLayout) end(dst []byte) []byte { return append(dst, "]\n"...) }

// counted returns a phrase such as "1 row" or "6,000,000 rows".
func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits + " " + noun + "s"
}
