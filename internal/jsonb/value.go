// Package jsonb is PostgreSQL's jsonb type, in a binary form that is read in place.
//
// A value is an immutable string. Finding a key or an element neither parses nor allocates, and what is found
// is a substring that is itself a value. Only this package makes values, and it trusts those it is given:
// bytes from outside come in as text, through Parse. docs/formats/jsonb.md has the layout.
package jsonb

import (
	"cmp"
	"strings"

	"github.com/millrace-db/millrace/internal/numeric"
)

// A Value is a document or a part of one. A lookup that finds nothing gives Absent.
type Value string

// Absent is no value at all, where JSON's null is one.
const Absent Value = ""

// A Kind is one of JSON's types. They are in the order in which they sort.
type Kind uint8

// The kinds. The numbers are stored.
const (
	Null   Kind = 0
	String Kind = 1
	Number Kind = 2
	Bool   Kind = 3
	Array  Kind = 4
	Object Kind = 5
)

// String returns the name that jsonb_typeof gives.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// A value's first byte has its kind in the high half and its variant in the low.
const (
	kindShift   = 4
	variantMask = 1<<kindShift - 1
)

// The variants of a number. That of a boolean is its truth, and that of a container the width of its offsets.
const (
	integer  = 0
	fraction = 1
	wide     = 2
)

func tag(k Kind, variant int) byte { return byte(k)<<kindShift | byte(variant) }

func (v Value) variant() int { return int(v[0] & variantMask) }

// Kind returns the type of v: Null if it is Absent.
func (v Value) Kind() Kind {
	if v == Absent {
		return Null
	}
	return Kind(v[0] >> kindShift)
}

// IsScalar reports whether v is neither an array nor an object.
func (v Value) IsScalar() bool { return v.Kind() < Array }

// Bool returns the truth of a boolean.
func (v Value) Bool() bool { return v.variant() != 0 }

// Text returns the characters of a string.
func (v Value) Text() string { return string(v[1:]) }

// Int returns v if it is a number that was written without a fraction and fits.
func (v Value) Int() (int64, bool) {
	if v == Absent || v[0] != tag(Number, integer) {
		return 0, false
	}
	return signed(v[1:]), true
}

// Number returns the value of a number.
func (v Value) Number() numeric.Decimal {
	switch v.variant() {
	case integer:
		return numeric.New(signed(v[1:]), 0)
	case fraction:
		return numeric.New(signed(v[2:]), int(v[1]))
	}
	d, _ := numeric.ParsePGBinary([]byte(v[1:])) // Builder.Number wrote it
	return d
}

// signed reads a big-endian integer of one to eight bytes.
func signed(v Value) int64 {
	n := int64(int8(v[0]))
	for i := 1; i < len(v); i++ {
		n = n<<8 | int64(v[i])
	}
	return n
}

// A container is an array or an object, opened. Its parts are the elements, or the keys and then the values.
type container struct {
	ends  Value // where each part ends in body
	body  Value
	width int
	count int // of elements or pairs
}

func (v Value) open() container {
	width := v.variant()
	count := unsigned(v[1:], width)
	size := count * width
	if v.Kind() == Object {
		size *= 2
	}
	v = v[1+width:]
	return container{ends: v[:size], body: v[size:], width: width, count: count}
}

func unsigned(v Value, width int) int {
	switch width {
	case 1:
		return int(v[0])
	case 2:
		return int(v[0]) | int(v[1])<<8
	}
	return int(v[0]) | int(v[1])<<8 | int(v[2])<<16 | int(v[3])<<24
}

func (c *container) part(i int) Value {
	start := 0
	if i > 0 {
		start = unsigned(c.ends[(i-1)*c.width:], c.width)
	}
	return c.body[start:unsigned(c.ends[i*c.width:], c.width)]
}

// value returns element i of an array, or the value of pair i of an object.
func (c *container) value(kind Kind, i int) Value {
	if kind == Object {
		i += c.count
	}
	return c.part(i)
}

// Len returns the number of elements or pairs, or 0 for a scalar.
func (v Value) Len() int {
	if v.IsScalar() {
		return 0
	}
	return unsigned(v[1:], v.variant())
}

// Element returns element i of an array, counting from 0, or from the end if i is negative.
func (v Value) Element(i int) Value {
	if v.Kind() != Array {
		return Absent
	}
	c := v.open()
	if i < 0 {
		i += c.count
	}
	if i < 0 || i >= c.count {
		return Absent
	}
	return c.part(i)
}

// Pair returns key i of an object, and its value.
func (v Value) Pair(i int) (string, Value) {
	c := v.open()
	return string(c.part(i)), c.part(c.count + i)
}

// Field returns the value of a key of an object.
func (v Value) Field(key string) Value {
	if v.Kind() != Object {
		return Absent
	}
	c := v.open()
	for low, high := 0, c.count; low < high; {
		middle := int(uint(low+high) / 2)
		switch order := compareKeys(string(c.part(middle)), key); {
		case order == 0:
			return c.part(c.count + middle)
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return Absent
}

// compareKeys is the order in which PostgreSQL keeps and prints keys: shorter ones first.
func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}
