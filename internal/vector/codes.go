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

// zeroCodes stands in for those of Width 0 where a kernel needs some to read.
var zeroCodes [BlockRows]uint8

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

// Member writes into mask which of the n codes have their bit in set.
func (c Codes) Member(mask Bitmap, n int, set Bitmap) {
	switch c.Width {
	case 0:
		if clear(mask); set.Get(0) {
			mask.Invert(n)
		}
	case 1:
		kernel.Member(mask, c.Raw, set)
	case 2:
		kernel.Member(mask, Cast[uint16](c.Raw), set)
	default:
		kernel.Member(mask, Cast[uint32](c.Raw), set)
	}
}

// Widen sets dst[i] to code i plus offsets[i%8], for at most BlockRows codes of up to four bytes.
func (c Codes) Widen(dst []uint32, offsets *[8]uint32) {
	switch c.Width {
	case 0:
		kernel.WidenInLanes(dst, zeroCodes[:len(dst)], offsets)
	case 1:
		kernel.WidenInLanes(dst, c.Raw, offsets)
	case 2:
		kernel.WidenInLanes(dst, Cast[uint16](c.Raw), offsets)
	default:
		kernel.WidenInLanes(dst, Cast[uint32](c.Raw), offsets)
	}
}

// AddScaled adds code i times scale to dst[i], for codes of up to four bytes.
func (c Codes) AddScaled(dst []uint32, scale uint32) {
	switch raw := c.Raw[:c.Width*len(dst)]; c.Width {
	case 1:
		kernel.AddScaled(dst, raw, scale)
	case 2:
		kernel.AddScaled(dst, Cast[uint16](raw), scale)
	case 4:
		kernel.AddScaled(dst, Cast[uint32](raw), scale)
	}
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

// Pack returns at least one Flat integer as the narrowest codes that hold them, of a type that has them as its digits.
func Pack(ints *Vector, t types.Type, scale uint8) *Vector {
	lowest, highest := kernel.MinMaxInt(ints.Ints)
	frame, v := Frame{Base: lowest, Step: 1, MaxCode: uint64(highest - lowest), Exp: scale}, new(Vector)
	codes := v.OwnCodes(WidthFor(frame.MaxCode), ints.Len)
	switch codes.Width {
	case 1:
		kernel.Pack(codes.Raw, ints.Ints, lowest)
	case 2:
		kernel.Pack(Cast[uint16](codes.Raw), ints.Ints, lowest)
	case 4:
		kernel.Pack(Cast[uint32](codes.Raw), ints.Ints, lowest)
	case 8:
		kernel.Pack(Cast[uint64](codes.Raw), ints.Ints, lowest)
	}
	v.SetPacked(t, ints.Len, codes, frame, ints.Nulls)
	return v
}
