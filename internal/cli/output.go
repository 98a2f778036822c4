package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// tableFormat is the one --format that package export does not write.
const tableFormat fileformat.Format = "table"

var outputFormats = append(fileformat.Names{string(tableFormat)}, fileformat.ResultNames()...)

var errBinaryOnTerminal = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "binary data cannot be shown on a terminal").
	WithHint("Send standard output to a file or a pipe.")

// An output prints the results of statements.
type output struct {
	w              *bufio.Writer
	format         fileformat.Format
	escapeFormulas bool
	onTerminal     bool
	layout

	result  export.Writer // nil unless the statement returns rows
	results int
}

func newOutput(w io.Writer, format fileformat.Format, onTerminal bool) *output {
	return &output{w: bufio.NewWriterSize(w, 64<<10), format: format, onTerminal: onTerminal}
}

func isBinary(format fileformat.Format) bool { return format != tableFormat && !format.Entry().Text }

// start begins a result, whose rows then go to o.result.
func (o *output) start(columns []engine.Column, zone *time.Location) (err error) {
	exported := make([]export.Column, len(columns))
	for i, c := range columns {
		exported[i] = export.Column(c)
	}
	if o.format == tableFormat {
		o.result = newTable(o.w, exported, zone, o.layout)
		return nil
	}
	if o.results++; o.results > 1 && isBinary(o.format) {
		return sqlerr.Unsupported("more than one result with --format %s", o.format).
			WithHint("Run one query, or write each to a file with COPY (query) TO 'name.%s'.", o.format)
	}
	o.result, err = export.New(o.lines(), exported, export.Options{
		Format: o.format, Zone: zone,
		Delimiter: ',', Quote: '"', Escape: '"', Header: true, QuotePadded: true, EscapeFormulas: o.escapeFormulas,
	})
	return err
}

// copyOut takes the data of a COPY TO STDOUT, which has a format of its own.
func (o *output) copyOut(binary bool) (io.Writer, error) {
	switch {
	case binary && o.onTerminal:
		return nil, errBinaryOnTerminal
	case isBinary(o.format) || o.escapeFormulas:
		return nil, sqlerr.Unsupported("COPY TO STDOUT with a binary --format or with --escape-formulas").
			WithHint("Give COPY the option FORMAT or ESCAPE_FORMULAS instead.")
	}
	return o.lines(), nil
}

func (o *output) lines() io.Writer {
	if o.onTerminal {
		return visibleLines{o.w}
	}
	return o.w
}

// visibleLines takes a line in each Write, and spells out its control characters other than tabs.
type visibleLines struct{ w io.Writer }

func (v visibleLines) Write(line []byte) (int, error) {
	parts := strings.Split(strings.TrimSuffix(string(line), "\n"), "\t")
	for i, part := range parts {
		parts[i] = visible(part)
	}
	_, err := fmt.Fprintln(v.w, strings.Join(parts, "\t"))
	return len(line), err
}

// end finishes a statement, given its command tag.
func (o *output) end(tag string) error {
	result := o.result
	if o.result = nil; result != nil {
		if err := result.Close(); err != nil {
			return err
		}
	}
	err := o.w.Flush()
	if err == nil && result == nil {
		say("%s", visible(tag))
	}
	return err
}

// abandon leaves the result of a failed statement without its ending.
func (o *output) abandon() {
	o.result = nil
	_ = o.w.Flush() // the statement's own error is the one to report
}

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
