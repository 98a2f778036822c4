package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// heldRows are copies of the rows of a join's side. They keep what makes stored columns quick to work on: numerics
// stay integers, and values that repeat stay small codes.
type heldRows struct {
	len     int
	columns []heldColumn
}

func newHeldRows(layout []expr.Column) *heldRows {
	h := &heldRows{columns: make([]heldColumn, len(layout))}
	for i, c := range layout {
		h.columns[i] = &heldValues{values: vector.New(c.Type)}
	}
	return h
}

func (h *heldRows) add(b *vector.Batch) {
	for i, v := range b.Cols {
		if h.len == 0 {
			h.columns[i] = columnFor(v)
		}
		h.addTo(i, v)
	}
	h.len += b.Len
}

func (h *heldRows) addTo(column int, v *vector.Vector) {
	if c := h.columns[column]; !c.add(v) {
		h.columns[column] = &heldValues{values: c.view().Clone()}
		h.columns[column].add(v)
	}
}

func (h *heldRows) addNulls() {
	for i, c := range h.columns {
		h.addTo(i, vector.Null(c.kind()))
	}
	h.len++
}

func (h *heldRows) bytes() (total int64) {
	for _, c := range h.columns {
		total += c.bytes()
	}
	return total
}

// An entry of a Flat column is a dictionary entry of the output for free. Looking a row's code up first pays if there are
// far fewer codes than rows, since the output is then grouped and tested by them.
const rowsPerCode = 4

// compact returns the rows in the forms that serve a join's output best.
func (h *heldRows) compact() *vector.Batch {
	b := &vector.Batch{Len: h.len, Cols: make([]*vector.Vector, len(h.columns))}
	for i, c := range h.columns {
		v := c.view()
		switch {
		case h.len == 1, v.Form == vector.Dict && v.Dict.Len*rowsPerCode > h.len:
			v = v.Flat(new(vector.Vector))
		case v.Type.Class() == types.IntClass && v.Nulls == nil && h.len > 0:
			if lowest, highest := kernel.MinMaxInt(v.Ints); uint64(highest-lowest) < uint64(min(h.len/rowsPerCode, math.MaxUint16)) {
				v = vector.Pack(v, v.Type, 0)
			}
		}
		b.Cols[i] = v
	}
	return b
}

// uniteShares puts the workers' shares together, a column on each core.
func (r *run) uniteShares(shares []*heldRows) (*heldRows, error) {
	slices.SortFunc(shares, func(a, b *heldRows) int { return cmp.Compare(b.len, a.len) })
	all, others := shares[0], slices.DeleteFunc(shares[1:], func(h *heldRows) bool { return h.len == 0 })
	if len(others) == 0 {
		return all, nil
	}
	for _, share := range others {
		all.len += share.len
	}
	return all, r.spread(len(all.columns), func(column int) {
		for _, share := range others {
			from := share.columns[column]
			if into, ok := all.columns[column].(*heldValues); !ok || !into.adopt(from) {
				all.addTo(column, from.view())
			}
		}
	})
}

// A heldColumn keeps copies of values.
type heldColumn interface {
	// add reports false, and holds the same rows as before, if the values do not suit the column's form.
	add(v *vector.Vector) bool
	// view returns all values, which are at least one unless they are Flat. Nothing may be added afterwards.
	view() *vector.Vector
	kind() types.Type
	bytes() int64
}

// columnFor returns an empty column for values like v's.
func columnFor(v *vector.Vector) heldColumn {
	switch {
	case v.Form == vector.Packed && v.Type.Class() == types.DecimalClass:
		return &heldDigits{t: v.Type, scale: v.Frame.Exp, digits: vector.New(types.Int8.Type())}
	case v.Form == vector.Dict && v.Type.Class() == types.StringClass && v.Dict.Len <= maxHeldEntries:
		return &heldCodes{entries: vector.New(v.Type), numbers: map[heldEntry]uint16{}}
	}
	return &heldValues{values: vector.New(v.Type)}
}

type heldValues struct {
	values  *vector.Vector
	adopted int64 // bytes of strings that other columns had copied
}

func (c *heldValues) add(v *vector.Vector) bool {
	c.values.Append(v)
	return true
}

