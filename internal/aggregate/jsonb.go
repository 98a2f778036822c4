package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	register(entry{
		name: "jsonb_agg", description: "The values as a JSON array, NULLs included.",
		example:   example{"jsonb_agg(name ORDER BY name) FILTER (WHERE x = 2)", `["b", "c"]`},
		signature: "(any) → jsonb",
		generic:   polymorphic(1, func(args []types.Kind) *Func { return collecting(types.JSONB, makeJSONBArrays, 0b1, args...) }),
	})
	register(entry{
		name: "jsonb_object_agg", description: "The pairs as a JSON object. Of equal keys the last counts, and a NULL key is an error.",
		example:   example{"jsonb_object_agg(name, x)", `{"a": 1, "b": 2, "c": 2, "d": 7}`},
		signature: "(key any, value any) → jsonb",
		generic: func(args []types.Type) ([]*Func, error) {
			if len(args) != 2 {
				return nil, nil
			}
			return []*Func{collecting(types.JSONB, makeJSONBObjects, 0b11, literalAsText(args[0]), literalAsText(args[1]))}, nil
		},
	})
}

func makeJSONBArrays(site function.Site, c *collection) (*vector.Vector, error) {
	return c.documents(jsonb.Array, function.JSONBValues(site.Args[0], site.Env))
}

func makeJSONBObjects(site function.Site, c *collection) (*vector.Vector, error) {
	if c.rows.Cols[0].MayHaveNulls() {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
	}
	keys, err := function.JSONBKeys(site.Args[0], site.Env)
	if err != nil && c.rows.Len > 0 {
		return nil, err
	}
	return c.documents(jsonb.Object, keys, function.JSONBValues(site.Args[1], site.Env))
}

// documents makes a container of each group, with one writer for each column.
func (c *collection) documents(kind jsonb.Kind, writers ...function.JSONBWriter) (_ *vector.Vector, err error) {
	var b jsonb.Builder
	out := c.build(types.JSONB.Type(), func(dst []byte, rows []uint32) []byte {
		if err != nil {
			return dst
		}
		b.Begin(kind)
		for _, row := range rows {
			for i, write := range writers {
				write(&b, c.rows.Cols[i], int(row))
			}
		}
		b.End()
		var document []byte
		document, err = b.Finish()
		return append(dst, document...)
	})
	return out, err
}
