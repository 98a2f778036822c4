// Package vectortest makes random vectors in every form, for property tests.
package vectortest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Types has at least one type of every class, and of every way to compare.
var Types = []types.Type{
	types.Int8.Type(), types.Float8.Type(), types.Text.Type(), types.UUID.Type(), types.Interval.Type(),
	types.Numeric.Type(), types.Char.Type(), types.JSONB.Type(), types.Numeric.Array().Type(), types.Text.Array().Type(),
}

// Random returns n rows in a random form, perhaps with NULLs. Values repeat often, also between calls.
func Random(rng *rand.Rand, t types.Type, n int) *vector.Vector {
	nullShare := []float64{0, 0, 0.1, 0.9}[rng.IntN(4)]
	spread := []int{1, 3, 40, 300, 70_000}[rng.IntN(5)]
	v := new(vector.Vector)
	switch form := rng.IntN(3); {
	case form == 0:
		dict := flat(rng, t, min(spread, 500), spread, nullShare)
		v.SetDict(n, codes(rng, n, uint64(dict.Len-1)), dict)
	case form == 1 && t.Class() != types.StringClass && t.Class() != types.PairClass:
		frame := vector.Frame{Base: rng.Int64N(9) - 4, Step: 1 + rng.Int64N(2), MaxCode: uint64(spread - 1)}
		if t.Class() != types.IntClass {
			frame.Exp = uint8(rng.IntN(2))
		}
		v.SetPacked(t, n, codes(rng, n, frame.MaxCode), frame, nil)
		addNulls(rng, v, nullShare)
	default:
		v = flat(rng, t, n, spread, nullShare)
	}
	return v
}

// RandomBatch returns n rows of Random columns.
func RandomBatch(rng *rand.Rand, ts []types.Type, n int) *vector.Batch {
	b := &vector.Batch{Len: n}
	for _, t := range ts {
		b.Cols = append(b.Cols, Random(rng, t, n))
	}
	return b
}

func codes(rng *rand.Rand, n int, maxCode uint64) vector.Codes {
	c := new(vector.Vector).OwnCodes(vector.WidthFor(maxCode), n)
	for i := 0; i < len(c.Raw); i += c.Width {
		copy(c.Raw[i:i+c.Width], vector.Cast[byte]([]uint64{rng.Uint64N(maxCode + 1)}))
	}
	return c
}

func flat(rng *rand.Rand, t types.Type, n, spread int, nullShare float64) *vector.Vector {
	v := vector.New(t)
	for range n {
		x, extreme := int64(rng.IntN(spread)-2), rng.IntN(50) == 0
		switch {
		case t.IsArray():
			elems := flat(rng, t.Elem(), rng.IntN(3), spread, 0.1)
			vector.Push(v, string(vector.AppendArray(nil, elems, vector.Sequence(nil, elems.Len))))
		case t.Kind == types.JSONB:
			value, _ := jsonb.Parse(nil, fmt.Sprintf([]string{"%d", "%d.0", `{"k": [%d]}`, `"%d"`}[rng.IntN(4)], x))
			vector.Push(v, string(value))
		case t.Kind == types.Char:
			vector.Push(v, fmt.Sprint(x)+[]string{"", " ", "  ", "\t"}[rng.IntN(4)])
		case t.Class() == types.IntClass && extreme:
			vector.Push(v, []int64{math.MinInt64, math.MaxInt64}[rng.IntN(2)])
		case t.Class() == types.IntClass:
			vector.Push(v, x)
		case t.Class() == types.FloatClass && extreme:
			vector.Push(v, []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[rng.IntN(4)])
		case t.Class() == types.FloatClass:
			vector.Push(v, float64(x)/2)
		case t.Class() == types.StringClass:
			vector.Push(v, strings.Repeat("prefix ", int(x&3))+fmt.Sprint(x)[x&1:])
		case t.Kind == types.Interval:
			vector.Push(v, types.Span{Months: int32(x % 2), Days: int32(x % 3 * 30), Micros: x / 6}.Pair())
		case t.Kind == types.UUID:
			vector.Push(v, types.Pair{Hi: uint64(x / 4), Lo: uint64(x)})
		default:
			vector.Push(v, numeric.New(x*5, rng.IntN(2)))
		}
	}
	addNulls(rng, v, nullShare)
	return v
}

func addNulls(rng *rand.Rand, v *vector.Vector, share float64) {
	for i := range v.Len {
		if rng.Float64() < share {
			v.SetNull(i)
		}
	}
}

// Key returns a text that is equal for two rows exactly when they are vector.Same.
func Key(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	one := vector.New(v.Type)
	one.AppendRows(v, []uint32{uint32(row)})
	return fmt.Sprintf("%x", vector.AppendCanonical(nil, one, 0))
}

// RowKey is Key for all columns of a row.
func RowKey(b *vector.Batch, row int) string {
	keys := make([]string, len(b.Cols))
	for i, col := range b.Cols {
		keys[i] = Key(col, row)
	}
	return strings.Join(keys, "|")
}
