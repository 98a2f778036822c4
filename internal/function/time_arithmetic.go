package function

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func init() {
	times.register("+", "Adds days to a date.", example{"date '2024-02-28' + 2", "2024-03-01"},
		takes(date, int4).gives(date, try2(addDays)), takes(int4, date).gives(date, swapped(try2(addDays))))
	times.register("+", "Adds an interval. Its months and days move the wall clock.",
		example{"date '2024-01-31' + interval '1 month'", "2024-02-29 00:00:00"},
		inSteps(0, shiftGrain, shifts(keepSpan)...), commuted(shifts(keepSpan)),
		takes(interval, interval).gives(interval, combineSpans(datetime.AddSpans)))
	times.register("-", "Subtracts days from a date, or counts the days between two.", example{"date '2024-03-01' - date '2024-02-01'", "29"},
		takes(date, int4).gives(date, try2(func(day, n int64) (int64, error) { return addDays(day, -n) })),
		takes(date, date).gives(int4, try2(daysBetween)))
	times.register("-", "Subtracts an interval, or negates one.", example{"date '2024-03-01' - interval '1 hour'", "2024-02-29 23:00:00"},
		inSteps(0, shiftGrain, shifts(datetime.NegateSpan)...),
		takes(interval, interval).gives(interval, combineSpans(datetime.SubtractSpans)),
		takes(interval).gives(interval, try1(func(p types.Pair) (types.Pair, error) { return packed(datetime.NegateSpan(p.Span())) })))
	times.register("-", "The time between two timestamps.", example{"timestamp '2024-03-02 06:00' - timestamp '2024-03-01'", "1 day 06:00:00"},
		over([]types.Kind{timestamp, timestamptz}, func(k types.Kind) []*Func {
			return takes(k, k).gives(interval, try2(func(a, b int64) (types.Pair, error) { return packed(datetime.Difference(a, b)) }))
		}))
	times.register("*", "Multiplies an interval.", example{"interval '1 hour' * 2.5", "02:30:00"},
		takes(interval, float8).gives(interval, try2(multiplySpan)), takes(float8, interval).gives(interval, swapped(try2(multiplySpan))))
	times.register("/", "Divides an interval.", example{"interval '1 day' / 4", "06:00:00"},
		takes(interval, float8).gives(interval, try2(divideSpan)))

	times.register("make_date", "The date with a year, month and day. Negative years are BC.", example{"make_date(2024, 2, 29)", "2024-02-29"},
		takes(int4, int4, int4).gives(date, try3(makeDate)))
	times.register("to_timestamp", "The instant some seconds after 1970-01-01 UTC.", example{"to_timestamp(86400.5)", "1970-01-02 00:00:00.5+00"},
		takes(float8).gives(timestamptz, try1(fromEpoch)))
	times.register("date", "The same as a cast to date.", example{"date(timestamp '2024-03-05 10:11')", "2024-03-05"},
		takes(date).gives(date, unchanged[int64]),
		over([]types.Kind{timestamp, timestamptz, text}, func(k types.Kind) []*Func {
			cast, volatility := conversion(k, date)
			if k == text {
				return takes(k).is(volatility).prepares(date, cast)
			}
			return inSteps(0, dayGrain, takes(k).is(volatility).prepares(date, cast)...)
		}))
	times.register("isfinite", "Whether a value is neither `infinity` nor `-infinity`.", example{"isfinite(date 'infinity')", "f"},
		over([]types.Kind{date, timestamp, timestamptz}, func(k types.Kind) []*Func {
			return takes(k).gives(boolean, each1(func(t int64) int64 { return bit(datetime.IsFinite(t)) }))
		}),
		takes(interval).gives(boolean, each1(func(p types.Pair) int64 { return bit(datetime.IsFiniteSpan(p.Span())) })))
}

func packed(s types.Span, err error) (types.Pair, error) { return s.Pair(), err }

func keepSpan(s types.Span) (types.Span, error) { return s, nil }

