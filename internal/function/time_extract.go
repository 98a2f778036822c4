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
		return s.prepares(result, func(site Site) Kernel {
			if k == date && result == float8 { // date_part takes a date for its midnight
				return converting(1, timestamp, try1(datetime.Midnight), extraction(site, timestamp))
			}
			return extraction(site, k)
		})
	})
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
	e.values = vector.Resize(e.values, len(ts))
	if e.cache != nil {
		if err := e.cache.lookUp(e.values, ts); err != nil {
			return err
		}
	}
	for i, t := range ts {
		switch {
		case !datetime.IsFinite(t):
			storeInfinite(dst, from+i, t, e.grows)
		case e.cache != nil:
			store(dst, from+i, e.values[i], 0)
		case e.kind == date && e.ofDate != nil:
			store(dst, from+i, e.ofDate(t), 0)
		case e.exactOfMoment != nil:
			storeExact(dst, from+i, e.exactOfMoment(e.moment(t)))
		default:
			store(dst, from+i, e.ofMoment(e.moment(t)), e.scale)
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

func store(dst *vector.Vector, row int, coefficient int64, scale int) {
	if dst.Type.Kind == decimal {
		dst.Decimals[row] = numeric.New(coefficient, scale)
	} else {
		dst.Floats[row] = float64(coefficient) / math.Pow10(scale)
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
