// Package export turns batches of rows into the bytes of a file: PostgreSQL's COPY text, csv and binary, JSON Lines,
// Parquet and Arrow IPC.
//
// Output is streamed: a Writer holds one row, or for the columnar formats one row group. The bytes depend on the
// rows alone, not on how they were cut into batches. A Writer that is never closed leaves out its format's ending
// and needs no other cleaning up.
package export

import (
	"io"
	"strconv"
	"time"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Options are not checked. All but Format, Zone and Arrays are for CSV and PostgreSQL's text.
type Options struct {
	Format fileformat.Format
	Zone   *time.Location // in which a timestamptz is shown as text; nil means UTC
	Arrays bool           // for JSON: a row is an array of its values, and not an object

	Delimiter     byte
	Quote, Escape byte // for CSV
	Null          string
	Header        bool
	ForceQuote    []bool // for CSV: by column, or nil
	// QuotePadded, for CSV, goes beyond PostgreSQL in quoting text that begins or ends with white space.
	QuotePadded bool
	// EscapeFormulas puts an apostrophe before a name or value that a spreadsheet would evaluate. Numbers are spared.
	EscapeFormulas bool
}

// A Column is one column of the rows. Names may repeat: where a format needs them distinct, a second x is x_2.
type Column struct {
	Name string
	Type types.Type
}

// A Writer serves one goroutine, and is of no use after an error.
type Writer interface {
	// Write takes rows whose columns are Flat, and keeps nothing that it borrowed.
	Write(rows *vector.Batch) error
	// Close writes what is held back and the format's ending. It does not close the destination.
	Close() error
}

// A starter makes the Writers of some formats.
type starter func(io.Writer, []Column, Options) (Writer, error)

var starters = map[fileformat.Format]starter{}

// register is called by the file that writes the formats.
func register(start starter, formats ...fileformat.Format) {
	for _, f := range formats {
		starters[f] = start
	}
}

// New starts a file. Formats that are not columnar reach w in one call for each row, as COPY's messages must,
// so give it a buffer.
func New(w io.Writer, columns []Column, opts Options) (Writer, error) {
	return starters[opts.Format](w, columns, opts)
}

// IsNumber reports whether t's values are written as numbers.
func IsNumber(t types.Type) bool {
	return t.Kind.IsInteger() || t.Class() == types.FloatClass || t.Class() == types.DecimalClass
}

// distinctNames numbers the repeats, and never takes another column's own name for one.
func distinctNames(columns []Column) []string {
	names, taken, repeats := make([]string, len(columns)), map[string]bool{}, map[string]int{}
	for _, c := range columns {
		taken[c.Name] = true
	}
	for i, c := range columns {
		names[i] = c.Name
		for repeats[c.Name]++; repeats[c.Name] > 1; repeats[c.Name]++ {
			if names[i] = c.Name + "_" + strconv.Itoa(repeats[c.Name]); !taken[names[i]] {
				break
			}
		}
		taken[names[i]] = true
	}
	return names
}
