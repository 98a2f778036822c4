package jsonb

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
)

// AppendText appends a value as PostgreSQL prints it.
func AppendText(dst []byte, value string) []byte {
	return Value(value).appendText(dst, "", math.MaxInt)
}

// Bulk estimates the length of v's text, without printing it. A long text is at most a few times the estimate.
func (v Value) Bulk() int {
	const worthSearching = 128 << 10
	if len(v) < worthSearching {
		return len(v) + v.wideDigits()
	}
	return len(v) + v.wideDigits() + len(`u0000`)*v.controlCharacters()
}

func (v Value) controlCharacters() (count int) {
	in := func(s string) {
		for _, c := range []byte(s) {
			if c < ' ' {
				count++
			}
		}
	}
	if v.Kind() == String {
		in(v.Text())
	} else if !v.IsScalar() {
		c := v.open()
		for i := range c.count {
			if count += c.value(v.Kind(), i).controlCharacters(); v.Kind() == Object {
				in(string(c.part(i)))
			}
		}
	}
	return count
}

// wideDigits counts those that the wide numbers in v print as.
func (v Value) wideDigits() (digits int) {
	switch wideTag := tag(Number, wide); {
	case v != Absent && v[0] == wideTag:
		weight, scale := int16(v[3])<<8|int16(v[4]), int(v[7])<<8|int(v[8]) // the first is in base 10,000
		return 4*max(int(weight), 0) + scale
	case v.IsScalar() || strings.IndexByte(string(v), wideTag) < 0:
		return 0
	}
	c := v.open()
	for i := range c.count {
		digits += c.value(v.Kind(), i).wideDigits()
	}
	return digits
}

// AppendPretty appends v with each element and pair on an indented line of its own. That can be hundreds of
// times its size, so it leaves out what would come after dst has grown past limit.
func (v Value) AppendPretty(dst []byte, limit int) []byte { return v.appendText(dst, "\n", limit) }

// appendText starts each line with margin, or stays on one line if that is empty.
func (v Value) appendText(dst []byte, margin string, limit int) []byte {
	brackets := "[]"
	switch v.Kind() {
	case Null:
		return append(dst, "null"...)
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case String:
		return AppendQuoted(dst, v.Text())
	case Number:
		if n, ok := v.Int(); ok {
			return strconv.AppendInt(dst, n, 10)
		}
		return v.Number().AppendText(dst)
	case Object:
		brackets = "{}"
	}
	inner, separator := "", ", "
	if margin != "" {
		inner, separator = margin+"    ", ","
	}
	dst = append(dst, brackets[0])
	c := v.open()
	for i := 0; i < c.count && len(dst) <= limit; i++ {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = append(dst, inner...)
		part := c.part(i)
		if v.Kind() == Object {
			dst, part = append(AppendQuoted(dst, string(part)), ": "...), c.part(c.count+i)
		}
		dst = part.appendText(dst, inner, limit)
	}
	return append(append(dst, margin...), brackets[1])
}

// AppendQuoted appends s as a JSON string.
func AppendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		n := plainPrefix(s)
		if dst = append(dst, s[:n]...); n == len(s) {
			return append(dst, '"')
		}
		if i := strings.IndexByte(escapedBytes, s[n]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), []byte{s[n]})
		}
		s = s[n+1:]
	}
}
