package aggregate

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var errFloatOverflow = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")

type floatTotal struct {
	sum   float64
	count int64
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// add reports false if two finite numbers make an infinite one.
func (t *floatTotal) add(x float64, count int64) bool {
	before := t.sum
	t.sum += x
	t.count += count
	return t.sum*0 == 0 || before*0 != 0 || x*0 != 0 // only a finite number times zero is zero
}

// A floatSum adds in double precision, reals too, and in no fixed order.
type floatSum struct {
	states[floatTotal]
	result types.Kind
	mean   bool
	flat   vector.Vector
}

func (s *floatSum) Add(to Groups, args []*vector.Vector) error {
	xs, groups := args[0].Flat(&s.flat).Floats, s.groups
	if to.IDs == nil {
		if sum := kernel.SumFloat(xs); isFinite(groups[0].sum + sum) {
			groups[0].add(sum, int64(len(xs)))
			return nil
		}
	}
	for i, x := range xs {
		if !groups[to.Of(i)].add(x, 1) {
			return errFloatOverflow
		}
	}
	return nil
}

func (s *floatSum) Merge(to Groups, state []*vector.Vector) error {
	for i, x := range state[0].Floats {
		if !s.groups[to.Of(i)].add(x, state[1].Ints[i]) {
			return errFloatOverflow
		}
	}
	return nil
}

func (s *floatSum) Combine(into []uint32, source Combiner, from []uint32) error {
	totals := source.(*floatSum).groups
	for i, id := range into {
		if t := totals[from[i]]; !s.groups[id].add(t.sum, t.count) {
			return errFloatOverflow
		}
	}
	return nil
}

func (s *floatSum) State() ([]*vector.Vector, error) {
	return []*vector.Vector{
		column(types.Float8, s.groups, func(t *floatTotal) float64 { return t.sum }),
		column(types.Int8, s.groups, func(t *floatTotal) int64 { return t.count }),
	}, nil
}

func (s *floatSum) Result() (*vector.Vector, error) {
	return results(s.result.Type(), s.groups, func(t *floatTotal) (float64, bool, error) {
		x := t.sum
		if s.mean {
			x /= float64(t.count)
		}
		if s.result == types.Float4 {
			if x = float64(float32(x)); isFinite(t.sum) && !isFinite(x) {
				return 0, false, errFloatOverflow
			}
		}
		return x, t.count > 0, nil
	})
}
