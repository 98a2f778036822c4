package function

import (
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func init() {
	times.register("timezone", "`AT TIME ZONE`: converts between an instant and the wall clock of a zone or offset.",
		example{"timestamptz '2024-07-01 12:00+00' AT TIME ZONE 'Europe/Paris'", "2024-07-01 14:00:00"},
		takes(text, timestamptz).prepares(timestamp, inNamedZone((*datetime.Zone).ToWall)),
		takes(text, timestamp).prepares(timestamptz, inNamedZone((*datetime.Zone).ToUTC)),
		takes(interval, timestamptz).gives(timestamp, atOffset(1)),
		takes(interval, timestamp).gives(timestamptz, atOffset(-1)))
}

func inNamedZone(convert func(*datetime.Zone, int64) int64) func(Site) Kernel {
	return func(site Site) Kernel {
		return keyed(site, 0, func(name string) (stretch, error) {
			location, err := datetime.LoadZone(name)
			zone := datetime.NewZone(location)
			return onArgument(1, func(dst, ts []int64) (err error) {
				for i := 0; i < len(ts) && err == nil; i++ {
					dst[i], err = checkTimestamp(convert(zone, ts[i]))
				}
				return err
			}), err
		}).kernel
	}
}

func atOffset(direction int64) Kernel {
	return try2(func(p types.Pair, t int64) (int64, error) {
		offset, problem := p.Span(), "must not include months or days"
		switch {
		case !datetime.IsFinite(t):
			return t, nil
		case !datetime.IsFiniteSpan(offset):
			problem = "must be finite"
		case offset.Months == 0 && offset.Days == 0:
			return datetime.Add(t, types.Span{Micros: direction * (offset.Micros - offset.Micros%datetime.MicrosPerSecond)})
		}
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "interval time zone \"%s\" %s", datetime.AppendInterval(nil, offset), problem)
	})
}

func isUTC(location *time.Location) bool { return location == nil || location.String() == "UTC" }

func isInstant(k types.Kind) bool { return k == timestamp || k == timestamptz }

// zoneOf returns the zone on whose wall clock a kind of time is read.
func zoneOf(site Site, k types.Kind) *time.Location {
	if k == timestamptz {
		return site.Env.Zone
	}
	return time.UTC
}

// dayGrain is the grain of the date of a time, and midnightGrain that of the time at which a date begins.
func dayGrain(site Site) grain {
	return grain{length: datetime.MicrosPerDay, zone: zoneOf(site, site.Args[0].Kind), rise: 1}
}

func midnightGrain(site Site) grain {
	return grain{length: 1, zone: zoneOf(site, site.Result.Kind), rise: datetime.MicrosPerDay}
}
