package aggregate

import (
	"cmp"
	"math"
	"strconv"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	percentiles := func(kind types.Kind, interpolates bool) []*Func {
		one, many := overload(kind, nil, types.Float8, kind), overload(kind.Array(), nil, types.Float8.Array(), kind)
		one.interpolates, many.interpolates = interpolates, interpolates
		if kind.IsArray() {
			return []*Func{one}
		}
		return []*Func{one, many}
	}
	register(entry{
		name: "percentile_cont", orderedSet: true,
		description: "The value at a fraction of the way from the first to the last, interpolated. An array of fractions gives an array.",
		example:     example{"percentile_cont(0.75) WITHIN GROUP (ORDER BY x)", "3.25"},
		signature:   "(fraction) WITHIN GROUP (ORDER BY double or interval) → the same",
		overloads:   append(percentiles(types.Float8, true), percentiles(types.Interval, true)...),
	})
	register(entry{
		name: "percentile_disc", orderedSet: true,
		description: "The first value that reaches a fraction of the rows. An array of fractions gives an array.",
		example:     example{"percentile_disc(ARRAY[0.25, 0.9]) WITHIN GROUP (ORDER BY name)", "{a,d}"},
		signature:   "(fraction) WITHIN GROUP (ORDER BY any) → the same",
		generic: func(args []types.Type) ([]*Func, error) {
			if len(args) != 2 {
				return nil, nil
			}
			return percentiles(literalAsText(args[1]), false), nil
		},
	})
}

// A ranking keeps every value of each group. It is an Accumulator without a Result.
type ranking interface {
	Grow(groups int)
	Add(to Groups, args []*vector.Vector) error
	Merge(to Groups, state []*vector.Vector) error
	State() ([]*vector.Vector, error)
	Bytes() int64
	// open counts the values of a group. Groups are opened in order.
	open(group int) (values int, err error)
	// pick makes dst, Flat, the open group's values at some places of their order. It may change places.
	pick(dst *vector.Vector, places []uint32)
}

// A sortedRanking is the ranking of any type.
type sortedRanking struct {
	*collector
	all    *collection
	opened []uint32
}

func (s *sortedRanking) open(group int) (values int, err error) {
	if group == 0 {
		if s.all, err = s.sorted(); err != nil {
			return 0, err
		}
	}
	s.opened = s.all.rowsOf(group)
	return len(s.opened), nil
}

func (s *sortedRanking) pick(dst *vector.Vector, places []uint32) {
	for i, place := range places {
		places[i] = s.opened[place]
	}
	dst.Gather(s.rows.Cols[0], places)
}

// A percentile keeps every value, and one fraction or array of them for each group.
type percentile struct {
	site         function.Site
	interpolates bool
	fractions    keeper
	values       ranking

	places []uint32  // two for each fraction
	parts  []float64 // how far it is from the first to the second
	picked vector.Vector
}

func newPercentile(site function.Site, key vector.SortKey, interpolates bool) Accumulator {
	p := &percentile{site: site, interpolates: interpolates, fractions: newKeeper(site.Args[0], first)}
	if t := site.Args[1]; t.Class() == types.IntClass || t.Class() == types.FloatClass {
		numbers := &piles{t: t, descending: key.Descending}
		p.values = numbers
		return &numberPercentile{p, numbers}
	}
	key.Column = 0
	p.values = &sortedRanking{collector: newCollector(function.Site{Env: site.Env, Args: site.Args[1:]}, []vector.SortKey{key}, nil)}
	return p
}

func (p *percentile) Grow(groups int) {
	p.fractions.Grow(groups)
	p.values.Grow(groups)
}

func (p *percentile) Bytes() int64 { return p.fractions.Bytes() + p.values.Bytes() }

func (p *percentile) Add(to Groups, args []*vector.Vector) error {
	p.fractions.improve(to, args[0])
	return p.values.Add(to, args[1:])
}

