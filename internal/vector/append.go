package vector

import (
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// The methods here grow a Flat vector that came from New or Reset. Rows that it already has are never
// rewritten, but the last word of Nulls is.

// Push appends a copy of one value.
func Push[T Value](v *Vector, x T) {
	switch x := any(&x).(type) {
	case *string:
		*x = v.CopyString(*x)
	case *numeric.Decimal:
		v.own.excess += x.Excess()
	}
	view, own := slots[T](v)
	*own = append((*own)[:v.Len], x)
	*view = *own
	v.lengthen(1)
}

// PushNull appends a NULL.
func (v *Vector) PushNull() {
	v.Extend(1)
	if v.Type.Class() == types.StringClass {
		v.Strings[v.Len-1] = ""
	}
	v.SetNull(v.Len - 1)
}

// Extend appends n rows that are not NULL, for the caller to fill.
func (v *Vector) Extend(n int) {
	classOf(v.Type).extend(v, n)
	v.lengthen(n)
}

func (v *Vector) lengthen(n int) {
	v.Len += n
	if v.Nulls != nil && len(v.Nulls) < Words(v.Len) {
		v.Nulls = append(v.Nulls, make(Bitmap, Words(v.Len)-len(v.Nulls))...)
		v.own.nulls = v.Nulls
	}
}

// Append copies all rows of src, which may have any form.
func (v *Vector) Append(src *Vector) {
	at := v.Len
	v.Extend(src.Len)
	v.decode(at, src)
	var scratch Bitmap
	for i := range src.NullRows(&scratch).Ones() {
		v.SetNull(at + i)
	}
	if src.Form != Packed {
		v.keep(at)
	}
}

// AppendRows copies the given rows of src, which may have any form.
func (v *Vector) AppendRows(src *Vector, rows []uint32) {
	if src.Form != Flat {
		var picked Vector
		picked.Gather(src, rows)
		v.Append(&picked)
		return
	}
	at := v.Len
	v.Extend(len(rows))
	classOf(v.Type).gather(v, at, src, rows)
	if src.Nulls != nil {
		for i, row := range rows {
			if src.Nulls.Get(int(row)) {
				v.SetNull(at + i)
			}
		}
	}
	v.keep(at)
}

// keep makes the values from row at onwards v's own: it copies strings, and counts long numerics.
func (v *Vector) keep(at int) {
	switch v.Type.Class() {
	case types.StringClass:
		for i := at; i < v.Len; i++ {
			if v.Nulls != nil && v.Nulls.Get(i) {
				v.Strings[i] = ""
			} else {
				v.Strings[i] = v.CopyString(v.Strings[i])
			}
		}
	case types.DecimalClass:
		v.own.excess += excessOf(v, at, v.Len)
	}
}

// excessOf adds up the Excess of some rows of a Flat or Dict vector of numerics.
func excessOf(v *Vector, from, to int) (bytes int) {
	if v.Form == Dict {
		for i := from; i < to; i++ {
			code := int(v.Codes.At(i))
			bytes += excessOf(v.Dict, code, code+1)
		}
		return bytes
	}
	for i, d := range v.Decimals[from:to] {
		if excess := d.Excess(); excess > 0 && !v.IsNull(from+i) {
			bytes += excess
		}
	}
	return bytes
}

// Clone returns a Flat copy of v that borrows nothing.
func (v *Vector) Clone() *Vector {
	clone := New(v.Type)
	clone.Append(v)
	return clone
}

// Hold makes v a copy of src that outlives src's batch but not its snapshot: it keeps src's form, and so
// shares its dictionary.
func (v *Vector) Hold(src *Vector) {
	if src.Form == Flat {
		v.Reset(src.Type, 0)
		v.Append(src)
		return
	}
	copy(v.recode(src, src.Len), src.Codes.Raw)
	if src.Nulls != nil {
		v.Nulls = v.OwnNulls(src.Len)
		copy(v.Nulls, src.Nulls)
	}
}
