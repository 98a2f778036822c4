package function

import (
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	times.register("date_bin", "Rounds down to a whole number of intervals from an origin. A day is 24 hours, and months are refused.",
		example{"date_bin('15 minutes', timestamp '2024-03-05 10:41', timestamp '2001-01-01')", "2024-03-05 10:30:00"},
		over([]types.Kind{timestamp, timestamptz}, func(k types.Kind) []*Func {
			return inSteps(1, bucketGrain, takes(interval, k, k).prepares(k, bucketing(binning.dateBin))...)
		}))
	times.register("time_bucket", "As in TimescaleDB: rounds down to a whole number of intervals from Monday 2000-01-03, or of months from "+
		"2000-01-01, in UTC. A third argument is another origin, of which only the month counts for months, or an interval that shifts the buckets.",
		example{"time_bucket('3 months', date '2024-05-17')", "2024-04-01"},
		over([]types.Kind{date, timestamp, timestamptz}, func(k types.Kind) []*Func {
			return timeBuckets(takes(interval, k), takes(interval, k, k), takes(interval, k, interval))
		}))
	times.register("time_bucket", "The same on the wall clock of a zone, with an optional origin and shift. "+
		"An hour that a clock change repeats has buckets of its own, if they are shorter than a day.",
		example{"time_bucket('1 day', timestamptz '2024-07-01 23:30+00', 'Europe/Paris')", "2024-07-01 22:00:00+00"},
		timeBuckets(takes(interval, timestamptz, text), takes(interval, timestamptz, text, timestamptz),
			takes(interval, timestamptz, text, timestamptz, interval)))
	times.register("time_bucket", "Rounds the second integer down to a multiple of the first, plus an optional shift.", example{"time_bucket(10, -3)", "-10"},
		over(integers, func(k types.Kind) []*Func {
			return slices.Concat(takes(k, k).prepares(k, bucketing(binning.integerBucket)), takes(k, k, k).prepares(k, bucketing(binning.integerBucket)))
		}))
}

func timeBuckets(signatures ...signature) (all []*Func) {
	for _, s := range signatures {
		all = append(all, s.prepares(s.Args[1].Kind, bucketing(binning.timeBucket))...)
	}
	return inSteps(1, bucketGrain, all...)
}

// bucketGrain leaves bad arguments for the kernel to report.
func bucketGrain(site Site) (g grain) {
	args := slices.Clone(site.Consts)
	args[1] = vector.New(site.Args[1])
	b := binningAt(args, 0)
	length, err := fixedLength(b.width)
	if b.hasZone && err == nil {
		g.zone, err = datetime.LoadZone(b.zone)
	}
	if b.kind == date {
		return grain{length: 1}
	}
	switch {
	case err != nil || length < 0:
	case b.width.Months == 0 && isUTC(g.zone):
		g.length, g.rise = length, length
	case !b.hasOrigin && b.shift == types.Span{}: // the buckets count from a midnight
		g.length = int64(gcd(uint64(length), datetime.MicrosPerDay))
	}
	return g
}

// A binning is the arguments of a call other than the value, which is the second.
type binning struct {
	kind         types.Kind
	width, shift types.Span // an integer width is in Micros
	origin       int64
	zone         string

	hasOrigin, hasZone bool
}

func binningAt(args []*vector.Vector, row int) (b binning) {
	if b.kind = args[1].Type.Kind; b.kind.IsInteger() {
		b.width.Micros = args[0].Ints[row]
	} else {
		b.width = args[0].Pairs[row].Span()
	}
	for _, arg := range args[2:] {
		switch arg.Type.Class() {
		case types.StringClass:
			b.zone, b.hasZone = arg.Strings[row], true
		case types.IntClass:
			b.origin, b.hasOrigin = arg.Ints[row], true
		default:
			b.shift = arg.Pairs[row].Span()
		}
	}
	return b
}

type bucketLoop func(dst, ts []int64) error

// bucketing is like keyed: it compiles a loop for each binning when a row first has it.
func bucketing(compile func(binning) (bucketLoop, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		varies := site.Consts[0] == nil || slices.Contains(site.Consts[2:], nil)
		compiled := map[binning]bucketLoop{}
		return func(dst *vector.Vector, args []*vector.Vector) (err error) {
			for from, end := 0, dst.Len; from < dst.Len && err == nil; from = end {
				b := binningAt(args, from)
				if varies {
					for end = from + 1; end < dst.Len && binningAt(args, end) == b; {
						end++
					}
				}
				loop, known := compiled[b]
				if !known {
					if len(compiled) == maxKeys {
						clear(compiled)
					}
					b.zone = strings.Clone(b.zone)
					loop = compileOrFail(compile, b, site.Result.Kind)
					compiled[b] = loop
				}
				err = loop(dst.Ints[from:end], args[1].Ints[from:end])
			}
			return err
		}
	}
}

// compileOrFail puts an error off until a row needs a bucket, which an infinity does not.
func compileOrFail(compile func(binning) (bucketLoop, error), b binning, result types.Kind) bucketLoop {
	b.kind = result
	loop, err := compile(b)
	if err == nil {
		return loop
	}
	return func(dst, ts []int64) error {
		if copy(dst, ts); result.IsInteger() || slices.ContainsFunc(ts, datetime.IsFinite) {
			return err
		}
		return nil
	}
}

var (
	errOriginRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	errPeriod      = sqlerr.New(sqlerr.InvalidParameterValue, "period must be greater than 0")
)

