package codec

import (
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Decoder reads the blocks of one column. It is safe for concurrent use.
type Decoder struct {
	Type types.Type
	dict *vector.Vector
}

// NewDecoder returns a decoder for a column with the given type and Column.Dictionary, which it borrows.
func NewDecoder(t types.Type, dictionary []byte) Decoder {
	d := Decoder{Type: t}
	if len(dictionary) > 0 {
		d.dict = new(vector.Vector)
		d.decodePlain(viewBlock(dictionary), d.dict)
	}
	return d
}

// Decode makes dst the rows of a block. It borrows from the block, and may use dst's own memory.
func (d *Decoder) Decode(encoded []byte, dst *vector.Vector) error {
	switch b := viewBlock(encoded); {
	case b.Encoding == framed:
		dst.SetPacked(d.Type, int(b.Rows), b.codes(dst), b.frame(), b.nullRows(dst))
	case b.Encoding == coded:
		dst.SetDict(int(b.Rows), b.codes(dst), d.dict)
	case d.Type.Class() == types.DecimalClass:
		dst.Reset(d.Type, int(b.Rows))
		dst.Nulls = b.nullRows(dst)
		for i := range dst.Decimals {
			if err := b.parseDecimal(i, &dst.Decimals[i]); err != nil {
				return err
			}
		}
	default:
		d.decodePlain(b, dst)
	}
	return nil
}

func (d *Decoder) decodePlain(b *block, dst *vector.Vector) {
	switch class := d.Type.Class(); {
	case b.Encoding == singles:
		dst.Reset(d.Type, int(b.Rows))
		for i, x := range vector.Cast[float32](b.body) {
			dst.Floats[i] = float64(x)
		}
	case class == types.StringClass:
		dst.Reset(d.Type, int(b.Rows))
		offsets, all := vector.Cast[uint32](b.body), vector.AsString(b.body)
		for i := range dst.Strings {
			dst.Strings[i] = all[offsets[i]:offsets[i+1]]
		}
	case class == types.IntClass:
		vector.SetValues(dst, d.Type, vector.Cast[int64](b.codes(dst).Raw), nil)
	case class == types.FloatClass:
		vector.SetValues(dst, d.Type, vector.Cast[float64](b.body), nil)
	default:
		vector.SetValues(dst, d.Type, vector.Cast[types.Pair](b.body), nil)
	}
	dst.Nulls = b.nullRows(dst)
}

// nullRows returns the block's bitmap, which lies in dst's own memory if the block leaves it out.
func (b *block) nullRows(dst *vector.Vector) vector.Bitmap {
	if b.Nulls != allNulls {
		return b.nulls
	}
	nulls := dst.OwnNulls(int(b.Rows))
	nulls.Invert(int(b.Rows))
	return nulls
}

func (b *block) parseDecimal(row int, dst *numeric.Decimal) (err error) {
	if !b.isNull(row) {
		*dst, err = numeric.Parse(b.textAt(row))
	}
	return err
}

// Gather writes some rows of a block to the Flat dst, which the caller Reset, from row at. It decodes no
// other rows and borrows strings. Row numbers are taken modulo vector.BlockRows.
func (d *Decoder) Gather(encoded []byte, rows []uint32, dst *vector.Vector, at int) error {
	b := viewBlock(encoded)
	for i, number := range rows {
		row := int(number % vector.BlockRows)
		switch {
		case b.isNull(row):
			setNull(dst, at+i)
		case b.Encoding == framed:
			d.setDigits(dst, at+i, b.frame().Value(b.code(row)), b.Exp)
		case b.Encoding == coded:
			d.setEntry(dst, at+i, int(b.code(row)))
		default:
			if err := d.setPlain(dst, at+i, b, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// setNull also drops the string that lay there, which may point into a file that is no longer mapped.
func setNull(dst *vector.Vector, at int) {
	if dst.SetNull(at); dst.Type.Class() == types.StringClass {
		dst.Strings[at] = ""
	}
}

func (d *Decoder) setDigits(dst *vector.Vector, at int, digits int64, exp uint8) {
	switch d.Type.Class() {
	case types.IntClass:
		dst.Ints[at] = digits
	case types.FloatClass:
		dst.Floats[at] = floatOf(digits, powerOfTen(exp), d.Type.Kind)
	default:
		dst.Decimals[at] = numeric.New(digits, int(exp))
	}
}

func (d *Decoder) setEntry(dst *vector.Vector, at, code int) {
	switch class := d.Type.Class(); {
	case d.dict.IsNull(code):
		setNull(dst, at)
	case class == types.StringClass:
		dst.Strings[at] = d.dict.Strings[code]
	case class == types.PairClass:
		dst.Pairs[at] = d.dict.Pairs[code]
	default:
		dst.Floats[at] = d.dict.Floats[code]
	}
}

func (d *Decoder) setPlain(dst *vector.Vector, at int, b *block, row int) error {
	switch class := d.Type.Class(); {
	case b.Encoding == singles:
		dst.Floats[at] = float64(vector.Cast[float32](b.body)[row])
	case class == types.IntClass:
		dst.Ints[at] = int64(b.code(row))
	case class == types.FloatClass:
		dst.Floats[at] = vector.Cast[float64](b.body)[row]
	case class == types.PairClass:
		dst.Pairs[at] = vector.Cast[types.Pair](b.body)[row]
	case class == types.StringClass:
		dst.Strings[at] = b.textAt(row)
	default:
		return b.parseDecimal(row, &dst.Decimals[at])
	}
	return nil
}
