package vector_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func randomRows(rng *rand.Rand, most, among int) []uint32 {
	rows := make([]uint32, rng.IntN(most+1))
	for i := range rows {
		rows[i] = rng.Uint32N(uint32(among))
	}
	return rows
}

func arrayOf(v *vector.Vector, rows []uint32) *vector.Vector {
	return vector.Of(types.ArrayOf(v.Type), string(vector.AppendArray(nil, v, rows)))
}

func eachElementColumn(t *testing.T, check func(rng *rand.Rand, v *vector.Vector)) {
	t.Helper()
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 2))
		for _, typ := range vectortest.Types {
			if typ.IsArray() {
				continue
			}
			if check(rng, vectortest.Random(rng, typ, 1+rng.IntN(40)).Clone()); t.Failed() {
				t.Fatalf("%s, seed %d", typ, seed)
			}
		}
	}
}

func TestArraysGiveBackTheirElements(t *testing.T) {
	eachElementColumn(t, func(rng *rand.Rand, v *vector.Vector) {
		rows := randomRows(rng, 200, v.Len)
		array, from := arrayOf(v, rows).Strings[0], rng.IntN(len(rows)+1)
		got := new(vector.Vector)
		got.SetElements(types.ArrayOf(v.Type), array)
		got.AppendElements(array, from, len(rows))
		wantRows(t, "elements", &vector.Batch{Len: got.Len, Cols: []*vector.Vector{got}},
			&vector.Batch{Len: v.Len, Cols: []*vector.Vector{v}}, slices.Concat(rows, rows[from:]))
	})
}

func TestArraysOrderByTheirElements(t *testing.T) {
	eachElementColumn(t, func(rng *rand.Rand, v *vector.Vector) {
		for range 30 {
			shared := randomRows(rng, 2, v.Len)
			a, b := slices.Concat(shared, randomRows(rng, 2, v.Len)), slices.Concat(shared, randomRows(rng, 2, v.Len))
			want := slices.CompareFunc(a, b, func(i, j uint32) int { return vector.SortKey{}.Compare(v, int(i), v, int(j)) })
			if got := vector.Compare(arrayOf(v, a), 0, arrayOf(v, b), 0); got != want {
				t.Errorf("rows %v against %v: got %d, want %d", a, b, got, want)
			}
		}
	})
}

func TestExtremeElementsKeepTheirOrder(t *testing.T) {
	numbers := vector.New(types.Numeric.Type())
	for _, text := range []string{"-Infinity", "-100", "-99.5", "-99", "-0.01", "0.00", "0.001", "1", "1.05", "9", "10", "Infinity", "NaN"} {
		d, _ := numeric.Parse(text)
		vector.Push(numbers, d)
	}
	for _, v := range []*vector.Vector{numbers, vector.Of(types.Bytea.Type(), "", "\x00", "\x00\x00", "\x00\x01", "\x01", "a", "a\x00", "\xff")} {
		for i := range uint32(v.Len) {
			for j := range uint32(v.Len) {
				want := cmp.Compare(i, j) // the second element must not outweigh the first
				if got := vector.Compare(arrayOf(v, []uint32{i, j}), 0, arrayOf(v, []uint32{j, i}), 0); got != want {
					t.Errorf("%s %d against %d: got %d", v.Type, i, j, got)
				}
			}
		}
	}
}

func TestArraysHaveTheDocumentedBytes(t *testing.T) {
	ints := vector.Of(types.Int4.Type(), int64(1), 0, -300)
	ints.SetNull(1)
	for want, v := range map[string]*vector.Vector{
		"\x33\x02\x01\x00\x00\x00\xd4\xfe": ints,
		"\x20\x02\x03abc":                  vector.Of(types.Text.Type(), "ab", "c"),
	} {
		if got := arrayOf(v, vector.Sequence(nil, v.Len)).Strings[0]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
