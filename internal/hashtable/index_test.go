package hashtable

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

// integersNear returns Packed or Flat values from base on, perhaps with NULLs.
func integersNear(rng *rand.Rand, base int64, spread uint32, n int) *vector.Vector {
	codes, v := make([]uint32, n), new(vector.Vector)
	ordered := rng.IntN(3) == 0 && n <= int(spread)
	for i := range codes {
		if codes[i] = rng.Uint32N(spread); ordered {
			codes[i] = uint32(i)
		}
	}
	v.SetPacked(types.Int8.Type(), n, vector.CodesOf(codes), vector.Frame{Base: base, Step: 1, MaxCode: uint64(slices.Max(codes))}, nil)
	if rng.IntN(3) == 0 {
		v.SetNull(rng.IntN(n))
	}
	if rng.IntN(4) == 0 {
		return v.Clone()
	}
	return v
}

func indexOf(t *testing.T, keys *vector.Batch, skipped vector.Bitmap) *Index {
	x, err := NewIndex(keys, skipped, func(tasks int, run func(int)) error {
		var all sync.WaitGroup
		for task := range tasks {
			all.Go(func() { run(task) })
		}
		all.Wait()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// With so many keys, some run over the ends of their regions, and some share a tag.
func TestLargeIndexIsBuiltInRegions(t *testing.T) {
	const distinct, repeated = 450_000, 70_000
	keys := vector.NewBatch([]types.Type{types.Float8.Type()})
	keys.Reset(distinct + repeated)
	for row := range keys.Len {
		keys.Cols[0].Floats[row] = float64(row % distinct)
	}
	x, rows := indexOf(t, keys, vector.Bitmap(nil).Cleared(keys.Len)), make([]uint32, keys.Len)
	x.First(new(Probe), keys, rows)
	for row, first := range rows {
		next := Absent
		if row < repeated {
			next = uint32(row + distinct)
		}
		if int(first) != row%distinct || x.Next(uint32(row)) != next {
			t.Fatalf("row %d has first %d and next %d", row, first, x.Next(uint32(row)))
		}
	}
}

func TestIndexFindsEveryRowOfAKey(t *testing.T) {
	reached := map[string]bool{}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 3))
		spread := []uint32{1, 300, 30_000, 1 << 30}[rng.IntN(4)]
		bases := []int64{0, 0, 0, 40, -100, 1 << 32, math.MinInt64, math.MaxInt64 - int64(spread)}
		kind := vectortest.Types[rng.IntN(len(vectortest.Types))]
		random := func(n int) *vector.Batch {
			if seed%4 == 0 {
				return vectortest.RandomBatch(rng, []types.Type{kind}, n)
			}
			b := &vector.Batch{Len: n, Cols: []*vector.Vector{integersNear(rng, bases[rng.IntN(len(bases))], spread, n)}}
			for i := range max(int(seed%4)-1, 0) {
				b.Cols = append(b.Cols, integersNear(rng, rng.Int64N(2), []uint32{3, spread}[i], n))
			}
			return b
		}
		keys := random(300).Clone()
		skipped, want := vector.Bitmap(nil).Cleared(keys.Len), map[string][]uint32{}
		if rng.IntN(2) == 0 {
			for _, col := range keys.Cols {
				skipped.Or(col.Nulls)
			}
		}
		for row := range keys.Len {
			if key := vectortest.RowKey(keys, row); !skipped.Get(row) {
				want[key] = append(want[key], uint32(row))
			}
		}
		x, p := indexOf(t, keys, skipped), new(Probe)
		for range 6 {
			b := random(1 + rng.IntN(300))
			if rng.IntN(6) == 0 {
				b = keys
			}
			rows := make([]uint32, b.Len)
			if all := x.First(p, b, rows); all == slices.Contains(rows, Absent) {
				t.Fatalf("seed %d: all is %v for %v", seed, all, rows)
			}
			for i, row := range rows {
				var got []uint32
				for ; row != Absent; row = x.Next(row) {
					if got = append(got, row); x.Unique() {
						break
					}
				}
				if key := vectortest.RowKey(b, i); !slices.Equal(got, want[key]) {
					t.Fatalf("seed %d: %s has rows %v, want %v", seed, key, got, want[key])
				}
			}
		}
		for way, taken := range map[string]bool{
			"dense": x.dense != nil, "identity": x.dense != nil && x.identity, "sparse": x.sparse != nil, "entries": len(p.entries.first) > 0,
			"compound": x.compound != nil, "hashed": x.table != nil,
		} {
			if taken {
				reached[way] = true
			}
		}
	}
	if len(reached) < 6 {
		t.Errorf("only reached %v", reached)
	}
}

func TestIntSetKeepsItsMembers(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		base := []int64{-50, math.MinInt64 + 500, math.MaxInt64 - 5000}[seed%3]
		members := integersNear(rng, base, 2000, 1+rng.IntN(1<<(seed%10))).Clone().Ints
		v := integersNear(rng, base+rng.Int64N(3000)-500, 1+rng.Uint32N(500), 1+rng.IntN(300))
		before, share := vector.Bitmap(nil).Cleared(v.Len), 1+rng.IntN(10)
		for i := range v.Len {
			if rng.IntN(share) == 0 {
				before.Set(i)
			}
		}
		rows := slices.Clone(before)
		NewIntSet(members, 2000).Keep(new(Probe), rows, v)
		for i := range v.Len {
			if want := before.Get(i) && !v.IsNull(i) && slices.Contains(members, vector.At[int64](v, i)); rows.Get(i) != want {
				t.Fatalf("seed %d: row %d is not %v", seed, i, want)
			}
		}
	}
}
