package vector

import (
	"cmp"
	"math"
	"strings"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// Compare orders row i of a and row j of b as SQL does. Both have one type and any form; neither is NULL.
func Compare(a *Vector, i int, b *Vector, j int) int {
	switch a.Type.Class() {
	case types.IntClass:
		return cmp.Compare(At[int64](a, i), At[int64](b, j))
	case types.FloatClass:
		return cmp.Compare(FloatRank(At[float64](a, i)), FloatRank(At[float64](b, j)))
	case types.StringClass:
		if a.Type.Kind.ComparesByKey() {
			return new(keyComparer).compare(a.Type.Kind, At[string](a, i), At[string](b, j))
		}
		return strings.Compare(At[string](a, i), At[string](b, j))
	case types.PairClass:
		x, y := pairRank(a.Type, At[types.Pair](a, i)), pairRank(a.Type, At[types.Pair](b, j))
		return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
	}
	return At[numeric.Decimal](a, i).Cmp(At[numeric.Decimal](b, j))
}

// Same reports whether two rows are equal or both NULL, as keys and groups are matched.
func Same(a *Vector, i int, b *Vector, j int) bool {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return aNull == bNull
	}
	return Compare(a, i, b, j) == 0
}

// CanonicalFloat returns the bits of x with one zero and one NaN.
func CanonicalFloat(x float64) uint64 {
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return 0x7ff8 << 48
	}
	return math.Float64bits(x)
}

// FloatRank returns a number that orders floats as SQL does: the zeros are equal and NaN is the greatest.
func FloatRank(x float64) uint64 {
	bits := CanonicalFloat(x)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func pairRank(t types.Type, p types.Pair) types.Pair {
	if t.Kind == types.Interval {
		return p.Span().Rank()
	}
	return p
}

// KeepEqual clears the bits of the rows in which two Flat vectors differ. No marked row is NULL.
func KeepEqual(rows Bitmap, a, b *Vector) {
	switch {
	case a.Type.Class() == types.StringClass && !a.Type.Kind.ComparesByKey():
		keepIf(rows, func(i int) bool { return a.Strings[i] == b.Strings[i] })
	case a.Type.Kind == types.UUID:
		keepIf(rows, func(i int) bool { return a.Pairs[i] == b.Pairs[i] })
	default:
		order := Orderer(a, b)
		keepIf(rows, func(i int) bool { return order(i, i) == 0 })
	}
}

// KeepLess is KeepEqual for a < b, or a <= b.
func KeepLess(rows Bitmap, a, b *Vector, orEqual bool) {
	order, limit := Orderer(a, b), 0
	if orEqual {
		limit = 1
	}
	keepIf(rows, func(i int) bool { return order(i, i) < limit })
}

func keepIf(rows Bitmap, keep func(row int) bool) {
	for i := range rows.Ones() {
		if !keep(i) {
			rows.Unset(i)
		}
	}
}

// Orderer returns Compare for two Flat vectors, with the choice of type already made. It serves one goroutine.
func Orderer(a, b *Vector) func(i, j int) int {
	switch a.Type.Class() {
	case types.IntClass:
		return func(i, j int) int { return cmp.Compare(a.Ints[i], b.Ints[j]) }
	case types.FloatClass:
		return func(i, j int) int { return cmp.Compare(FloatRank(a.Floats[i]), FloatRank(b.Floats[j])) }
	case types.StringClass:
		if kind := a.Type.Kind; kind.ComparesByKey() {
			var c keyComparer
			return func(i, j int) int { return c.compare(kind, a.Strings[i], b.Strings[j]) }
		}
		return func(i, j int) int { return strings.Compare(a.Strings[i], b.Strings[j]) }
	case types.DecimalClass:
		return func(i, j int) int { return a.Decimals[i].Cmp(b.Decimals[j]) }
	}
	return func(i, j int) int { return Compare(a, i, b, j) }
}
