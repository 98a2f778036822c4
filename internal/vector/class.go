package vector

import (
	"slices"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// class is what differs between the classes when values are only moved, not looked at.
type class interface {
	reset(v *Vector, n int)
	extend(v *Vector, n int)
	slice(v *Vector, from, to int)
	gather(dst *Vector, at int, src *Vector, rows []uint32)
	scatter(dst *Vector, rows []uint32, src *Vector)
	expand(dst *Vector, at int, src *Vector)
}

var classes = [...]class{
	types.IntClass:     typed[int64]{},
	types.FloatClass:   typed[float64]{},
	types.StringClass:  typed[string]{},
	types.PairClass:    typed[types.Pair]{},
	types.DecimalClass: typed[numeric.Decimal]{},
}

func classOf(t types.Type) class { return classes[t.Class()] }

type typed[T Value] struct{}

func (typed[T]) reset(v *Vector, n int) {
	view, own := slots[T](v)
	*own = Resize(*own, n)
	*view = *own
}

func (typed[T]) extend(v *Vector, n int) {
	view, own := slots[T](v)
	if v.Len+n > cap(*own) {
		*own = slices.Grow((*own)[:v.Len], max(n, v.Len))
	}
	*own = (*own)[:v.Len+n]
	*view = *own
}

func (typed[T]) slice(v *Vector, from, to int) {
	view, _ := slots[T](v)
	*view = (*view)[from:to]
}

func (typed[T]) gather(dst *Vector, at int, src *Vector, rows []uint32) {
	gather(Values[T](dst)[at:], Values[T](src), rows)
}

func (typed[T]) scatter(dst *Vector, rows []uint32, src *Vector) {
	out, values := Values[T](dst), Values[T](src)
	for i, row := range rows {
		out[row] = values[i]
	}
}

// expand writes the values of a Flat or Dict src into dst from row at.
func (typed[T]) expand(dst *Vector, at int, src *Vector) {
	out := Values[T](dst)[at : at+src.Len]
	if src.Form == Flat {
		copy(out, Values[T](src))
		return
	}
	entries, raw := Values[T](src.Dict), src.Codes.Raw
	switch src.Codes.Width {
	case 0:
		for i := range out {
			out[i] = entries[0]
		}
	case 1:
		gather(out, entries, raw)
	case 2:
		gather(out, entries, Cast[uint16](raw))
	default:
		gather(out, entries, Cast[uint32](raw))
	}
}

func gather[T any, I uint8 | uint16 | uint32](dst, src []T, rows []I) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}
