package format

import (
	"math"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A timeline maps dates or timestamps to their binary form, which counts from the year 2000 and has
// the extremes of its size for infinities.
type timeline struct {
	epoch, least, greatest, infinity int64
	errRange                         error
}

var (
	dates      = timeline{datetime.PostgresEpoch, datetime.MinDate, datetime.MaxDate, math.MaxInt32, datetime.ErrDateRange}
	timestamps = timeline{
		datetime.PostgresEpoch * datetime.MicrosPerDay, datetime.MinTimestamp, datetime.MaxTimestamp,
		math.MaxInt64, datetime.ErrTimestampRange,
	}
)

func (l *timeline) decode(dst *vector.Vector, row int, src string) error {
	switch raw := bigEndian(src); {
	case raw == l.infinity:
		dst.Ints[row] = types.Infinity
	case raw == ^l.infinity:
		dst.Ints[row] = types.NegInfinity
	case raw < l.least-l.epoch || raw > l.greatest-l.epoch:
		return l.errRange
	default:
		dst.Ints[row] = raw + l.epoch
	}
	return nil
}

func (l *timeline) encode(t int64) int64 {
	switch t {
	case types.Infinity:
		return l.infinity
	case types.NegInfinity:
		return ^l.infinity
	}
	return t - l.epoch
}

func dateForms(t types.Type, l locale) forms {
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) (err error) {
			dst.Ints[row], err = datetime.ParseDate(src, l.order)
			return err
		},
		parseBinary: fixedSize(t, dates.decode),
		printText:   func(dst []byte, v *vector.Vector, row int) []byte { return datetime.AppendDate(dst, v.Ints[row]) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte {
			return appendBigEndian(dst, dates.encode(v.Ints[row]), 4)
		},
	}
}

func timestampForms(t types.Type, l locale) forms {
	parse, show := datetime.ParseTimestamp, datetime.AppendTimestamp
	if t.Kind == types.TimestampTZ {
		zone := datetime.NewZone(l.zone)
		parse, show = zone.ParseTimestamp, zone.AppendTimestamp
	}
	return forms{
		parseText: rounded(t, func(dst *vector.Vector, row int, src string) (err error) {
			dst.Ints[row], err = parse(src, l.order)
			return err
		}),
		parseBinary: rounded(t, fixedSize(t, timestamps.decode)),
		printText:   func(dst []byte, v *vector.Vector, row int) []byte { return show(dst, v.Ints[row]) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte {
			return appendBigEndian(dst, timestamps.encode(v.Ints[row]), 8)
		},
	}
}

// rounded applies the p of timestamp(p).
func rounded(t types.Type, parse Parser) Parser {
	if t.Mod == 0 {
		return parse
	}
	return func(dst *vector.Vector, row int, src string) error {
		err := parse(dst, row, src)
		dst.Ints[row] = datetime.Round(dst.Ints[row], int(t.Typmod()))
		return err
	}
}

func timeForms(t types.Type, l locale) forms {
	round := func(micros int64) int64 {
		if t.Mod == 0 {
			return micros
		}
		return datetime.RoundTime(micros, int(t.Typmod()))
	}
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) error {
			micros, err := datetime.ParseTime(src, l.order)
			dst.Ints[row] = round(micros)
			return err
		},
		parseBinary: fixedSize(t, func(dst *vector.Vector, row int, src string) error {
			micros := bigEndian(src)
			if micros < 0 || micros > datetime.MicrosPerDay {
				return sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
			}
			dst.Ints[row] = round(micros)
			return nil
		}),
		printText:   func(dst []byte, v *vector.Vector, row int) []byte { return datetime.AppendTime(dst, v.Ints[row]) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte { return appendBigEndian(dst, v.Ints[row], 8) },
	}
}

func intervalForms(t types.Type, _ locale) forms {
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) error {
			span, err := datetime.ParseInterval(src, datetime.Second)
			dst.Pairs[row] = span.Pair()
			return err
		},
		parseBinary: fixedSize(t, func(dst *vector.Vector, row int, src string) error {
			dst.Pairs[row] = types.Span{
				Micros: bigEndian(src[:8]), Days: int32(bigEndian(src[8:12])), Months: int32(bigEndian(src[12:])),
			}.Pair()
			return nil
		}),
		printText: func(dst []byte, v *vector.Vector, row int) []byte {
			return datetime.AppendInterval(dst, v.Pairs[row].Span())
		},
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte {
			span := v.Pairs[row].Span()
			dst = appendBigEndian(dst, span.Micros, 8)
			return appendBigEndian(appendBigEndian(dst, int64(span.Days), 4), int64(span.Months), 4)
		},
	}
}
