package aggregate

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	keeping := func(kind types.Kind, wanted preference) *Func {
		return overload(kind, func(function.Site) Accumulator { return newExtreme(kind.Type(), wanted) }, kind)
	}
	ordered := slices.Concat(addables, []types.Kind{
		types.Text, types.Char, types.Bytea, types.Date, types.Time, types.Timestamp, types.TimestampTZ,
	})
	extremes := func(name, description, result string, wanted preference) {
		register(entry{
			name: name, masks: true, description: description, example: example{name + "(x)", result},
			signature: "(any but boolean, uuid and jsonb) → the same",
			overloads: each(ordered, func(kind types.Kind) *Func { return keeping(kind, wanted) }),
			generic: func(args []types.Type) ([]*Func, error) {
				switch {
				case len(args) != 1:
				case args[0].IsArray():
					return []*Func{keeping(args[0].Kind, wanted)}, nil
				case args[0].Kind == types.OID || args[0].Kind.IsReference():
					return []*Func{keeping(types.OID, wanted)}, nil
				}
				return nil, nil
			},
		})
	}
	extremes("min", "The least value.", "1", least)
	extremes("max", "The greatest value.", "7", greatest)
	register(entry{
		name: "any_value", description: "One of the values.", example: example{"any_value(x) FILTER (WHERE y = 3)", "2"},
		signature: "(any) → the same",
		generic:   polymorphic(1, func(args []types.Kind) *Func { return keeping(args[0], first) }),
	})
}

// A preference is the sign of the comparison by which a value replaces the one that is kept.
type preference int

const (
	least    preference = -1
	first    preference = 0
	greatest preference = 1
)

// wins lists, in order, the groups whose value was replaced, and the rows or groups that replaced it.
type wins struct{ groups, sources []uint32 }

func (w *wins) reset() { w.groups, w.sources = w.groups[:0], w.sources[:0] }

func (w *wins) add(group, source uint32) {
	w.groups, w.sources = append(w.groups, group), append(w.sources, source)
}

// A keeper holds one value, or none, for each group. Its own methods let another keeper follow its choices.
type keeper interface {
	Combiner
	Reset()
	// kept says which groups have a value.
	kept() []bool
	// improve is Add, which cannot fail.
	improve(to Groups, v *vector.Vector)
	// offer is Add for a Flat vector. It reports only the last win of each group.
	offer(to Groups, v *vector.Vector, won *wins)
	// offerGroups is Combine.
	offerGroups(into []uint32, source keeper, from []uint32, won *wins)
	// put and putGroups replace values without comparing them.
	put(won *wins, v *vector.Vector)
	putGroups(won *wins, source keeper)
}

func newKeeper(t types.Type, wanted preference) keeper {
	switch t.Class() {
	case types.IntClass:
		return &extreme[int64]{t: t, wanted: wanted}
	case types.FloatClass:
		return &extreme[float64]{t: t, wanted: wanted}
	case types.StringClass:
		return &extreme[string]{t: t, wanted: wanted}
	case types.PairClass:
		return &extreme[types.Pair]{t: t, wanted: wanted}
	}
	return &extreme[numeric.Decimal]{t: t, wanted: wanted}
}

// extreme is the keeper of one class of values.
type extreme[T vector.Value] struct {
	t      types.Type
	wanted preference

	best      []T
	seen      []bool
	textBytes int64

	winner []uint32 // during an offer, each group's place in the wins, plus one
	wins   wins
	flat   vector.Vector
}

func (e *extreme[T]) Grow(groups int) { e.best, e.seen = grown(e.best, groups), grown(e.seen, groups) }

func (e *extreme[T]) Bytes() int64 {
	return bytesOf(e.best) + bytesOf(e.seen) + bytesOf(e.winner) + e.textBytes
}

func (e *extreme[T]) Reset() { e.best, e.seen, e.textBytes = emptied(e.best), emptied(e.seen), 0 }

func (e *extreme[T]) kept() []bool { return e.seen }

func (e *extreme[T]) Add(to Groups, args []*vector.Vector) error {
	e.improve(to, args[0])
	return nil
}

