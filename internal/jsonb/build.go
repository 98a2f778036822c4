package jsonb

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// MaxDepth is how deeply arrays and objects may nest.
	MaxDepth = 1000
	// maxBytes is the size of the largest value, as in PostgreSQL.
	maxBytes = 1<<28 - 1
)

var (
	errTooDeep = sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").
			WithDetail("A jsonb value may nest %d levels deep.", MaxDepth)
	errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "total size of jsonb value exceeds the maximum of %d bytes", maxBytes)
)

// A Builder makes one value after another from their parts, in the order in which JSON would write them.
// The zero Builder is ready, and one that is reused stops allocating.
type Builder struct {
	data    []byte
	starts  []int   // where in data each part of the open containers starts
	open    []frame // innermost last
	order   []int   // for End: the parts to keep, as indexes into starts
	scratch []byte  // for End: the finished container
	digits  int     // that wide numbers print as, which count against maxBytes: 1e99999 is short only here
	pasted  bool    // it has finished values, whose digits are not among those
	full    bool    // something was left out because of maxBytes
}

// A frame is a container that has not ended.
type frame struct {
	kind  Kind
	first int // its first part, in starts
}

// Finish returns the value, which is valid until b is next used, and makes b ready for another.
func (b *Builder) Finish() ([]byte, error) {
	const tooShortToPrintLong = 16 << 10 // a number of 11 bytes has at most 147,455 digits
	data, full, pasted := b.data, b.full, b.pasted
	b.Reset()
	switch {
	case full || len(data) > maxBytes, pasted && len(data) > tooShortToPrintLong && asValue(data).wideDigits() > maxBytes:
		return nil, errTooLarge
	case len(data) > MaxDepth && !asValue(data).within(MaxDepth):
		return nil, errTooDeep
	}
	return data, nil
}

// Reset drops the value that was begun.
func (b *Builder) Reset() {
	b.data, b.starts, b.open, b.digits, b.pasted, b.full = b.data[:0], b.starts[:0], b.open[:0], 0, false, false
}

// within reports whether v nests no deeper than depth. Each level takes more than a byte.
func (v Value) within(depth int) bool {
	if v.IsScalar() || len(v) <= depth {
		return true
	}
	c := v.open()
	for i := range c.count {
		if depth == 0 || !c.value(v.Kind(), i).within(depth-1) {
			return false
		}
	}
	return depth > 0
}

func (b *Builder) start(head ...byte) {
	b.starts = append(b.starts, len(b.data))
	b.data = append(b.data, head...)
}

func (b *Builder) write(s string) {
	if b.full = b.full || len(b.data)+len(s) > maxBytes; !b.full {
		b.data = append(b.data, s...)
	}
}

// Null adds JSON's null.
func (b *Builder) Null() { b.start(tag(Null, 0)) }

// Bool adds true or false.
func (b *Builder) Bool(truth bool) {
	if truth {
		b.start(tag(Bool, 1))
	} else {
		b.start(tag(Bool, 0))
	}
}

// String adds a string.
func (b *Builder) String(s string) {
	b.start(tag(String, 0))
	b.write(s)
}

// Int adds a whole number.
func (b *Builder) Int(n int64) {
	b.start(tag(Number, integer))
	b.data = appendSigned(b.data, n)
}

// Number adds a number. JSON has no NaN or infinities, so they become strings.
func (b *Builder) Number(d numeric.Decimal) {
	switch coefficient, small := d.Small(); {
	case !d.IsFinite():
		b.String(d.String())
	case small && d.Scale() == 0:
		b.Int(coefficient)
	case small && d.Scale() <= math.MaxUint8:
		b.start(tag(Number, fraction), byte(d.Scale()))
		b.data = appendSigned(b.data, coefficient)
	default:
		at := len(b.data)
		b.start(tag(Number, wide))
		b.data = d.AppendPGBinary(b.data)
		b.digits += asValue(b.data[at:]).wideDigits()
		b.full = b.full || b.digits > maxBytes
	}
}

func asValue(data []byte) Value { return Value(unsafe.String(unsafe.SliceData(data), len(data))) }

func appendSigned(dst []byte, n int64) []byte {
	for shift := bits.Len64(uint64(n^n>>63)) &^ 7; shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

// Value adds a finished value.
func (b *Builder) Value(v Value) {
	b.start()
	b.write(string(v))
	b.pasted = true
}

// Key adds a key to an object. Its value must follow. Of equal keys the last one counts.
func (b *Builder) Key(key string) {
	b.start()
	b.write(key)
}

// Begin opens an Array or an Object.
func (b *Builder) Begin(kind Kind) {
	b.start()
	b.open = append(b.open, frame{kind, len(b.starts)})
}

// End closes the container that was opened last.
func (b *Builder) End() {
	f := b.open[len(b.open)-1]
	b.open = b.open[:len(b.open)-1]
	b.start() // so that the last part has an end
	count, size := b.arrange(f), 0
	for _, i := range b.order {
		size += len(b.part(i))
	}
	width := 4
	if size <= math.MaxUint8 {
		width = 1
	} else if size <= math.MaxUint16 {
		width = 2
	}
	out, end := appendUnsigned(append(b.scratch[:0], tag(f.kind, width)), count, width), 0
	for _, i := range b.order {
		end += len(b.part(i))
		out = appendUnsigned(out, end, width)
	}
	for _, i := range b.order {
		out = append(out, b.part(i)...)
	}
	b.data, b.starts, b.scratch = append(b.data[:b.starts[f.first-1]], out...), b.starts[:f.first], out
}

func (b *Builder) part(i int) []byte { return b.data[b.starts[i]:b.starts[i+1]] }

// arrange lists the parts of f in b.order as they are stored, and returns the number of elements or pairs.
func (b *Builder) arrange(f frame) int {
	b.order = b.order[:0]
	last := len(b.starts) - 1
	if f.kind == Array {
		for i := f.first; i < last; i++ {
			b.order = append(b.order, i)
		}
		return len(b.order)
	}
	for i := f.first; i < last; i += 2 {
		b.order = append(b.order, i)
	}
	slices.SortFunc(b.order, func(i, j int) int {
		x, y := b.part(i), b.part(j)
		if len(x) != len(y) {
			return len(x) - len(y)
		}
		return cmp.Or(bytes.Compare(x, y), j-i)
	})
	keys := slices.CompactFunc(b.order, func(i, j int) bool { return bytes.Equal(b.part(i), b.part(j)) })
	b.order = keys
	for _, i := range keys {
		b.order = append(b.order, i+1)
	}
	return len(keys)
}

func appendUnsigned(dst []byte, n, width int) []byte {
	for i := range width {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}
