package window

import (
	"cmp"
	"math"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A ruler measures the offset of a RANGE frame on the values of its sort key.
type ruler struct {
	aim     func(row int) error // puts the mark at the offset from a row's value
	compare func(row int) int   // orders a row's value and the mark
}

// A direction says on which side of a value the mark lies, and which side of the frame's values it limits.
type direction struct{ subtract, upper bool }

// unlimited picks the mark that limits nothing, which is where opposite infinities put it.
func unlimited[T any](d direction, lowest, highest T) T {
	if d.upper {
		return highest
	}
	return lowest
}

func newRuler(values, offset *vector.Vector, env *function.Env, d direction) (ruler, error) {
	var r ruler
	var valid bool
	var err error
	switch kind := values.Type.Kind; {
	case kind.IsInteger():
		r, valid = intRuler(values.Ints, offset.Ints[0], d), offset.Ints[0] >= 0
	case kind == types.Time: // a time of day has no use for months and days
		micros := offset.Pairs[0].Span().Micros
		r, valid = intRuler(values.Ints, micros, d), micros >= 0
	case kind.Class() == types.FloatClass:
		r, valid = floatRuler(values.Floats, offset.Floats[0], d), offset.Floats[0] >= 0
	case kind == types.Numeric:
		size := offset.Decimals[0]
		r, valid = decimalRuler(values.Decimals, size, d), size.Sign() >= 0 && !size.IsNaN()
	default:
		size := offset.Pairs[0].Span()
		if valid = compareSpans(size, types.Span{}) >= 0; valid && d.subtract {
			size, err = datetime.NegateSpan(size)
		}
		if kind == types.Interval {
			r = intervalRuler(values.Pairs, size, d)
		} else {
			r = timestampRuler(values, size, env, d)
		}
	}
	if !valid {
		err = sqlerr.New(sqlerr.InvalidFrameSize, "invalid preceding or following size in window function")
	}
	return r, err
}

func intRuler(values []int64, offset int64, d direction) ruler {
	if d.subtract {
		offset = -offset
	}
	var mark int64
	var wrapped bool
	return ruler{
		aim: func(row int) error {
			mark = values[row] + offset
			wrapped = mark < values[row] != (offset < 0)
			return nil
		},
		compare: func(row int) int {
			if wrapped {
				return cmp.Compare(0, offset)
			}
			return cmp.Compare(values[row], mark)
		},
	}
}

func floatRuler(values []float64, offset float64, d direction) ruler {
	if d.subtract {
		offset = -offset
	}
	var mark uint64
	return ruler{
		aim: func(row int) error {
			sum := values[row] + offset
			if math.IsNaN(sum) && !math.IsNaN(values[row]) {
				sum = math.Inf(unlimited(d, -1, 1))
			}
			mark = vector.FloatRank(sum)
			return nil
		},
		compare: func(row int) int { return cmp.Compare(vector.FloatRank(values[row]), mark) },
	}
}

func decimalRuler(values []numeric.Decimal, offset numeric.Decimal, d direction) ruler {
	if d.subtract {
		offset = offset.Neg()
	}
	var mark numeric.Decimal
	return ruler{
		aim: func(row int) (err error) {
			if mark, err = values[row].Add(offset); mark.IsNaN() && !values[row].IsNaN() {
				mark = numeric.Inf(unlimited(d, -1, 1))
			}
			return err
		},
		compare: func(row int) int { return values[row].Cmp(mark) },
	}
}

// timestampRuler takes dates too, as their midnights. The offset has its sign.
func timestampRuler(values *vector.Vector, offset types.Span, env *function.Env, d direction) ruler {
	add := datetime.Add
	if values.Type.Kind == types.TimestampTZ {
		add = datetime.NewZone(env.Zone).Add
	}
	at := func(row int) (int64, error) {
		if values.Type.Kind == types.Date {
			return datetime.Midnight(values.Ints[row])
		}
		return values.Ints[row], nil
	}
	var mark int64
	return ruler{
		aim: func(row int) error {
			t, err := at(row)
			switch {
			case err != nil:
			case !datetime.IsFiniteSpan(offset) && !datetime.IsFinite(t) && t != offset.Micros:
				mark = unlimited(d, types.NegInfinity, types.Infinity)
			default:
				mark, err = add(t, offset)
			}
			return err
		},
		compare: func(row int) int {
			t, _ := at(row) // every row is aimed from, which reports this error
			return cmp.Compare(t, mark)
		},
	}
}

// intervalRuler takes an offset that has its sign.
func intervalRuler(values []types.Pair, offset types.Span, d direction) ruler {
	var mark types.Span
	return ruler{
		aim: func(row int) (err error) {
			if s := values[row].Span(); !datetime.IsFiniteSpan(offset) && !datetime.IsFiniteSpan(s) && s != offset {
				mark = unlimited(d, datetime.NegInfiniteSpan, datetime.InfiniteSpan)
			} else {
				mark, err = datetime.AddSpans(s, offset)
			}
			return err
		},
		compare: func(row int) int { return compareSpans(values[row].Span(), mark) },
	}
}

func compareSpans(a, b types.Span) int {
	x, y := a.Rank(), b.Rank()
	return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
}
