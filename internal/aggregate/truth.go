package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	for _, e := range []struct {
		name, description, result string
		all                       bool
	}{
		{"bool_and", "Whether all values are true.", "f", true},
		{"every", "The same as `bool_and`.", "f", true},
		{"bool_or", "Whether any value is true.", "t", false},
	} {
		register(entry{
			name: e.name, masks: true, description: e.description, example: example{e.name + "(x > 1)", e.result},
			overloads: []*Func{overload(types.Bool, func(function.Site) Accumulator { return &truth{all: e.all} }, types.Bool)},
		})
	}
}

// A truth sums booleans as zeros and ones, so that it can take them back.
type truth struct {
	intTotals
	all bool
}

func (t *truth) Combine(into []uint32, source Combiner, from []uint32) error {
	t.combine(into, &source.(*truth).intTotals, from)
	return nil
}

func (t *truth) Result() (*vector.Vector, error) {
	return results(types.Bool.Type(), t.groups, func(g *kernel.Total) (int64, bool, error) {
		if g.Sum == g.Count || g.Sum > 0 && !t.all {
			return 1, g.Count > 0, nil
		}
		return 0, g.Count > 0, nil
	})
}
