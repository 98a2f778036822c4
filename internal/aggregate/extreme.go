package aggregate

import (
	"strings"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	for _, kind := range []types.Kind{
		types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text,
		types.Date, types.Timestamp, types.TimestampTZ, types.Interval,
	} {
		unary("min", kind, kind, func() Accumulator { return newExtreme(kind.Type(), false) })
		unary("max", kind, kind, func() Accumulator { return newExtreme(kind.Type(), true) })
	}
}

func newExtreme(t types.Type, greatest bool) Accumulator {
	switch t.Class() {
	case types.IntClass:
		return &extreme[int64]{t: t, greatest: greatest, improve: improveInts}
	case types.FloatClass:
		return &extreme[float64]{t: t, greatest: greatest, improve: improveFloats}
	case types.StringClass:
		return &extreme[string]{t: t, greatest: greatest, improve: improveAny[string]}
	case types.PairClass:
		return &extreme[types.Pair]{t: t, greatest: greatest, improve: improveAny[types.Pair]}
	}
	return &extreme[numeric.Decimal]{t: t, greatest: greatest, improve: improveAny[numeric.Decimal]}
}

// extreme is min or max.
type extreme[T vector.Value] struct {
	t        types.Type
	greatest bool
	improve  func(e *extreme[T], to Groups, v *vector.Vector)

	best         []T
	seen         []bool
	textBytes    int64
	picked, flat vector.Vector
}

func (e *extreme[T]) Grow(groups int) { e.best, e.seen = grown(e.best, groups), grown(e.seen, groups) }

func (e *extreme[T]) Bytes() int64 { return bytesOf(e.best) + bytesOf(e.seen) + e.textBytes }

func (e *extreme[T]) Add(to Groups, args []*vector.Vector) error {
	v := args[0]
	if to.IDs == nil && v.Form == vector.Packed && v.Codes.Width < 8 {
		// Values rise with their codes, so only the least or greatest code is decoded.
		code := extremeCode(v.Codes, e.greatest)
		e.picked.SetPacked(v.Type, 1, vector.CodesOf([]uint64{code}), v.Frame, nil)
		v = &e.picked
	}
	e.improve(e, to, v.Flat(&e.flat))
	return nil
}

func extremeCode(codes vector.Codes, greatest bool) uint64 {
	switch codes.Width {
	case 1:
		return extremeOf(codes.Raw, greatest)
	case 2:
		return extremeOf(vector.Cast[uint16](codes.Raw), greatest)
	case 4:
		return extremeOf(vector.Cast[uint32](codes.Raw), greatest)
	}
	return 0
}

func extremeOf[C kernel.Narrow](codes []C, greatest bool) uint64 {
	lo, hi := kernel.MinMax(codes)
	if greatest {
		return uint64(hi)
	}
	return uint64(lo)
}

func improveInts(e *extreme[int64], to Groups, v *vector.Vector) {
	xs, best, seen := v.Ints, e.best, e.seen
	if to.IDs == nil {
		lo, hi := kernel.MinMaxInt(xs)
		xs = []int64{lo, hi}
	}
	var flip int64 // inverting both sides turns a minimum into a maximum
	if !e.greatest {
		flip = -1
	}
	for i, x := range xs {
		if id := to.Of(i); x^flip > best[id]^flip || !seen[id] {
			best[id], seen[id] = x, true
		}
	}
}

func improveFloats(e *extreme[float64], to Groups, v *vector.Vector) {
	best, seen, sign := e.best, e.seen, 1.0
	if !e.greatest {
		sign = -1
	}
	for i, x := range v.Floats {
		id := to.Of(i)
		if seen[id] && x*sign <= best[id]*sign {
			continue
		}
		// Better, or one of the two is NaN.
		if !seen[id] || vector.FloatRank(x) > vector.FloatRank(best[id]) == e.greatest {
			best[id], seen[id] = x, true
		}
	}
}

func improveAny[T vector.Value](e *extreme[T], to Groups, v *vector.Vector) {
	var best vector.Vector
	vector.SetValues(&best, e.t, e.best, nil)
	order := vector.Orderer(v, &best)
	for i, x := range vector.Values[T](v) {
		id := to.Of(i)
		if e.seen[id] {
			if c := order(i, int(id)); c == 0 || c > 0 != e.greatest {
				continue
			}
		}
		if text, ok := any(&e.best[id]).(*string); ok {
			e.textBytes += int64(len(v.Strings[i]) - len(*text))
			*text = strings.Clone(v.Strings[i])
		} else {
			e.best[id] = x
		}
		e.seen[id] = true
	}
}

func (e *extreme[T]) Merge(to Groups, state []*vector.Vector) error {
	var present Subset
	if to, state = present.WithoutNulls(to, state); to.Rows > 0 {
		e.improve(e, to, state[0])
	}
	return nil
}

func (e *extreme[T]) State() ([]*vector.Vector, error) {
	v, err := e.Result()
	return []*vector.Vector{v}, err
}

func (e *extreme[T]) Result() (*vector.Vector, error) {
	v := new(vector.Vector)
	vector.SetValues(v, e.t, e.best, nil)
	for i, seen := range e.seen {
		if !seen {
			v.SetNull(i)
		}
	}
	return v, nil
}
