package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// Whole batches in any form, with their state serialised and merged, give what single Flat rows give.
func TestBatchesAndMergesAgreeWithSingleRows(t *testing.T) {
	for _, name := range []string{"count", "sum", "avg", "min", "max"} {
		for _, typ := range vectortest.Types {
			f, err := Resolve(name, []types.Type{typ})
			for seed := uint64(0); seed < 40 && err == nil; seed++ {
				want, got := aggregateBothWays(t, rand.New(rand.NewPCG(seed, 4)), f, typ)
				for group := range want.Len {
					if !vector.Same(got, group, want, group) && !nearlySame(got, want, group) {
						t.Fatalf("seed %d: %s(%s) differs in group %d", seed, name, typ, group)
					}
				}
			}
		}
	}
}

func nearlySame(a, b *vector.Vector, i int) bool {
	return a.Type.Class() == types.FloatClass && a.IsNull(i) == b.IsNull(i) &&
		math.Abs(a.Floats[i]-b.Floats[i]) < 1e-9*(1+math.Abs(b.Floats[i]))
}

func aggregateBothWays(t *testing.T, rng *rand.Rand, f *Func, typ types.Type) (byRow, merged *vector.Vector) {
	const groups = 4
	create := func() Accumulator {
		a := f.New([]types.Type{typ})
		a.Grow(groups)
		return a
	}
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	plain, total := create(), create()
	for range 3 {
		part := create()
		for range rng.IntN(3) {
			v := vectortest.Random(rng, typ, 1+rng.IntN(100))
			to := Groups{Rows: v.Len}
			for i, scattered := 0, rng.IntN(2) == 0; scattered && i < v.Len; i++ {
				to.IDs = append(to.IDs, rng.Uint32N(groups-1))
			}
			for row := range v.Len {
				if one := vector.New(typ); !v.IsNull(row) {
					one.AppendRows(v, []uint32{uint32(row)})
					check(plain.Add(Groups{Rows: 1, IDs: []uint32{to.Of(row)}}, []*vector.Vector{one}))
				}
			}
			if to, args := new(Subset).WithoutNulls(to, []*vector.Vector{v}); to.Rows > 0 {
				check(part.Add(to, args))
			}
		}
		state, _, err := vector.ReadBatch(vector.AppendBatch(nil, &vector.Batch{Len: groups, Cols: must(part.State())}))
		check(err)
		check(total.Merge(Groups{Rows: groups, IDs: vector.Sequence(nil, groups)}, state.Cols))
	}
	return must(plain.Result()), must(total.Result())
}

func TestIntegerSumsDoNotWrap(t *testing.T) {
	bigint := types.Int8.Type()
	sum := must(Resolve("sum", []types.Type{bigint})).New(nil)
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
