package aggregate

import (
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

type decimalTotal struct {
	sum   numeric.Decimal
	count int64
}

func (t *decimalTotal) add(x numeric.Decimal, count int64) (err error) {
	t.count += count
	t.sum, err = t.sum.Add(x)
	return err
}

// A decimalSum adds packed blocks as integers, if they have the scale of the first that it met.
type decimalSum struct {
	mean   bool
	groups []decimalTotal

	packed intTotals
	scale  uint8
	digits vector.Vector
	flat   vector.Vector
}

func (s *decimalSum) Grow(groups int) { s.groups = grown(s.groups, groups) }

func (s *decimalSum) Bytes() int64 { return bytesOf(s.groups) + s.packed.Bytes() }

func (s *decimalSum) Add(to Groups, args []*vector.Vector) error {
	v := args[0]
	if v.Form == vector.Packed && (s.packed.groups == nil || v.Frame.Exp == s.scale) {
		s.scale = v.Frame.Exp
		s.packed.Grow(len(s.groups))
		s.digits.View(v)
		s.digits.Type = types.Int8.Type()
		return s.packed.Add(to, []*vector.Vector{&s.digits})
	}
	for i, x := range v.Flat(&s.flat).Decimals {
		if err := s.groups[to.Of(i)].add(x, 1); err != nil {
			return err
		}
	}
	return nil
}

func (s *decimalSum) Merge(to Groups, state []*vector.Vector) error {
	for i, x := range state[0].Decimals {
		if err := s.groups[to.Of(i)].add(x, state[1].Ints[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *decimalSum) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*decimalSum)
	if err := other.settle(); err != nil {
		return err
	}
	return combine(s.groups, into, other.groups, from, func(t *decimalTotal, x decimalTotal) error { return t.add(x.sum, x.count) })
}

// settle moves the integer totals into the decimal ones.
func (s *decimalSum) settle() error {
	for i, t := range s.packed.groups {
		if t.count == 0 {
			continue
		}
		if err := s.groups[i].add(t.decimal(int(s.scale)), t.count); err != nil {
			return err
		}
	}
	s.packed.groups = nil
	return nil
}

func (s *decimalSum) State() ([]*vector.Vector, error) {
	err := s.settle()
	return []*vector.Vector{
		column(types.Numeric, s.groups, func(t *decimalTotal) numeric.Decimal { return t.sum }),
		column(types.Int8, s.groups, func(t *decimalTotal) int64 { return t.count }),
	}, err
}

func (s *decimalSum) Result() (*vector.Vector, error) {
	if err := s.settle(); err != nil {
		return nil, err
	}
	return results(types.Numeric.Type(), s.groups, func(t *decimalTotal) (numeric.Decimal, bool, error) {
		return finishDecimal(t.sum, t.count, s.mean)
	})
}

func finishDecimal(sum numeric.Decimal, count int64, mean bool) (numeric.Decimal, bool, error) {
	if count == 0 || !mean {
		return sum, count > 0, nil
	}
	quotient, err := sum.Div(numeric.New(count, 0))
	return quotient, true, err
}
