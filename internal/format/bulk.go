package format

import (
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Bulk estimates the bytes that a row of a Flat vector takes in print or in an array, beyond a few dozen. Neither the text
// that it was read from nor its size in memory bounds that: 1e100000 is short in the one, and as a jsonb in both.
func Bulk(v *vector.Vector, row int) (bytes int) {
	switch {
	case v.IsNull(row):
	case v.Type.Class() == types.DecimalClass:
		return v.Decimals[row].Bulk()
	case v.Type.Kind == types.JSONB:
		return jsonb.Value(v.Strings[row]).Bulk()
	case v.Type.Kind == types.JSONB.Array():
		var documents vector.Vector
		documents.SetElements(v.Type, v.Strings[row])
		for i := range documents.Len {
			bytes += Bulk(&documents, i)
		}
	case v.Type.Class() == types.StringClass:
		return len(v.Strings[row])
	}
	return bytes
}
