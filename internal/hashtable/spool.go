package hashtable

import (
	"slices"
	"unsafe"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A partition that gets more than one in this many of a batch's rows has a very common key.
const crowdedShare = 32

// A Spool puts rows aside so that they can be replayed one partition at a time, into a table that stays in cache.
//
// Each batch becomes a block, with its rows in order of partition, so memory is written from front to back.
// Codes stay codes, and their dictionaries are shared.
type Spool struct {
	types  []types.Type
	keys   int // how many of the columns
	blocks []spooledBlock
	rows   int

	memory     slabs
	otherBytes int64

	hasher hasher
	order  []uint32
	nulls  vector.Bitmap
}

type spooledBlock struct {
	starts  []uint16 // the first row of each partition, and then the number of rows
	tags    []uint32
	columns []spooledColumn
}

type spooledColumn struct {
	form vector.Form
	// cells has the codes; or else the values, but for strings where each starts in text and where the last ends.
	cells    vector.Codes
	frame    vector.Frame
	dict     *vector.Vector
	nulls    vector.Bitmap
	text     string
	decimals []numeric.Decimal
}

// NewSpool returns an empty Spool for rows whose first columns are their keys.
func NewSpool(columns []types.Type, keys int) *Spool { return &Spool{types: columns, keys: keys} }

// Rows returns the number of rows that s holds.
func (s *Spool) Rows() int { return s.rows }

// Bytes returns the memory that s holds.
func (s *Spool) Bytes() int64 { return s.memory.bytes + s.otherBytes }

// Reset drops the rows. Strings that were replayed become invalid.
func (s *Spool) Reset() {
	s.memory.release()
	s.blocks, s.rows, s.otherBytes = nil, 0, 0
}

// Add takes a batch, and is quickest if that is nearly full. It declines the rows of crowded partitions, which
// would leave one core with much of the work, and returns their numbers, valid until the next call.
func (s *Spool) Add(rows *vector.Batch) (declined []uint32) {
	tags := s.hasher.tags(&vector.Batch{Len: rows.Len, Cols: rows.Cols[:s.keys]})
	block := spooledBlock{starts: take[uint16](&s.memory, Partitions+1)}
	s.order = vector.Resize(s.order, rows.Len)
	sortByPartition(s.order, block.starts, tags)
	order, declined := s.order[:block.starts[Partitions]], s.order[block.starts[Partitions]:]
	if len(order) == 0 {
		return declined
	}
	block.tags, block.columns = take[uint32](&s.memory, len(order)), make([]spooledColumn, len(rows.Cols))
	gather(block.tags, tags, order)
	for i, v := range rows.Cols {
		block.columns[i] = s.hold(v, order)
		if v.Form == vector.Dict && (len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].columns[i].dict != v.Dict) {
			s.otherBytes += v.Dict.Bytes()
		}
	}
	s.blocks, s.rows = append(s.blocks, block), s.rows+len(order)
	return declined
}

// sortByPartition fills order with the row numbers, those of crowded partitions last.
func sortByPartition(order []uint32, starts []uint16, tags []uint32) {
	var next [Partitions]uint32
	for _, tag := range tags {
		next[partitionOf(tag)]++
	}
	front, back := uint32(0), uint32(len(tags))
	for partition, count := range next {
		if starts[partition] = uint16(front); int(count)*crowdedShare > len(tags) {
			back -= count
			next[partition] = back
		} else {
			next[partition] = front
			front += count
		}
	}
	starts[Partitions] = uint16(front)
	for row, tag := range tags {
		at := &next[partitionOf(tag)]
		order[*at] = uint32(row)
		*at++
	}
}

// hold copies the given rows of a column.
func (s *Spool) hold(v *vector.Vector, order []uint32) spooledColumn {
	c := spooledColumn{form: v.Form, frame: v.Frame, dict: v.Dict}
	if nulls := v.NullRows(&s.nulls); nulls != nil {
		c.nulls = take[uint64](&s.memory, vector.Words(len(order)))
		for w := range c.nulls {
			var word uint64
			for i, row := range order[64*w : min(64*w+64, len(order))] {
				word |= nulls[row>>6] >> (row & 63) & 1 << (i & 63)
			}
			c.nulls[w] = word
		}
	}
	switch class := v.Type.Class(); {
	case v.Form != vector.Flat:
		c.cells = s.holdCells(v.Codes, order)
	case class == types.StringClass:
		s.holdStrings(&c, v, order)
	case class == types.DecimalClass:
		c.decimals = make([]numeric.Decimal, len(order))
		gather(c.decimals, v.Decimals, order)
		for _, d := range c.decimals {
			s.otherBytes += int64(unsafe.Sizeof(d)) + int64(d.Excess())
		}
	default:
		c.cells = s.holdCells(cellsOf(v), order)
	}
	return c
}

// cellsOf views the values of a Flat vector of ints, floats or pairs.
func cellsOf(v *vector.Vector) vector.Codes {
	switch v.Type.Class() {
	case types.IntClass:
		return vector.Codes{Width: 8, Raw: vector.Cast[byte](v.Ints)}
	case types.FloatClass:
		return vector.Codes{Width: 8, Raw: vector.Cast[byte](v.Floats)}
	}
	return vector.Codes{Width: 16, Raw: vector.Cast[byte](v.Pairs)}
}

func (s *Spool) holdCells(src vector.Codes, order []uint32) vector.Codes {
	raw := take[byte](&s.memory, src.Width*len(order))
	switch src.Width {
	case 1:
		gather(raw, src.Raw, order)
	case 2:
		gatherAs[uint16](raw, src.Raw, order)
	case 4:
		gatherAs[uint32](raw, src.Raw, order)
	case 8:
		gatherAs[uint64](raw, src.Raw, order)
	case 16:
		gatherAs[types.Pair](raw, src.Raw, order)
	}
	return vector.Codes{Width: src.Width, Raw: raw}
}

func gatherAs[T any](dst, src []byte, order []uint32) {
	gather(vector.Cast[T](dst), vector.Cast[T](src), order)
}

func (s *Spool) holdStrings(c *spooledColumn, v *vector.Vector, order []uint32) {
	size := 0
	for _, row := range order {
		if !v.IsNull(int(row)) {
			size += len(v.Strings[row])
		}
	}
	starts, text, at := take[uint64](&s.memory, len(order)+1), take[byte](&s.memory, size), 0
	for i, row := range order {
		if i%prefetchedStrings == 0 {
			kernel.PrefetchStrings(v.Strings, order[i:min(i+prefetchedStrings, len(order))])
		}
		if starts[i] = uint64(at); !v.IsNull(int(row)) {
			at += copy(text[at:], v.Strings[row])
		}
	}
	starts[len(order)] = uint64(at)
	c.cells, c.text = vector.CodesOf(starts), vector.AsString(text)
}

// Repetition estimates how many rows there are for each key, from those of one partition.
func (s *Spool) Repetition() int {
	var tags []uint32
	for _, b := range s.blocks {
		tags = append(tags, b.tags[:b.starts[1]]...)
	}
	slices.Sort(tags)
	return len(tags) / max(1, len(slices.Compact(tags)))
}
