package datetime

import (
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A reading is a timestamp or an interval, taken apart for printing. An interval's parts may be negative.
type reading struct {
	year, month, day, dayOfYear, micros int64

	isSpan       bool
	date         int64
	offset       int64
	abbreviation string
}

// AppendTimestamp prints a finite timestamp, on z's wall clock. For one without time zone, z is nil.
func (pattern Pattern) AppendTimestamp(dst []byte, t int64, z *Zone) []byte {
	var r reading
	if z != nil {
		r.offset = z.Offset(t)
	}
	r.date, r.micros = Split(t + r.offset)
	year, month, day := Civil(r.date)
	r.year, r.month, r.day, r.dayOfYear = int64(year), int64(month), int64(day), r.date-Days(year, 1, 1)+1
	for i := range pattern {
		if pattern[i].part == partZone && z != nil {
			r.abbreviation = z.abbreviation(t)
		}
		dst = r.append(dst, &pattern[i])
	}
	return dst
}

// AppendInterval prints a finite interval, unless the pattern has a field that needs a calendar.
func (pattern Pattern) AppendInterval(dst []byte, s types.Span) ([]byte, error) {
	months, days := int64(s.Months), int64(s.Days)
	r := reading{year: months / 12, month: months % 12, day: days, dayOfYear: months*daysPerMonth + days, micros: s.Micros, isSpan: true}
	for i := range pattern {
		switch p := &pattern[i]; {
		case p.part >= partISOYear:
			return nil, sqlerr.Unsupported("the pattern %s for an interval", p.name)
		case p.part >= partEra:
			return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		default:
			dst = r.append(dst, p)
		}
	}
	return dst, nil
}

// abbreviation returns the short name of the zone at an instant. A fixed zone's name is a POSIX rule, which
// begins with it.
func (z *Zone) abbreviation(utc int64) string {
	name, _ := time.UnixMicro(utc).In(z.location).Zone()
	if quoted, ok := strings.CutPrefix(name, "<"); ok {
		name, _, _ = strings.Cut(quoted, ">")
	} else if end := strings.IndexAny(name, "+-0123456789"); end >= 0 && name == z.location.String() {
		name = name[:end]
	}
	return name
}

func (r *reading) append(dst []byte, p *piece) []byte {
	switch p.part {
	case partText:
		return append(dst, p.text...)
	case partExact:
		return dst
	case partMeridiem:
		return p.appendWord(dst, p.words()[max(r.micros%MicrosPerDay, 0)/(12*MicrosPerHour)])
	case partEra:
		return p.appendWord(dst, p.words()[min(max(1-r.year, 0), 1)])
	case partMonthName:
		return p.appendWord(dst, monthWords[r.month-1])
	case partDayName:
		return p.appendWord(dst, dayWords[Weekday(r.date)])
	case partRomanMonth:
		return r.appendRomanMonth(dst, p)
	case partZone:
		return p.appendWord(dst, r.abbreviation)
	case partOffset, partOffsetHour, partOffsetMinute:
		return r.appendOffset(dst, p)
	case partQuarter:
		if r.month == 0 {
			return dst
		}
	case partYearWithComma:
		year := r.shownYear(r.year)
		return p.appendOrdinal(appendZeroPadded(append(strconv.AppendInt(dst, year/1000, 10), ','), year%1000, 3), year%1000)
	}
	n, signed := r.number(p)
	width := p.width
	switch {
	case p.compact && p.part != partFraction, p.part == partSecondOfDay, width == 1:
		width = 0
	case signed < 0:
		width++
	}
	return p.appendOrdinal(appendZeroPadded(dst, n, width), n)
}

// number returns a field's value, and a number that is negative if the field has room for a sign.
func (r *reading) number(p *piece) (n, signed int64) {
	switch p.part {
	case partHour12:
		hour := r.micros / MicrosPerHour
		if hour%12 == 0 {
			return 12, hour
		}
		return hour % 12, hour
	case partHour:
		n = r.micros / MicrosPerHour
	case partMinute:
		n = r.micros / MicrosPerMinute % 60
	case partSecond:
		n = r.micros / MicrosPerSecond % 60
	case partMonth:
		n = r.month
	case partCentury:
		if n = r.year / 100; !r.isSpan && r.year > 0 {
			n = (r.year + 99) / 100
		} else if !r.isSpan {
			n--
		}
	case partYear, partISOYear:
		year := r.year
		if p.part == partISOYear {
			isoYear, _ := ISOWeek(r.date)
			year = int64(isoYear)
		}
		if year = r.shownYear(year); p.width < 4 {
			return year % tens[p.width], year
		}
		n = year
	default:
		return r.count(p), 0
	}
	return n, n
}

var tens = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

func (r *reading) count(p *piece) int64 {
	isoWeekday := r.date - monday(r.date) + 1
	switch p.part {
	case partFraction:
		return r.micros % MicrosPerSecond / tens[6-p.width]
	case partSecondOfDay:
		return r.micros / MicrosPerSecond
	case partQuarter:
		return (r.month-1)/3 + 1
	case partWeek:
		return (r.dayOfYear-1)/7 + 1
	case partWeekOfMonth:
		return (r.day-1)/7 + 1
	case partDayOfYear:
		return r.dayOfYear
	case partDay:
		return r.day
	case partWeekday:
		return isoWeekday%7 + 1
	case partISOWeekday:
		return isoWeekday
	case partJulian:
		return r.date - MinDate
	}
	_, week := ISOWeek(r.date)
	if p.part == partISOWeek {
		return int64(week)
	}
	return int64(week-1)*7 + isoWeekday
}

func (r *reading) shownYear(year int64) int64 {
	if r.isSpan {
		return year
	}
	return max(year, 1-year)
}

// appendRomanMonth counts an interval's negative months back from the end of the year.
func (r *reading) appendRomanMonth(dst []byte, p *piece) []byte {
	switch {
	case r.month == 0 && r.year == 0:
		return dst
	case r.month < 0 || r.year < 0 && r.isSpan:
		return p.appendWord(dst, romanWords[floorMod(r.month, 12)])
	}
	return p.appendWord(dst, romanWords[floorMod(r.month-1, 12)])
}

func (r *reading) appendOffset(dst []byte, p *piece) []byte {
	size := int64(magnitude(r.offset))
	if p.part != partOffsetMinute {
		sign, width := byte('+'), 2
		if r.offset < 0 {
			sign = '-'
		}
		if p.compact && p.part == partOffset {
			width = 0
		}
		if dst = appendZeroPadded(append(dst, sign), size/MicrosPerHour, width); p.part == partOffsetHour || size%MicrosPerHour == 0 {
			return dst
		}
		dst = append(dst, ':')
	}
	return appendZeroPadded(dst, size/MicrosPerMinute%60, 2)
}

// appendWord prints a word in the case in which the field was written.
func (p *piece) appendWord(dst []byte, word string) []byte {
	if p.width == 3 {
		word = word[:3]
	}
	for _, c := range []byte(word) {
		if p.text[0] >= 'a' && 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		} else if p.text[1] < 'a' && c >= 'a' && p.part != partZone {
			c -= 'a' - 'A'
		}
		dst = append(dst, c)
	}
	for n := len(word); n < p.width && !p.compact && p.part != partZone; n++ {
		dst = append(dst, ' ')
	}
	return dst
}

func (p *piece) appendOrdinal(dst []byte, n int64) []byte {
	if p.ordinal == "" {
		return dst
	}
	last := magnitude(n) % 10
	if last > 3 || magnitude(n)%100/10 == 1 {
		last = 0
	}
	if p.ordinal == "TH" {
		last += 4
	}
	return append(dst, "thstndrdTHSTNDRD"[2*last:2*last+2]...)
}

// appendZeroPadded prints at least width characters, the sign included.
func appendZeroPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n, width = append(dst, '-'), -n, width-1
	}
	for ; width > 1 && n < tens[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}