// adopt adds the strings of another such column without copying their bytes again, or reports false.
func (c *heldValues) adopt(column heldColumn) bool {
	other, ok := column.(*heldValues)
	if !ok || c.kind().Class() != types.StringClass {
		return false
	}
	at := c.values.Len
	c.values.Extend(other.values.Len)
	c.values.Place(at, other.values)
	c.adopted += other.bytes() - stringHeaderBytes*int64(cap(other.values.Strings))
	return true
}

func (c *heldValues) view() *vector.Vector { return c.values }
func (c *heldValues) kind() types.Type     { return c.values.Type }
func (c *heldValues) bytes() int64         { return c.values.Bytes() + c.adopted }

// heldDigits are numerics of one scale whose digits fit in 64 bits.
type heldDigits struct {
	t       types.Type
	scale   uint8
	digits  *vector.Vector
	scratch vector.Vector
}

func (c *heldDigits) add(v *vector.Vector) bool {
	if v.Form == vector.Packed && v.Frame.Exp == c.scale {
		frame := v.Frame
		frame.Exp = 0
		c.scratch.SetPacked(c.digits.Type, v.Len, v.Codes, frame, v.Nulls)
		c.digits.Append(&c.scratch)
		return true
	}
	v = v.Flat(&c.scratch)
	digits := make([]int64, v.Len)
	for i, x := range v.Decimals {
		if v.IsNull(i) {
			x = numeric.New(c.digits.Ints[0], int(c.scale)) // widens no range
		}
		var fits bool
		if digits[i], fits = x.Small(); !fits || x.Scale() != int(c.scale) {
			return false
		}
	}
	vector.SetValues(&c.scratch, c.digits.Type, digits, v.Nulls)
	c.digits.Append(&c.scratch)
	return true
}

func (c *heldDigits) view() *vector.Vector { return vector.Pack(c.digits, c.t, c.scale) }
func (c *heldDigits) kind() types.Type     { return c.t }
func (c *heldDigits) bytes() int64         { return 2 * c.digits.Bytes() }

const (
	maxHeldEntries    = 1 << 10
	stringHeaderBytes = 16
)

// heldCodes are strings of which few differ.
type heldCodes struct {
	entries *vector.Vector
	numbers map[heldEntry]uint16
	codes   []uint16

	dict    *vector.Vector // the last one met
	recoded []uint16       // for each of its entries, the code plus one, or zero if no row has had it
}

type heldEntry struct {
	text   string
	isNull bool
}

func (c *heldCodes) add(v *vector.Vector) bool {
	small := v.Form == vector.Dict && v.Dict.Len <= maxHeldEntries
	if small && v.Dict != c.dict {
		c.dict, c.recoded = v.Dict, vector.Resize(c.recoded, v.Dict.Len)
		clear(c.recoded)
	}
	codes := c.codes
	if len(codes)+v.Len > cap(codes) {
		codes = slices.Grow(codes, max(v.Len, len(codes)))
	}
	for i := range v.Len {
		var unshared uint16
		known := &unshared
		if small {
			known = &c.recoded[v.Codes.At(i)]
		}
		if *known == 0 {
			if *known = c.number(v, i) + 1; c.entries.Len > maxHeldEntries {
				return false
			}
		}
		codes = append(codes, *known-1)
	}
	c.codes = codes
	return true
}

func (c *heldCodes) number(v *vector.Vector, row int) uint16 {
	entry := heldEntry{isNull: v.IsNull(row)}
	if !entry.isNull {
		entry.text = vector.At[string](v, row)
	}
	code, known := c.numbers[entry]
	if !known {
		code = uint16(c.entries.Len)
		c.entries.AppendRows(v, []uint32{uint32(row)})
		entry.text = c.entries.Strings[code]
		c.numbers[entry] = code
	}
	return code
}

func (c *heldCodes) view() *vector.Vector {
	v := new(vector.Vector)
	v.SetDict(len(c.codes), vector.CodesOf(c.codes), c.entries)
	return v
}

func (c *heldCodes) kind() types.Type { return c.entries.Type }

// bytes includes the strings' headers, which a key or a spill needs.
func (c *heldCodes) bytes() int64 {
	return c.entries.Bytes() + (2+stringHeaderBytes)*int64(cap(c.codes))
}
