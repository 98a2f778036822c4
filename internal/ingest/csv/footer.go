package csv

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	codeFence   = "```"
	dosEnd      = "\x1a"
	footerRows  = 16 // at most
	footerBytes = 16 << 10
	// mostHeldBytes keeps the empty lines after what may be a footer from swelling a chunk.
	mostHeldBytes = 2 * footerRows * footerBytes
)

var (
	totalWords = []string{
		"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtergebnis", "totale", "totaal",
		"total général", "total general", "итого", "合计", "合計", "总计", "総計", "합계",
	}
	noteStarts = []string{
		"# ", "©", "copyright ", "source:", "sources:", "note:", "notes:", "generated ", "generated:", "exported ", "exported:",
		"end of ", "total:", "total rows", "total records",
	}
)

// isFooter reports whether a record, if it is the last, is totals or a note about the rows above.
// Totals start with a word for them, and have only numbers after it.
func (d *dialect) isFooter(raw string) bool {
	if raw == codeFence || raw == dosEnd {
		return true
	}
	if d.separator == noSeparator || len(raw) > footerBytes {
		return false
	}
	c := chunk{text: []byte(raw)}
	(&scanner{dialect: d}).scan(&c)
	if c.index(); len(c.records) != 1 {
		return false
	}
	cells, _ := d.values(&c, c.records[0]) // what cannot be read is no number
	if cells = slices.DeleteFunc(cells, isEmpty); len(cells) == 0 {
		return false
	}
	first := strings.ToLower(ingest.TrimBlanks(cells[0]))
	if len(cells) == 1 {
		isCount := first[0] == '(' && (strings.HasSuffix(first, " rows)") || strings.HasSuffix(first, " row)") || strings.HasSuffix(first, " affected)"))
		return isCount || slices.ContainsFunc(noteStarts, func(start string) bool { return strings.HasPrefix(first, start) })
	}
	return slices.Contains(totalWords, strings.TrimSuffix(first, ":")) && !slices.ContainsFunc(cells[1:], func(cell string) bool {
		family := ingest.FamilyOf(cell)
		return family != ingest.Number && family != ingest.Nothing
	})
}

func isEmpty(cell string) bool { return ingest.TrimBlanks(cell) == "" }

// cutFooter takes the footer off the last records of a file, and appends it to footer.
func (d *dialect) cutFooter(c *chunk, records, footer []record) (_, _ []record) {
	for i := len(records) - 1; i >= 0 && len(footer) < footerRows; i-- {
		if raw := c.raw(records[i]); !d.isBlank(raw) {
			if !d.isFooter(raw) {
				break
			}
			records, footer = records[:i], append(footer, records[i])
		}
	}
	slices.Reverse(footer)
	return records, footer
}

// beforeFooter moves a cut up past the records that would be a footer if the file ended there.
func (d *dialect) beforeFooter(c *chunk, cut int) int {
	for end, rows := cut, 0; end > 0 && rows < footerRows; {
		start := c.recordEndBefore(end)
		if raw := strings.TrimRight(vector.AsString(c.text[start:end]), "\r\n"); !d.isBlank(raw) {
			if !d.isFooter(raw) {
				break
			}
			cut = start
			rows++
		}
		end = start
	}
	return cut
}
