package exec

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func TestHeldRowsAreWrittenAsTheyCame(t *testing.T) {
	forms := map[[2]int]bool{}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 5))
		kind := vectortest.Types[rng.IntN(len(vectortest.Types))]
		held, want := newHeldRows([]expr.Column{{Type: kind}}), vector.New(kind)
		for range 1 + rng.IntN(3) {
			v := vectortest.Random(rng, kind, 1+rng.IntN(200))
			if kind.Kind == types.Text && rng.IntN(4) == 0 {
				v = vector.New(kind)
				for i := range maxHeldEntries {
					vector.Push(v, strconv.Itoa(i))
				}
			}
			for range 1 + rng.IntN(2) {
				held.add(&vector.Batch{Len: v.Len, Cols: []*vector.Vector{v}})
				want.Append(v)
			}
		}
		if rng.IntN(2) == 0 {
			held.addNulls()
			want.PushNull()
		}
		compact := held.compact().Cols[0]
		forms[[2]int{int(kind.Class()), int(compact.Form)}] = true
		got, text := compact.Clone(), format.TextPrinter(kind, nil)
		for i := range want.Len {
			if got.IsNull(i) != want.IsNull(i) || !want.IsNull(i) && string(text(nil, got, i)) != string(text(nil, want, i)) {
				t.Fatalf("seed %d: row %d is %s, want %s", seed, i, vectortest.Key(got, i), vectortest.Key(want, i))
			}
		}
	}
	for class, form := range map[types.Class]vector.Form{types.IntClass: vector.Packed, types.DecimalClass: vector.Packed, types.StringClass: vector.Dict} {
		if !forms[[2]int{int(class), int(form)}] {
			t.Errorf("class %d never had form %d", class, form)
		}
	}
}
