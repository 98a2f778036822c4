package datetime

import (
	"errors"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// An Order says how to read a date such as 01/02/2024.
type Order uint8

// The orders. SQL text is always month first.
const (
	MonthFirst Order = iota
	DayFirst
)

// The ways in which text can be wrong. They become errors with a SQLSTATE in explain, which knows the text.
var (
	errSyntax       = errors.New("bad syntax")
	errField        = errors.New("field out of range")
	errDisplacement = errors.New("offset out of range")
)

func explain(err error, typeName, text string) error {
	switch {
	case errors.Is(err, errSyntax):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
	case errors.Is(err, errField):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	case errors.Is(err, errDisplacement):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	case errors.Is(err, ErrDateRange), errors.Is(err, ErrTimestampRange):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, `%w: "%s"`, err, text)
	}
	return err
}

// A moment is a date with an optional time and zone, as text gave them.
type moment struct {
	days, micros int64 // days may be an infinity
	offset       int64
	hasOffset    bool
	location     *time.Location
}

func parseMoment(s string, order Order) (moment, error) {
	if m, ok := parseISO(s); ok {
		return m, nil
	}
	d := decoder{order: order}
	return d.decode(s)
}

// ParseDate reads a date in any of PostgreSQL's spellings. A time or zone after it is checked and dropped.
func ParseDate(s string, order Order) (int64, error) {
	m, err := parseMoment(s, order)
	if err == nil && IsFinite(m.days) && (m.days < MinDate || m.days > MaxDate) {
		err = ErrDateRange
	}
	if err != nil {
		return 0, explain(err, "date", s)
	}
	return m.days, nil
}

// ParseTimestamp reads a timestamp without time zone. A zone after it is checked and dropped.
func ParseTimestamp(s string, order Order) (int64, error) {
	return parseTimestamp(s, order, nil, "timestamp")
}

// ParseTimestamp reads a timestamp with time zone. Text that names no zone is on z's wall clock.
func (z *Zone) ParseTimestamp(s string, order Order) (int64, error) {
	return parseTimestamp(s, order, z, "timestamp with time zone")
}

func parseTimestamp(s string, order Order, z *Zone, typeName string) (int64, error) {
	m, err := parseMoment(s, order)
	var t int64
	if err == nil {
		t, err = m.timestamp(z)
	}
	if err != nil {
		return 0, explain(err, typeName, s)
	}
	return t, nil
}

func (m *moment) timestamp(z *Zone) (int64, error) {
	if !IsFinite(m.days) {
		return m.days, nil
	}
	if m.days < MinDate-1 || m.days > lastTimestampDay+1 {
		return 0, ErrTimestampRange
	}
	t := m.days*MicrosPerDay + m.micros
	switch {
	case z == nil:
	case m.hasOffset:
		t -= m.offset
	case m.location != nil:
		t = (&Zone{location: m.location}).ToUTC(t)
	default:
		t = z.ToUTC(t)
	}
	return checkTimestamp(t)
}

// parseISO is the fast path for 2024-01-02, 2024-01-02 03:04:05, and that with up to six fractional digits
// and a numeric zone. Whatever it declines, the decoder reads or explains.
func parseISO(s string) (m moment, ok bool) {
	if len(s) < 10 || s[4] != '-' || s[7] != '-' {
		return m, false
	}
	year, month, day := twoDigits(s)*100+twoDigits(s[2:]), twoDigits(s[5:]), twoDigits(s[8:])
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) {
		return m, false
	}
	if m.days = Days(year, month, day); len(s) == 10 {
		return m, true
	}
	if len(s) < 19 || s[10] != ' ' && s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return m, false
	}
	hour, minute, second := twoDigits(s[11:]), twoDigits(s[14:]), twoDigits(s[17:])
	if hour > 23 || minute > 59 || second > 59 {
		return m, false
	}
	m.micros = int64(hour*3600+minute*60+second) * MicrosPerSecond
	if s = s[19:]; s != "" && s[0] == '.' {
		s = s[1:]
		for step := int64(1e5); step > 0 && s != "" && isDigit(s[0]); step, s = step/10, s[1:] {
			m.micros += int64(s[0]-'0') * step
		}
	}
	switch {
	case s == "":
		return m, true
	case s == "Z":
		m.hasOffset = true
	case len(s) > 1 && (s[0] == '+' || s[0] == '-') && isDigit(s[1]):
		offset, err := parseOffset(s[1:], s[0] == '-')
		m.offset, m.hasOffset = offset, err == nil
	}
	return m, m.hasOffset
}

// twoDigits reads the first two bytes of s. If they are not digits, the result is too large for any field.
func twoDigits(s string) int {
	if !isDigit(s[0]) || !isDigit(s[1]) {
		return 1 << 20
	}
	return int(s[0]-'0')*10 + int(s[1]-'0')
}

// parseOffset reads h, hhmm, h:m or h:m:s.
func parseOffset(s string, negative bool) (int64, error) {
	var minute, second int64
	hour, rest := leadingNumber(s)
	switch {
	case rest == "" && len(s) > 2:
		hour, minute = hour/100, hour%100
	case rest != "" && rest[0] == ':':
		if minute, rest = leadingNumber(rest[1:]); rest != "" && rest[0] == ':' {
			second, rest = leadingNumber(rest[1:])
		}
	}
	offset := (hour*3600 + minute*60 + second) * MicrosPerSecond
	switch {
	case hour > 15 || minute > 59 || second > 59:
		return 0, errDisplacement
	case rest != "":
		return 0, errSyntax
	case negative:
		return -offset, nil
	}
	return offset, nil
}
