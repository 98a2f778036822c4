package cli

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
)

// The splitter must cut a script where the parser does.
func FuzzSplitter(f *testing.F) {
	f.Add("SELECT ';', E'\\';', $a$;$a$, \"x;\" -- ;\n/* ; /* ; */ */;; SELECT (1)\n;SELECT 'a'\n'b'")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := engine.Parse(text)
		if err != nil {
			return
		}
		pieces := newSplitter(strings.NewReader(text), "")
		for i := 0; ; i++ {
			piece, err := pieces.next()
			if errors.Is(err, io.EOF) && i == len(want) {
				return
			}
			if one, failure := engine.Parse(piece.sql); err != nil || len(one) != 1 {
				t.Fatalf("piece %d of %d is %q: %v, %v", i+1, len(want), piece.sql, err, failure)
			}
		}
	})
}