// shifts returns the overloads that move a date or timestamp by what direct makes of an interval.
func shifts(direct func(types.Span) (types.Span, error)) []*Func {
	shift := func(add func(int64, types.Span) (int64, error)) Kernel {
		return try2(func(t int64, p types.Pair) (int64, error) {
			s, err := direct(p.Span())
			if err != nil {
				return 0, err
			}
			return add(t, s)
		})
	}
	return slices.Concat(
		takes(date, interval).prepares(timestamp, func(Site) Kernel { return converting(0, timestamp, try1(datetime.Midnight), shift(datetime.Add)) }),
		takes(timestamp, interval).gives(timestamp, shift(datetime.Add)),
		takes(timestamptz, interval).is(Stable).prepares(timestamptz, func(site Site) Kernel { return shift(datetime.NewZone(site.Env.Zone).Add) }))
}

// shiftGrain lets a block's codes stand, where an interval moves all times alike.
func shiftGrain(site Site) grain {
	span, _ := constant[types.Pair](site, 1)
	switch {
	case span.Span().Months != 0 && site.Args[0].Kind == date:
		return grain{length: 1}
	case span.Span().Months != 0 || !isUTC(zoneOf(site, site.Result.Kind)):
		return grain{}
	case site.Args[0].Kind == date:
		return midnightGrain(site)
	}
	return grain{length: 1, rise: 1}
}

// commuted swaps the two arguments of overloads that do not look at their Site's arguments.
func commuted(overloads []*Func) []*Func {
	for _, f := range overloads {
		prepare := f.Prepare
		slices.Reverse(f.Args)
		f.Prepare = func(site Site) (Kernel, error) {
			kernel, err := prepare(site)
			return swapped(kernel), err
		}
	}
	return overloads
}

func combineSpans(combine func(a, b types.Span) (types.Span, error)) Kernel {
	return try2(func(a, b types.Pair) (types.Pair, error) { return packed(combine(a.Span(), b.Span())) })
}

func multiplySpan(p types.Pair, factor float64) (types.Pair, error) {
	return packed(datetime.MultiplySpan(p.Span(), factor))
}

func divideSpan(p types.Pair, divisor float64) (types.Pair, error) {
	if divisor == 0 {
		return p, errDivisionByZero
	}
	return packed(datetime.DivideSpan(p.Span(), divisor))
}

func addDays(day, n int64) (int64, error) {
	if !datetime.IsFinite(day) {
		return day, nil
	}
	if day += n; day < datetime.MinDate || day > datetime.MaxDate {
		return 0, datetime.ErrDateRange
	}
	return day, nil
}

func daysBetween(a, b int64) (int64, error) {
	if !datetime.IsFinite(a) || !datetime.IsFinite(b) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
}

func makeDate(year, month, day int64) (int64, error) {
	y := int(year + bit(year < 0))
	if year == 0 || month < 1 || month > 12 || day < 1 || int(day) > datetime.DaysInMonth(y, int(month)) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	days := datetime.Days(y, int(month), int(day))
	if days < datetime.MinDate || days > datetime.MaxDate {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range: %d-%02d-%02d", year, month, day)
	}
	return days, nil
}

func fromEpoch(seconds float64) (int64, error) {
	switch {
	case math.IsNaN(seconds):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return types.Infinity, nil
	case math.IsInf(seconds, -1):
		return types.NegInfinity, nil
	case seconds < datetime.MinTimestamp/datetime.MicrosPerSecond || seconds > datetime.MaxTimestamp/datetime.MicrosPerSecond:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: \"%.6g\"", seconds)
	}
	// Counting from PostgreSQL's epoch makes the product round as it does there.
	const epoch = datetime.PostgresEpoch * datetime.MicrosPerDay
	return int64(math.RoundToEven((seconds-epoch/datetime.MicrosPerSecond)*datetime.MicrosPerSecond)) + epoch, nil
}
