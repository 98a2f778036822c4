package aggregate

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

var env = &function.Env{Context: context.Background(), Zone: time.UTC}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// Whole batches in any form, with their state serialised and merged or else combined, give what single Flat
// rows give.
func TestBatchesAndMergesAgreeWithSingleRows(t *testing.T) {
	for name := range registry {
		tried := false
		for _, typ := range vectortest.Types {
			for _, args := range [][]types.Type{{typ}, {typ, typ}} {
				f, err := Resolve(name, args)
				if err != nil || f.OrderedSet || f.Args[0].Kind != typ.Kind && !f.CountsOnly {
					continue
				}
				for seed := range uint64(6) {
					tried = compareWays(t, rand.New(rand.NewPCG(seed, 4)), f, args) || tried
				}
			}
		}
		// There are no random booleans; TestNegatedStatesUndoTheirRows makes its own.
		// Nor are there random settings and images, which TestSketchesAgreeHoweverTheyAreMerged makes.
		if !tried && !IsOrderedSet(name) && !slices.Contains([]string{"approx_percentile", "approx_top_k", "hll_union_agg"}, name) &&
			!strings.HasPrefix(name, "bool_") && name != "every" {
			t.Errorf("%s was never tried", name)
		}
	}
}

func nearlySame(a, b *vector.Vector, i int) bool {
	return a.Type.Class() == types.FloatClass && a.IsNull(i) == b.IsNull(i) &&
		math.Abs(a.Floats[i]-b.Floats[i]) < 1e-9*(1+math.Abs(b.Floats[i]))
}

// compareWays reports false if the random values made the aggregate fail, as by an overflow.
func compareWays(t *testing.T, rng *rand.Rand, f *Func, argTypes []types.Type) bool {
	const groups = 4
	create := func() Accumulator {
		a := f.New(function.Site{Env: env, Args: argTypes, Result: f.Result})
		a.Grow(groups)
		return a
	}
	var errs []error
	add := func(a Accumulator, to Groups, args []*vector.Vector) {
		if to, args := (&Subset{Nullable: f.IsNullable}).WithoutNulls(to, args); to.Rows > 0 {
			errs = append(errs, a.Add(to, args))
		}
	}
	plain, merged, combined, all := create(), create(), create(), vector.Sequence(nil, groups)
	for range 3 {
		part := create()
		for range rng.IntN(3) {
			b := &vector.Batch{Len: 1 + rng.IntN(100)}
			for _, typ := range argTypes {
				b.Cols = append(b.Cols, vectortest.Random(rng, typ, b.Len))
			}
			to := Groups{Rows: b.Len}
			for i, scattered := 0, rng.IntN(2) == 0; scattered && i < b.Len; i++ {
				to.IDs = append(to.IDs, rng.Uint32N(groups-1))
			}
			for row := range b.Len {
				one := vector.NewBatch(argTypes)
				one.AppendRows(b, []uint32{uint32(row)})
				add(plain, Groups{Rows: 1, IDs: []uint32{to.Of(row)}}, one.Cols)
			}
			add(part, to, b.Cols)
		}
		state, _, err := vector.ReadBatch(vector.AppendBatch(nil, &vector.Batch{Len: groups, Cols: must(part.State())}))
		must(0, err)
		errs = append(errs, merged.Merge(Groups{Rows: groups, IDs: all}, state.Cols))
		if c, ok := combined.(Combiner); ok {
			errs = append(errs, c.Combine(all, part.(Combiner), all))
		} else {
			combined = merged
		}
	}
	want, err := plain.Result()
	if errors.Join(append(errs, err)...) != nil {
		return false
	}
	for _, got := range []*vector.Vector{must(merged.Result()), must(combined.Result())} {
		for group := range groups {
			if !vector.Same(got, group, want, group) && !nearlySame(got, want, group) {
				t.Fatalf("%s%v differs in group %d", f.Name, argTypes, group)
			}
		}
	}
	return true
}

// Percentiles and modes of merged parts are those of a sorted list.
func TestOrderedSetsAgreeWithASortedList(t *testing.T) {
	double := types.Float8.Type()
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 5))
		values, fraction := make([]float64, 1+rng.IntN(200)), float64(rng.IntN(9))/8
		counts := map[float64]int{}
		for i := range values {
			values[i] = float64(rng.IntN(30))
			counts[values[i]]++
		}
		key, sorted := vector.SortKey{Descending: seed%2 == 0}, slices.Sorted(slices.Values(values))
		if key.Descending {
			slices.Reverse(sorted)
		}
		place, part := math.Modf(fraction * float64(len(sorted)-1))
		for name, want := range map[string]float64{
			"mode":            slices.MaxFunc(sorted, func(a, b float64) int { return counts[a] - counts[b] }),
			"percentile_disc": sorted[max(int(math.Ceil(fraction*float64(len(sorted))))-1, 0)],
			"percentile_cont": sorted[int(place)]*(1-part) + sorted[min(int(place)+1, len(sorted)-1)]*part,
		} {
			args := []types.Type{double, double}
			if name == "mode" {
				args = args[1:]
			}
			create := func() Accumulator {
				a := must(Resolve(name, args)).NewOrdered(function.Site{Env: env, Args: args, Result: double}, []vector.SortKey{key})
				a.Grow(1)
				return a
			}
			total := create()
			for some := range slices.Chunk(values, 70) {
				a, fractions := create(), slices.Repeat([]float64{fraction}, len(some))
				must(0, a.Add(Groups{Rows: len(some)}, []*vector.Vector{vector.Of(double, fractions...), vector.Of(double, some...)}[2-len(args):]))
				must(0, total.Merge(Groups{Rows: 1}, must(a.State())))
			}
			if got := must(total.Result()).Floats[0]; got != want {
				t.Fatalf("seed %d: %s is %v, want %v", seed, name, got, want)
			}
		}
	}
}

