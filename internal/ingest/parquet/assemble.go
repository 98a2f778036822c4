package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// An assembly turns the stretches of a field's leaves into an Arrow array, which borrows from them.
type assembly struct {
	stretches []stretch // of the file's leaves from first on
	first     int
	truncated bool // a time lost its nanoseconds
}

// build returns the array of a node, which must have a given length.
func (a *assembly) build(n *node, length int) (arrow.Array, error) {
	s := &a.stretches[n.first-a.first]
	slots, valid := s.slots(n.levels)
	if slots != length {
		return nil, errors.New("its parts differ in length")
	}
	if n.children == nil {
		return a.leaf(n, s, slots, valid)
	}
	dataType, buffers := n.field.Type, [][]byte{view[byte](valid)}
	if dataType.ID() != arrow.STRUCT {
		offsets := s.listOffsets(n.levels, n.children[0].levels)
		length, buffers = int(offsets[slots]), append(buffers, view[byte](offsets))
	}
	children := make([]arrow.ArrayData, len(n.children))
	for i, child := range n.children {
		built, err := a.build(child, length)
		if err != nil {
			return nil, err
		}
		children[i] = built.Data()
	}
	return newArray(dataType, slots, children, buffers...), nil
}

func newArray(t arrow.DataType, n int, children []arrow.ArrayData, contents ...[]byte) arrow.Array {
	buffers, nulls := make([]*memory.Buffer, len(contents)), 0
	for i, content := range contents {
		if i > 0 || len(content) > 0 {
			buffers[i] = memory.NewBufferBytes(content)
		}
	}
	if buffers[0] != nil {
		nulls = n - bitutil.CountSetBits(contents[0], 0, n)
	}
	return array.MakeFromData(array.NewData(t, n, buffers, children, nulls, 0))
}

// starts reports whether entry i begins a value at the given levels.
func (s *stretch) starts(i int, at levels) bool {
	return len(s.reps) == 0 || s.reps[i] <= at.rep && s.defs[i] >= at.present
}

// slots counts the values at the given levels and marks those that are not NULL, unless all are.
func (s *stretch) slots(at levels) (n int, valid vector.Bitmap) {
	if len(s.reps) == 0 && (at.def == 0 || bytes.Count(s.defs, []byte{at.def}) == s.count) {
		return s.count, nil
	}
	valid = valid.Cleared(s.count)
	for i, def := range s.defs {
		if s.starts(i, at) {
			if def >= at.def {
				valid.Set(n)
			}
			n++
		}
	}
	return n, valid[:vector.Words(n)]
}

func (s *stretch) listOffsets(list, element levels) (offsets []int32) {
	var elements int32
	for i := range s.count {
		if s.starts(i, list) {
			offsets = append(offsets, elements)
		}
		if s.starts(i, element) {
			elements++
		}
	}
	return append(offsets, elements)
}

func (a *assembly) leaf(n *node, s *stretch, slots int, valid vector.Bitmap) (arrow.Array, error) {
	t, values, width := n.field.Type, &s.values, n.width
	held := len(values.codes) + len(values.offsets) - 1
	if width > 0 {
		held = len(values.bytes) / width
	}
	if valid != nil && valid.Count() != held || valid == nil && slots != held {
		return nil, errors.New("its values do not match their levels")
	}
	switch {
	case t.ID() == arrow.NULL:
		return array.NewNull(slots), nil
	case len(values.codes) > 0:
		extend(&values.codes, slots-held)
		spread(values.codes, held, valid)
		codes := newArray(arrow.PrimitiveTypes.Int32, slots, nil, view[byte](valid), view[byte](values.codes))
		return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: codes.DataType(), ValueType: t}, codes, s.entries), nil
	case n.staysCoded():
		return values.strings(t, slots, valid), nil
	case n.physical == parquet.Types.Int96:
		values.bytes, width = a.int96Micros(values.bytes), 8
	case t.ID() == arrow.INTERVAL_MONTH_DAY_NANO:
		values.bytes, width = intervals(values.bytes), 16
	case t.ID() == arrow.DECIMAL128 || t.ID() == arrow.DECIMAL256:
		width = t.(arrow.FixedWidthDataType).Bytes()
		if err := values.toLittleEndian(held, n.width, width); err != nil {
			return nil, err
		}
	}
	extend(&values.bytes, (slots-held)*width)
	data := values.bytes
	spreadBytes(data, width, held, valid)
	if t.ID() == arrow.BOOL {
		truths := make(vector.Bitmap, vector.Words(slots))
		kernel.Between(truths, data, 1, 1)
		data = view[byte](truths)
	}
	return newArray(t, slots, nil, view[byte](valid), data), nil
}

// spread moves the first values of xs to the valid slots, and zeroes the others.
func spread[T any](xs []T, held int, valid vector.Bitmap) {
	var zero T
	for i := len(xs) - 1; i >= held; i-- {
		if xs[i] = zero; valid.Get(i) {
			held--
			xs[i] = xs[held]
		}
	}
}

func spreadBytes(data []byte, width, held int, valid vector.Bitmap) {
	switch width {
	case 4:
		spread(view[uint32](data), held, valid)
	case 8:
		spread(view[uint64](data), held, valid)
	default:
		for i := len(data)/width - 1; i >= held; i-- {
			if slot := data[i*width:][:width]; valid.Get(i) {
				held--
				copy(slot, data[held*width:])
			} else {
				clear(slot)
			}
		}
	}
}

// strings returns the values, which vary in length, as an array with the given slots.
func (s *stored) strings(t arrow.DataType, slots int, valid vector.Bitmap) arrow.Array {
	held := len(s.offsets) - 1
	extend(&s.offsets, slots-held)
	for i := slots; i > held; i-- {
		if s.offsets[i] = s.offsets[held]; valid.Get(i - 1) {
			held--
		}
	}
	return newArray(t, slots, nil, view[byte](valid), view[byte](s.offsets), s.bytes)
}

// int96Micros reads nanoseconds of a Julian day. Its sums wrap as Spark's did when it wrote the far future.
func (a *assembly) int96Micros(data []byte) []byte {
	micros := make([]int64, 0, len(data)/12)
	for value := range slices.Chunk(data, 12) {
		nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
		a.truncated = a.truncated || nanos%1000 != 0
		micros = append(micros, (day+datetime.MinDate)*datetime.MicrosPerDay+nanos/1000)
	}
	return view[byte](micros)
}

func intervals(data []byte) []byte {
	spans := make([]arrow.MonthDayNanoInterval, 0, len(data)/12)
	for parts := range slices.Chunk(view[uint32](data), 3) {
		spans = append(spans, arrow.MonthDayNanoInterval{Months: int32(parts[0]), Days: int32(parts[1]), Nanoseconds: int64(parts[2]) * 1e6})
	}
	return view[byte](spans)
}

// toLittleEndian rewrites n signed big-endian integers of one width, or of any if that is zero, in another.
func (s *stored) toLittleEndian(n, from, to int) error {
	out := make([]byte, n*to)
	for i := range n {
		value, dst := s.bytes[i*from:][:from], out[i*to:][:to]
		if from == 0 {
			value = s.at(i)
		}
		var sign byte
		if len(value) > 0 {
			sign = byte(int8(value[0]) >> 7)
		}
		for ; len(value) > to; value = value[1:] {
			if value[0] != sign || (value[1]^sign)&0x80 != 0 {
				return errors.New("a decimal has more digits than its type")
			}
		}
		for j := range dst {
			if dst[j] = sign; j < len(value) {
				dst[j] = value[len(value)-1-j]
			}
		}
	}
	s.bytes = out
	return nil
}
