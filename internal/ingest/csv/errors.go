package csv

import (
	"fmt"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

var (
	errUnclosedQuote   = sqlerr.New(sqlerr.BadCopyFileFormat, "unterminated CSV quoted field")
	errMisplacedMarker = sqlerr.New(sqlerr.BadCopyFileFormat, "end-of-copy marker is not alone on its line")
)

// A place names an input in errors: "orders.csv" or "COPY orders".
type place string

func (p place) line(line int) string { return fmt.Sprintf("%s, line %d", p, line) }

// inField says where a bad value is, and shows it unless the message does.
func (p place) inField(err error, line int, column, raw string) *sqlerr.Error {
	e := sqlerr.From(err)
	if e.Where != "" {
		return e // the search for the date order met a bad line
	}
	e = e.In("%s, column %s", p.line(line), column)
	if len(e.Message) > 2*shownBytes {
		e.Message = excerpt(e.Message, 2*shownBytes)
	}
	if e.Detail == "" && !strings.Contains(e.Message, strings.Trim(raw, `"`)) {
		e.Detail = fmt.Sprintf("The field is %q.", excerpt(raw, shownBytes))
	}
	return e
}

const shownBytes = 200

func excerpt(s string, size int) string {
	if len(s) > size {
		s = s[:size] + "..."
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func nullViolation(column string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", column)
}
