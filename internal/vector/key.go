package vector

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/types"
)

// AppendKey appends bytes that order and match as the value s does in SQL, for any kind in the string class.
// Digests hash these bytes, so they are a format: see docs/formats/digest.md.
func AppendKey(dst []byte, k types.Kind, s string) []byte {
	switch {
	case k == types.Char:
		s = strings.TrimRight(s, " ")
	case k == types.JSONB:
		return jsonb.AppendKey(dst, s)
	case k.IsArray():
		return appendArrayKey(dst, k.Elem(), s)
	}
	return append(dst, s...)
}

// What begins an element's key. NULL sorts last, and equals NULL.
const (
	valueMark = 1
	nullMark  = 2
)

func appendArrayKey(dst []byte, elem types.Kind, array string) []byte {
	a := openArray(array)
	for i := range a.length {
		if a.isNull(i) {
			dst = append(dst, nullMark)
			continue
		}
		switch dst = append(dst, valueMark); elem.Class() {
		case types.IntClass:
			dst = binary.BigEndian.AppendUint64(dst, uint64(a.word(i))^1<<63)
		case types.FloatClass:
			dst = binary.BigEndian.AppendUint64(dst, FloatRank(a.float(i)))
		case types.PairClass:
			p := pairRank(elem.Type(), a.pair(i))
			dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, p.Hi), p.Lo)
		case types.StringClass:
			dst = terminate(AppendKey(dst, elem, a.text(i)), len(dst))
		default:
			dst = appendNumberKey(dst, a.text(i))
		}
	}
	return dst
}

// terminate ends the bytes from start on with two zeros, after putting a one behind each zero among them, so
// that what follows cannot change their order.
func terminate(dst []byte, start int) []byte {
	end, zeros := len(dst), bytes.Count(dst[start:], []byte{0})
	dst = append(dst, make([]byte, zeros+2)...)
	for i := end - 1; zeros > 0; i-- {
		if dst[i] == 0 {
			dst[i+zeros] = 1
			zeros--
		}
		dst[i+zeros] = dst[i]
	}
	return dst
}

// appendNumberKey takes the text of a numeric.
func appendNumberKey(dst []byte, text string) []byte {
	const negative, positive = 1, 2
	if special := slices.Index([]string{"-Infinity", "Infinity", "NaN"}, text); special >= 0 {
		return append(dst, [...]byte{0, 3, 4}[special])
	}
	digits, isNegative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, positive), uint32(len(whole)))
	dst = append(append(append(dst, whole...), strings.TrimRight(fraction, "0")...), 0)
	if isNegative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst[start] = negative
	}
	return dst
}

// A keyComparer compares values of a kind that ComparesByKey, and keeps the memory for their keys.
type keyComparer struct{ left, right []byte }

func (c *keyComparer) compare(k types.Kind, a, b string) int {
	switch {
	case a == b:
		return 0
	case k == types.Char:
		return strings.Compare(strings.TrimRight(a, " "), strings.TrimRight(b, " "))
	}
	c.left, c.right = AppendKey(c.left[:0], k, a), AppendKey(c.right[:0], k, b)
	return bytes.Compare(c.left, c.right)
}

// withKeys returns a Flat batch in which each sorted column that ComparesByKey has made way for its keys.
func withKeys(b *Batch, keys []SortKey) *Batch {
	var key []byte
	for _, k := range keys {
		v := b.Cols[k.Column]
		if !v.Type.Kind.ComparesByKey() {
			continue
		}
		ranked := new(Vector)
		ranked.Reset(types.Bytea.Type(), v.Len)
		ranked.Nulls = v.Nulls
		for i, s := range v.Strings {
			if !v.IsNull(i) {
				key = AppendKey(key[:0], v.Type.Kind, s)
				ranked.Strings[i] = ranked.CopyBytes(key)
			}
		}
		b = &Batch{Len: b.Len, Cols: slices.Clone(b.Cols)}
		b.Cols[k.Column] = ranked
	}
	return b
}
