package datetime

import (
	"errors"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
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
	hasClock     bool
	location     *time.Location
}

func parseMoment(s string, order Order) (moment, error) {
	if m, ok := parseCommon(s, order); ok {
		return m, nil
	}
	d := decoder{order: order}
	return d.decode(s)
}

// Recognize returns Date, Timestamp or TimestampTZ for text that can hardly be anything else, and otherwise Unknown.
// It wants a year of four digits, and a month that has a name or stands between separators.
func Recognize(s string, order Order) types.Kind {
	m, ok := parseCommon(s, order)
	if !ok {
		var err error
		d := decoder{order: order}
		m, err = d.decode(s)
		ok = err == nil && d.yearDigits == 4 && (d.namedMonth || d.separated) && d.dayOfYear == 0 && d.era == 0 &&
			!d.compact && !d.special
	}
	switch hasZone := m.hasOffset || m.location != nil; {
	case !ok, hasZone && !m.hasClock:
		return types.Unknown
	case hasZone:
		return types.TimestampTZ
	case m.hasClock:
		return types.Timestamp
	}
	return types.Date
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
