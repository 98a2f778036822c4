package ingest

import (
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A DateOrder says whether a file's dates put the day or the month first. Finding out may mean reading
// the file, so it is asked only when a value depends on it. It is safe for concurrent use.
type DateOrder func() (datetime.Order, error)

// IsTime reports whether t is a date or a timestamp of either kind.
func IsTime(t types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ
}

// OrderOf returns the only order in which text such as 13/01/2024 can be a date, if it has just one.
func OrderOf(text string) (order datetime.Order, settled bool) {
	first, second, ok := dayAndMonth(text)
	if first > 12 {
		order = datetime.DayFirst
	}
	return order, ok && (first > 12) != (second > 12) && max(first, second) <= 31
}

// dayAndMonth returns the first two numbers of a date that is all numbers and does not begin with a long year.
func dayAndMonth(text string) (first, second int64, ok bool) {
	start := 0
	for start < len(text) && text[start]-'0' >= 10 { // a weekday, or spaces
		start++
	}
	s := text[start:]
	first, digits := appendDigits(0, s)
	if digits > 2 || digits == len(s) {
		return 0, 0, false
	}
	separator, s := s[digits], s[digits+1:]
	second, digits = appendDigits(0, s)
	return first, second, (digits == 1 || digits == 2) && digits < len(s) && s[digits] == separator &&
		(strings.IndexByte("/-.", separator) >= 0 || separator == ' ' && start == 0)
}

func orderedParser(t types.Type, zone *time.Location, order DateOrder) format.Parser {
	parsers := [...]format.Parser{
		datetime.MonthFirst: format.TextParser(t, zone),
		datetime.DayFirst:   format.DayFirstParser(t, zone),
	}
	return func(dst *vector.Vector, row int, src string) error {
		first, second, ok := dayAndMonth(src)
		if !ok || first == second {
			return parsers[datetime.MonthFirst](dst, row, src)
		}
		fileOrder, err := order()
		if err != nil {
			if err := parsers[datetime.MonthFirst](dst, row, src); err != nil {
				return err // no order would help
			}
			return err
		}
		if err = parsers[fileOrder](dst, row, src); err == nil {
			return nil
		}
		if own, settled := OrderOf(src); settled && own != fileOrder {
			return sqlerr.From(err).WithHint("The file is read with the %s first, from --date-order or from its other dates.",
				[...]string{datetime.MonthFirst: "month", datetime.DayFirst: "day"}[fileOrder])
		}
		return err
	}
}

func plainTimestamps(dst []int64, texts []string) int {
	dst = dst[:len(texts)]
	for i, s := range texts {
		var ok bool
		if dst[i], ok = datetime.ParseISOTimestamp(s); !ok {
			return i
		}
	}
	return len(texts)
}
