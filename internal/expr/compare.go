package expr

import (
	"math"
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A comparison is one of the six, or IS DISTINCT FROM.
type comparison struct {
	op          Op
	left, right evaluator
	comparer
}

func (c *comparison) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	left, err := c.left.eval(b)
	if err != nil {
		return verdict{}, err
	}
	right, err := c.right.eval(b)
	if err != nil {
		return verdict{}, err
	}
	if c.op != Distinct {
		return c.compare(c.op, left, right, rows), nil
	}
	v := c.compare(Ne, left, right, rows)
	for i := range v.unknown.Ones() {
		if left.IsNull(i) != right.IsNull(i) {
			v.yes.Set(i)
		}
	}
	return verdict{yes: v.yes}, nil
}

// A comparer holds the scratch memory for comparing two vectors.
type comparer struct {
	sides *[2]side // made at first need: they are large, and a comparison with a constant needs none
	nulls vector.Bitmap
	out   verdict
}

type side struct {
	flattener
	digits vector.Vector
}

func (c *comparer) side(i int) *side {
	if c.sides == nil {
		c.sides = new([2]side)
	}
	return &c.sides[i]
}

func (c *comparer) compare(op Op, left, right *vector.Vector, rows vector.Bitmap) verdict {
	c.out.yes = vector.Resize(c.out.yes, len(rows))
	v := verdict{yes: c.out.yes}
	if left.MayHaveNulls() || right.MayHaveNulls() {
		c.out.unknown = c.out.unknown.Cleared(left.Len)
		v.unknown = c.out.unknown
		v.unknown.Or(left.NullRows(&c.nulls))
		v.unknown.Or(right.NullRows(&c.nulls))
	}
	inverted := op == Ne || op == Gt || op == Ge
	if inverted {
		op = op.Negated()
	}
	if left.Type.Kind == types.Numeric && left.Form == vector.Packed && right.Form == vector.Packed && left.Frame.Exp == right.Frame.Exp {
		left, right = asDigits(&c.side(0).digits, left), asDigits(&c.side(1).digits, right)
	}
	if !right.IsConstant() || !compareWithConstant(v.yes, op, left, right, rows) {
		compareFlat(v.yes, op, c.side(0).flatten(left), c.side(1).flatten(right), rows)
	}
	if inverted {
		v.yes.Invert(left.Len)
	}
	v.yes.AndNot(v.unknown)
	return v
}

// asDigits views Packed numerics as the integers that their digits make.
func asDigits(view, v *vector.Vector) *vector.Vector {
	view.View(v)
	view.Type, view.Frame.Exp = types.Int8.Type(), 0
	return view
}

// compareWithConstant handles Eq, Lt and Le where the constant need not be spread over the rows.
func compareWithConstant(yes vector.Bitmap, op Op, v, constant *vector.Vector, rows vector.Bitmap) (handled bool) {
	switch {
	case v.Len == 0 || constant.IsNull(0):
		clear(yes)
	case v.Form == vector.Packed && v.Frame.MaxCode < math.MaxUint64:
		comparePacked(yes, op, v, constant)
	case v.Form == vector.Flat && v.Type.Class() == types.IntClass:
		c := vector.At[int64](constant, 0)
		lo, hi := int64(math.MinInt64), c
		switch {
		case op == Eq:
			lo = c
		case op == Lt && c == lo:
			return false
		case op == Lt:
			hi--
		}
		kernel.Between(yes, vector.Cast[uint64](v.Ints), uint64(lo), uint64(hi))
	case v.Form == vector.Flat && v.Type.Class() == types.FloatClass:
		c := vector.At[float64](constant, 0)
		lo, hi := math.Inf(-1), c
		switch {
		case math.IsNaN(c) || c == lo:
			return false
		case op == Eq:
			lo = c
		case op == Lt:
			hi = math.Nextafter(c, lo)
		}
		kernel.BetweenFloat(yes, v.Floats, lo, hi)
	case v.Form == vector.Flat && v.Type.Class() == types.StringClass && !v.Type.Kind.ComparesByKey():
		copy(yes, rows)
		yes.AndNot(v.Nulls)
		compareStrings(yes, op, v.Strings, vector.At[string](constant, 0))
	default:
		return false
	}
	return true
}

// compareStrings clears the bits of the rows for which Eq, Lt or Le does not hold.
func compareStrings(rows vector.Bitmap, op Op, xs []string, c string) {
	for w, word := range rows {
		for rest := word; rest != 0; rest &= rest - 1 {
			var holds bool
			switch x := xs[64*w+bits.TrailingZeros64(rest)]; {
			case op == Eq:
				holds = x == c
			case x != "" && c != "" && x[0] != c[0]:
				holds = x[0] < c[0]
			case op == Lt:
				holds = x < c
			default:
				holds = x <= c
			}
			if !holds {
				word ^= rest & -rest
			}
		}
		rows[w] = word
	}
}

// compareFlat handles Eq, Lt and Le for any two Flat vectors.
func compareFlat(yes vector.Bitmap, op Op, left, right *vector.Vector, rows vector.Bitmap) {
	class := left.Type.Class()
	switch {
	case class == types.IntClass && op == Eq:
		kernel.EqualInt(yes, left.Ints, right.Ints)
	case class == types.IntClass && op == Lt:
		kernel.LessInt(yes, left.Ints, right.Ints)
	case class == types.IntClass:
		kernel.LessInt(yes, right.Ints, left.Ints)
		yes.Invert(left.Len)
	default:
		copy(yes, rows)
		yes.AndNot(left.Nulls)
		yes.AndNot(right.Nulls)
		if op == Eq {
			vector.KeepEqual(yes, left, right)
		} else {
			vector.KeepLess(yes, left, right, op == Le)
		}
	}
}
