package datetime

import (
	"strconv"

	"github.com/millrace-db/millrace/internal/types"
)

// AppendDate prints a date as PostgreSQL does with DateStyle ISO.
func AppendDate(dst []byte, days int64) []byte {
	if !IsFinite(days) {
		return appendInfinity(dst, days > 0)
	}
	return appendEra(appendCivil(dst, days), days)
}

// AppendTimestamp prints a timestamp without time zone.
func AppendTimestamp(dst []byte, t int64) []byte {
	if !IsFinite(t) {
		return appendInfinity(dst, t > 0)
	}
	days, micros := Split(t)
	return appendEra(appendClock(append(appendCivil(dst, days), ' '), uint64(micros)), days)
}

// AppendTimestamp prints a timestamp with time zone, on z's wall clock.
func (z *Zone) AppendTimestamp(dst []byte, utc int64) []byte {
	if !IsFinite(utc) {
		return appendInfinity(dst, utc > 0)
	}
	offset := z.Offset(utc)
	days, micros := Split(utc + offset)
	dst = appendClock(append(appendCivil(dst, days), ' '), uint64(micros))
	return appendEra(appendOffset(dst, offset), days)
}

// AppendInterval prints an interval as PostgreSQL does with IntervalStyle postgres.
func AppendInterval(dst []byte, s types.Span) []byte {
	if !IsFiniteSpan(s) {
		return appendInfinity(dst, s == InfiniteSpan)
	}
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for i, n := range [...]int32{s.Months / 12, s.Months % 12, s.Days} {
		if n == 0 {
			continue
		}
		begin(n < 0)
		dst = append(strconv.AppendUint(dst, magnitude(int64(n)), 10), [...]string{" year", " mon", " day"}[i]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if s.Micros != 0 || len(dst) == start {
		begin(s.Micros < 0)
		dst = appendClock(dst, magnitude(s.Micros))
	}
	return dst
}

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

func appendInfinity(dst []byte, positive bool) []byte {
	if !positive {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendCivil(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	y := uint64(max(year, 1-year))
	dst = appendPadded(appendPadded(dst, y/100), y%100)
	dst = appendPadded(append(dst, '-'), uint64(month))
	return appendPadded(append(dst, '-'), uint64(day))
}

func appendEra(dst []byte, days int64) []byte {
	if days < Days(1, 1, 1) {
		return append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/MicrosPerSecond, micros%MicrosPerSecond
	dst = appendPadded(dst, seconds/3600)
	dst = appendPadded(append(dst, ':'), seconds/60%60)
	dst = appendPadded(append(dst, ':'), seconds%60)
	if fraction != 0 {
		dst = append(dst, '.')
	}
	for ; fraction != 0; fraction = fraction % 1e5 * 10 {
		dst = append(dst, '0'+byte(fraction/1e5))
	}
	return dst
}

func appendOffset(dst []byte, offset int64) []byte {
	sign, seconds := byte('+'), magnitude(offset)/MicrosPerSecond
	if offset < 0 {
		sign = '-'
	}
	dst = appendPadded(append(dst, sign), seconds/3600)
	if seconds%3600 != 0 {
		dst = appendPadded(append(dst, ':'), seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendPadded(append(dst, ':'), seconds%60)
	}
	return dst
}

// appendPadded prints at least two digits.
func appendPadded(dst []byte, n uint64) []byte {
	if n >= 100 {
		return strconv.AppendUint(dst, n, 10)
	}
	return append(dst, '0'+byte(n/10), '0'+byte(n%10))
}
