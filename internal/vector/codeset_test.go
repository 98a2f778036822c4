package vector

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCodeSetMarksItsMembers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		entries := []int{1, 64, 128, 1 + r.IntN(256), 1 + r.IntN(2000)}[r.IntN(5)]
		bits, inside, flips := Bitmap(nil).Cleared(entries), r.IntN(2) == 0, r.IntN(9)
		for i := range entries {
			if inside = inside != (r.IntN(entries) < flips); inside {
				bits.Set(i)
			}
		}
		n, set := 1+r.IntN(200), NewCodeSet(bits, entries)
		codes := new(Vector).OwnCodes(WidthFor(uint64(entries-1)), n)
		for i := range n * min(codes.Width, 1) {
			code := r.IntN(entries)
			copy(codes.Raw[i*codes.Width:][:codes.Width], []byte{byte(code), byte(code >> 8)})
		}
		got, want := Bitmap(nil).Filled(n), Bitmap(nil).Cleared(n)
		set.Mark(got, codes, n, new(Bitmap))
		if codes.Member(want, n, bits); !slices.Equal(got, want) || set.IsEmpty() == bits.Any() {
			t.Fatalf("the set %x marks %x, want %x", bits, got, want)
		}
	}
}
