package format

import (
	"encoding/binary"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The arrays that PostgreSQL has and Millrace does not.
var (
	ErrArrayDimensions = sqlerr.Unsupported("an array of more than one dimension")
	ErrArrayLowerBound = sqlerr.Unsupported("an array whose first subscript is not 1")
)

// Through exponents and padding, an array's elements can far outgrow the form that they are read from. These bound that.
const (
	freeArrayBytes = 32 << 20
	maxArrayGrowth = 4
)

var errArrayGrowth = sqlerr.New(sqlerr.ProgramLimitExceeded, "array is too large").
	WithDetail("Written out, its elements may take %d MiB plus %d times what they were given in.", freeArrayBytes>>20, maxArrayGrowth)

// An arrayCodec converts arrays through a vector of their elements.
type arrayCodec struct {
	t      types.Type
	elem   forms
	elems  vector.Vector
	rows   []uint32
	buffer []byte
	room   int // for more elements of the array that is being read
}

func arrayForms(t types.Type, l locale) forms {
	c := &arrayCodec{t: t, elem: formsByKind[t.Kind.Elem()](t.Elem(), l)}
	f := forms{parseText: c.parser(c.readText), parseBinary: c.parser(c.readBinary), printText: c.printText, printBinary: c.printBinary}
	if t.Kind.IsVector() {
		f.parseText, f.printText = c.parser(c.readVector), c.printVector
	}
	return f
}

func (c *arrayCodec) lowerBound() int64 {
	if c.t.Kind.IsVector() {
		return 0
	}
	return 1
}

func (c *arrayCodec) parser(read func(src string) error) Parser {
	return func(dst *vector.Vector, row int, src string) error {
		c.elems.Reset(c.t.Elem(), 0)
		c.room = freeArrayBytes + maxArrayGrowth*len(src)
		if err := read(src); err != nil {
			return err
		}
		c.rows = vector.Sequence(c.rows, c.elems.Len)
		c.buffer = vector.AppendArray(c.buffer[:0], &c.elems, c.rows)
		dst.Strings[row] = dst.CopyBytes(c.buffer)
		return nil
	}
}

func (c *arrayCodec) add(parse Parser, src string) error {
	c.elems.Extend(1)
	if err := parse(&c.elems, c.elems.Len-1, src); err != nil {
		return err
	}
	if c.room -= Bulk(&c.elems, c.elems.Len-1); c.room < 0 {
		return errArrayGrowth
	}
	return nil
}

func (c *arrayCodec) printText(dst []byte, v *vector.Vector, row int) []byte {
	c.elems.SetElements(c.t, v.Strings[row])
	dst = append(dst, '{')
	for i := range c.elems.Len {
		if i > 0 {
			dst = append(dst, ',')
		}
		if c.elems.IsNull(i) {
			dst = append(dst, "NULL"...)
		} else {
			c.buffer = c.elem.printText(c.buffer[:0], &c.elems, i)
			dst = appendElement(dst, vector.AsString(c.buffer))
		}
	}
	return append(dst, '}')
}

func appendElement(dst []byte, text string) []byte {
	if text != "" && !strings.ContainsAny(text, `{},"\`+spaces) && !strings.EqualFold(text, "NULL") {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, text[i])
	}
	return append(dst, '"')
}

// The binary form is 32-bit words: the dimensions, whether an element is NULL, the elements' type, and the length
// and lower bound of each dimension. Then comes each element after its size, which is -1 for NULL.
func (c *arrayCodec) printBinary(dst []byte, v *vector.Vector, row int) []byte {
	c.elems.SetElements(c.t, v.Strings[row])
	n := int64(c.elems.Len)
	header := [...]int64{min(n, 1), min(int64(len(c.elems.Nulls)), 1), int64(c.t.Elem().OID()), n, c.lowerBound()}
	for _, word := range header[:3+2*header[0]] {
		dst = appendBigEndian(dst, word, 4)
	}
	for i := range c.elems.Len {
		if dst = appendBigEndian(dst, -1, 4); !c.elems.IsNull(i) {
			start := len(dst)
			dst = c.elem.printBinary(dst, &c.elems, i)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

func (c *arrayCodec) readBinary(src string) error {
	malformed := false
	word := func() (n int64) {
		if malformed = malformed || len(src) < 4; !malformed {
			n, src = bigEndian(src[:4]), src[4:]
		}
		return n
	}
	dimensions, flags, oid, length, lowerBound := word(), word(), uint32(word()), int64(0), int64(1)
	if dimensions == 1 {
		length, lowerBound = word(), word()
	}
	switch elem := c.t.Elem(); {
	case malformed || dimensions < 0 || flags&^1 != 0 || length < 0:
		return errBinaryArray
	case dimensions > 1:
		return ErrArrayDimensions
	case length > 0 && lowerBound != c.lowerBound():
		return ErrArrayLowerBound
	case oid != elem.OID():
		return sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", oid, elem.OID(), elem.Kind)
	}
	for range length {
		switch size := word(); {
		case malformed || size < -1 || size > int64(len(src)):
			return errBinaryArray
		case size == -1:
			c.elems.PushNull()
		default:
			if err := c.add(c.elem.parseBinary, src[:size]); err != nil {
				return err
			}
			src = src[size:]
		}
	}
	if src != "" {
		return errBinaryArray
	}
	return nil
}

var errBinaryArray = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format").
	WithDetail("The array's header does not describe its contents.")
