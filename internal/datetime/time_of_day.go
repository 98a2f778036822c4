package datetime

import "strings"

// ParseTime reads a time of day, up to 24:00, as microseconds. A date before it and a zone after it are checked
// and dropped.
func ParseTime(s string, order Order) (int64, error) {
	l := lexer{text: s}
	first, second := l.next(), l.next()
	if strings.EqualFold(first.text, "allballs") && second.kind == endToken {
		return 0, nil
	}
	d := decoder{order: order}
	if first.kind != compoundToken || second.kind != clockToken {
		d.seen, d.year, d.month, d.day = dateParts, 2000, 1, 1
	}
	m, err := d.decode(s)
	switch {
	case err != nil:
	case !m.hasClock:
		err = errSyntax
	case m.micros > MicrosPerDay, d.clock.minute > 59, d.clock.second > 60:
		err = errField
	}
	if err != nil {
		return 0, explain(err, "time", s)
	}
	return m.micros, nil
}

// AppendTime prints a time of day.
func AppendTime(dst []byte, micros int64) []byte { return appendClock(dst, uint64(micros)) }

// RoundTime keeps the given number of a time of day's fractional digits.
func RoundTime(micros int64, digits int) int64 { return roundMicros(micros, digits) }
