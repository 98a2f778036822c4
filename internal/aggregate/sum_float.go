package aggregate

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var errFloatOverflow = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// addFloat reports false if two finite numbers make an infinite one.
func addFloat(t *kernel.FloatTotal, x, count float64) bool {
	before := t.Sum
	t.Sum += x
	t.Count += count
	return t.Sum*0 == 0 || before*0 != 0 || x*0 != 0 // only a finite number times zero is zero
}

// moderate reports whether the values are so far from infinity that neither they nor their squares can make a sum
// overflow.
func moderate(xs []float64, scratch *vector.Bitmap) bool {
	*scratch = vector.Resize(*scratch, vector.Words(len(xs)))
	kernel.BetweenFloat(*scratch, xs, -1e100, 1e100)
	return scratch.Count() == len(xs)
}

// A floatSum adds in double precision, reals too, and in no fixed order. Packed doubles are summed as integers,
// which rounds less often.
type floatSum struct {
	states[kernel.FloatTotal]
	result types.Kind
	mean   bool

	digits digits
	packed intTotals
	flat   vector.Vector
	mask   vector.Bitmap
}

func (s *floatSum) Bytes() int64 { return bytesOf(s.groups) + s.packed.Bytes() }

func (s *floatSum) accept(v *vector.Vector) bool {
	ok := v.Type.Kind == types.Float8 && worthAside(v.Len, len(s.groups)) && s.digits.accept(v, len(s.groups), s.settle)
	if ok {
		s.packed.Grow(len(s.groups))
	}
	return ok
}

func (s *floatSum) Add(to Groups, args []*vector.Vector) error {
	if s.accept(args[0]) {
		return s.packed.Add(to, s.digits.args())
	}
	xs := args[0].Flat(&s.flat).Floats
	if to.IDs == nil {
		if t, sum := &s.groups[to.Sole], kernel.SumFloat(xs); isFinite(t.Sum + sum) {
			addFloat(t, sum, float64(len(xs)))
			return nil
		}
	} else if moderate(xs, &s.mask) {
		kernel.SumFloatBy(s.groups, to.IDs, xs)
		return nil
	}
	for i, x := range xs {
		if !addFloat(&s.groups[to.Of(i)], x, 1) {
			return errFloatOverflow
		}
	}
	return nil
}

func (s *floatSum) AddMarked(id uint32, marked *vector.Selection, v *vector.Vector) bool {
	return s.accept(v) && s.packed.AddMarked(id, marked, s.digits.args()[0])
}

// settle moves the integer totals into the float ones.
func (s *floatSum) settle() {
	divisor := math.Pow10(int(s.digits.scale))
	for id, t := range s.packed.groups {
		sum := float64(t.Sum) + float64(s.packed.excessOf(uint32(id)))*0x1p64
		addFloat(&s.groups[id], sum/divisor, float64(t.Count))
	}
	s.packed.Reset()
	s.digits.inUse = false
}

func (s *floatSum) Occupied(groups vector.Bitmap) {
	s.settle()
	s.states.Occupied(groups)
}

func (s *floatSum) Reset() {
	s.states.Reset()
	s.packed.Reset()
	s.digits.inUse = false
}

func (s *floatSum) Merge(to Groups, state []*vector.Vector) error {
	for i, x := range state[0].Floats {
		if !addFloat(&s.groups[to.Of(i)], x, float64(state[1].Ints[i])) {
			return errFloatOverflow
		}
	}
	return nil
}

func (s *floatSum) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*floatSum)
	other.settle()
	for i, id := range into {
		if t := other.groups[from[i]]; !addFloat(&s.groups[id], t.Sum, t.Count) {
			return errFloatOverflow
		}
	}
	return nil
}

func (s *floatSum) State() ([]*vector.Vector, error) {
	s.settle()
	return []*vector.Vector{
		column(types.Float8, s.groups, func(t *kernel.FloatTotal) float64 { return t.Sum }),
		column(types.Int8, s.groups, func(t *kernel.FloatTotal) int64 { return int64(t.Count) }),
	}, nil
}

func (s *floatSum) Result() (*vector.Vector, error) {
	s.settle()
	return results(s.result.Type(), s.groups, func(t *kernel.FloatTotal) (float64, bool, error) {
		x := t.Sum
		if s.mean {
			x /= t.Count
		}
		if s.result == types.Float4 {
			if x = float64(float32(x)); isFinite(t.Sum) && !isFinite(x) {
				return 0, false, errFloatOverflow
			}
		}
		return x, t.Count > 0, nil
	})
}
