package format_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Whatever is taken in binary form must have a text form that means the same.
func FuzzBinary(f *testing.F) {
	for typ, texts := range spellings {
		for text := range strings.SplitSeq(texts, "|") {
			if v, err := format.ParseValue(typ, nil, text); err == nil {
				f.Add(uint8(typ.Kind), format.BinaryPrinter(typ)(nil, v, 0))
			}
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		if !types.Kind(kind).Valid() {
			return
		}
		fuzztest.Frugal(t, len(data))
		typ, v := types.Kind(kind).Type(), new(vector.Vector)
		v.Reset(typ, 1)
		err := format.BinaryParser(typ)(v, 0, string(data))
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		show := format.TextPrinter(typ, nil)
		printed := string(show(nil, v, 0))
		if again, err := format.ParseValue(typ, nil, printed); err != nil || !utf8.ValidString(printed) || string(show(nil, again, 0)) != printed {
			t.Fatalf("%x as %s is %.200q, which does not read back: %v", data, typ, printed, err)
		}
	})
}
