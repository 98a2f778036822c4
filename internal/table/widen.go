package table

import (
	"math"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// widen turns a Flat or Packed vector of a column's earlier type into its present one, as catalog.Widens allows.
// It writes only to memory that v owns, and keeps v Packed if a frame can express the change.
func widen(v *vector.Vector, to *catalog.Column) {
	from := v.Type
	switch class := to.Type.Class(); {
	case from.Kind == types.Date && to.Type.Kind != types.Date:
		if !scaleFrame(v, datetime.MicrosPerDay) {
			convert(v, to.Type, midnight)
		}
	case from.Kind == types.Float4: // a frame of reals is rounded as it is read, and one of doubles is not
		flatten(v)
	case class == types.FloatClass && from.Class() == types.IntClass && v.Form == vector.Flat:
		convert(v, to.Type, func(x int64) float64 { return float64(x) })
	case class != types.DecimalClass || padFrame(v, to.Scale):
	case from.Class() == types.IntClass:
		convert(v, to.Type, func(x int64) numeric.Decimal { return numeric.New(x, 0).Round(to.Scale) })
	case to.Scale > 0:
		convert(v, to.Type, func(x numeric.Decimal) numeric.Decimal { return x.Round(max(x.Scale(), to.Scale)) })
	}
	v.Type = to.Type
}

// midnight keeps the order of dates that no timestamp holds, which can only be bounds or deleted rows.
func midnight(day int64) int64 {
	switch {
	case day < datetime.MinDate:
		return types.NegInfinity
	case day > datetime.MaxTimestamp/datetime.MicrosPerDay:
		return types.Infinity
	}
	return day * datetime.MicrosPerDay
}

// padFrame gives a Packed vector of integers or decimals at least the given scale, if it can.
func padFrame(v *vector.Vector, scale int) bool {
	const maxDigits = 18
	missing := max(0, scale-int(v.Frame.Exp))
	if scale > maxDigits || !scaleFrame(v, int64(math.Pow10(missing))) {
		return false
	}
	v.Frame.Exp += uint8(missing)
	return true
}

// scaleFrame multiplies a Packed vector's integers, unless they or the distances between them might overflow.
func scaleFrame(v *vector.Vector, factor int64) bool {
	f, limit := &v.Frame, math.MaxInt64/2/factor
	if v.Form != vector.Packed || f.Base < -limit || f.Step > limit || f.Value(f.MaxCode) > limit {
		return false
	}
	f.Base, f.Step = f.Base*factor, f.Step*factor
	return true
}

func flatten(v *vector.Vector) {
	encoded := *v
	encoded.Flat(v)
}

// convert makes v a Flat vector of f of its values, which may lie where the results go.
func convert[From, To vector.Value](v *vector.Vector, t types.Type, f func(From) To) {
	flatten(v)
	values, nulls := vector.Values[From](v), v.Nulls
	v.Reset(t, v.Len)
	results := vector.Values[To](v)
	for i, x := range values {
		results[i] = f(x)
	}
	v.Nulls = nulls
}
