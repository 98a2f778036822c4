package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	times.register("age", "The first time less the second, in years, months and days. With one argument, today's midnight less that.",
		example{"age(timestamp '2024-03-05', timestamp '1990-12-25')", "33 years 2 mons 11 days"},
		takes(timestamp, timestamp).prepares(interval, age), takes(timestamptz, timestamptz).is(Stable).prepares(interval, age),
		takes(timestamp).is(Stable).prepares(interval, age), takes(timestamptz).is(Stable).prepares(interval, age))

	times.register("justify_hours", "Turns each 24 hours into a day.", example{"justify_hours('50 hours')", "2 days 02:00:00"}, justifying(true, false))
	times.register("justify_days", "Turns each 30 days into a month.", example{"justify_days('65 days')", "2 mons 5 days"}, justifying(false, true))
	times.register("justify_interval", "Does both, and gives all fields one sign.",
		example{"justify_interval('1 month -1 hour')", "29 days 23:00:00"}, justifying(true, true))

	times.register("date_add", "Adds an interval on the wall clock of the session's zone, or the one given.",
		example{"date_add(timestamptz '2024-03-30 12:00+00', '1 day', 'Europe/Paris')", "2024-03-31 11:00:00+00"}, shiftsInZone(keepSpan))
	times.register("date_subtract", "Subtracts an interval as `date_add` adds one.",
		example{"date_subtract(timestamptz '2024-03-31 12:00+00', '1 day', 'Europe/Paris')", "2024-03-30 13:00:00+00"}, shiftsInZone(datetime.NegateSpan))

	times.register("overlaps", "`(start, end) OVERLAPS (start, end)`. An end may be a length, and is not part of its period. "+
		"A NULL end gives NULL only if it matters.",
		example{`"overlaps"(date '2024-03-01', interval '1 week', date '2024-03-08', date '2024-03-09')`, "f"},
		overlapping(types.Time, types.Time, types.Time),
		over([]types.Kind{timestamp, timestamptz}, func(k types.Kind) []*Func {
			return slices.Concat(overlapping(k, k, k), overlapping(k, k, interval), overlapping(k, interval, k), overlapping(k, interval, interval))
		}))
}

// zoneOfFirst returns the zone whose wall clock shows a call's first argument.
func zoneOfFirst(site Site) *datetime.Zone {
	if site.Args[0].Kind == timestamptz {
		return datetime.NewZone(site.Env.Zone)
	}
	return datetime.NewZone(nil)
}

func age(site Site) Kernel {
	zone := zoneOfFirst(site)
	if len(site.Args) == 2 {
		return try2(func(a, b int64) (types.Pair, error) { return packed(zone.Age(a, b)) })
	}
	session := datetime.NewZone(site.Env.Zone)
	return try1(func(t int64) (types.Pair, error) {
		today := datetime.DateOf(session.ToWall(site.Env.TransactionStart))
		return packed(zone.Age(zone.ToUTC(today*datetime.MicrosPerDay), t))
	})
}

func justifying(hours, days bool) []*Func {
	return takes(interval).gives(interval, try1(func(p types.Pair) (types.Pair, error) { return packed(datetime.Justify(p.Span(), hours, days)) }))
}

func shiftsInZone(direct func(types.Span) (types.Span, error)) []*Func {
	shift := func(zone *datetime.Zone) stretch {
		return func(dst *vector.Vector, args []*vector.Vector, from, to int) (err error) {
			for row := from; row < to && err == nil; row++ {
				var s types.Span
				if s, err = direct(args[1].Pairs[row].Span()); err == nil {
					dst.Ints[row], err = zone.Add(args[0].Ints[row], s)
				}
			}
			return err
		}
	}
	return slices.Concat(
		takes(timestamptz, interval).is(Stable).prepares(timestamptz, func(site Site) Kernel { return shift(datetime.NewZone(site.Env.Zone)).kernel }),
		takes(timestamptz, interval, text).prepares(timestamptz, func(site Site) Kernel {
			return keyed(site, 2, func(name string) (stretch, error) {
				location, err := datetime.LoadZone(name)
				return shift(datetime.NewZone(location)), err
			}).kernel
		}))
}

// A period has its ends in order. If only one is known, that is the start.
type period struct {
	start, end int64
	known      int // ends that are not NULL
}

func periodAt(starts, ends *vector.Vector, row int, zone *datetime.Zone) (p period, err error) {
	isLength := ends.Type.Kind == interval
	switch noStart, noEnd := starts.IsNull(row), ends.IsNull(row); {
	case noStart && (noEnd || isLength):
		return p, nil
	case noStart:
		return period{start: ends.Ints[row], known: 1}, nil
	case noEnd:
		return period{start: starts.Ints[row], known: 1}, nil
	case isLength:
		p.end, err = zone.Add(starts.Ints[row], ends.Pairs[row].Span())
	default:
		p.end = ends.Ints[row]
	}
	return period{min(starts.Ints[row], p.end), max(starts.Ints[row], p.end), 2}, err
}

func (p period) overlaps(later period) (result, known bool) {
	if p.start > later.start {
		p, later = later, p
	}
	if p.known == 2 && later.known > 0 && p.start < later.start && later.start < p.end {
		return true, true
	}
	return p.start == later.start, p.known == 2 && later.known == 2
}

func overlapping(start, firstEnd, secondEnd types.Kind) []*Func {
	s := takes(start, firstEnd, start, secondEnd)
	if s.SeesNulls = true; start == timestamptz && (firstEnd == interval || secondEnd == interval) {
		s = s.is(Stable)
	}
	return s.prepares(boolean, func(site Site) Kernel {
		zone := zoneOfFirst(site)
		return func(dst *vector.Vector, args []*vector.Vector) error {
			for row := range dst.Len {
				var periods [2]period
				for i := range periods {
					var err error
					if periods[i], err = periodAt(args[2*i], args[2*i+1], row, zone); err != nil {
						return err
					}
				}
				result, known := periods[0].overlaps(periods[1])
				if dst.Ints[row] = bit(result); !known {
					dst.SetNull(row)
				}
			}
			return nil
		}
	})
}
