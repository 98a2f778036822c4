package aggregate

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An exactVariance sums integers or numerics and their squares, and rounds only at the end.
type exactVariance struct {
	composite
	spread
	count, sum   Compact
	narrow, wide Combiner // the squares that fit in a bigint, and the others

	flat, squares vector.Vector
}

func newExactVariance(s spread, kind types.Kind) *exactVariance {
	v := &exactVariance{
		spread: s, count: new(count), sum: newSum(kind, types.Numeric, false),
		narrow: newSum(types.Int8, types.Numeric, false), wide: newSum(types.Numeric, types.Numeric, false),
	}
	v.composite = compose(v.count, v.sum, v.narrow, v.wide)
	return v
}

func (v *exactVariance) Add(to Groups, args []*vector.Vector) error {
	if err := v.count.Add(to, nil); err != nil {
		return err
	}
	if err := v.sum.Add(to, args); err != nil {
		return err
	}
	if err := v.square(args[0].Flat(&v.flat)); err != nil {
		return err
	}
	if v.squares.Type.Kind == types.Int8 {
		return v.narrow.Add(to, []*vector.Vector{&v.squares})
	}
	return v.wide.Add(to, []*vector.Vector{&v.squares})
}

func (v *exactVariance) square(xs *vector.Vector) (err error) {
	isInteger := xs.Type.Kind.IsInteger()
	if isInteger {
		if lo, hi := kernel.MinMaxInt(xs.Ints); lo >= math.MinInt32 && hi <= math.MaxInt32 {
			v.squares.Reset(types.Int8.Type(), xs.Len)
			for i, x := range xs.Ints {
				v.squares.Ints[i] = x * x
			}
			return nil
		}
	}
	v.squares.Reset(types.Numeric.Type(), xs.Len)
	for i := 0; i < xs.Len && err == nil; i++ {
		var x numeric.Decimal
		if isInteger {
			x = numeric.New(xs.Ints[i], 0)
		} else {
			x = xs.Decimals[i]
		}
		v.squares.Decimals[i], err = x.Mul(x)
	}
	return err
}

func (v *exactVariance) Combine(into []uint32, source Combiner, from []uint32) error {
	for i, part := range source.(*exactVariance).parts {
		if err := v.parts[i].(Combiner).Combine(into, part.(Combiner), from); err != nil {
			return err
		}
	}
	return nil
}

func (v *exactVariance) Occupied(groups vector.Bitmap) { v.count.Occupied(groups) }

func (v *exactVariance) Reset() {
	for _, part := range v.parts {
		part.(Compact).Reset()
	}
}

func (v *exactVariance) Negate() {
	for _, part := range v.parts {
		part.(Retractor).Negate()
	}
}

func (v *exactVariance) Result() (*vector.Vector, error) {
	parts, err := v.results()
	if err != nil {
		return nil, err
	}
	// A sum that is NULL still has its total under it. That is zero, unless a square that was added as narrow
	// was taken back as wide, or the reverse.
	counts, sums, narrow, wide := parts[0].Ints, parts[1].Decimals, parts[2].Decimals, parts[3].Decimals
	out := new(vector.Vector)
	out.Reset(types.Numeric.Type(), len(counts))
	for g, n := range counts {
		if v.freedom(n) <= 0 {
			out.SetNull(g)
			continue
		}
		squares, err := narrow[g].Add(wide[g])
		if err == nil {
			out.Decimals[g], err = v.measure(n, sums[g], squares)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// measure takes PostgreSQL's steps, so that the result has the same scale.
func (v *exactVariance) measure(n int64, sum, squares numeric.Decimal) (_ numeric.Decimal, err error) {
	if !sum.IsFinite() {
		return numeric.NaN(), nil
	}
	checked := func(x numeric.Decimal, failure error) numeric.Decimal {
		if err == nil {
			err = failure
		}
		return x
	}
	rows := numeric.New(n, 0)
	numerator := checked(checked(squares.Mul(rows)).Sub(checked(sum.Mul(sum))))
	if numerator.Sign() <= 0 {
		return numeric.Decimal{}, err
	}
	variance := checked(numerator.Div(checked(rows.Mul(numeric.New(v.freedom(n), 0)))))
	if v.root {
		return variance.SqrtTo(variance.Scale()), err
	}
	return variance, err
}
