// Package vector holds columns of values in the forms that storage and the executor share.
//
// A Vector is usually borrowed: it may point into a mapped file or into its producer's buffers, its strings
// too, and it is valid only until that producer's next batch. Never write to one that you did not Reset.
// To keep values, Append them to a Vector of your own, which copies.
package vector

import (
	"unsafe"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// BlockRows is the size of a stored block, and the most rows that the executor puts in one batch.
const BlockRows = 8192

// A Form says where a Vector's values are.
type Form uint8

// The forms. Storage hands out all three without decoding.
const (
	Flat   Form = iota // in the slice of the type's class
	Packed             // computed from Codes by the Frame; for the int, float and decimal classes
	Dict               // Codes index the dictionary, which has an entry for NULL if a row needs one
)

// Value is the Go type of each types.Class.
type Value interface {
	int64 | float64 | string | types.Pair | numeric.Decimal
}

// A Vector is Len values of one type. The zero Vector is ready for Reset or any Set method.
type Vector struct {
	Type types.Type
	Len  int
	Form Form

	// Nulls marks the NULL rows of a Flat or Packed vector, and is nil if there are none.
	// What lies under a NULL is arbitrary, though safe to read.
	Nulls Bitmap

	Ints     []int64
	Floats   []float64
	Strings  []string
	Pairs    []types.Pair
	Decimals []numeric.Decimal

	Codes Codes
	Frame Frame

	// Dict is Flat and never changes, so its address identifies it and work on it can be remembered.
	// Entries may repeat, and some may be unused.
	Dict *Vector

	// Distinct is set on a dictionary of strings whose maker knows that it has no two entries with the same bytes, and at most one NULL.
	Distinct bool

	own buffers
}

// buffers is the memory that a Vector reuses, apart from the fields above so that a view cannot be overwritten.
type buffers struct {
	ints     []int64
	floats   []float64
	strings  []string
	pairs    []types.Pair
	decimals []numeric.Decimal
	codes    []uint64
	nulls    Bitmap
	text     arena
	excess   int // of the numerics that were appended
}

// New returns an empty Flat vector to Append or Push to.
func New(t types.Type) *Vector { return &Vector{Type: t} }

// Of returns a Flat vector that holds copies of the values.
func Of[T Value](t types.Type, values ...T) *Vector {
	v := New(t)
	for _, x := range values {
		Push(v, x)
	}
	return v
}

// Null returns a Flat vector of one NULL.
func Null(t types.Type) *Vector {
	v := New(t)
	v.PushNull()
	return v
}

// Constant returns n rows that all have the one value of a Flat vector.
func Constant(n int, value *Vector) *Vector {
	v := new(Vector)
	v.SetConstant(n, value)
	return v
}

// Values returns the slice of a Flat vector, for generic code.
func Values[T Value](v *Vector) []T {
	view, _ := slots[T](v)
	return *view
}

func slots[T Value](v *Vector) (view, own *[]T) {
	var a, b any
	switch any(view).(type) {
	case *[]int64:
		a, b = &v.Ints, &v.own.ints
	case *[]float64:
		a, b = &v.Floats, &v.own.floats
	case *[]string:
		a, b = &v.Strings, &v.own.strings
	case *[]types.Pair:
		a, b = &v.Pairs, &v.own.pairs
	default:
		a, b = &v.Decimals, &v.own.decimals
	}
	return a.(*[]T), b.(*[]T)
}

func (v *Vector) shape(t types.Type, n int, form Form) {
	v.Type, v.Len, v.Form = t, n, form
	v.Nulls, v.Dict, v.Distinct = nil, nil, false
}

// Reset makes v a Flat vector of n rows without NULLs, in its own memory, for the caller to fill.
// It invalidates whatever v held, copied strings included.
func (v *Vector) Reset(t types.Type, n int) {
	v.shape(t, n, Flat)
	v.own.text.reset()
	v.own.excess = 0
	classOf(t).reset(v, n)
}

// SetValues makes v a Flat view of values.
func SetValues[T Value](v *Vector, t types.Type, values []T, nulls Bitmap) {
	v.shape(t, len(values), Flat)
	view, _ := slots[T](v)
	*view, v.Nulls = values, nulls
}

// SetPacked makes v a Packed view of n codes.
func (v *Vector) SetPacked(t types.Type, n int, codes Codes, frame Frame, nulls Bitmap) {
	v.shape(t, n, Packed)
	v.Codes, v.Frame, v.Nulls = codes, frame, nulls
}

// SetDict makes v a view of n codes, each below dict.Len.
func (v *Vector) SetDict(n int, codes Codes, dict *Vector) {
	v.shape(dict.Type, n, Dict)
	v.Codes, v.Dict = codes, dict
}

// SetBools makes v n booleans from their bits. It borrows nulls, which may be nil or all zero.
func (v *Vector) SetBools(n int, bits, nulls Bitmap) {
	codes := v.OwnCodes(1, n)
	kernel.ExpandBits(codes.Raw, bits)
	v.SetPacked(types.Bool.Type(), n, codes, Frame{Step: 1, MaxCode: 1}, nil)
	v.setNullsIfAny(nulls)
}

// SetConstant makes v n copies of the one row of value, which is Flat and never changes.
func (v *Vector) SetConstant(n int, value *Vector) { v.SetDict(n, Codes{}, value) }

// View makes v show the same values as src, without copying them.
func (v *Vector) View(src *Vector) {
	own := v.own
	*v = *src
	v.own = own
}

// IsConstant reports whether v's form shows that all its rows are the same.
func (v *Vector) IsConstant() bool { return v.Form != Flat && v.Codes.Width == 0 && v.Nulls == nil }

// IsNull reports whether row i is NULL, in any form.
func (v *Vector) IsNull(i int) bool {
	if v.Form == Dict {
		v, i = v.Dict, int(v.Codes.At(i))
	}
	return v.Nulls != nil && v.Nulls.Get(i)
}

// MayHaveNulls is false when v's form shows that no row is NULL.
func (v *Vector) MayHaveNulls() bool { return v.Nulls != nil || v.Form == Dict && v.Dict.Nulls != nil }

// SetNull makes row i NULL in a vector that the caller Reset.
func (v *Vector) SetNull(i int) {
	if v.Nulls == nil {
		v.Nulls = v.OwnNulls(v.Len)
	}
	v.Nulls.Set(i)
}

// OwnNulls returns v's reusable bitmap, cleared and sized for n rows.
func (v *Vector) OwnNulls(n int) Bitmap {
	v.own.nulls = v.own.nulls.Cleared(n)
	return v.own.nulls
}

// CopyString returns s in memory that lasts until v's next Reset, without an allocation per string.
func (v *Vector) CopyString(s string) string { return v.own.text.copy(s) }

// CopyBytes is CopyString for bytes.
func (v *Vector) CopyBytes(b []byte) string { return v.own.text.copy(AsString(b)) }

const decimalWords = int(unsafe.Sizeof(numeric.Decimal{}) / 8)

// Bytes returns the size of the memory that v owns.
func (v *Vector) Bytes() int64 {
	own := &v.own
	words := cap(own.ints) + cap(own.floats) + cap(own.codes) + cap(own.nulls) +
		2*(cap(own.strings)+cap(own.pairs)) + decimalWords*cap(own.decimals)
	return int64(8*words + own.text.size + own.excess)
}
