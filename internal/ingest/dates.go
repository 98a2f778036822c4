package ingest

import (
	"slices"
	"strings"
	"sync"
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

// yearFirst is the order of 24/01/31, which only the option can give.
const yearFirst = datetime.DayFirst + 1

var orderNames = []string{datetime.MonthFirst: "mdy", datetime.DayFirst: "dmy", yearFirst: "ymd"}

// NewDateOrder takes the order from the option, else from a search of the input for a date that settles it,
// else from the sink. Call report after reading, to tell the sink what was learnt.
func NewDateOrder(opts *Options, into *Sink, search func() (order datetime.Order, settled bool, err error)) (_ DateOrder, report func()) {
	learnt := ""
	find := func() (order datetime.Order, err error) {
		settled := opts.DateOrder != nil
		if settled {
			order = *opts.DateOrder
		} else if order, settled, err = search(); err != nil {
			return order, err
		}
		if settled {
			learnt = orderNames[order]
			return order, nil
		}
		if usual := slices.Index(orderNames, into.DateOrder); usual >= 0 {
			return datetime.Order(usual), nil
		}
		return order, sqlerr.New(sqlerr.InvalidDatetimeFormat, "every date in the file can be read with the month or the day first").
			WithHint("Say which with %s, or dmy.", Spell("date_order", "mdy"))
	}
	return sync.OnceValues(find), func() {
		if learnt != "" && learnt != orderNames[yearFirst] && into.SawDateOrder != nil {
			into.SawDateOrder(learnt)
		}
	}
}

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

// shortYearAt returns where the two-digit year of 1/31/24, 31.01.24 or 31-Jan-24 starts, or 0.
func shortYearAt(s string) int {
	_, first := appendDigits(0, s)
	if first == 0 || first > 2 || first == len(s) || strings.IndexByte("/-.", s[first]) < 0 {
		return 0
	}
	at := first + 2 + strings.IndexByte(s[first+1:], s[first])
	if _, digits := appendDigits(0, s[at:]); at == first+1 || digits != 2 || at+2 < len(s) && s[at+2] != ' ' {
		return 0
	}
	return at
}

var months = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")

// mayBeTime spares most other text the decoder, which looks on disk for every word that could name a zone.
func mayBeTime(s string) bool {
	const longest, fewestDigits = 80, 3
	if len(s) > longest {
		return false
	}
	if _, first := appendDigits(0, s); first > 0 && first+1 < len(s) && strings.IndexByte("/-.", s[first]) >= 0 && s[first+1]-'0' < 10 {
		return true
	}
	digits := 0
	for _, c := range []byte(s) {
		if c-'0' < 10 {
			digits++
		}
	}
	s = strings.ToLower(s)
	return digits >= fewestDigits && slices.ContainsFunc(months, func(month string) bool { return strings.Contains(s, month) })
}

func classifyTime(s string) (e Evidence) {
	if !mayBeTime(s) || strings.HasSuffix(s, " IST") { // India, Ireland or Israel
		return sawText
	}
	s, _ = respellClock(s, microsecondDigits)
	order, settled := OrderOf(s)
	if settled {
		e = [...]Evidence{datetime.MonthFirst: sawMonthFirst, datetime.DayFirst: sawDayFirst}[order]
	}
	kind := datetime.Recognize(s, order)
	if at := shortYearAt(s); kind == types.Unknown && at > 0 {
		isNumbers := s[at-2]-'0' < 10
		if isNumbers && s[at-1] != '/' {
			if e |= sawLooseDate; at != len("31.01.") {
				return sawText // more likely a version
			}
		}
		kind, e = datetime.Recognize(s[:at]+"20"+s[at:], order), e|sawShortYear
	}
	switch kind {
	case types.Date:
		return e | sawDate
	case types.Timestamp:
		return e | sawTimestamp
	case types.TimestampTZ:
		return e | sawTimestampTZ
	default:
		return sawText
	}
}

const microsecondDigits = 6

// respellClock writes a time of day so that PostgreSQL's rules read what its writer meant. They would take
// GMT+2 for two hours west, refuse 10:00:00,5, and round 23:59:59.9999999 into the next day.
// It keeps so many decimals, and reports whether the others were all zeros.
func respellClock(s string, decimals int) (_ string, whole bool) {
	colon := strings.IndexByte(s, ':')
	if colon < 0 {
		return s, true
	}
	if len(s)-colon >= len(":00GMT+2") && s[len(s)-1] != 'Z' {
		if sign := colon + strings.IndexAny(s[colon:], "+-"); sign > colon+3 && (s[sign-3:sign] == "GMT" || s[sign-3:sign] == "UTC") {
			offset, _, _ := strings.Cut(s[sign:], " (") // JavaScript adds the zone's name
			s = s[:sign-3] + offset
		}
	}
	mark := colon + len(":00:00")
	if mark >= len(s) || s[colon+3] != ':' || s[mark] != '.' && s[mark] != ',' {
		return s, true
	}
	_, digits := appendDigits(0, s[mark+1:])
	if digits == 0 || digits <= decimals && s[mark] == '.' {
		return s, true
	}
	kept, end := mark+1+min(digits, decimals), mark+1+digits
	return s[:mark] + strings.TrimSuffix("."+s[mark+1:kept], ".") + s[end:], strings.Trim(s[kept:end], "0") == ""
}

// timeParser reads dates in a file's order, and refuses those of which the type would drop a part.
func timeParser(t types.Type, opts *Options, order DateOrder) format.Parser {
	parse, decimals, warned := orderedParser(t, opts.Zone, order), microsecondDigits, false
	if t.Mod != 0 {
		decimals = int(t.Typmod())
	}
	return func(dst *vector.Vector, row int, src string) error {
		text, whole := respellClock(src, decimals)
		switch err := parse(dst, row, text); {
		case err != nil || whole:
			return err
		case decimals < microsecondDigits:
			return sqlerr.New(sqlerr.InvalidDatetimeFormat, "type %s would round %q", t, src)
		case !warned:
			warned = true
			opts.Warning(sqlerr.New(sqlerr.Warning, "some times have nanoseconds, which are cut to microseconds").
				WithDetail("One is %q.", src).WithHint("To keep them, use %s.", Spell("type", "column=text")))
		}
		return nil
	}
}

func orderedParser(t types.Type, zone *time.Location, order DateOrder) format.Parser {
	parsers := [...]format.Parser{
		datetime.MonthFirst: format.TextParser(t, zone),
		datetime.DayFirst:   format.DayFirstParser(t, zone),
	}
	utc := datetime.NewZone(time.UTC)
	return func(dst *vector.Vector, row int, src string) error {
		text, used := src, datetime.MonthFirst
		first, second, isNumbers := dayAndMonth(src)
		if isShort := shortYearAt(src) > 0; isShort || isNumbers && first != second {
			switch fileOrder, err := order(); {
			case err != nil && isNumbers && first != second:
				if err := parsers[used](dst, row, src); err != nil {
					return err // no order would help
				}
				return fatalError{err}
			case fileOrder != yearFirst:
				used = fileOrder
			case !isShort:
			case src[0] < '7':
				text = "20" + src
			default:
				text = "19" + src
			}
		}
		err := parsers[used](dst, row, text)
		if err == nil {
			return checkWhole(t, text, used, utc)
		}
		if own, settled := OrderOf(src); settled && own != used {
			return sqlerr.From(err).WithHint("The file is read in the order %s, from its other dates or from %s.",
				orderNames[used], Spell("date_order", ""))
		}
		return err
	}
}

// checkWhole refuses a time of day for a date, and a zone other than UTC for a timestamp.
func checkWhole(t types.Type, text string, order datetime.Order, utc *datetime.Zone) error {
	colon := strings.IndexByte(text, ':')
	if colon < 0 || t.Kind == types.TimestampTZ {
		return nil
	}
	clock := strings.TrimSuffix(strings.TrimSuffix(text[colon:], " AM"), " PM")
	mayHaveZone := strings.ContainsFunc(clock, func(r rune) bool { return r > ':' || r == '+' || r == '-' })
	if t.Kind == types.Timestamp && !mayHaveZone {
		return nil
	}
	local, err := datetime.ParseTimestamp(text, order)
	if err != nil {
		return err
	}
	if t.Kind == types.Date && local%datetime.MicrosPerDay != 0 {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "type date cannot hold the time of day of %q", text).
			WithHint("Make the column a timestamp.")
	}
	if instant, err := utc.ParseTimestamp(text, order); err == nil && instant != local && t.Kind == types.Timestamp {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "type timestamp cannot hold the zone of %q", text).
			WithHint("Make the column a timestamptz.")
	}
	return nil
}

func plainDates(dst []int64, texts []string) int {
	dst = dst[:len(texts)]
	for i, s := range texts {
		var ok bool
		if dst[i], ok = datetime.ParseISODate(s); !ok {
			return i
		}
	}
	return len(texts)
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
