package aggregate

import (
	"math/rand/v2"
	"testing"
)

func TestConstantsHaveNoVariance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x, parts := random.NormFloat64(), make([]moments, 300)
		for i := range parts {
			run := stretch{n: 1 + random.Int64N(1<<random.IntN(11)), origin: x}
			parts[i] = run.moments()
		}
		for ; len(parts) > 1; parts = parts[1:] { // in any order, as cores and roll-ups merge
			if err := parts[1+random.IntN(len(parts)-1)].add(parts[0]); err != nil {
				t.Fatal(err)
			}
		}
		if parts[0].squares != 0 {
			t.Fatalf("copies of %v have the moments %+v", x, parts[0])
		}
	}
}
