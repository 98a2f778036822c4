package ingest

import (
	"encoding/binary"
	"errors"
	"time"
	"unsafe"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Converter turns runs of one column's texts into values. The commonest spellings are read in tight loops,
// and all others by package format, with the same result. It is for one goroutine.
type Converter struct{ *converter }

type converter struct {
	parse     format.Parser
	nullWords bool
	mark      byte // the decimal mark, once it is known

	decimal   DecimalMark
	ungrouped bool
	plain     []byte // a number as a program would write it
}

// NewCopyConverter returns a Converter that keeps to PostgreSQL's rules.
func NewCopyConverter(t types.Type, zone *time.Location) Converter {
	return Converter{&converter{parse: format.TextParser(t, zone), mark: '.'}}
}

// NewConverter returns a Converter for files: it takes the usual words for NULL and ways to write a number or a
// time, and refuses to round or cut a value, except that it drops nanoseconds with a warning.
func NewConverter(t types.Type, opts *Options, order DateOrder) Converter {
	c := NewCopyConverter(t, opts.Zone)
	c.nullWords = !t.Kind.IsText() && t.Kind != types.JSONB && t.Kind != types.Bytea
	switch {
	case IsTime(t):
		c.parse = timeParser(t, opts, order)
	case IsNumber(t):
		c.parse = c.numberParser(t, c.parse)
	}
	return c
}

// NewFileConverter is NewConverter for a file in which the decimal mark may be a comma.
func NewFileConverter(t types.Type, opts *Options, order DateOrder, decimal DecimalMark) Converter {
	c := NewConverter(t, opts, order)
	c.mark, c.decimal, c.ungrouped = 0, decimal, opts.ungrouped()
	c.nullWords = c.nullWords && opts.Nulls == nil
	return c
}

// A fatalError is about the input as a whole, although one value brought it to light.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// IsFatal reports whether an error of Convert must end the reading, as setting its row aside would not help.
func IsFatal(err error) bool {
	_, is := errors.AsType[fatalError](err)
	return is
}

// Convert writes texts, which are valid UTF-8, to dst from row at. Rows that are NULL in dst have "" for text,
// and it may make more of them NULL. Strings borrow the texts. On failure it returns the index of the first bad text.
func (c Converter) Convert(dst *vector.Vector, at int, texts []string) (bad int, err error) {
	for i := 0; i < len(texts); i++ {
		if i += convertPlain(dst, at+i, texts[i:], c.mark); i == len(texts) {
			break
		}
		if c.nullWords && isNullIn(dst.Type, TrimBlanks(texts[i])) {
			dst.SetNull(at + i)
		}
		if dst.IsNull(at + i) {
			if dst.Type.Class() == types.StringClass {
				dst.Strings[at+i] = ""
			}
		} else if err := c.parse(dst, at+i, texts[i]); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// isNullIn leaves NaN to the types that have it.
func isNullIn(t types.Type, s string) bool {
	return isNullWord(s) || s == "NaN" && (!IsNumber(t) || t.Kind.IsInteger())
}

// convertPlain converts texts up to the first that is not in its type's plainest spelling, and counts them.
func convertPlain(dst *vector.Vector, at int, texts []string, mark byte) int {
	switch t := dst.Type; {
	case t.Kind.IsText() && t.Mod == 0 && t.Size() < 0:
		return copy(dst.Strings[at:], texts)
	case t.Kind.IsInteger():
		_, greatest := t.Kind.Range()
		return plainIntegers(dst.Ints[at:], texts, greatest)
	case t.Kind == types.Float8:
		return plainDoubles(dst.Floats[at:], texts, mark)
	case t.Kind == types.Bool:
		return plainBools(dst.Ints[at:], texts)
	case t.Kind == types.Date:
		return plainDates(dst.Ints[at:], texts)
	case t == types.Timestamp.Type():
		return plainTimestamps(dst.Ints[at:], texts)
	}
	return 0
}

const (
	safeIntegerDigits = 18 // so many digits always fit an int64
	safeDoubleDigits  = 15 // and so many a float64
)

// cutMinus has no branch, as signs are hard to predict.
func cutMinus(s string) (rest string, sign int64) {
	minus := 0
	if s != "" && s[0] == '-' {
		minus = 1
	}
	return s[minus:], int64(1 - 2*minus)
}

// appendDigits extends n by the digits that s starts with, and counts them.
func appendDigits(n int64, s string) (extended int64, digits int) {
	for ; digits < len(s) && s[digits]-'0' < 10; digits++ {
		n = n*10 + int64(s[digits]-'0')
	}
	return n, digits
}

const everyByte = 0x0101010101010101

// lastBytes returns a text of one to eight bytes as the high bytes of a word, whose others are zero. Its loads overlap,
// so that they stay within the text and only one branch depends on its length.
func lastBytes(s string) uint64 {
	n, b := uint(len(s)), unsafe.Slice(unsafe.StringData(s), len(s))
	if n >= 4 {
		return uint64(binary.LittleEndian.Uint32(b))<<((64-8*n)&63) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<32
	}
	return uint64(b[0])<<((64-8*n)&63) | uint64(b[n/2])<<((64-8*(n-n/2))&63) | uint64(b[n-1])<<56
}

// eightDigits returns the number that the n high bytes of a word spell, if they are digits.
func eightDigits(word uint64, n int) (value uint64, ok bool) {
	x := word ^ '0'*everyByte<<((64-8*uint(n))&63)
	ok = (x+0x76*everyByte|x)&(0x80*everyByte) == 0
	x = (x*10 + x>>8) & 0x00ff00ff00ff00ff
	x = (x*100 + x>>16) & 0x0000ffff0000ffff
	return uint64(uint32(x*10000 + x>>32)), ok
}

// parseDigits reads a text of digits, unless they are so many that they might overflow.
func parseDigits(s string) (value uint64, ok bool) {
	if len(s) == 0 || len(s) > safeIntegerDigits+1 {
		return 0, false
	}
	head := (len(s)-1)%8 + 1
	value, ok = eightDigits(lastBytes(s[:head]), head)
	for s = s[head:]; s != ""; s = s[8:] {
		more, moreOK := eightDigits(binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), 8)), 8)
		value, ok = value*1e8+more, ok && moreOK
	}
	return value, ok
}

