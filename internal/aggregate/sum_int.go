package aggregate

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An intTotal is a 128-bit sum, which no number of 64-bit values that can be counted overflows.
type intTotal struct {
	lo    uint64
	hi    int64
	count int64
}

func (t *intTotal) add(hi int64, lo uint64, count int64) {
	var carry uint64
	t.lo, carry = bits.Add64(t.lo, lo, 0)
	t.hi += hi + int64(carry)
	t.count += count
}

// addProduct adds x times n, and counts no rows.
func (t *intTotal) addProduct(x int64, n uint64) {
	hi, lo := bits.Mul64(uint64(x), n)
	t.add(int64(hi-n&uint64(x>>63)), lo, 0)
}

func (t *intTotal) decimal(scale int) numeric.Decimal { return numeric.FromInt128(t.hi, t.lo, scale) }

// intTotals sums integers, or the digits of packed decimals.
type intTotals struct {
	states[intTotal]
	flat vector.Vector
}

func (s *intTotals) Add(to Groups, args []*vector.Vector) error {
	v, groups := args[0], s.groups
	if codes, ok := sumOfCodes(v, to); ok {
		groups[0].addProduct(v.Frame.Base, uint64(v.Len))
		groups[0].addProduct(v.Frame.Step, codes)
		groups[0].count += int64(v.Len)
		return nil
	}
	xs := v.Flat(&s.flat).Ints
	if to.IDs == nil {
		total := groups[0]
		for _, x := range xs {
			total.add(x>>63, uint64(x), 1)
		}
		groups[0] = total
	}
	for i, id := range to.IDs {
		groups[id].add(xs[i]>>63, uint64(xs[i]), 1)
	}
	return nil
}

// sumOfCodes adds up narrow codes that all go to one group.
func sumOfCodes(v *vector.Vector, to Groups) (sum uint64, ok bool) {
	if v.Form != vector.Packed || to.IDs != nil {
		return 0, false
	}
	switch raw := v.Codes.Raw; v.Codes.Width {
	case 1:
		sum = kernel.Sum(raw)
	case 2:
		sum = kernel.Sum(vector.Cast[uint16](raw))
	case 4:
		sum = kernel.Sum(vector.Cast[uint32](raw))
	}
	return sum, v.Codes.Width < 8
}

type intSum struct {
	intTotals
	result types.Kind
	mean   bool
}

func (s *intSum) Merge(to Groups, state []*vector.Vector) error {
	for i, lo := range state[1].Ints {
		s.groups[to.Of(i)].add(state[0].Ints[i], uint64(lo), state[2].Ints[i])
	}
	return nil
}

func (s *intSum) Combine(into []uint32, source Combiner, from []uint32) error {
	totals := source.(*intSum).groups
	for i, id := range into {
		t := totals[from[i]]
		s.groups[id].add(t.hi, t.lo, t.count)
	}
	return nil
}

func (s *intSum) State() ([]*vector.Vector, error) {
	return []*vector.Vector{
		column(types.Int8, s.groups, func(t *intTotal) int64 { return t.hi }),
		column(types.Int8, s.groups, func(t *intTotal) int64 { return int64(t.lo) }),
		column(types.Int8, s.groups, func(t *intTotal) int64 { return t.count }),
	}, nil
}

func (s *intSum) Result() (*vector.Vector, error) {
	if s.result == types.Numeric {
		return results(s.result.Type(), s.groups, func(t *intTotal) (numeric.Decimal, bool, error) {
			return finishDecimal(t.decimal(0), t.count, s.mean)
		})
	}
	return results(s.result.Type(), s.groups, func(t *intTotal) (int64, bool, error) {
		if t.hi != int64(t.lo)>>63 {
			return 0, false, sqlerr.New(sqlerr.NumericOutOfRange, "bigint out of range")
		}
		return int64(t.lo), t.count > 0, nil
	})
}
