package split

import (
	"hash/crc32"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
)

func FuzzToken(f *testing.F) {
	for _, scheme := range []Scheme{Sliced, Exact} {
		s, _ := Nth(2, 5000, scheme)
		data, _ := tokenText.DecodeString(s.Token())
		f.Add(data[:len(data)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse(tokenText.EncodeToString(fuzztest.Sealed(data)))
		if err != nil {
			return
		}
		if again, err := Parse(s.Token()); err != nil || again.Predicate() != s.Predicate() || !slices.Equal(again.Ranges(), s.Ranges()) {
			t.Fatalf("%v came back as %v: %v", s, again, err)
		}
	})
}
