package arrowvec

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var scalarKinds = map[arrow.Type]types.Kind{
	arrow.NULL: types.Unknown, arrow.BOOL: types.Bool,
	arrow.INT8: types.Int2, arrow.INT16: types.Int2, arrow.INT32: types.Int4, arrow.INT64: types.Int8,
	arrow.UINT8: types.Int2, arrow.UINT16: types.Int4, arrow.UINT32: types.Int8,
	arrow.FLOAT16: types.Float4, arrow.FLOAT32: types.Float4, arrow.FLOAT64: types.Float8,
	arrow.STRING: types.Text, arrow.LARGE_STRING: types.Text, arrow.STRING_VIEW: types.Text,
	arrow.BINARY: types.Bytea, arrow.LARGE_BINARY: types.Bytea, arrow.BINARY_VIEW: types.Bytea, arrow.FIXED_SIZE_BINARY: types.Bytea,
	arrow.DATE32: types.Date, arrow.DATE64: types.Date, arrow.TIME32: types.Time, arrow.TIME64: types.Time,
	arrow.DURATION: types.Interval, arrow.INTERVAL_MONTHS: types.Interval, arrow.INTERVAL_DAY_TIME: types.Interval,
	arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
}

func scalarType(stored arrow.DataType) (types.Type, bool) {
	switch t := stored.(type) {
	case *arrow.Uint64Type:
		return types.NumericOf(20, 0), true
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return types.Timestamp.Type(), true
		}
		return types.TimestampTZ.Type(), true
	case arrow.DecimalType:
		if p, s := int(t.GetPrecision()), int(t.GetScale()); 0 <= s && s <= p && 0 < p && p <= MaxDigits {
			return types.NumericOf(p, s), true
		}
		return types.Numeric.Type(), -MaxDigits <= t.GetScale() && t.GetScale() <= 2*MaxDigits // or each value is a flood of zeros
	}
	kind, ok := scalarKinds[stored.ID()]
	return kind.Type(), ok
}

// MaxDigits is the precision of Arrow's widest decimal.
const MaxDigits = 76

var errTimeRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")

// decodeScalars fills the vector, which was Reset and has its NULLs.
func (vs *Values) decodeScalars(arr arrow.Array) {
	v, data := vs.Vector, arr.Data()
	if v.Len == 0 {
		return
	}
	switch a := arr.(type) {
	case *array.Null:
		clear(v.Strings)
	case *array.Boolean:
		for i := range v.Ints {
			if v.Ints[i] = 0; a.Value(i) {
				v.Ints[i] = 1
			}
		}
	case *array.Int8:
		widen(v.Ints, a.Values())
	case *array.Int16:
		widen(v.Ints, a.Values())
	case *array.Int32:
		widen(v.Ints, a.Values())
	case *array.Int64:
		v.Ints = a.Values()[:v.Len]
	case *array.Uint8:
		widen(v.Ints, a.Values())
	case *array.Uint16:
		widen(v.Ints, a.Values())
	case *array.Uint32:
		widen(v.Ints, a.Values())
	case *array.Uint64:
		for i := range v.Decimals {
			v.Decimals[i] = numeric.FromInt128(0, a.Value(i), 0)
		}
	case *array.Float16:
		for i := range v.Floats {
			v.Floats[i] = halfFloat(a.Value(i).Uint16())
		}
	case *array.Float32:
		widen(v.Floats, a.Values())
	case *array.Float64:
		v.Floats = a.Values()[:v.Len]
	case *array.Decimal32, *array.Decimal64, *array.Decimal128, *array.Decimal256:
		vs.decodeDecimals(arr)
	case *array.String:
		decodeStrings(v, a.ValueOffsets(), a.ValueBytes())
		vs.checkText(a.ValueBytes())
	case *array.LargeString:
		decodeStrings(v, a.ValueOffsets(), a.ValueBytes())
		vs.checkText(a.ValueBytes())
	case *array.StringView:
		decodeEach(v, a.Value)
		vs.checkEachText()
	case interface{ Value(int) []byte }:
		decodeEach(v, func(i int) string { return vector.AsString(a.Value(i)) })
	case *array.Date32:
		widen(v.Ints, a.Values())
		vs.keepWithin(datetime.MinDate, datetime.MaxDate, math.MaxInt32, datetime.ErrDateRange)
	case *array.Date64:
		for i := range v.Ints {
			ms := int64(a.Value(i))
			if v.Ints[i] = ms / millisPerDay; ms%millisPerDay != 0 {
				vs.refuse(i, sqlerr.New(sqlerr.InvalidDatetimeFormat, "date has a time of day"), jsonString(strconv.FormatInt(ms, 10)))
			}
		}
		vs.keepWithin(datetime.MinDate, datetime.MaxDate, 0, datetime.ErrDateRange)
	case *array.Timestamp:
		copy(v.Ints, arrow.GetValues[int64](data, 1))
		vs.toMicros(v.Ints, a.DataType().(*arrow.TimestampType).Unit, datetime.ErrTimestampRange)
		vs.keepWithin(datetime.MinTimestamp, datetime.MaxTimestamp, math.MaxInt64, datetime.ErrTimestampRange)
	case *array.Time32, *array.Time64:
		if a.DataType().ID() == arrow.TIME32 {
			widen(v.Ints, arrow.GetValues[int32](data, 1))
		} else {
			copy(v.Ints, arrow.GetValues[int64](data, 1))
		}
		vs.toMicros(v.Ints, a.DataType().(arrow.TemporalWithUnit).TimeUnit(), errTimeRange)
		vs.keepWithin(0, datetime.MicrosPerDay, 0, errTimeRange)
	default:
		vs.decodeIntervals(arr)
	}
}

const millisPerDay = datetime.MicrosPerDay / 1000

