package function

import (
	"math"
	"strings"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	times.register("extract", "One field: a unit of `date_trunc`, `epoch`, `dow`, `isodow`, `doy`, `isoyear`, `julian`, `timezone`, `timezone_hour` or `timezone_minute`.",
		example{"extract(dow FROM date '2024-03-05')", "2"}, extractions(decimal))
	times.register("date_part", "`extract` in double precision.", example{"date_part('second', timestamp '2024-03-05 10:11:12.5')", "12.5"},
		extractions(float8))
}

func extractions(result types.Kind) []*Func {
	return over([]types.Kind{date, timestamp, timestamptz, interval}, func(k types.Kind) []*Func {
		s := takes(text, k)
		if k == timestamptz {
			s = s.is(Stable)
		}
		return inSteps(1, extractionGrain, s.prepares(result, func(site Site) Kernel {
			if k == date && result == float8 { // date_part takes a date for its midnight
				return converting(1, timestamp, try1(datetime.Midnight), extraction(site, timestamp))
			}
			return extraction(site, k)
		})...)
	})
}

func extractionGrain(site Site) grain {
	name, _ := constant[string](site, 0)
	f, known := fieldNamed(name)
	k := site.Args[1].Kind
	switch {
	case !known || k == interval || f.ofDate != nil || f.needs == clock && f.unit < datetime.Minute:
		return grain{}
	case k == date:
		return grain{length: 1}
	case f.needs == clock:
		return grain{length: leastLength(f.unit), zone: zoneOf(site, k), cycle: f.cycle}
	}
	return grain{length: datetime.MicrosPerDay, zone: zoneOf(site, k), cycle: f.cycle}
}

func extraction(site Site, k types.Kind) Kernel {
	return keyed(site, 0, func(name string) (stretch, error) {
		f, known := fieldNamed(name)
		switch {
		case !known:
			return nil, unitNotRecognized(name, k)
		case k == interval && f.ofSpan != nil:
			return f.fromSpans, nil
		case k == interval, k == date && f.needs > calendar, k == timestamp && f.needs > clock:
			return nil, unitNotSupported(name, k)
		}
		e := &extractor{field: f, kind: k, zone: datetime.NewZone(nil)}
		if k == date && f.ofDate != nil {
			e.ofMoment, e.scale = f.ofDate, 0
		}
		if k == timestamptz {
			e.zone = datetime.NewZone(site.Env.Zone)
		}
		if k != date && f.unit >= datetime.Month {
			e.cache = newBucketCache(f.unit, func(t int64) datetime.Bucket {
				b := e.zone.Truncate(t, f.unit)
				b.Start = f.ofMoment(e.moment(t))
				return b
			})
		}
		return e.fromTimes, nil
	}).kernel
}

// An extractor takes one field from dates or timestamps.
type extractor struct {
	field
	kind   types.Kind
	zone   *datetime.Zone
	cache  *bucketCache // for a field that changes once a month at most
	values []int64
}

func (e *extractor) moment(t int64) moment {
	if e.kind == date {
		return moment{days: t}
	}
	offset := e.zone.Offset(t)
	days, micros := datetime.Split(t + offset)
	return moment{days, micros, offset}
}

func (e *extractor) fromTimes(dst *vector.Vector, args []*vector.Vector, from, to int) error {
	ts := args[1].Ints[from:to]
	if e.kind != date && e.exactOfMoment != nil {
		for i, t := range ts {
			if datetime.IsFinite(t) {
				storeExact(dst, from+i, e.exactOfMoment(e.moment(t)))
			}
		}
	} else {
		e.values = vector.Resize(e.values, len(ts))
		if err := e.coefficients(e.values, ts); err != nil {
			return err
		}
		storeAll(dst, from, e.values, e.scale)
	}
	for i, t := range ts {
		if !datetime.IsFinite(t) {
			storeInfinite(dst, from+i, t, e.grows)
		}
	}
	return nil
}

// coefficients leaves anything for an infinity.
func (e *extractor) coefficients(dst, ts []int64) error {
	if e.cache != nil {
		return e.cache.lookUp(dst, ts)
	}
	for i, t := range ts {
		if datetime.IsFinite(t) {
			dst[i] = e.ofMoment(e.moment(t))
		}
	}
	return nil
}

func (f field) fromSpans(dst *vector.Vector, args []*vector.Vector, from, to int) error {
	for row := from; row < to; row++ {
		if s := args[1].Pairs[row].Span(); datetime.IsFiniteSpan(s) {
			storeExact(dst, row, f.ofSpan(s))
		} else {
			storeInfinite(dst, row, s.Micros, f.grows || f.unit == datetime.Hour || f.unit == datetime.Day)
		}
	}
	return nil
}

func storeAll(dst *vector.Vector, from int, coefficients []int64, scale int) {
	if dst.Type.Kind == decimal {
		out := dst.Decimals[from:][:len(coefficients)]
		for i, c := range coefficients {
			out[i] = numeric.New(c, scale)
		}
		return
	}
	out, unit := dst.Floats[from:][:len(coefficients)], math.Pow10(scale)
	for i, c := range coefficients {
		out[i] = float64(c) / unit
	}
}

func storeExact(dst *vector.Vector, row int, d numeric.Decimal) {
	if dst.Type.Kind == decimal {
		dst.Decimals[row] = d
	} else {
		dst.Floats[row] = d.Float64()
	}
}

// storeInfinite stores a field of an infinite value: infinite too if the field grows with time, else NULL.
func storeInfinite(dst *vector.Vector, row int, sign int64, grows bool) {
	if storeExact(dst, row, numeric.Inf(int(sign))); !grows {
		dst.SetNull(row)
	}
}

func fieldNamed(name string) (field, bool) {
	if unit, known := datetime.ParseUnit(name); known {
		f := unitFields[unit]
		f.unit = unit
		return f, true
	}
	f, known := otherFields[strings.ToLower(name)]
	return f, known
}
