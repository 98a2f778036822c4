package jsonb

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-db/millrace/internal/numeric"
)

// AppendKey appends bytes that compare as PostgreSQL compares values under the C collation, so that 1.0 and 1
// have the same key. No key is a prefix of another.
func AppendKey(dst []byte, value string) []byte {
	v := Value(value)
	if v.Kind() == Array && v.Len() == 0 {
		return append(dst, 0) // at the top level only, PostgreSQL sorts [] before everything
	}
	return v.appendKey(dst)
}

func (v Value) appendKey(dst []byte) []byte {
	dst = append(dst, byte(v.Kind())+1)
	switch v.Kind() {
	case Null:
		return dst
	case Bool:
		return append(dst, byte(v.variant()))
	case String:
		return append(append(dst, v.Text()...), 0)
	case Number:
		return appendNumberKey(dst, v.Number())
	}
	c := v.open()
	dst = binary.BigEndian.AppendUint32(dst, uint32(c.count))
	for i := range c.count {
		part := c.part(i)
		if v.Kind() == Object {
			dst, part = append(append(dst, part...), 0), c.part(c.count+i)
		}
		dst = part.appendKey(dst)
	}
	return dst
}

// appendNumberKey appends the sign, the place of the first significant digit, and the significant digits.
func appendNumberKey(dst []byte, d numeric.Decimal) []byte {
	if dst = append(dst, byte(d.Sign()+1)); d.Sign() == 0 {
		return dst
	}
	const placeBytes, placeBias = 4, 1 << 31
	start := len(dst)
	dst = d.Abs().AppendText(append(dst, make([]byte, placeBytes)...))
	whole, fraction, _ := bytes.Cut(dst[start+placeBytes:], []byte("."))
	digits := bytes.TrimLeft(append(whole, fraction...), "0")
	dst = binary.BigEndian.AppendUint32(dst[:start], uint32(placeBias+len(digits)-d.Scale()))
	dst = append(append(dst, bytes.TrimRight(digits, "0")...), 0)
	if d.Sign() < 0 {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}
