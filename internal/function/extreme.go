package function

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	comparison.registerTemplate("greatest", "The greatest value that is not NULL.", example{"greatest(1, NULL, 2.5)", "2.5"},
		template{"greatest(T, ...) → T", extreme(1)})
	comparison.registerTemplate("least", "The least value that is not NULL.", example{"least('b', 'a')", "a"},
		template{"least(T, ...) → T", extreme(-1)})
}

func extreme(sign int) func(name string, args []types.Type) (*Func, error) {
	kernels := [...]Kernel{
		types.IntClass:     pickExtreme[int64](sign),
		types.FloatClass:   pickExtreme[float64](sign),
		types.StringClass:  pickExtreme[string](sign),
		types.PairClass:    pickExtreme[types.Pair](sign),
		types.DecimalClass: pickExtreme[numeric.Decimal](sign),
	}
	return func(name string, args []types.Type) (*Func, error) {
		if len(args) == 0 {
			return nil, undefined(name, args)
		}
		t, err := commonType(strings.ToUpper(name), args)
		if err != nil {
			return nil, err
		}
		return &Func{
			Name: name, Args: slices.Repeat([]types.Type{t}, len(args)), Result: t, SeesNulls: true,
			Prepare: func(Site) (Kernel, error) { return kernels[t.Class()], nil },
		}, nil
	}
}

func pickExtreme[T vector.Value](sign int) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		out := vector.Values[T](dst)
		copy(out, vector.Values[T](args[0]))
		if args[0].Nulls != nil {
			dst.Nulls = dst.OwnNulls(dst.Len)
			dst.Nulls.Or(args[0].Nulls)
		}
		for _, arg := range args[1:] {
			if dst.Nulls == nil && arg.Nulls == nil && dst.Type.Class() == types.IntClass {
				pickExtremeInts(dst.Ints, arg.Ints, sign)
				continue
			}
			for i, x := range vector.Values[T](arg)[:len(out)] {
				switch {
				case arg.IsNull(i):
				case dst.IsNull(i):
					out[i] = x
					dst.Nulls.Unset(i)
				case vector.Compare(arg, i, dst, i) == sign:
					out[i] = x
				}
			}
		}
		return nil
	}
}

func pickExtremeInts(dst, xs []int64, sign int) {
	flip := int64(sign) >> 63 // inverting every bit reverses the order
	for i, x := range xs[:len(dst)] {
		dst[i] = max(dst[i]^flip, x^flip) ^ flip
	}
}
