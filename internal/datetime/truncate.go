package datetime

// A Unit is a length of time that a timestamp can be truncated to.
type Unit uint8

// The units, shortest first.
const (
	Microsecond Unit = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

// units gives each unit's length in the one interval field that holds it.
var units = [...]struct{ micros, days, months int64 }{
	Microsecond: {micros: 1},
	Millisecond: {micros: 1000},
	Second:      {micros: MicrosPerSecond},
	Minute:      {micros: MicrosPerMinute},
	Hour:        {micros: MicrosPerHour},
	Day:         {days: 1},
	Week:        {days: 7},
	Month:       {months: 1},
	Quarter:     {months: 3},
	Year:        {months: 12},
	Decade:      {months: 120},
	Century:     {months: 1200},
	Millennium:  {months: 12000},
}

var unitNames = byWord(map[Unit]string{
	Microsecond: "us usec usecs usecond useconds microsecon microsecond microseconds",
	Millisecond: "ms msec msecs msecond mseconds millisecon millisecond milliseconds",
	Second:      "s sec secs second seconds",
	Minute:      "m min mins minute minutes",
	Hour:        "h hr hrs hour hours",
	Day:         "d day days",
	Week:        "w week weeks",
	Month:       "mon mons month months",
	Quarter:     "qtr quarter",
	Year:        "y yr yrs year years",
	Decade:      "dec decs decade decades",
	Century:     "c cent century centuries",
	Millennium:  "mil mils millennia millennium millenniums",
})

// ParseUnit finds a unit by any of PostgreSQL's spellings, in any case.
func ParseUnit(name string) (Unit, bool) { return lookUp(unitNames, name) }

// A Bucket is the result of a truncation. Every timestamp in [From, To) has the same Start, so a caller
// can keep the bucket for the rows that follow. The zero Bucket holds nothing.
type Bucket struct{ Start, From, To int64 }

// Truncate is date_trunc for a timestamp without time zone. An infinity is its own Start.
func Truncate(t int64, unit Unit) Bucket {
	if !IsFinite(t) {
		return Bucket{Start: t}
	}
	length := units[unit]
	if length.micros != 0 {
		start := t - floorMod(t, length.micros)
		return Bucket{start, start, start + length.micros}
	}
	first, _ := Split(t)
	if unit == Week {
		first = monday(first)
	}
	next := first + length.days
	if length.months != 0 {
		year, month, _ := Civil(first)
		months := int64(year*12 + month - 1)
		if unit >= Century { // these begin with the year 1, where decades begin with 0
			months -= floorMod(months-12, length.months)
		} else {
			months -= floorMod(months, length.months)
		}
		first, next = firstOfMonth(months), firstOfMonth(months+length.months)
	}
	return Bucket{first * MicrosPerDay, first * MicrosPerDay, min(next, lastTimestampDay+1) * MicrosPerDay}
}

// firstOfMonth returns the date that is a number of months after the start of year 0.
func firstOfMonth(months int64) int64 {
	month := floorMod(months, 12)
	return Days(int((months-month)/12), int(month)+1, 1)
}

// Truncate is date_trunc for a timestamp with time zone. A bucket's range stops at a clock change.
func (z *Zone) Truncate(utc int64, unit Unit) Bucket {
	if !IsFinite(utc) {
		return Bucket{Start: utc}
	}
	offset := z.Offset(utc)
	wall := Truncate(utc+offset, unit)
	b := Bucket{wall.Start - offset, max(wall.From-offset, z.from), min(wall.To-offset, z.to)}
	if unit >= Day {
		b.Start = z.ToUTC(wall.Start)
	}
	return b
}
