package datetime

import (
	"encoding/binary"
	"unsafe"
)

// The fast paths for the spellings that files are full of. What they decline, the decoder reads or explains.

const isoDateLength, isoTimestampLength = len("2024-01-02"), len("2024-01-02 03:04:05")

// ParseISOTimestamp reads exactly the shape 2024-01-02 03:04:05, with a space or a T.
func ParseISOTimestamp(s string) (t int64, ok bool) {
	if len(s) != isoTimestampLength || s[10] != ' ' && s[10] != 'T' {
		return 0, false
	}
	days, dateOK := parseISODate(s)
	hour, minute, second, clockOK := threePairs(eightBytes(s[11:]), ':')
	return days*MicrosPerDay + int64(hour*3600+minute*60+second)*MicrosPerSecond,
		dateOK && clockOK && hour < 24 && minute < 60 && second < 60
}

// ParseISODate reads exactly the shape 2024-01-02.
func ParseISODate(s string) (days int64, ok bool) {
	if len(s) != isoDateLength {
		return 0, false
	}
	return parseISODate(s)
}

// parseISODate reads the date that s starts with. It has room for one.
func parseISODate(s string) (days int64, ok bool) {
	year, month, day, ok := threePairs(eightBytes(s[2:]), '-')
	if !ok {
		return 0, false
	}
	return commonDate(twoDigits(s[0], s[1])*100+year, month, day)
}

func eightBytes(s string) uint64 {
	return binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), len(s)))
}

// threePairs reads eight bytes such as 03:04:05 all at once.
func threePairs(text, separator uint64) (a, b, c int, ok bool) {
	const zeros, separators = 0x3030_00_3030_00_3030, 0x0000_01_0000_01_0000
	const headroom, topBits = 0x7676_7f_7676_7f_7676, 0x8080_80_8080_80_8080 // a digit may be up to 9, a separator only 0
	digits := text ^ (zeros | separator*separators)
	pairs := digits*10 + digits>>8
	return int(byte(pairs)), int(byte(pairs >> 24)), int(byte(pairs >> 48)), (digits+headroom|digits)&topBits == 0
}

func commonDate(year, month, day int) (days int64, ok bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 28 && day > DaysInMonth(year, month) {
		return 0, false
	}
	return Days(year, month, day), true
}

const notDigits = 1 << 20 // too large for any field

func twoDigits(tens, ones byte) int {
	if !isDigit(tens) || !isDigit(ones) {
		return notDigits
	}
	return int(tens-'0')*10 + int(ones-'0')
}

func parseCommon(s string, order Order) (m moment, ok bool) {
	switch {
	case len(s) > 2 && (s[1] == '/' || s[2] == '/'):
		return parseSlashed(s, order)
	case len(s) == isoDateLength:
		m.days, ok = parseISODate(s)
		return m, ok
	case len(s) < isoTimestampLength:
		return m, false
	}
	t, ok := ParseISOTimestamp(s[:isoTimestampLength])
	if !ok {
		return m, false
	}
	m.days, m.micros = Split(t)
	m.hasClock = true
	if s = s[isoTimestampLength:]; s != "" && s[0] == '.' {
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

// parseSlashed reads 2/8/2015, with or without a time such as 0:01 or 11:43:40 PM.
func parseSlashed(s string, order Order) (m moment, ok bool) {
	month, s := numberBefore(s, '/')
	day, s := numberBefore(s, '/')
	if order == DayFirst {
		month, day = day, month
	}
	if len(s) < 4 {
		return m, false
	}
	if m.days, ok = commonDate(twoDigits(s[0], s[1])*100+twoDigits(s[2], s[3]), month, day); len(s) == 4 || s[4] != ' ' {
		return m, ok && len(s) == 4
	}
	hour, s := numberBefore(s[5:], ':')
	if len(s) < 2 {
		return m, false
	}
	minute, second := twoDigits(s[0], s[1]), 0
	if s = s[2:]; len(s) >= 3 && s[0] == ':' {
		second, s = twoDigits(s[1], s[2]), s[3:]
	}
	switch {
	case s == " AM" && hour <= 12:
		hour %= 12
	case s == " PM" && hour <= 12:
		hour = hour%12 + 12
	case s != "":
		return m, false
	}
	m.micros, m.hasClock = int64(hour*3600+minute*60+second)*MicrosPerSecond, true
	return m, ok && hour < 24 && minute < 60 && second < 60
}

// numberBefore reads one or two digits and the separator after them.
func numberBefore(s string, separator byte) (n int, rest string) {
	switch {
	case len(s) > 2 && s[2] == separator:
		return twoDigits(s[0], s[1]), s[3:]
	case len(s) > 1 && s[1] == separator:
		return twoDigits('0', s[0]), s[2:]
	}
	return notDigits, ""
}