func plainIntegers(dst []int64, texts []string, greatest int64) int {
	dst = dst[:len(texts)]
	for i, s := range texts {
		s, sign := cutMinus(s)
		n, ok := parseDigits(s)
		if !ok || n > uint64(greatest) {
			return i
		}
		dst[i] = int64(n) * sign
	}
	return len(texts)
}

var powersOfTen = [safeDoubleDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainDoubles is exact: both sides of its division are, and IEEE 754 rounds the quotient correctly.
func plainDoubles(dst []float64, texts []string, mark byte) int {
	dst = dst[:len(texts)]
	for i, s := range texts {
		s, sign := cutMinus(s)
		n, whole := appendDigits(0, s)
		decimals := max(0, len(s)-whole-1)
		if whole == 0 || whole+decimals > safeDoubleDigits || whole < len(s) && s[whole] != mark {
			return i
		}
		if decimals > 0 {
			fraction, ok := parseDigits(s[whole+1:])
			if !ok {
				return i
			}
			n = n*powersOfTen[decimals] + int64(fraction)
		}
		dst[i] = float64(n) / float64(powersOfTen[decimals]) * float64(sign)
	}
	return len(texts)
}

func plainBools(dst []int64, texts []string) int {
	dst = dst[:len(texts)]
	for i, s := range texts {
		switch s {
		case "false", "f", "False", "FALSE", "0":
			dst[i] = 0
		case "true", "t", "True", "TRUE", "1":
			dst[i] = 1
		default:
			return i
		}
	}
	return len(texts)
}
