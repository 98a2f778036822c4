package vector

import (
	"math"
	"unsafe"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// Codes are small unsigned integers, one a row, exactly as they are stored.
type Codes struct {
	Width int    // bytes per code: 1, 2, 4 or 8; or 0 when every code is zero
	Raw   []byte // little-endian, aligned to Width
}

// CodesOf views xs as Codes.
func CodesOf[T kernel.Code](xs []T) Codes {
	return Codes{Width: int(unsafe.Sizeof(T(0))), Raw: Cast[byte](xs)}
}

// WidthFor returns the narrowest Width that holds maxCode.
func WidthFor(maxCode uint64) int {
	switch {
	case maxCode == 0:
		return 0
	case maxCode < 1<<8:
		return 1
	case maxCode < 1<<16:
		return 2
	case maxCode < 1<<32:
		return 4
	}
	return 8
}

// At returns code i.
func (c Codes) At(i int) uint64 {
	switch c.Width {
	case 1:
		return uint64(c.Raw[i])
	case 2:
		return uint64(Cast[uint16](c.Raw)[i])
	case 4:
		return uint64(Cast[uint32](c.Raw)[i])
	case 8:
		return Cast[uint64](c.Raw)[i]
	}
	return 0
}

// OwnCodes returns v's reusable memory for n codes, with room past the end for kernel.Slack more.
func (v *Vector) OwnCodes(width, n int) Codes {
	v.own.codes = Resize(v.own.codes, (width*(n+kernel.Slack)+7)/8)
	return Codes{Width: width, Raw: Cast[byte](v.own.codes)[:width*n]}
}

// A Frame turns a code into the integer Base + code*Step. That is the value in the int class. A float is
// that integer, at most 2^53 in size, divided by 10^Exp (and rounded, for real); a decimal has it as its
// digits and Exp as its scale.
type Frame struct {
	Base    int64
	Step    int64  // at least 1
	MaxCode uint64 // no code is larger, not even under a NULL, and it too gives an int64
	Exp     uint8  // at most 22 for floats
}

// Value returns the integer for a code.
func (f Frame) Value(code uint64) int64 { return f.Base + int64(code)*f.Step }

// Float returns the real or double for a code.
func (f Frame) Float(code uint64, kind types.Kind) float64 {
	x := float64(f.Value(code)) / math.Pow10(int(f.Exp))
	if kind == types.Float4 {
		return float64(float32(x))
	}
	return x
}

// Decimal returns the numeric for a code.
func (f Frame) Decimal(code uint64) numeric.Decimal { return numeric.New(f.Value(code), int(f.Exp)) }

const decimalWords = int(unsafe.Sizeof(numeric.Decimal{}) / 8)

// Cast views the memory of xs, up to its capacity, as values of another pointer-free type.
func Cast[To, From any](xs []From) []To {
	from, to := int(unsafe.Sizeof(*new(From))), int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(xs))), cap(xs)*from/to)[:len(xs)*from/to]
}

// AsString views b as a string, which changes if b does.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Resize returns a slice of n values with arbitrary contents, in the memory of xs if they fit.
func Resize[T any](xs []T, n int) []T {
	if cap(xs) < n {
		return make([]T, n, max(n, 2*cap(xs)))
	}
	return xs[:n]
}
