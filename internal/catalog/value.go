package catalog

import (
	"encoding/base64"

	"github.com/millrace-db/millrace/internal/vector"
)

// A Value is one value with its type, as a serialised batch in base64. The empty one is NULL.
type Value string

// ValueOf returns the one row of a vector.
func ValueOf(v *vector.Vector) Value {
	if v.IsNull(0) {
		return ""
	}
	return Value(base64.StdEncoding.EncodeToString(vector.AppendBatch(nil, &vector.Batch{Len: 1, Cols: []*vector.Vector{v}})))
}

// Filling returns the column's Fill as a Flat vector of one row, in the type that it was recorded with.
// It returns nil if the Fill is malformed, which that of a published catalog is not.
func (c Column) Filling() *vector.Vector {
	if c.Fill == "" {
		return vector.Null(c.Type)
	}
	raw, err := base64.StdEncoding.DecodeString(string(c.Fill))
	v := new(vector.Vector)
	if err != nil || v.UnmarshalBinary(raw) != nil || v.Len != 1 {
		return nil
	}
	return v
}
