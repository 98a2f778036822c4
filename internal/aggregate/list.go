package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	register(entry{
		name: "string_agg", description: "Joins the values. Each but the first follows its own row's delimiter, if that is not NULL.",
		example: example{"string_agg(name, '-' ORDER BY name DESC)", "d-c-b-a"},
		overloads: each([]types.Kind{types.Text, types.Bytea}, func(kind types.Kind) *Func {
			return collecting(kind, joinStrings, 0b10, kind, kind)
		}),
	})
	register(entry{
		name: "array_agg", description: "The values as an array, NULLs included.",
		example:   example{"array_agg(DISTINCT x)", "{1,2,7}"},
		signature: "(any) → any[]",
		generic: func(args []types.Type) ([]*Func, error) {
			switch {
			case len(args) != 1:
				return nil, nil
			case args[0].Kind == types.Unknown:
				return nil, function.NoMatch("array_agg", args, true)
			case args[0].IsArray():
				return nil, sqlerr.Unsupported("array_agg of arrays, which makes an array of two dimensions,")
			}
			return []*Func{collecting(args[0].Kind.Array(), makeArrays, 0b1, args[0].Kind)}, nil
		},
	})
}

func joinStrings(site function.Site, c *collection) (*vector.Vector, error) {
	values, delimiters := c.rows.Cols[0].Strings, c.rows.Cols[1].Strings // a NULL was copied as ""
	return c.build(site.Result, func(dst []byte, rows []uint32) []byte {
		dst = append(dst, values[rows[0]]...)
		for _, row := range rows[1:] {
			dst = append(append(dst, delimiters[row]...), values[row]...)
		}
		return dst
	}), nil
}

func makeArrays(site function.Site, c *collection) (*vector.Vector, error) {
	return c.arrays(site.Result, c.rows.Cols[0]), nil
}
