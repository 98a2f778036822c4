package aggregate

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/numeric"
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

func (t *intTotal) merge(other intTotal) { t.add(other.hi, other.lo, other.count) }

func (t *intTotal) negated() intTotal {
	lo, borrow := bits.Sub64(0, t.lo, 0)
	return intTotal{lo, -t.hi - int64(borrow), -t.count}
}

// excess returns how many times 2^64 the sum is above its low half, taken as signed. It is 0 if a bigint holds it.
func (t *intTotal) excess() int64 { return t.hi - int64(t.lo)>>63 }

// addProduct adds x times n, and counts no rows.
func (t *intTotal) addProduct(x int64, n uint64) {
	hi, lo := bits.Mul64(uint64(x), n)
	t.add(int64(hi-n&uint64(x>>63)), lo, 0)
}

func (t *intTotal) decimal(scale int) numeric.Decimal { return numeric.FromInt128(t.hi, t.lo, scale) }

// intTotalColumns returns the state of each group's total. The excess is stored for the high half, since a
// column of zeros takes no space.
func intTotalColumns[G any](groups []G, of func(*G) *intTotal) []*vector.Vector {
	return []*vector.Vector{
		column(types.Int8, groups, func(g *G) int64 { return int64(of(g).lo) }),
		column(types.Int8, groups, func(g *G) int64 { return of(g).excess() }),
		column(types.Int8, groups, func(g *G) int64 { return of(g).count }),
	}
}

func intTotalAt(state []*vector.Vector, row int) intTotal {
	lo := state[0].Ints[row]
	return intTotal{uint64(lo), state[1].Ints[row] + lo>>63, state[2].Ints[row]}
}