func (e *extreme[T]) improve(to Groups, v *vector.Vector) {
	if floats, ok := any(e).(*extreme[float64]); ok && e.wanted != first {
		improveFloats(floats, to, v.Flat(&e.flat))
	} else {
		e.offer(to, v.Flat(&e.flat), &e.wins)
	}
}

func improveFloats(e *extreme[float64], to Groups, v *vector.Vector) {
	best, seen, sign := e.best, e.seen, float64(e.wanted)
	for i, x := range v.Floats {
		id := to.Of(i)
		if seen[id] && x*sign <= best[id]*sign {
			continue
		}
		// Better, or one of the two is NaN.
		if !seen[id] || vector.FloatRank(x) > vector.FloatRank(best[id]) == (e.wanted == greatest) {
			best[id], seen[id] = x, true
		}
	}
}

func (e *extreme[T]) values() *vector.Vector {
	v := new(vector.Vector)
	vector.SetValues(v, e.t, e.best, nil)
	return v
}

// offer copies only each group's last winner, so rising strings cost an allocation per batch and not per row.
func (e *extreme[T]) offer(to Groups, v *vector.Vector, won *wins) {
	won.reset()
	e.winner = grown(e.winner, len(e.best))
	withKept, withRow := vector.Orderer(v, e.values()), vector.Orderer(v, v)
	for i := range v.Len {
		switch id := to.Of(i); {
		case e.winner[id] != 0:
			if row := &won.sources[e.winner[id]-1]; e.wanted != first && withRow(i, int(*row))*int(e.wanted) > 0 {
				*row = uint32(i)
			}
		case !e.seen[id] || e.wanted != first && withKept(i, int(id))*int(e.wanted) > 0:
			won.add(id, uint32(i))
			e.winner[id] = uint32(len(won.groups))
		}
	}
	for _, id := range won.groups {
		e.winner[id] = 0
	}
	e.put(won, v)
}

func (e *extreme[T]) put(won *wins, v *vector.Vector) {
	xs := vector.Values[T](v)
	texts, isText := any(e.best).([]string)
	decimals, isDecimal := any(e.best).([]numeric.Decimal)
	for i, id := range won.groups {
		switch row := won.sources[i]; {
		case isText:
			e.textBytes += int64(len(v.Strings[row]) - len(texts[id]))
			texts[id] = strings.Clone(v.Strings[row])
		case isDecimal:
			e.textBytes += int64(v.Decimals[row].Excess() - decimals[id].Excess())
			decimals[id] = v.Decimals[row]
		default:
			e.best[id] = xs[row]
		}
		e.seen[id] = true
	}
}

func (e *extreme[T]) offerGroups(into []uint32, source keeper, from []uint32, won *wins) {
	won.reset()
	other := source.(*extreme[T])
	order := vector.Orderer(other.values(), e.values())
	for i, id := range into {
		rival := from[i]
		if other.seen[rival] && (!e.seen[id] || order(int(rival), int(id))*int(e.wanted) > 0) {
			e.best[id], e.seen[id] = other.best[rival], true
			won.add(id, rival)
		}
	}
}

func (e *extreme[T]) putGroups(won *wins, source keeper) {
	other := source.(*extreme[T])
	for i, id := range won.groups {
		e.best[id], e.seen[id] = other.best[won.sources[i]], true
	}
}

func (e *extreme[T]) Combine(into []uint32, source Combiner, from []uint32) error {
	e.offerGroups(into, source.(keeper), from, &e.wins)
	return nil
}

func (e *extreme[T]) Merge(to Groups, state []*vector.Vector) error {
	var present Subset
	if to, state = present.WithoutNulls(to, state); to.Rows > 0 {
		return e.Add(to, state)
	}
	return nil
}

func (e *extreme[T]) State() ([]*vector.Vector, error) { return resultAsState(e) }

func (e *extreme[T]) Result() (*vector.Vector, error) {
	v := e.values()
	for i, seen := range e.seen {
		if !seen {
			v.SetNull(i)
		}
	}
	return v, nil
}
