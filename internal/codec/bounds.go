package codec

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// boundBytes is the length at which a string is cut to serve as a bound.
const boundBytes = 64

// bounds collects the least and greatest value of each block, in SQL's order. A NULL bound is unknown.
type bounds struct{ lowest, highest *vector.Vector }

func (b bounds) addUnknown() {
	b.lowest.PushNull()
	b.highest.PushNull()
}

// addFrame takes the bounds of a framed block from its frame, which is tight.
func (b bounds) addFrame(h *header) {
	var end vector.Vector
	end.SetPacked(b.lowest.Type, 1, vector.Codes{}, h.frame(), nil)
	b.lowest.Append(&end)
	end.Frame.Base = end.Frame.Value(h.MaxCode)
	b.highest.Append(&end)
}

// addValues finds the bounds of a Flat vector of any class but int.
func (b bounds) addValues(v *vector.Vector) {
	var lowest, highest int
	switch class := v.Type.Class(); {
	case class == types.FloatClass:
		lowest, highest = extremes(v, func(x, y float64) int { return cmp.Compare(vector.FloatRank(x), vector.FloatRank(y)) })
	case v.Type.Kind == types.Char:
		lowest, highest = extremes(v, func(x, y string) int { return strings.Compare(unpadded(x), unpadded(y)) })
		if lowest >= 0 && max(len(v.Strings[lowest]), len(v.Strings[highest])) > boundBytes {
			lowest = -1 // a cut or raised string could end in a space, and then it would not be a bound
		}
	case v.Type.Kind.ComparesByKey():
		lowest = -1
	case class == types.StringClass:
		lowest, highest = extremes(v, strings.Compare)
	case class == types.DecimalClass:
		lowest, highest = extremes(v, numeric.Decimal.Cmp)
	case v.Type.Kind == types.Interval:
		lowest, highest = extremes(v, func(x, y types.Pair) int { return comparePairs(x.Span().Rank(), y.Span().Rank()) })
	default:
		lowest, highest = extremes(v, comparePairs)
	}
	switch {
	case lowest < 0:
		b.addUnknown()
	case v.Type.Class() == types.StringClass:
		vector.Push(b.lowest, prefix(v.Strings[lowest]))
		if above, ok := ceiling(v.Strings[highest]); ok {
			vector.Push(b.highest, above)
		} else {
			b.highest.PushNull()
		}
	default:
		b.lowest.AppendRows(v, []uint32{uint32(lowest)})
		b.highest.AppendRows(v, []uint32{uint32(highest)})
	}
}

func unpadded(char string) string { return strings.TrimRight(char, " ") }

func comparePairs(x, y types.Pair) int {
	return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
}

// extremes returns the rows of the least and the greatest value, or -1 if all are NULL.
func extremes[T vector.Value](v *vector.Vector, compare func(T, T) int) (lowest, highest int) {
	xs := vector.Values[T](v)
	lowest, highest = -1, -1
	for i, x := range xs {
		switch {
		case v.Nulls != nil && v.Nulls.Get(i):
		case lowest < 0:
			lowest, highest = i, i
		case compare(x, xs[lowest]) < 0:
			lowest = i
		case compare(x, xs[highest]) > 0:
			highest = i
		}
	}
	return lowest, highest
}

// prefix returns the whole characters of s that fit in boundBytes. Like ceiling, it serves for bytes that are not
// UTF-8 too.
func prefix(s string) string {
	end := min(len(s), boundBytes)
	for end > 0 && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// ceiling returns a short string that is not below s, if there is one.
func ceiling(s string) (string, bool) {
	if len(s) <= boundBytes {
		return s, true
	}
	for s = prefix(s); s != ""; {
		last, size := utf8.DecodeLastRuneInString(s)
		if s = s[:len(s)-size]; last != utf8.RuneError && utf8.ValidRune(last+1) {
			return s + string(last+1), true
		}
	}
	return "", false
}
