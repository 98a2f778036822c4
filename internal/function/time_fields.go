package function

import (
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// A moment is a finite time on a wall clock that is offset microseconds ahead of UTC.
type moment struct{ days, micros, offset int64 }

// What a type must have for a field to be taken from it.
const (
	calendar = iota
	clock
	zoneOffset
)

// A field is something that extract takes from a time.
type field struct {
	needs         int
	grows         bool          // with time, and never starts over
	unit          datetime.Unit // that it counts, if any
	scale         int
	cycle         int64                            // the count of its values, if they run from zero in steps of one length
	ofMoment      func(moment) int64               // the coefficient
	exactOfMoment func(moment) numeric.Decimal     // instead, where the scale varies
	ofDate        func(moment) int64               // instead, for a date; of scale 0
	ofSpan        func(types.Span) numeric.Decimal // nil if intervals lack it
}

var unitFields = [...]field{
	datetime.Microsecond: secondsField(0),
	datetime.Millisecond: secondsField(3),
	datetime.Second:      secondsField(6),
	datetime.Minute: {
		needs: clock, cycle: 60,
		ofMoment: func(m moment) int64 { return m.micros / datetime.MicrosPerMinute % 60 },
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Micros / datetime.MicrosPerMinute % 60) },
	},
	datetime.Hour: {
		needs: clock, cycle: 24,
		ofMoment: func(m moment) int64 { return m.micros / datetime.MicrosPerHour },
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Micros / datetime.MicrosPerHour) },
	},
	datetime.Day: {
		ofMoment: func(m moment) int64 { _, _, day := datetime.Civil(m.days); return int64(day) },
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Days) },
	},
	datetime.Week: {
		ofMoment: func(m moment) int64 { _, week := datetime.ISOWeek(m.days); return int64(week) },
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Days / 7) },
	},
	datetime.Month: {
		ofMoment: moment.month,
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Months % 12) },
	},
	datetime.Quarter: {
		ofMoment: func(m moment) int64 { return (m.month() + 2) / 3 },
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Months%12/3 + (s.Months>>31 | 1)) },
	},
	datetime.Year:       yearsField(1, func(year int64) int64 { return ordinal(year, 1) }),
	datetime.Decade:     yearsField(10, func(year int64) int64 { return (year - 9*bit(year < 0)) / 10 }),
	datetime.Century:    yearsField(100, func(year int64) int64 { return ordinal(year, 100) }),
	datetime.Millennium: yearsField(1000, func(year int64) int64 { return ordinal(year, 1000) }),
}

var otherFields = map[string]field{
	"dow":    {cycle: 7, ofMoment: func(m moment) int64 { return int64(datetime.Weekday(m.days)) }},
	"isodow": {ofMoment: func(m moment) int64 { return int64(datetime.Weekday(m.days-1) + 1) }},
	"doy":    {ofMoment: func(m moment) int64 { return m.days - datetime.Days(int(m.year()), 1, 1) + 1 }},
	"isoyear": {grows: true, ofMoment: func(m moment) int64 {
		year, _ := datetime.ISOWeek(m.days)
		return ordinal(int64(year), 1)
	}},
	"epoch": {
		grows: true, scale: 6,
		ofMoment: func(m moment) int64 { return m.days*datetime.MicrosPerDay + m.micros - m.offset },
		ofDate:   func(m moment) int64 { return m.days * secondsPerDay },
		ofSpan:   secondsInSpan,
	},
	"julian":          {grows: true, exactOfMoment: julianDay, ofDate: func(m moment) int64 { return m.days - datetime.MinDate }},
	"timezone":        {needs: zoneOffset, ofMoment: func(m moment) int64 { return m.offset / datetime.MicrosPerSecond }},
	"timezone_hour":   {needs: zoneOffset, ofMoment: func(m moment) int64 { return m.offset / datetime.MicrosPerHour }},
	"timezone_minute": {needs: zoneOffset, ofMoment: func(m moment) int64 { return m.offset / datetime.MicrosPerMinute % 60 }},
}

const secondsPerDay = datetime.MicrosPerDay / datetime.MicrosPerSecond

func whole[T int32 | int64](n T) numeric.Decimal { return numeric.New(int64(n), 0) }

func (m moment) year() int64 {
	year, _, _ := datetime.Civil(m.days)
	return int64(year)
}

func (m moment) month() int64 {
	_, month, _ := datetime.Civil(m.days)
	return int64(month)
}

func secondsField(scale int) field {
	return field{
		needs: clock, scale: scale,
		ofMoment: func(m moment) int64 { return m.micros % datetime.MicrosPerMinute },
		ofSpan:   func(s types.Span) numeric.Decimal { return numeric.New(s.Micros%datetime.MicrosPerMinute, scale) },
	}
}

func yearsField(length int32, ofYear func(year int64) int64) field {
	return field{
		grows:    true,
		ofMoment: func(m moment) int64 { return ofYear(m.year()) },
		ofSpan:   func(s types.Span) numeric.Decimal { return whole(s.Months / 12 / length) },
	}
}

// ordinal numbers periods of years from 1 AD forwards and from 1 BC backwards. There is no period 0.
func ordinal(year, length int64) int64 {
	if year > 0 {
		return (year + length - 1) / length
	}
	return year/length - 1
}

// secondsInSpan counts a year as 365.25 days and any further month as 30.
func secondsInSpan(s types.Span) numeric.Decimal {
	quarterDays := 1461*int64(s.Months/12) + 120*int64(s.Months%12) + 4*int64(s.Days)
	seconds, _ := whole(quarterDays * (secondsPerDay / 4)).Add(numeric.New(s.Micros, 6)) // far from overflow
	return seconds
}

func julianDay(m moment) numeric.Decimal {
	fraction, _ := whole(m.micros).Div(whole[int64](datetime.MicrosPerDay)) // far from overflow
	day, _ := fraction.Add(whole(m.days - datetime.MinDate))
	return day
}
