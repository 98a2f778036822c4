package vector

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
)

// An array is a string: a header, a bitmap if an element is NULL, a slot for each element, and the bytes of
// strings and decimals. The empty array is the empty string. It is stored: see docs/formats/array.md.

// The header is a varint of the length above these bits.
const (
	arrayHasNulls   = 1
	arrayWidthShift = 1 // three bits hold the logarithm of a slot's size
	arrayLenShift   = 4
)

// AppendArray appends the array whose elements are the given rows of a Flat vector.
func AppendArray(dst []byte, v *Vector, rows []uint32) []byte {
	if len(rows) == 0 {
		return dst
	}
	width, hasNulls := slotWidth(v, rows)
	header := uint64(len(rows))<<arrayLenShift | uint64(bits.TrailingZeros(uint(width)))<<arrayWidthShift
	bitmapSize := 0
	if hasNulls {
		header, bitmapSize = header|arrayHasNulls, (len(rows)+7)/8
	}
	dst = binary.AppendUvarint(dst, header)
	bitmap, class := len(dst), v.Type.Class()
	dst = append(dst, make([]byte, bitmapSize+width*len(rows))...)
	data := len(dst)
	for i, row := range rows {
		var word uint64
		slot := bitmap + bitmapSize + i*width
		switch {
		case hasNulls && v.Nulls.Get(int(row)):
			dst[bitmap+i/8] |= 1 << (i % 8)
		case class == types.IntClass:
			word = uint64(v.Ints[row])
		case class == types.FloatClass:
			word = math.Float64bits(v.Floats[row])
		case class == types.PairClass:
			word = v.Pairs[row].Hi
			binary.LittleEndian.PutUint64(dst[slot+8:], v.Pairs[row].Lo)
		case class == types.StringClass:
			dst = append(dst, v.Strings[row]...)
		default:
			dst = v.Decimals[row].AppendText(dst)
		}
		if len(dst) > data {
			word = uint64(len(dst) - data)
		}
		for b := range min(width, 8) {
			dst[slot+b] = byte(word >> (8 * b))
		}
	}
	return dst
}

// slotWidth returns the fewest bytes that hold each value, or each offset, as a signed number.
func slotWidth(v *Vector, rows []uint32) (width int, hasNulls bool) {
	var magnitude int64
	class := v.Type.Class()
	for _, row := range rows {
		switch {
		case v.Nulls != nil && v.Nulls.Get(int(row)):
			hasNulls = true
		case class == types.IntClass:
			magnitude |= v.Ints[row] ^ v.Ints[row]>>63
		case class == types.StringClass:
			magnitude += int64(len(v.Strings[row]))
		}
	}
	switch class {
	case types.FloatClass:
		return 8, hasNulls
	case types.PairClass:
		return 16, hasNulls
	case types.DecimalClass:
		return 4, hasNulls
	}
	return WidthFor(uint64(magnitude)<<1 | 1), hasNulls
}

// ArrayLen returns the number of elements of an array.
func ArrayLen(array string) int {
	header, _ := binary.Uvarint(AsBytes(array))
	return int(header >> arrayLenShift)
}

// AppendElements appends copies of the elements [from, to) of an array to v, which has their type.
func (v *Vector) AppendElements(array string, from, to int) {
	if from >= to {
		return
	}
	a, class, shift := openArray(array), v.Type.Class(), v.Len-from
	v.Extend(to - from)
	for i := from; i < to; i++ {
		switch class {
		case types.IntClass:
			v.Ints[i+shift] = a.word(i)
		case types.FloatClass:
			v.Floats[i+shift] = a.float(i)
		case types.PairClass:
			v.Pairs[i+shift] = a.pair(i)
		case types.StringClass:
			v.Strings[i+shift] = v.CopyString(a.text(i))
		default:
			v.Decimals[i+shift] = a.decimal(i)
		}
		if a.isNull(i) {
			v.SetNull(i + shift)
		}
	}
}

// SetElements makes v a Flat copy of the elements of an array of type t.
func (v *Vector) SetElements(t types.Type, array string) {
	v.Reset(t.Elem(), 0)
	v.AppendElements(array, 0, ArrayLen(array))
}

// An arrayView is an array split into its parts.
type arrayView struct {
	length, width      int
	nulls, slots, data []byte
}

func openArray(array string) (a arrayView) {
	rest := AsBytes(array)
	header, size := binary.Uvarint(rest)
	a.length, a.width, rest = int(header>>arrayLenShift), 1<<(header>>arrayWidthShift&7), rest[size:]
	if header&arrayHasNulls != 0 {
		a.nulls, rest = rest[:(a.length+7)/8], rest[(a.length+7)/8:]
	}
	a.slots, a.data = rest[:a.length*a.width], rest[a.length*a.width:]
	return a
}

func (a *arrayView) isNull(i int) bool { return a.nulls != nil && a.nulls[i/8]>>(i%8)&1 != 0 }

func (a *arrayView) word(i int) int64 {
	switch slot := a.slots[i*a.width:]; a.width {
	case 1:
		return int64(int8(slot[0]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(slot)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(slot)))
	default:
		return int64(binary.LittleEndian.Uint64(slot))
	}
}

func (a *arrayView) float(i int) float64 { return math.Float64frombits(uint64(a.word(i))) }

func (a *arrayView) pair(i int) types.Pair {
	return types.Pair{Hi: uint64(a.word(i)), Lo: binary.LittleEndian.Uint64(a.slots[i*a.width+8:])}
}

func (a *arrayView) text(i int) string {
	var start int64
	if i > 0 {
		start = a.word(i - 1)
	}
	return AsString(a.data[start:a.word(i)])
}

func (a *arrayView) decimal(i int) (d numeric.Decimal) {
	if !a.isNull(i) {
		d, _ = numeric.Parse(a.text(i)) // AppendArray printed it
	}
	return d
}
