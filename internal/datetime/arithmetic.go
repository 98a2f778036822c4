package datetime

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
)

const daysPerMonth = 30 // where a fraction of a month has to become days

// The intervals that sort after and before all others.
var (
	InfiniteSpan    = types.Span{Months: math.MaxInt32, Days: math.MaxInt32, Micros: math.MaxInt64}
	NegInfiniteSpan = types.Span{Months: math.MinInt32, Days: math.MinInt32, Micros: math.MinInt64}
)

// IsFiniteSpan reports whether an interval is neither infinity.
func IsFiniteSpan(s types.Span) bool { return s != InfiniteSpan && s != NegInfiniteSpan }

func infiniteSpan(positive bool) types.Span {
	if positive {
		return InfiniteSpan
	}
	return NegInfiniteSpan
}

// A spanSum builds an interval in wide fields and remembers any overflow, so that it is checked once.
type spanSum struct {
	months, days, micros int64
	overflow             bool
}

func (s *spanSum) add(field *int64, n, scale int64) {
	product := n * scale
	sum := *field + product
	if scale != 0 && (product/scale != n || scale == -1 && n == math.MinInt64) || (sum > *field) != (product > 0) {
		s.overflow = true
	}
	*field = sum
}

// addFloat adds the whole part of x.
func (s *spanSum) addFloat(field *int64, x float64) {
	if x >= math.MinInt64 && x < math.MaxInt64 {
		s.add(field, int64(x), 1)
	} else {
		s.overflow = true
	}
}

func (s *spanSum) addSpan(other types.Span, sign int64) {
	s.add(&s.months, int64(other.Months), sign)
	s.add(&s.days, int64(other.Days), sign)
	s.add(&s.micros, other.Micros, sign)
}

func (s *spanSum) span() (types.Span, error) {
	span := types.Span{Months: int32(s.months), Days: int32(s.days), Micros: s.micros}
	if s.overflow || int64(span.Months) != s.months || int64(span.Days) != s.days || !IsFiniteSpan(span) {
		return types.Span{}, ErrIntervalRange
	}
	return span, nil
}

// AddSpans returns a + b.
func AddSpans(a, b types.Span) (types.Span, error) { return combine(a, b, 1) }

// SubtractSpans returns a - b.
func SubtractSpans(a, b types.Span) (types.Span, error) { return combine(a, b, -1) }

// NegateSpan returns -s.
func NegateSpan(s types.Span) (types.Span, error) { return combine(types.Span{}, s, -1) }

func combine(a, b types.Span, sign int64) (types.Span, error) {
	if !IsFiniteSpan(b) {
		b = infiniteSpan((b == InfiniteSpan) == (sign > 0))
		if !IsFiniteSpan(a) && a != b {
			return types.Span{}, ErrIntervalRange
		}
		return b, nil
	}
	if !IsFiniteSpan(a) {
		return a, nil
	}
	var sum spanSum
	sum.addSpan(a, 1)
	sum.addSpan(b, sign)
	return sum.span()
}

// MultiplySpan returns s * factor.
func MultiplySpan(s types.Span, factor float64) (types.Span, error) {
	if IsFiniteSpan(s) && !math.IsInf(factor, 0) {
		return scale(s, func(x float64) float64 { return x * factor })
	}
	rank, zero := s.Rank(), types.Span{}.Rank()
	if rank == zero || factor == 0 || math.IsNaN(factor) {
		return types.Span{}, ErrIntervalRange
	}
	positive := rank.Hi > zero.Hi || rank.Hi == zero.Hi && rank.Lo > zero.Lo
	return infiniteSpan(positive == (factor > 0)), nil
}

// DivideSpan returns s / divisor. The caller refuses a zero divisor.
func DivideSpan(s types.Span, divisor float64) (types.Span, error) {
	if !IsFiniteSpan(s) {
		return MultiplySpan(s, 1/divisor)
	}
	return scale(s, func(x float64) float64 { return x / divisor })
}

// scale applies f to each field. Fractions of months spill into days and fractions of days into time,
// each rounded to six places so that a third of three days is exactly one.
func scale(s types.Span, f func(float64) float64) (types.Span, error) {
	const secondsPerDay = MicrosPerDay / MicrosPerSecond
	round := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(f(float64(s.Months)))
	days, dayFraction := math.Modf(f(float64(s.Days)))
	spiltDays, spiltFraction := math.Modf(round(monthFraction * daysPerMonth))
	seconds := round((dayFraction + spiltFraction) * secondsPerDay)
	carry := math.Trunc(seconds / secondsPerDay)
	seconds -= carry * secondsPerDay

	var sum spanSum
	sum.addFloat(&sum.months, months)
	sum.addFloat(&sum.days, days+spiltDays+carry)
	sum.addFloat(&sum.micros, math.RoundToEven(f(float64(s.Micros))+float64(seconds*MicrosPerSecond)))
	return sum.span()
}

// Add returns t + s for a timestamp without time zone.
func Add(t int64, s types.Span) (int64, error) { return add(t, s, nil) }

// Add returns utc + s, where months and days move the wall clock and the rest is elapsed time.
func (z *Zone) Add(utc int64, s types.Span) (int64, error) { return add(utc, s, z) }

func add(t int64, s types.Span, z *Zone) (int64, error) {
	if !IsFiniteSpan(s) {
		if !IsFinite(t) && t != s.Micros {
			return 0, ErrTimestampRange
		}
		return s.Micros, nil // the infinite timestamp of the same sign
	}
	if !IsFinite(t) {
		return t, nil
	}
	for _, step := range [...]types.Span{{Months: s.Months}, {Days: s.Days}} {
		if step == (types.Span{}) {
			continue
		}
		if z != nil {
			t = z.ToWall(t)
		}
		days, micros := Split(t)
		days = addMonths(days, step.Months) + int64(step.Days)
		if days < MinDate || days > lastTimestampDay {
			return 0, ErrTimestampRange
		}
		if t = days*MicrosPerDay + micros; z != nil {
			t = z.ToUTC(t)
		}
	}
	if sum := t + s.Micros; (sum > t) == (s.Micros > 0) {
		return checkTimestamp(sum)
	}
	return 0, ErrTimestampRange
}

// addMonths keeps the day of the month, or takes the last day of a month that is too short.
func addMonths(days int64, n int32) int64 {
	if n == 0 {
		return days
	}
	year, month, day := Civil(days)
	months := int64(year*12+month-1) + int64(n)
	return min(firstOfMonth(months)+int64(day)-1, firstOfMonth(months+1)-1)
}

// Difference returns a - b for two timestamps of either kind, as days of 24 hours and a rest.
func Difference(a, b int64) (types.Span, error) {
	if !IsFinite(a) || !IsFinite(b) {
		if a == b {
			return types.Span{}, ErrIntervalRange
		}
		return infiniteSpan(a > b), nil
	}
	micros := a - b
	if (micros < 0) != (a < b) {
		return types.Span{}, ErrIntervalRange
	}
	return types.Span{Days: int32(micros / MicrosPerDay), Micros: micros % MicrosPerDay}, nil
}

// TruncateSpan drops the parts of an interval that are shorter than unit. For Week it keeps whole weeks of days.
func TruncateSpan(s types.Span, unit Unit) types.Span {
	switch length := units[unit]; {
	case !IsFiniteSpan(s):
	case length.months != 0:
		s = types.Span{Months: s.Months - s.Months%int32(length.months)}
	case length.days != 0:
		s.Days, s.Micros = s.Days-s.Days%int32(length.days), 0
	default:
		s.Micros -= s.Micros % length.micros
	}
	return s
}
