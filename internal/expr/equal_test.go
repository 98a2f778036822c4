package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func TestASetNumbersAsASearchWould(t *testing.T) {
	var set Set
	var list []*Expr
	draw := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		seed := draw.Uint64N(500) // so that most are made again, from other nodes
		typ := vectortest.Types[int(seed)%len(vectortest.Types)]
		e := generator{rand.New(rand.NewPCG(seed, 3)), []Column{{0, "a", typ}, {1, "b", typ}}}.condition(int(seed % 3))
		want := slices.IndexFunc(list, func(other *Expr) bool { return Equal(e, other) })
		if got := set.Index(e); got != want {
			t.Fatalf("%s is number %d, and should be %d", e, got, want)
		}
		isNew := want < 0
		if isNew {
			want, list = len(list), append(list, e)
		}
		if got, added := set.Add(e); got != want || added != isNew {
			t.Fatalf("adding %s gave %d, %v; want %d, %v", e, got, added, want, isNew)
		}
	}
}
