package codec

import (
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var textScheme = scheme{encodeText, decodeText, fetchText, func(types.Class) uint32 { return 32 }}

// IsText reports whether a block holds its values as text, rather than as codes or numbers.
func IsText(encoded []byte) bool { return viewBlock(encoded).Encoding == text }

func encodeText(v *vector.Vector) []byte {
	switch v.Type.Class() {
	case types.StringClass:
		return layOutTexts(v, v.Strings)
	case types.DecimalClass:
		return layOutTexts(v, decimalTexts(v))
	}
	return nil
}

func decimalTexts(v *vector.Vector) []string {
	texts := make([]string, v.Len)
	var all []byte
	for i, x := range v.Decimals {
		if start := len(all); !v.IsNull(i) {
			all = x.AppendText(all)
			texts[i] = vector.AsString(all[start:])
		}
	}
	return texts
}

// layOutTexts stores texts, except those of v's NULL rows. Offsets count from the start of the body.
func layOutTexts(v *vector.Vector, texts []string) []byte {
	at := 4 * (v.Len + 1)
	size := at
	for i, s := range texts {
		if v.Nulls == nil || !v.Nulls.Get(i) {
			size += len(s)
		}
	}
	encoded, body := newBlock(header{Encoding: text}, v.Len, v.Nulls, size)
	offsets := vector.Cast[uint32](body)
	offsets[0] = uint32(at)
	for i, s := range texts {
		if v.Nulls == nil || !v.Nulls.Get(i) {
			at += copy(body[at:], s)
		}
		offsets[i+1] = uint32(at)
	}
	return encoded
}

func decodeText(b block, t types.Type, dst *vector.Vector) error {
	if dst.Reset(t, int(b.Rows)); t.Class() == types.DecimalClass {
		for i := range dst.Decimals {
			if err := b.parseDecimal(i, &dst.Decimals[i]); err != nil {
				return err
			}
		}
		return nil
	}
	offsets, all := vector.Cast[uint32](b.body), vector.AsString(b.body)
	texts := dst.Strings
	for i := range texts {
		texts[i] = all[offsets[i]:offsets[i+1]]
	}
	return nil
}

func fetchText(b *block, row int, class types.Class, dst *vector.Vector, at int) error {
	if class == types.DecimalClass {
		return b.parseDecimal(row, &dst.Decimals[at])
	}
	dst.Strings[at] = b.textAt(row)
	return nil
}

// textAt returns one row of a text block, without copying it.
func (b *block) textAt(row int) string {
	offsets := vector.Cast[uint32](b.body)
	return vector.AsString(b.body[offsets[row]:offsets[row+1]])
}

func (b *block) parseDecimal(row int, dst *numeric.Decimal) (err error) {
	if !b.isNull(row) {
		*dst, err = numeric.Parse(b.textAt(row))
	}
	return err
}
