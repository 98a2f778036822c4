package function

import (
	"math"
	"strings"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// These functions are for the time of day.
func init() {
	later := try2(func(t int64, p types.Pair) (int64, error) { return turnClock(t, p.Span(), 1) })
	earlier := try2(func(t int64, p types.Pair) (int64, error) { return turnClock(t, p.Span(), -1) })
	times.register("+", "Moves a time of day round the clock.", example{"time '23:00' + interval '2 hours'", "01:00:00"},
		takes(timeOfDay, interval).gives(timeOfDay, later), takes(interval, timeOfDay).gives(timeOfDay, swapped(later)))
	times.register("+", "A time of day on a date.", example{"date '2024-03-05' + time '10:11'", "2024-03-05 10:11:00"},
		takes(date, timeOfDay).gives(timestamp, try2(onDate)), takes(timeOfDay, date).gives(timestamp, swapped(try2(onDate))))
	times.register("-", "Moves a time of day back, or measures from one to another.", example{"time '10:00' - time '11:30'", "-01:30:00"},
		takes(timeOfDay, interval).gives(timeOfDay, earlier),
		takes(timeOfDay, timeOfDay).gives(interval, each2(func(a, b int64) types.Pair { return sinceMidnight(a - b) })))
	times.register("make_time", "The time of day with an hour, minute and second.", example{"make_time(8, 15, 23.5)", "08:15:23.5"},
		takes(int4, int4, float8).gives(timeOfDay, try3(makeTimeOfDay)))
	times.register("extract", "`epoch`, or a unit up to `hour`, of a time of day.", example{"extract(minute FROM time '10:11')", "11"},
		takes(text, timeOfDay).prepares(decimal, extractFromClock))
	times.register("date_part", "That in double precision.", example{"date_part('epoch', time '00:01:01.5')", "61.5"},
		takes(text, timeOfDay).prepares(float8, extractFromClock))
}

func sinceMidnight(micros int64) types.Pair { return types.Span{Micros: micros}.Pair() }

// turnClock ignores months and days.
func turnClock(t int64, s types.Span, sign int64) (int64, error) {
	if !datetime.IsFiniteSpan(s) {
		if sign < 0 {
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite interval from time")
		}
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot add infinite interval to time")
	}
	_, t = datetime.Split(t + sign*(s.Micros%datetime.MicrosPerDay))
	return t, nil
}

func onDate(day, t int64) (int64, error) {
	midnight, err := datetime.Midnight(day)
	if err != nil || !datetime.IsFinite(midnight) {
		return midnight, err
	}
	return checkTimestamp(midnight + t)
}

func makeTimeOfDay(hour, minute int64, second float64) (int64, error) {
	micros := math.RoundToEven(second * datetime.MicrosPerSecond)
	if hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && micros >= 0 && micros <= datetime.MicrosPerMinute {
		if t := hour*datetime.MicrosPerHour + minute*datetime.MicrosPerMinute + int64(micros); t <= datetime.MicrosPerDay {
			return t, nil
		}
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
}

func extractFromClock(site Site) Kernel {
	var values []int64
	return keyed(site, 0, func(name string) (stretch, error) {
		f, known := fieldNamed(name)
		switch {
		case !known:
			return nil, unitNotRecognized(name, timeOfDay)
		case f.needs != clock && !strings.EqualFold(name, "epoch"):
			return nil, unitNotSupported(name, timeOfDay)
		}
		return func(dst *vector.Vector, args []*vector.Vector, from, to int) error {
			values = values[:0]
			for _, t := range args[1].Ints[from:to] {
				values = append(values, f.ofMoment(moment{micros: t}))
			}
			storeAll(dst, from, values, f.scale)
			return nil
		}, nil
	}).kernel
}

// convertToClock casts to a time of day. An infinite timestamp has none.
func convertToClock(from types.Kind, env *Env) Kernel {
	if from == interval {
		return try1(func(p types.Pair) (int64, error) {
			if !datetime.IsFiniteSpan(p.Span()) {
				return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot convert infinite interval to time")
			}
			return turnClock(0, p.Span(), 1)
		})
	}
	zone := datetime.NewZone(nil)
	if from == timestamptz {
		zone = datetime.NewZone(env.Zone)
	}
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for row, t := range args[0].Ints {
			if _, dst.Ints[row] = datetime.Split(zone.ToWall(t)); !datetime.IsFinite(t) {
				dst.SetNull(row)
			}
		}
		return nil
	}
}