func TestSelectionFindsWhatSortingDoes(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 6))
		xs, wanted, spread := make([]int64, 1+rng.IntN(600)), make([]uint32, 1+rng.IntN(8)), int64(1)<<rng.IntN(12)
		for i := range xs {
			xs[i] = math.MaxInt64 - rng.Int64N(spread)
		}
		for i := range wanted {
			wanted[i] = rng.Uint32N(uint32(len(xs)))
		}
		sorted := slices.Sorted(slices.Values(xs))
		slices.Sort(wanted)
		selectPlaces(xs, 0, wanted)
		for _, place := range wanted {
			if xs[place] != sorted[place] {
				t.Fatalf("seed %d: place %d has %d, want %d", seed, place, xs[place], sorted[place])
			}
		}
	}
}

// Plain sums of squares would lose every digit to the mean, and distances from one origin many to an outlier.
func TestVarianceOfLargeBatchesIsPrecise(t *testing.T) {
	const batches, n = 64, 64 * vector.BlockRows
	double := types.Float8.Type()
	for _, outlier := range []float64{0, 1e9} {
		a := must(Resolve("var_pop", []types.Type{double})).New(function.Site{})
		a.Grow(1)
		for batch := range batches {
			v := vector.Of(double, slices.Repeat([]float64{1e12, 1e12 + 1}, vector.BlockRows/2)...)
			if batch == 0 {
				v.Floats[0] += outlier
			}
			must(0, a.Add(Groups{Rows: v.Len}, []*vector.Vector{v}))
		}
		mean := 0.5 + outlier/n
		if got, want := must(a.Result()).Floats[0], 0.5+outlier*outlier/n-mean*mean; math.Abs(got/want-1) > 1e-9 {
			t.Errorf("with an outlier of %v the variance is %v, want %v", outlier, got, want)
		}
	}
}

func TestIntegerSumsDoNotWrap(t *testing.T) {
	bigint := types.Int8.Type()
	sum := must(Resolve("sum", []types.Type{bigint})).New(function.Site{})
	sum.Grow(1)
	var v vector.Vector
	v.SetPacked(bigint, 4, vector.CodesOf([]uint8{0, 1, 2, 3}), vector.Frame{Base: math.MinInt64, Step: 1, MaxCode: 3}, nil)
	if err := sum.Add(Groups{Rows: 4}, []*vector.Vector{&v}); err != nil {
		t.Fatal(err)
	}
	if got := must(sum.Result()).Decimals[0].String(); got != "-36893488147419103226" {
		t.Fatalf("the sum is %s", got)
	}
}

func TestExtremesOfDigitsAtTheLimitsOfABigint(t *testing.T) {
	numeric := types.Numeric.Type()
	digits := vector.Of(types.Int8.Type(), slices.Repeat([]int64{math.MinInt64, math.MaxInt64, 5, math.MaxInt64, math.MinInt64, -5}, 100)...)
	to := Groups{Rows: digits.Len, IDs: slices.Repeat([]uint32{0, 1, 3}, 200)}
	for name, want := range map[string][]string{
		"min": {"-92233720368547758.08", "-92233720368547758.08", "", "-0.05"},
		"max": {"92233720368547758.07", "92233720368547758.07", "", "0.05"},
	} {
		extreme := must(Resolve(name, []types.Type{numeric})).New(function.Site{})
		extreme.Grow(len(want))
		must(0, extreme.Add(to, []*vector.Vector{vector.Pack(digits, numeric, 2)}))
		result, got := must(extreme.Result()), make([]string, len(want))
		for group, x := range result.Decimals {
			if !result.IsNull(group) {
				got[group] = x.String()
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", name, got, want)
		}
	}
}

func TestSortingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	args := []types.Type{types.Int8.Type()}
	mode := must(Resolve("mode", args)).NewOrdered(function.Site{Env: &function.Env{Context: ctx}, Args: args, Result: args[0]}, []vector.SortKey{{}})
	mode.Grow(1)
	must(0, mode.Add(Groups{Rows: 300}, []*vector.Vector{vector.Of(args[0], slices.Repeat([]int64{3, 1, 2}, 100)...)}))
	cancel()
	if _, err := mode.Result(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