func (p *percentile) Merge(to Groups, state []*vector.Vector) error {
	return cmp.Or(p.fractions.Merge(to, state[:1]), p.values.Merge(to, state[1:]))
}

func (p *percentile) State() ([]*vector.Vector, error) {
	fractions, err := p.fractions.State()
	if err != nil {
		return nil, err
	}
	values, err := p.values.State()
	return append(fractions, values...), err
}

func (p *percentile) Result() (*vector.Vector, error) {
	given, err := p.fractions.Result()
	if err != nil {
		return nil, err
	}
	out := vector.New(p.site.Result)
	var fractions, elements vector.Vector
	var sequence []uint32
	var buffer []byte
	for group := range given.Len {
		n, err := p.values.open(group)
		switch err = cmp.Or(err, p.site.Env.Context.Err()); {
		case err != nil:
		case n == 0:
			out.PushNull()
		case !given.Type.IsArray():
			fractions.Slice(given, group, group+1)
			err = p.push(out, n, &fractions)
		default:
			fractions.SetElements(given.Type, given.Strings[group])
			elements.Reset(p.site.Result.Elem(), 0)
			err = p.push(&elements, n, &fractions)
			sequence = vector.Sequence(sequence, elements.Len)
			buffer = vector.AppendArray(buffer[:0], &elements, sequence)
			vector.Push(out, vector.AsString(buffer))
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// A numberPercentile has its values in piles.
type numberPercentile struct {
	*percentile
	piles *piles
}

func (p *numberPercentile) Add(to Groups, args []*vector.Vector) error {
	begun := p.piles.begun
	err := p.piles.Add(to, args[1:])
	if p.piles.begun > begun { // only a group's first fraction counts
		p.fractions.improve(to, args[0])
	}
	return err
}

func (p *numberPercentile) Absorb(into []uint32, source Accumulator, from []uint32) error {
	other := source.(*numberPercentile)
	p.piles.absorb(into, other.piles, from)
	return p.fractions.Combine(into, other.fractions, from)
}

func checkFraction(fraction float64) error {
	if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
		return sqlerr.New(sqlerr.NumericOutOfRange, "percentile value %s is not between 0 and 1", strconv.FormatFloat(fraction, 'g', 6, 64))
	}
	return nil
}

// push appends to out the value at each fraction of the open group, which has n values.
func (p *percentile) push(out *vector.Vector, n int, fractions *vector.Vector) error {
	p.places, p.parts = p.places[:0], p.parts[:0]
	for i, fraction := range fractions.Floats {
		if fractions.IsNull(i) {
			fraction = 0
		}
		if err := checkFraction(fraction); err != nil {
			return err
		}
		place := max(math.Ceil(fraction*float64(n))-1, 0)
		if p.interpolates {
			place = float64(fraction * float64(n-1))
		}
		whole, part := math.Modf(place)
		p.places, p.parts = append(p.places, uint32(whole), uint32(math.Ceil(place))), append(p.parts, part)
	}
	values := &p.picked
	p.values.pick(values, p.places)
	for i, part := range p.parts {
		switch {
		case fractions.IsNull(i):
			out.PushNull()
		case part == 0:
			p.places[0] = uint32(2 * i)
			out.AppendRows(values, p.places[:1])
		case values.Type.Kind == types.Float8:
			lo, hi := values.Floats[2*i], values.Floats[2*i+1]
			vector.Push(out, lo+float64(part*(hi-lo)))
		default:
			between, err := interpolateSpans(values.Pairs[2*i].Span(), values.Pairs[2*i+1].Span(), part)
			if err != nil {
				return err
			}
			vector.Push(out, between.Pair())
		}
	}
	return nil
}

func interpolateSpans(lo, hi types.Span, part float64) (types.Span, error) {
	step, err := datetime.SubtractSpans(hi, lo)
	if err == nil {
		step, err = datetime.MultiplySpan(step, part)
	}
	if err != nil {
		return step, err
	}
	return datetime.AddSpans(step, lo)
}
