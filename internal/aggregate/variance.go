package aggregate

import (
	"slices"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
)

func init() {
	for _, e := range []struct {
		name, description, result string
		spread
	}{
		{"var_pop", "The population variance.", "5.5000000000000000", spread{}},
		{"var_samp", "The sample variance, which is NULL for one row.", "7.3333333333333333", spread{sample: true}},
		{"variance", "The same as `var_samp`.", "7.3333333333333333", spread{sample: true}},
		{"stddev_pop", "The population standard deviation.", "2.3452078799117148", spread{root: true}},
		{"stddev_samp", "The sample standard deviation, which is NULL for one row.", "2.7080128015453201", spread{sample: true, root: true}},
		{"stddev", "The same as `stddev_samp`.", "2.7080128015453201", spread{sample: true, root: true}},
	} {
		exact := func(site function.Site) Accumulator { return newExactVariance(e.spread, site.Args[0].Kind) }
		inexact := func(function.Site) Accumulator { return &floatVariance{spread: e.spread} }
		register(entry{
			name: e.name, description: e.description, example: example{e.name + "(x)", e.result},
			signature: "(number) → numeric, or double for a float",
			overloads: slices.Concat(
				each(exacts, func(kind types.Kind) *Func { return overload(types.Numeric, exact, kind) }),
				each(floats, func(kind types.Kind) *Func { return overload(types.Float8, inexact, kind) })),
		})
	}
}

// A spread is one of the four measures.
type spread struct{ sample, root bool }

// freedom returns the degrees of freedom of n rows. The measure is NULL unless there are some.
func (s spread) freedom(n int64) int64 {
	if s.sample {
		return n - 1
	}
	return n
}
