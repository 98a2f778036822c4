package feed

import (
	"encoding/base64"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
)

func FuzzPosition(f *testing.F) {
	f.Add([]byte{positionVersion, 7, 1, 2, 3, 0x80, 1, 0, 9})
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := parsePosition(base64.RawURLEncoding.EncodeToString(fuzztest.Sealed(data)))
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		if again, err := parsePosition(string(p.appendText(nil))); err != nil || again.feed != p.feed || !slices.Equal(again.marks, p.marks) {
			t.Fatalf("%v came back as %v: %v", p, again, err)
		}
	})
}
