package datetime

import (
	"math"
	"time"
)

// A Zone converts between UTC and a location's wall clock. It remembers the stretch of time over which the
// last offset holds, so it is for one goroutine.
type Zone struct {
	location *time.Location
	from, to int64 // the offset holds in [from, to)
	offset   int64
}

// NewZone returns a Zone for a location. Nil means UTC.
func NewZone(location *time.Location) *Zone {
	if location == nil {
		location = time.UTC
	}
	return &Zone{location: location}
}

// Offset returns how many microseconds the wall clock is ahead of UTC at a finite instant.
func (z *Zone) Offset(utc int64) int64 {
	if utc < z.from || utc >= z.to {
		z.seek(utc)
	}
	return z.offset
}

func (z *Zone) seek(utc int64) {
	t := time.UnixMicro(utc).In(z.location)
	_, seconds := t.Zone()
	z.from, z.to, z.offset = math.MinInt64, math.MaxInt64, int64(seconds)*MicrosPerSecond
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		z.from = start.UnixMicro()
	}
	if !end.IsZero() && end.Unix() < math.MaxInt64/MicrosPerSecond {
		z.to = max(end.UnixMicro(), utc+1) // package time ends some leap years a day early
	}
}

// ToWall returns what the wall clock shows at an instant. The infinities pass through.
func (z *Zone) ToWall(utc int64) int64 {
	if !IsFinite(utc) {
		return utc
	}
	return utc + z.Offset(utc)
}

// ToUTC returns the instant at which the wall clock shows a time. The infinities pass through.
// A time that a clock change skips takes the offset from before it, and one that it repeats the offset after.
func (z *Zone) ToUTC(wall int64) int64 {
	if !IsFinite(wall) {
		return wall
	}
	before := z.Offset(wall - MicrosPerDay)
	if wall+MicrosPerDay < z.to {
		return wall - before
	}
	if after := z.Offset(wall + MicrosPerDay); z.Offset(wall-after) == after {
		return wall - after
	}
	return wall - before
}
