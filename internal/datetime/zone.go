package datetime

import (
	"cmp"
	"iter"
	"math"
	"time"
)

// A Zone converts between UTC and a location's wall clock. It remembers the offsets that it has looked up,
// so it is for one goroutine.
type Zone struct {
	location *time.Location
	period   // the last one used
	misses   int
	periods  *[periodSlots][2]period // by fortnight, roughly; made only once times prove to be scattered
}

// A period is a stretch of time, [from, to), with one offset.
type period struct{ from, to, offset int64 }

func (p period) holds(utc int64) bool { return p.from <= utc && utc < p.to }

const (
	periodSlots    = 1024 // 35 years' worth
	periodShift    = 40
	missesForTable = 32
)

// NewZone returns a Zone for a location. Nil means UTC.
func NewZone(location *time.Location) *Zone {
	if location == nil {
		location = time.UTC
	}
	return &Zone{location: location}
}

// Offset returns how many microseconds the wall clock is ahead of UTC at a finite instant.
func (z *Zone) Offset(utc int64) int64 {
	if !z.holds(utc) {
		z.seek(utc)
	}
	return z.offset
}

func (z *Zone) seek(utc int64) {
	if z.periods == nil {
		if z.period, z.misses = periodAt(z.location, utc), z.misses+1; z.misses == missesForTable {
			z.periods = new([periodSlots][2]period)
		}
		return
	}
	slot := &z.periods[uint64(utc>>periodShift)%periodSlots]
	if !slot[0].holds(utc) { // the slot of a clock change needs the periods on both sides
		if slot[0], slot[1] = slot[1], slot[0]; !slot[0].holds(utc) {
			slot[0] = periodAt(z.location, utc)
		}
	}
	z.period = slot[0]
}

func periodAt(location *time.Location, utc int64) period {
	t := time.UnixMicro(utc).In(location)
	_, seconds := t.Zone()
	p := period{math.MinInt64, math.MaxInt64, int64(seconds) * MicrosPerSecond}
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		p.from = start.UnixMicro()
	}
	if !end.IsZero() && end.Unix() < math.MaxInt64/MicrosPerSecond {
		if p.to = end.UnixMicro(); p.to <= utc { // package time ends some leap years a day early
			p.to = (DateOf(utc) + 1) * MicrosPerDay
		}
	}
	return p
}

// Offsets yields each offset that a location has in [from, to), after the instant from which it holds there.
func Offsets(location *time.Location, from, to int64) iter.Seq2[int64, int64] {
	return func(yield func(start, offset int64) bool) {
		for from < to {
			p := periodAt(cmp.Or(location, time.UTC), from)
			if !yield(from, p.offset) {
				return
			}
			from = p.to
		}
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
