package cli

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/millrace-db/millrace/internal/editor"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/vector"
)

// measuredRows is how many rows a table holds back to choose its widths. Later rows widen it as they come.
const measuredRows = 1000

// An expansion says when a table is printed as a record for each row.
type expansion string

const (
	expandAlways expansion = "on"
	expandIfWide expansion = "auto"
	expandNever  expansion = "off"
)

// A layout is how the shell has been told to print tables. The zero value is for scripts.
type layout struct {
	expansion expansion
	width     int // of the terminal, or 0
	maxRows   int // or 0 for all
	noCount   bool
}

// A table lays rows out for a person to read.
type table struct {
	layout
	w        io.Writer
	columns  []export.Column
	printers []format.Printer
	widths   []int
	waiting  [][]string // the heading and the rows being measured
	rows     int
	names    []string
	expanded bool
	printed  int // records
}

func newTable(w io.Writer, columns []export.Column, zone *time.Location, how layout) *table {
	t := &table{layout: how, w: w, columns: columns, widths: make([]int, len(columns))}
	names := make([]string, len(columns))
	for i, c := range columns {
		t.measure(i, c.Name)
		names[i], t.printers = c.Name, append(t.printers, format.TextPrinter(c.Type, zone))
	}
	t.names, t.waiting = names, [][]string{names}
	return t
}

// widestPadding keeps one long value from stretching every line.
const widestPadding = 200

func (t *table) measure(column int, cell string) {
	t.widths[column] = max(t.widths[column], min(text.StringWidth(visible(cell)), widestPadding))
}

func (t *table) Write(rows *vector.Batch) error {
	var value, lines []byte
	for row := range rows.Len {
		if t.maxRows > 0 && t.rows >= t.maxRows {
			t.rows += rows.Len - row
			break
		}
		cells := make([]string, len(rows.Cols))
		for i, column := range rows.Cols {
			if value = append(value[:0], "NULL"...); !column.IsNull(row) {
				value = t.printers[i](value[:0], column, row)
			}
			cells[i] = string(value)
			t.measure(i, cells[i])
		}
		if t.rows++; t.rows <= measuredRows {
			t.waiting = append(t.waiting, cells)
			continue
		}
		lines = t.row(t.release(lines[:0]), cells)
		if _, err := t.w.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

// release chooses between lines and records, and prints the rows that have waited for that.
func (t *table) release(dst []byte) []byte {
	if t.waiting == nil {
		return dst
	}
	rules := make([]string, len(t.widths))
	for i, width := range t.widths {
		rules[i] = strings.Repeat("-", width+2)
	}
	rule := strings.Join(rules, "+")
	wide := t.width > 0 && len(rule) > t.width+1
	if t.expanded = t.expansion == expandAlways || t.expansion == expandIfWide && wide && len(t.columns) > 1; !t.expanded {
		if t.width > 0 {
			rule = rule[:min(len(rule), t.width)]
		}
		dst = append(append(t.line(dst, t.names), rule...), '\n')
	}
	for _, row := range t.waiting[1:] {
		dst = t.row(dst, row)
	}
	t.waiting = nil
	return dst
}

func (t *table) row(dst []byte, cells []string) []byte {
	if t.expanded {
		return t.record(dst, cells)
	}
	return t.line(dst, cells)
}

// record puts each value after its column's name, in as many lines as it has or the terminal needs.
func (t *table) record(dst []byte, cells []string) []byte {
	const narrowest = 20
	indent := 0
	for _, name := range t.names {
		indent = max(indent, text.StringWidth(visible(name)))
	}
	room := math.MaxInt
	if t.width > 0 {
		room = max(narrowest, t.width-indent-len(" | "))
	}
	t.printed++
	dst = fmt.Appendf(dst, "-[ row %d ]%s\n", t.printed, strings.Repeat("-", indent))
	for i, cell := range cells {
		name := visible(t.names[i])
		for line := range strings.SplitSeq(cell, "\n") {
			for _, part := range editor.Fold(visible(line), room) {
				dst = fmt.Appendf(dst, "%s%s | %s\n", name, strings.Repeat(" ", indent-text.StringWidth(name)), part)
				name = ""
			}
		}
	}
	return dst
}

func (t *table) line(dst []byte, row []string) []byte {
	for i, cell := range row {
		if cell = visible(cell); i > 0 {
			dst = append(dst, " |"...)
		}
		switch padding := strings.Repeat(" ", max(0, t.widths[i]-text.StringWidth(cell))); {
		case export.IsNumber(t.columns[i].Type):
			cell = padding + cell
		case i < len(row)-1:
			cell += padding
		}
		dst = append(append(dst, ' '), cell...)
	}
	return append(dst, '\n')
}

func (t *table) Close() error {
	lines, count := t.release(nil), counted(int64(t.rows), "row")
	if t.maxRows > 0 && t.rows > t.maxRows {
		lines = fmt.Appendf(lines, "(the first %s of %s; \\maxrows 0 shows all)\n", strings.Fields(counted(int64(t.maxRows), "row"))[0], count)
	} else if !t.noCount {
		lines = fmt.Appendf(lines, "(%s)\n", count)
	}
	_, err := t.w.Write(lines)
	return err
}