// fixedLength returns the microseconds in the days and time of an interval.
func fixedLength(s types.Span) (int64, error) {
	sum, err := datetime.MakeSpan(0, 0, int64(s.Days)*24*60, 0)
	if err == nil {
		sum, err = datetime.AddSpans(sum, types.Span{Micros: s.Micros})
	}
	return sum.Micros, err
}

func (b binning) dateBin() (bucketLoop, error) {
	length, err := fixedLength(b.width)
	switch {
	case !datetime.IsFinite(b.origin):
		return nil, errOriginRange
	case !datetime.IsFiniteSpan(b.width):
		return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamps cannot be binned into infinite intervals")
	case b.width.Months != 0:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years").
			WithHint("Use time_bucket or date_trunc.")
	case err != nil:
		return nil, err
	case length <= 0:
		return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	}
	return newEvenGrid(length, b.origin, 0).roundTimes, nil
}

func (b binning) integerBucket() (bucketLoop, error) {
	if b.width.Micros <= 0 {
		return nil, errPeriod
	}
	grid, least := newEvenGrid(b.width.Micros, b.origin, 0), rangeOf(b.kind).least
	return func(dst, xs []int64) error {
		for i, x := range xs[:len(dst)] {
			if dst[i] = x - grid.excess(x); dst[i] < least || dst[i] > x {
				return outOfRange(b.kind)
			}
		}
		return nil
	}, nil
}

func (b binning) timeBucket() (_ bucketLoop, err error) {
	if b.kind == date {
		return b.dateBucket()
	}
	location := time.UTC
	if b.hasZone {
		if location, err = datetime.LoadZone(b.zone); err != nil {
			return nil, err
		}
	}
	zone := datetime.NewZone(location)
	length, errLength := fixedLength(b.width)
	shift, errShift := fixedLength(b.shift)
	origin := int64(datetime.PostgresEpoch+2) * datetime.MicrosPerDay
	if b.hasOrigin {
		origin = zone.ToWall(b.origin)
	}
	switch {
	case errLength != nil || errShift != nil:
		return nil, datetime.ErrIntervalRange
	case !datetime.IsFinite(origin):
		return nil, errOriginRange
	case b.width.Months != 0 && b.width != types.Span{Months: b.width.Months}:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "month intervals cannot have day or time component")
	case b.width.Months <= 0 && length <= 0:
		return nil, errPeriod
	case b.width.Months > 0:
		grid := datetime.MonthGrid{Width: int64(b.width.Months), Origin: datetime.MonthOf(datetime.DateOf(origin)) + int64(b.shift.Months), Shift: shift}
		return newBucketCache(datetime.Month, func(t int64) datetime.Bucket { return grid.Bucket(zone, t) }).lookUp, nil
	case b.shift.Months != 0:
		return nil, sqlerr.Unsupported("shifting buckets of a fixed length by months")
	}
	grid := newEvenGrid(length, origin, shift)
	if isUTC(location) {
		return grid.roundTimes, nil
	}
	return func(dst, ts []int64) error { return grid.roundInZone(dst, ts, zone) }, nil
}

// dateBucket takes dates for their midnights.
func (b binning) dateBucket() (_ bucketLoop, err error) {
	if b.width.Micros%datetime.MicrosPerDay != 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "interval must be a multiple of a day")
	}
	if b.origin, err = datetime.Midnight(b.origin); err != nil {
		return nil, err
	}
	b.kind = timestamp
	loop, err := b.timeBucket()
	return func(dst, days []int64) (err error) {
		for i := 0; i < len(dst) && err == nil; i++ {
			dst[i], err = datetime.Midnight(days[i])
		}
		if err == nil {
			err = loop(dst, dst)
		}
		for i, t := range dst {
			dst[i] = datetime.DateOf(t)
		}
		return err
	}, err
}

// An evenGrid has buckets of one length, which begin at phase past the multiples of that length.
type evenGrid struct {
	length divisor
	phase  int64
}

func newEvenGrid(length, origin, shift int64) (g evenGrid) {
	if length == 1 {
		return g
	}
	g.length = newDivisor(length)
	g.phase = int64(bits.Rem64(0, uint64(g.excess(origin))+uint64(g.excess(shift)), uint64(length)))
	return g
}

// excess returns how far x is into its bucket.
func (g evenGrid) excess(x int64) int64 {
	if g.length.value == 0 {
		return 0
	}
	rest := x - g.length.floor(x)*g.length.value - g.phase
	return rest + g.length.value&(rest>>63)
}

func (g evenGrid) roundTimes(dst, ts []int64) error {
	for i, t := range ts[:len(dst)] {
		if dst[i] = t; datetime.IsFinite(t) {
			excess := g.excess(t)
			if dst[i] -= excess; uint64(excess) > uint64(t-datetime.MinTimestamp) {
				return datetime.ErrTimestampRange
			}
		}
	}
	return nil
}

func (g evenGrid) roundInZone(dst, ts []int64, zone *datetime.Zone) error {
	for i, t := range ts[:len(dst)] {
		if dst[i] = t; !datetime.IsFinite(t) {
			continue
		}
		wall := t + zone.Offset(t)
		switch excess := g.excess(wall); {
		case uint64(excess) > uint64(t-datetime.MinTimestamp):
			return datetime.ErrTimestampRange
		case g.length.value < datetime.MicrosPerDay:
			dst[i] = zone.Since(wall-excess, t)
		default:
			dst[i] = zone.ToUTC(wall - excess)
		}
	}
	return nil
}
