package function

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Coercion says how much a conversion was asked for. Each allows all that the one before it does.
type Coercion uint8

// The coercions.
const (
	Implicit   Coercion = iota // to make an argument fit
	Assignment                 // to store a value in a column
	Explicit                   // CAST or ::
)

// ladders are PostgreSQL's type categories. A kind converts implicitly to those after it, and on assignment to
// those before it. The last is the preferred one.
var ladders = [][]types.Kind{
	{int2, int4, bigint, decimal, float4, float8},
	{varchar, text},
	{date, timestamp, timestamptz},
	{interval},
	{boolean},
}

// A place is where a kind stands in the ladders.
type place struct {
	category  types.Kind // the preferred kind, or the kind itself if it is in no ladder
	rung      int
	preferred bool
}

func placeOf(k types.Kind) place {
	for _, ladder := range ladders {
		for rung, other := range ladder {
			if other == k {
				return place{ladder[len(ladder)-1], rung, rung == len(ladder)-1}
			}
		}
	}
	return place{category: k}
}

func isText(k types.Kind) bool { return k == text || k == varchar }

// CanCast reports whether PostgreSQL converts between the types under the given coercion.
func CanCast(from, to types.Type, c Coercion) bool {
	a, b := placeOf(from.Kind), placeOf(to.Kind)
	switch {
	case from.Kind == types.Unknown:
		return true
	case to.Kind == types.Unknown:
		return false
	case a.category == b.category:
		return a.rung <= b.rung || a.category == text || c >= Assignment
	case b.category == text:
		return c >= Assignment
	case a.category == text, from.Kind == int4 && to.Kind == boolean, from.Kind == boolean && to.Kind == int4:
		return c == Explicit
	}
	return false
}

// CommonType returns the type of a CASE, COALESCE, IN list, VALUES column or UNION column whose parts have the
// given types. It keeps a modifier only if they all have it.
func CommonType(ts []types.Type) (types.Type, bool) {
	common, err := commonType("", ts)
	return common, err == nil
}

func commonType(construct string, ts []types.Type) (types.Type, error) {
	var common types.Type
	for _, t := range ts {
		switch {
		case t.Kind == types.Unknown:
		case common.Kind == types.Unknown:
			common = t
		case placeOf(t.Kind).category != placeOf(common.Kind).category:
			return types.Type{}, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common.Kind, t.Kind)
		case !CanCast(t, common, Implicit):
			common = t
		}
	}
	for _, t := range ts {
		if t != common {
			common = common.Plain()
		}
	}
	if common.Kind == types.Unknown {
		return text.Type(), nil
	}
	return common, nil
}

// Comparable returns the type in which a < b and the other comparisons are made.
func Comparable(a, b types.Type) (types.Type, bool) {
	common, ok := CommonType([]types.Type{a, b})
	mixed := a.Kind != b.Kind && a.Kind != types.Unknown && b.Kind != types.Unknown
	switch {
	case common.Kind == varchar:
		return text.Type(), true
	case common.Kind == float4 && mixed:
		return float8.Type(), true
	}
	return common.Plain(), ok
}
