package datetime

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
)

// MakeSpan returns the interval of some months, days, minutes and seconds.
func MakeSpan(months, days, minutes int64, seconds float64) (types.Span, error) {
	sum := spanSum{months: months, days: days}
	sum.add(&sum.micros, minutes, MicrosPerMinute)
	sum.addFloat(&sum.micros, math.RoundToEven(seconds*MicrosPerSecond))
	return sum.span()
}

// Age returns a - b in months, days and time, by z's wall clock. A month that has to be broken up has the
// length of the earlier time's.
func (z *Zone) Age(a, b int64) (types.Span, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return Difference(a, b)
	}
	lateDate, lateMicros := Split(z.ToWall(max(a, b)))
	earlyDate, earlyMicros := Split(z.ToWall(min(a, b)))
	year, month, earlyDay := Civil(earlyDate)
	_, _, lateDay := Civil(lateDate)
	s := types.Span{Months: int32(MonthOf(lateDate) - MonthOf(earlyDate)), Days: int32(lateDay - earlyDay), Micros: lateMicros - earlyMicros}
	if s.Micros < 0 {
		s.Days, s.Micros = s.Days-1, s.Micros+MicrosPerDay
	}
	if s.Days < 0 {
		s.Months, s.Days = s.Months-1, s.Days+int32(DaysInMonth(year, month))
	}
	if a < b {
		return NegateSpan(s)
	}
	return s, nil
}

// Justify turns each 24 hours into a day, or each 30 days into a month, or both. The fields that it
// balances end with one sign.
func Justify(s types.Span, hours, days bool) (types.Span, error) {
	if !IsFiniteSpan(s) {
		return s, nil
	}
	sum := spanSum{months: int64(s.Months), days: int64(s.Days), micros: s.Micros}
	if hours && days {
		sum.months, sum.days = 0, sum.days+sum.months*daysPerMonth
	}
	if hours {
		sum.days, sum.micros = carry(sum.days, sum.micros, MicrosPerDay)
	}
	if days {
		sum.months, sum.days = carry(sum.months, sum.days, daysPerMonth)
	}
	return sum.span()
}

func carry(large, small, ratio int64) (int64, int64) {
	switch large, small = large+small/ratio, small%ratio; {
	case large > 0 && small < 0:
		return large - 1, small + ratio
	case large < 0 && small > 0:
		return large + 1, small - ratio
	default:
		return large, small
	}
}
