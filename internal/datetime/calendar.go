// Package datetime is PostgreSQL's calendar: its dates, timestamps, intervals and time zones.
//
// A date is days, and a timestamp is microseconds, since 1970-01-01 in the proleptic Gregorian calendar.
// Years are astronomical: year 0 is 1 BC. A function that returns an error accepts the infinities and checks
// the range of its result. Nothing here reads the clock, and only errors and zone look-ups allocate.
package datetime

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// The lengths of the units that never vary.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// The finite values. PostgreSQL's timestamps end 30 years later, because it counts from the year 2000.
const (
	MinDate      = -2_440_588    // 4714-11-24 BC, Julian day 0
	MaxDate      = 2_145_042_905 // 5874897-12-31
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (lastTimestampDay+1)*MicrosPerDay - 1

	lastTimestampDay = 106_751_981 // 294246-12-31
)

// The arithmetic counts from 1 March of a year long ago, so that it is unsigned and leap days come last.
const (
	daysPerEra  = 146_097 // 400 years
	shiftEras   = 1 << 23
	shiftYears  = 400 * shiftEras
	shiftedUnix = shiftEras*daysPerEra + 719_468
)

// The errors of arithmetic that leaves a type's range.
var (
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// Days returns the date of a year, a month from 1 to 12, and a day.
func Days(year, month, day int) int64 {
	y, m := uint64(year+shiftYears), uint64(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	return int64(y*365+y/4-y/100+y/400+(153*m-457)/5) + int64(day) - 1 - shiftedUnix
}

// Civil is the inverse of Days.
func Civil(days int64) (year, month, day int) {
	quarters := 4*uint64(days+shiftedUnix) + 3
	century, inCentury := quarters/daysPerEra, quarters%daysPerEra|3
	y, inYear := 100*century+inCentury/1461, inCentury%1461/4
	m := (5*inYear + 461) / 153
	day = int(inYear-(153*m-457)/5) + 1
	if m > 12 {
		y, m = y+1, m-12
	}
	return int(y) - shiftYears, int(m), day
}

// DaysInMonth returns the length of a month from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// Weekday returns 0 for a Sunday, up to 6 for a Saturday.
func Weekday(days int64) int { return int(floorMod(days+4, 7)) }

// ISOWeek returns the year and number of the ISO 8601 week that holds a date.
func ISOWeek(days int64) (year, week int) {
	thursday := monday(days) + 3
	year, _, _ = Civil(thursday)
	return year, int(thursday-Days(year, 1, 1))/7 + 1
}

func monday(days int64) int64 { return days - floorMod(days+3, 7) }

// IsFinite reports whether a date or timestamp is neither infinity.
func IsFinite(t int64) bool { return t != types.Infinity && t != types.NegInfinity }

// Split returns the date and the time of day of a finite timestamp.
func Split(t int64) (days, micros int64) {
	micros = floorMod(t, MicrosPerDay)
	return (t - micros) / MicrosPerDay, micros
}

// DateOf returns the date of a timestamp.
func DateOf(t int64) int64 {
	if !IsFinite(t) {
		return t
	}
	days, _ := Split(t)
	return days
}

// Midnight returns the timestamp at which a date begins.
func Midnight(days int64) (int64, error) {
	switch {
	case !IsFinite(days):
		return days, nil
	case days > lastTimestampDay:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")
	}
	return days * MicrosPerDay, nil
}

// PostgresEpoch is the date 2000-01-01, from which PostgreSQL counts.
const PostgresEpoch = 10_957

// Round keeps the given number of a timestamp's fractional digits. Halves go away from the year 2000,
// as they do in PostgreSQL.
func Round(t int64, digits int) int64 {
	if !IsFinite(t) {
		return t
	}
	const epoch = PostgresEpoch * MicrosPerDay
	return roundMicros(t-epoch, digits) + epoch
}

func roundMicros(micros int64, digits int) int64 {
	step := [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[min(digits, 6)]
	if micros < 0 {
		return (micros - step/2) / step * step
	}
	return (micros + step/2) / step * step
}

func checkTimestamp(t int64) (int64, error) {
	if t < MinTimestamp || t > MaxTimestamp {
		return 0, ErrTimestampRange
	}
	return t, nil
}

func floorMod(x, step int64) int64 {
	rest := x % step
	return rest + step&(rest>>63)
}
