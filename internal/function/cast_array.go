package function

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// elementwise makes a cast of arrays out of one of their elements. It can work in place.
func elementwise(site Site, cast Kernel) Kernel {
	var source vector.Vector
	sources := []*vector.Vector{&source}
	cast = passingNulls(cast)
	return arrayRecipe(func(m *arrayMaker, args []*vector.Vector, row int) error {
		source.SetElements(args[0].Type, args[0].Strings[row])
		m.elems.Reset(m.elems.Type, source.Len)
		m.take(0)
		return cast(&m.elems, sources)
	}).kernel(site)
}

// passingNulls lets a cast's argument hold NULLs. The strings that it gives last until its next call.
func passingNulls(cast Kernel) Kernel {
	var present []uint32
	var dense, result vector.Vector
	denseArgs := []*vector.Vector{&dense}
	return func(dst *vector.Vector, args []*vector.Vector) error {
		if args[0].Nulls == nil {
			return cast(dst, args)
		}
		present = present[:0]
		for row := range dst.Len {
			if !args[0].IsNull(row) {
				present = append(present, uint32(row))
			} else if dst.SetNull(row); dst.Type.Class() == types.StringClass {
				dst.Strings[row] = ""
			}
		}
		dense.Gather(args[0], present)
		result.Reset(dst.Type, len(present))
		if err := cast(&result, denseArgs); err != nil {
			return err
		}
		dst.Scatter(present, &result)
		return nil
	}
}
