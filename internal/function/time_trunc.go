package function

import (
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func init() {
	times.register("date_trunc", "Rounds down to a unit from `microsecond` to `millennium`, in the session's zone or the one given.",
		example{"date_trunc('month', timestamp '2024-03-05 10:11')", "2024-03-01 00:00:00"},
		inSteps(1, truncationGrain, slices.Concat(
			takes(text, timestamp).prepares(timestamp, func(site Site) Kernel { return truncation(site, time.UTC).kernel }),
			takes(text, timestamptz).is(Stable).prepares(timestamptz, func(site Site) Kernel { return truncation(site, site.Env.Zone).kernel }),
			takes(text, timestamptz, text).prepares(timestamptz, func(site Site) Kernel {
				return keyed(site, 2, func(name string) (stretch, error) {
					location, err := datetime.LoadZone(name)
					return truncation(site, location), err
				}).kernel
			}))...),
		takes(text, interval).prepares(interval, func(site Site) Kernel { return keyed(site, 0, truncateSpans).kernel }))
}

// leastLength is the length of each unit up to a week, and a bound for the longer ones.
func leastLength(unit datetime.Unit) int64 {
	return [...]int64{
		datetime.Microsecond: 1,
		datetime.Millisecond: 1000,
		datetime.Second:      datetime.MicrosPerSecond,
		datetime.Minute:      datetime.MicrosPerMinute,
		datetime.Hour:        datetime.MicrosPerHour,
		datetime.Day:         datetime.MicrosPerDay,
		datetime.Week:        7 * datetime.MicrosPerDay,
		datetime.Month:       28 * datetime.MicrosPerDay,
	}[min(unit, datetime.Month)]
}

func unitNotRecognized(name string, k types.Kind) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "unit \"%s\" not recognized for type %s", strings.ToLower(name), k)
}

func unitNotSupported(name string, k types.Kind) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "unit \"%s\" not supported for type %s", strings.ToLower(name), k)
}

func truncation(site Site, location *time.Location) stretch {
	return keyed(site, 0, func(name string) (stretch, error) {
		unit, known := datetime.ParseUnit(name)
		if !known {
			return nil, unitNotRecognized(name, site.Result.Kind).WithHint("The units run from microsecond to millennium.")
		}
		isEven := datetime.Microsecond < unit && unit < datetime.Month
		if isEven && isUTC(location) {
			return onArgument(1, truncateEvenly(unit)), nil
		}
		zone := datetime.NewZone(location)
		cache := newBucketCache(unit, func(t int64) datetime.Bucket { return zone.Truncate(t, unit) })
		return onArgument(1, func(dst, ts []int64) error {
			if isEven && !cache.hasRoomFor(ts) {
				return truncateScattered(dst, ts, unit, zone)
			}
			return cache.lookUp(dst, ts)
		}), nil
	})
}

// truncationGrain leaves a bad unit or zone for the kernel to report.
func truncationGrain(site Site) (g grain) {
	name, _ := constant[string](site, 0)
	unit, _ := datetime.ParseUnit(name)
	if zone, given := constant[string](site, 2); given {
		g.zone, _ = datetime.LoadZone(zone)
	} else {
		g.zone = zoneOf(site, site.Result.Kind)
	}
	if g.length = leastLength(min(unit, datetime.Day)); unit < datetime.Month && isUTC(g.zone) {
		g.length, g.rise = leastLength(unit), leastLength(unit)
	}
	return g
}

const firstMonday = 4 * datetime.MicrosPerDay

// truncateScattered is for more buckets of one length than a cache holds.
func truncateScattered(dst, ts []int64, unit datetime.Unit, zone *datetime.Zone) error {
	grid := newEvenGrid(leastLength(unit), firstMonday, 0)
	if unit >= datetime.Day {
		return grid.roundInZone(dst, ts, zone)
	}
	for i, t := range ts[:len(dst)] {
		if dst[i] = t; datetime.IsFinite(t) {
			dst[i] -= grid.excess(t + zone.Offset(t))
		}
	}
	return nil
}

// truncateEvenly is for buckets of one length, which a multiplication finds faster than any cache.
func truncateEvenly(unit datetime.Unit) func(dst, ts []int64) error {
	length, origin := newDivisor(leastLength(unit)), int64(0)
	if unit == datetime.Week {
		origin = firstMonday
	}
	return func(dst, ts []int64) error {
		length, origin := length, origin
		for i, t := range ts[:len(dst)] {
			if datetime.IsFinite(t) {
				t = length.floor(t-origin)*length.value + origin
			}
			dst[i] = t
		}
		return nil
	}
}

func truncateSpans(name string) (stretch, error) {
	unit, known := datetime.ParseUnit(name)
	switch {
	case !known:
		return nil, unitNotRecognized(name, interval)
	case unit == datetime.Week:
		return nil, unitNotSupported(name, interval).WithDetail("Months usually have fractional weeks.")
	}
	return onArgument(1, func(dst, spans []types.Pair) error {
		for i, p := range spans {
			dst[i] = datetime.TruncateSpan(p.Span(), unit).Pair()
		}
		return nil
	}), nil
}

// A bucketCache remembers a function of time that is constant over calendar buckets, for rows in any order.
// It cuts time into windows of 2^shift microseconds, shorter than a bucket, so that a window meets at most two
// buckets (clock changes apart) and a row's slot follows from its bits. Months fit for 71 years.
type bucketCache struct {
	shift   uint8
	compute func(t int64) datetime.Bucket // with the function's value as the Start
	slots   [1024]window
}

// A window holds the values for [from, split) and [split, to).
type window struct {
	from, split, to int64
	values          [2]int64
}

func newBucketCache(unit datetime.Unit, compute func(t int64) datetime.Bucket) *bucketCache {
	return &bucketCache{shift: uint8(bits.Len64(uint64(leastLength(unit))) - 1), compute: compute}
}

// hasRoomFor reports whether the times are so close together that no two of their windows share a slot.
func (c *bucketCache) hasRoomFor(ts []int64) bool {
	first, last := kernel.MinMaxInt(ts)
	return uint64(last-first)>>c.shift < uint64(len(c.slots))
}

func (c *bucketCache) lookUp(dst, ts []int64) error {
	shift := c.shift & 63
	for i, t := range ts[:len(dst)] {
		w := &c.slots[uint64(t>>shift)%uint64(len(c.slots))]
		if t < w.from || t >= w.to {
			if !datetime.IsFinite(t) {
				dst[i] = t
				continue
			}
			if *w = c.windowAt(t); w.values[bit(t >= w.split)] < datetime.MinTimestamp {
				*w = window{}
				return datetime.ErrTimestampRange
			}
		}
		dst[i] = w.values[bit(t >= w.split)]
	}
	return nil
}

func (c *bucketCache) windowAt(t int64) window {
	first := c.compute(t)
	second := first
	switch sameWindow := func(other int64) bool { return other>>c.shift == t>>c.shift }; {
	case sameWindow(first.From-1) && first.From > datetime.MinTimestamp:
		first = c.compute(first.From - 1)
	case sameWindow(first.To) && first.To <= datetime.MaxTimestamp:
		second = c.compute(first.To)
	}
	return window{first.From, first.To, second.To, [2]int64{first.Start, second.Start}}
}
