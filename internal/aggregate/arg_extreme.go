package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	for _, e := range []struct {
		name, description, result string
		wanted                    preference
	}{
		{"arg_min", "The value in the row with the least key. Of several such rows, any. Not in PostgreSQL.", "a", least},
		{"arg_max", "The value in the row with the greatest key. Of several such rows, any. Not in PostgreSQL.", "d", greatest},
		{"min_by", "The same as `arg_min`.", "a", least},
		{"max_by", "The same as `arg_max`.", "d", greatest},
	} {
		create := func(site function.Site) Accumulator {
			a := &argExtreme{value: newKeeper(site.Result, first), key: newKeeper(site.Args[1], e.wanted)}
			a.composite = compose(a.value, a.key)
			return a
		}
		register(entry{
			name: e.name, description: e.description, example: example{e.name + "(name, x)", e.result},
			signature: "(value any, key any) → the type of value",
			generic:   polymorphic(2, func(args []types.Kind) *Func { return overload(args[0], create, args...) }),
		})
	}
}

// An argExtreme finds the best key of each group, and has the value follow it.
type argExtreme struct {
	composite
	value, key keeper

	wins               wins
	flatValue, flatKey vector.Vector
	present            Subset
}

func (a *argExtreme) Add(to Groups, args []*vector.Vector) error {
	a.key.offer(to, args[1].Flat(&a.flatKey), &a.wins)
	a.value.put(&a.wins, args[0].Flat(&a.flatValue))
	return nil
}

func (a *argExtreme) Merge(to Groups, state []*vector.Vector) error {
	if to, state = a.present.WithoutNulls(to, state); to.Rows > 0 {
		return a.Add(to, state)
	}
	return nil
}

func (a *argExtreme) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*argExtreme)
	a.key.offerGroups(into, other.key, from, &a.wins)
	a.value.putGroups(&a.wins, other.value)
	return nil
}

func (a *argExtreme) Result() (*vector.Vector, error) { return a.value.Result() }
