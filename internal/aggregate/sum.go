package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
)

var (
	integers = []types.Kind{types.Int2, types.Int4, types.Int8}
	exacts   = []types.Kind{types.Int2, types.Int4, types.Int8, types.Numeric}
	floats   = []types.Kind{types.Float4, types.Float8}
	addables = []types.Kind{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8, types.Interval}
)

func init() {
	register(entry{
		name: "sum", masks: true, description: "The total. That of integers never wraps.", example: example{"sum(x)", "12"},
		overloads: each(addables, func(kind types.Kind) *Func {
			result := kind
			switch kind {
			case types.Int2, types.Int4:
				result = types.Int8
			case types.Int8:
				result = types.Numeric
			}
			return overload(result, func(function.Site) Accumulator { return newSum(kind, result, false) }, kind)
		}),
	})
	register(entry{
		name: "avg", masks: true, description: "The mean.", example: example{"avg(x)", "3.0000000000000000"},
		overloads: each(addables, func(kind types.Kind) *Func {
			result := kind
			switch {
			case kind.IsInteger():
				result = types.Numeric
			case kind == types.Float4:
				result = types.Float8
			}
			return overload(result, func(function.Site) Accumulator { return newSum(kind, result, true) }, kind)
		}),
	})
}

func newSum(arg, result types.Kind, mean bool) Compact {
	switch arg.Class() {
	case types.IntClass:
		return &intSum{result: result, mean: mean}
	case types.FloatClass:
		return &floatSum{result: result, mean: mean}
	case types.PairClass:
		return &intervalSum{mean: mean}
	}
	return &decimalSum{mean: mean}
}