func widen[To int64 | float64, From ~int8 | ~int16 | ~int32 | ~uint8 | ~uint16 | ~uint32 | ~float32](dst []To, src []From) {
	for i, x := range src[:len(dst)] {
		dst[i] = To(x)
	}
}

func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var x float64
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		x = math.Ldexp(0x400+fraction, exponent-25)
	case fraction == 0:
		x = math.Inf(1)
	default:
		return math.NaN()
	}
	return math.Copysign(x, float64(int16(bits)))
}

func (vs *Values) decodeDecimals(arr arrow.Array) {
	v, scale := vs.Vector, int(arr.DataType().(arrow.DecimalType).GetScale())
	shown := min(max(scale, 0), MaxDigits)
	for i := range v.Decimals {
		var d numeric.Decimal
		var err error
		switch a := arr.(type) {
		case *array.Decimal32:
			d = numeric.New(int64(a.Value(i)), shown)
		case *array.Decimal64:
			d = numeric.New(int64(a.Value(i)), shown)
		case *array.Decimal128:
			d = numeric.FromInt128(a.Value(i).HighBits(), a.Value(i).LowBits(), shown)
		case *array.Decimal256:
			d, err = numeric.Parse(fmt.Sprintf("%de%d", a.Value(i).BigInt(), -shown))
		}
		if err == nil && shown != scale {
			d, err = numeric.Parse(fmt.Sprintf("%se%d", d, shown-scale))
		}
		if err == nil && v.Type.Mod != 0 {
			_, err = d.Fit(v.Type.PrecisionScale())
		}
		if v.Decimals[i] = d; err != nil {
			vs.refuse(i, err, jsonString(d.String()))
		}
	}
}

func decodeStrings[Offset int32 | int64](v *vector.Vector, offsets []Offset, data []byte) {
	all, base := vector.AsString(data), offsets[0]
	for i := range v.Strings {
		v.Strings[i] = all[offsets[i]-base : offsets[i+1]-base]
	}
}

// decodeEach passes over NULLs, under which a view may point anywhere.
func decodeEach(v *vector.Vector, value func(int) string) {
	for i := range v.Strings {
		if v.Strings[i] = ""; !v.IsNull(i) {
			v.Strings[i] = value(i)
		}
	}
}

// checkText refuses the strings that are not text. They lie end to end in all, so each is valid if that is,
// unless it starts inside a character.
func (vs *Values) checkText(all []byte) {
	valid := format.CheckText(vector.AsString(all)) == nil
	for _, s := range vs.Vector.Strings {
		if !valid || s != "" && !utf8.RuneStart(s[0]) {
			vs.checkEachText()
			return
		}
	}
}

func (vs *Values) checkEachText() {
	for i, s := range vs.Vector.Strings {
		if err := format.CheckText(s); err != nil {
			vs.refuse(i, err, jsonString(`\x`+hex.EncodeToString([]byte(s))))
		}
	}
}

// toMicros rescales the rows' times. The extremes, which stand for the infinities, stay as they are.
func (vs *Values) toMicros(times []int64, unit arrow.TimeUnit, overflow error) {
	if unit == arrow.Microsecond {
		return
	}
	factor := int64(unit.Multiplier()) / 1000
	limit := math.MaxInt64 / max(factor, 1)
	for i, t := range times {
		switch {
		case t == math.MaxInt64 || t <= -math.MaxInt64:
		case unit == arrow.Nanosecond:
			times[i] = vs.dropNanos(i, t)
		case -limit <= t && t <= limit:
			times[i] = t * factor
		default:
			vs.refuse(i, overflow, jsonString(fmt.Sprintf("%d %s", t, unit)))
		}
	}
}

// dropNanos rounds down, so that a time stays in its second and its day.
func (vs *Values) dropNanos(row int, nanos int64) int64 {
	rest := nanos % 1000
	if rest != 0 && !vs.Vector.IsNull(row) {
		vs.Truncated = true
	}
	return nanos/1000 + rest>>63
}

// keepWithin refuses integers outside a range. If infinity is not zero, it and its negative are the infinities.
func (vs *Values) keepWithin(lowest, highest, infinity int64, err error) {
	for i, x := range vs.Vector.Ints {
		switch {
		case lowest <= x && x <= highest:
		case infinity != 0 && x == infinity:
			vs.Vector.Ints[i] = types.Infinity
		case infinity != 0 && x <= -infinity:
			vs.Vector.Ints[i] = types.NegInfinity
		default:
			vs.Vector.Ints[i] = 0
			vs.refuse(i, err, jsonString(strconv.FormatInt(x, 10)))
		}
	}
}

func (vs *Values) decodeIntervals(arr arrow.Array) {
	var micros []int64
	if t, ok := arr.DataType().(*arrow.DurationType); ok {
		micros = slices.Clone(arrow.GetValues[int64](arr.Data(), 1))
		vs.toMicros(micros, t.Unit, datetime.ErrIntervalRange)
	}
	for i := range vs.Vector.Pairs {
		var span types.Span
		switch a := arr.(type) {
		case *array.Duration:
			span.Micros = micros[i]
		case *array.MonthInterval:
			span.Months = int32(a.Value(i))
		case *array.DayTimeInterval:
			span = types.Span{Days: a.Value(i).Days, Micros: 1000 * int64(a.Value(i).Milliseconds)}
		case *array.MonthDayNanoInterval:
			x := a.Value(i)
			span = types.Span{Months: x.Months, Days: x.Days, Micros: x.Nanoseconds}
			if datetime.IsFiniteSpan(span) {
				span.Micros = vs.dropNanos(i, x.Nanoseconds)
			}
		}
		vs.Vector.Pairs[i] = span.Pair()
	}
}
