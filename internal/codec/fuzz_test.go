package codec

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Decoder trusts its bytes, so it is the values that are arbitrary. Each is repeated, rising by a step, to make runs.
func FuzzValues(f *testing.F) {
	kinds := []types.Kind{types.Int8, types.Float8, types.Float4, types.Numeric, types.Text}
	for kind := range kinds {
		f.Add(uint8(kind), "1.5 -20 0.001 null 3e7", uint8(200), int8(0))
		f.Add(uint8(kind), "9223372036854775807 -9223372036854775808 -0 NaN 1000", uint8(3), int8(1))
	}
	f.Fuzz(func(t *testing.T, kind uint8, values string, times uint8, step int8) {
		column := vector.New(kinds[int(kind)%len(kinds)].Type())
		for text := range strings.FieldsSeq(strings.ToValidUTF8(values, "")) {
			value, err := format.ParseValue(column.Type, nil, text)
			if err != nil {
				value = vector.Null(column.Type)
			}
			for range 1 + int(times) {
				if column.Append(value); column.Type.Kind == types.Int8 {
					value.Ints[0] += int64(step)
				}
			}
		}
		if column.Len == 0 {
			return
		}
		r := rand.New(rand.NewPCG(1, 2))
		encoded := encodeInPieces(r, column)
		check(t, r, encoded, column)
		check(t, r, reencode(t, encoded, column.Type), column)
	})
}
