// Package codec encodes a column's values in blocks that can be computed on as they are.
//
// An Encoder picks each block's encoding from its values, and may give the column a dictionary that its blocks
// share. A Decoder hands a block out as a vector that points into the encoded bytes, wherever the encoding
// allows. It trusts those bytes: the caller verifies their checksum, and aligns them to 8 bytes at least.
// The encodings are described in docs/formats/segment.md.
package codec

import (
	"math"
	"unsafe"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

type nullity uint8

const (
	noNulls   nullity = 0
	someNulls nullity = 1 // a bitmap lies between the header and the body
	allNulls  nullity = 2
)

// A header opens each block, exactly as it lies in memory.
type header struct {
	Encoding   encoding
	Layout     layout
	Nulls      nullity
	Exp        uint8
	Rows       uint32
	Base, Step int64
	MaxCode    uint64
}

const headerBytes = int(unsafe.Sizeof(header{}))

func (h *header) frame() vector.Frame {
	return vector.Frame{Base: h.Base, Step: h.Step, MaxCode: h.MaxCode, Exp: h.Exp}
}

func (h *header) width() int { return vector.WidthFor(h.MaxCode) }

// A block is a view of an encoded block's three parts.
type block struct {
	header
	nulls vector.Bitmap // only with someNulls
	body  []byte
}

// viewBlock is small enough to be inlined, which keeps the block on its caller's stack.
func viewBlock(encoded []byte) *block {
	b := new(block)
	b.view(encoded)
	return b
}

func (b *block) view(encoded []byte) {
	b.header, b.body = vector.Cast[header](encoded)[0], encoded[headerBytes:]
	if b.Nulls == someNulls {
		size := 8 * vector.Words(int(b.Rows))
		b.nulls, b.body = vector.Cast[uint64](b.body[:size]), b.body[size:]
	}
}

// newBlock allocates a block, and returns it with its zeroed body for the caller to fill.
func newBlock(h header, rows int, nulls vector.Bitmap, bodyBytes int) (encoded, body []byte) {
	switch h.Rows = uint32(rows); nulls.Count() {
	case 0:
		nulls = nil
	case rows:
		h.Nulls, nulls = allNulls, nil
	default:
		h.Nulls = someNulls
	}
	size := headerBytes + 8*len(nulls) + bodyBytes
	encoded = vector.Cast[byte](make([]uint64, (size+7)/8))[:size]
	vector.Cast[header](encoded)[0] = h
	copy(encoded[headerBytes:], vector.Cast[byte](nulls))
	return encoded, encoded[size-bodyBytes:]
}

func (b *block) isNull(row int) bool {
	return b.Nulls == allNulls || b.Nulls == someNulls && b.nulls.Get(row)
}

// floatOf is vector.Frame's rule for floats, given the power of ten.
func floatOf(digits int64, power float64, kind types.Kind) float64 {
	x := float64(digits) / power
	if kind == types.Float4 {
		return float64(float32(x))
	}
	return x
}

func powerOfTen(exp uint8) float64 { return math.Pow10(int(exp)) }
