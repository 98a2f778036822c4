package datetime

// A MonthGrid cuts time into buckets of a number of months.
type MonthGrid struct {
	Width  int64 // at least 1
	Origin int64 // a month in which a bucket begins, as MonthOf counts
	Shift  int64 // microseconds from the first of its month to the start of a bucket
}

// MonthOf returns the number of months from the start of year 0 to a date.
func MonthOf(days int64) int64 {
	year, month, _ := Civil(days)
	return int64(year*12 + month - 1)
}

// Bucket finds the bucket of a finite instant, by z's wall clock. Its range stops at a clock change, and its
// Start is below MinTimestamp if it is out of range.
func (g MonthGrid) Bucket(z *Zone, utc int64) Bucket {
	offset := z.Offset(utc)
	days, micros := Split(utc + offset)
	shiftDays, shiftMicros := Split(g.Shift)
	if days -= shiftDays; micros < shiftMicros {
		days--
	}
	month := MonthOf(days)
	month -= floorMod(month-g.Origin, g.Width)
	edge := func(month int64) int64 {
		return min(max(firstOfMonth(month)+shiftDays, MinDate-2), lastTimestampDay+2)*MicrosPerDay + shiftMicros
	}
	from, to := max(edge(month)-offset, z.from), min(edge(month+g.Width)-offset, z.to)
	return Bucket{z.ToUTC(edge(month)), from, to}
}

// Since returns the instant, no later than utc, at which the wall clock showed a time. If a clock change
// repeats that time, it is the showing on utc's side of the change.
func (z *Zone) Since(wall, utc int64) int64 {
	own := wall - z.Offset(utc)
	if z.holds(own) {
		return own
	}
	if start := z.ToUTC(wall); start <= utc {
		return start
	}
	return own
}
