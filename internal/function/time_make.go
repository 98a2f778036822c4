package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	parts := []types.Kind{int4, int4, int4, int4, int4, float8}
	times.register("make_timestamp", "The timestamp with a year, month, day, hour, minute and second.",
		example{"make_timestamp(2024, 2, 29, 8, 15, 23.5)", "2024-02-29 08:15:23.5"},
		takes(parts...).prepares(timestamp, func(Site) Kernel { return makeTimestamps(datetime.NewZone(nil)).kernel }))
	times.register("make_timestamptz", "`make_timestamp` on the wall clock of the session's zone, or the one given.",
		example{"make_timestamptz(2024, 7, 1, 12, 0, 0, 'Europe/Paris')", "2024-07-01 10:00:00+00"},
		takes(parts...).is(Stable).prepares(timestamptz, func(site Site) Kernel { return makeTimestamps(datetime.NewZone(site.Env.Zone)).kernel }),
		takes(append(parts, text)...).prepares(timestamptz, func(site Site) Kernel {
			return keyed(site, len(parts), func(name string) (stretch, error) {
				location, err := datetime.LiteralZone(name)
				return makeTimestamps(datetime.NewZone(location)), err
			}).kernel
		}))

	var intervals []*Func
	for n, all := 0, slices.Insert(parts, 0, int4); n <= len(all); n++ {
		intervals = append(intervals, takes(all[:n]...).gives(interval, makeIntervals)...)
	}
	times.register("make_interval", "The interval of some `years`, `months`, `weeks`, `days`, `hours`, `mins` and `secs`.",
		example{"make_interval(1, 2, 0, 3, 4)", "1 year 2 mons 3 days 04:00:00"}, intervals)
}

func makeTimestamps(zone *datetime.Zone) stretch {
	return func(dst *vector.Vector, args []*vector.Vector, from, to int) error {
		for row := from; row < to; row++ {
			day, err := makeDate(args[0].Ints[row], args[1].Ints[row], args[2].Ints[row])
			if err != nil {
				return err
			}
			clock, err := makeTimeOfDay(args[3].Ints[row], args[4].Ints[row], args[5].Floats[row])
			if err != nil {
				return err
			}
			midnight, err := datetime.Midnight(day)
			if err == nil {
				dst.Ints[row], err = checkTimestamp(zone.ToUTC(midnight + clock))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func makeIntervals(dst *vector.Vector, args []*vector.Vector) (err error) {
	for row := 0; row < dst.Len && err == nil; row++ {
		var n [6]int64
		var seconds float64
		for i, arg := range args {
			if i < len(n) {
				n[i] = arg.Ints[row]
			} else {
				seconds = arg.Floats[row]
			}
		}
		months, days := 12*n[0], 7*n[2]
		if months != int64(int32(months)) || days != int64(int32(days)) {
			return datetime.ErrIntervalRange
		}
		dst.Pairs[row], err = packed(datetime.MakeSpan(months+n[1], days+n[3], 60*n[4]+n[5], seconds))
	}
	return err
}
