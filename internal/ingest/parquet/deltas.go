package parquet

import (
	"encoding/binary"
	"errors"
	"math"
)

var errDeltas = errors.New("a page of differences has an impossible size")

// deltas decodes integers that are stored as differences, in blocks whose parts each have a width in bits.
// The library's decoder would allocate by the counts in the header.
type deltas struct {
	parts, partValues int    // of a block
	left              int    // differences after the current part
	data              []byte // likewise
	last              uint64
	atFirst           bool // last is the header's value, and has not been read

	least  uint64 // of the current block's differences
	widths []byte // of its parts to come

	inPart     int
	packed     []byte // from the part's start to the end of the data
	width, bit uint
}

func newDeltas(data []byte) (*deltas, error) {
	var counts [3]int
	for i := range counts {
		count, n := binary.Uvarint(data)
		if n <= 0 || count > math.MaxInt32 {
			return nil, errDeltas
		}
		counts[i], data = int(count), data[n:]
	}
	blockValues, parts, values := counts[0], counts[1], counts[2]
	first, n := binary.Varint(data)
	if n <= 0 || parts == 0 || blockValues == 0 || blockValues%(8*parts) != 0 {
		return nil, errDeltas
	}
	return &deltas{parts: parts, partValues: blockValues / parts, left: max(values-1, 0), data: data[n:], last: uint64(first), atFirst: values > 0}, nil
}

func (d *deltas) nextPart() error {
	if d.left == 0 {
		return errShortPage
	}
	if len(d.widths) == 0 {
		least, n := binary.Varint(d.data)
		if n <= 0 || d.parts > len(d.data)-n {
			return errShortPage
		}
		d.least, d.widths, d.data = uint64(least), d.data[n:][:d.parts], d.data[n+d.parts:]
	}
	width, values := int(d.widths[0]), min(d.partValues, d.left)
	if width > 64 || values*width > 8*len(d.data) {
		return errShortPage
	}
	d.inPart, d.packed, d.width, d.bit = values, d.data, uint(width), 0
	// Some writers leave out the padding of the last part.
	d.left, d.widths, d.data = d.left-values, d.widths[1:], d.data[min(d.partValues*width/8, len(d.data)):]
	return nil
}

// following returns the bytes that follow all the integers.
func (d *deltas) following() ([]byte, error) {
	ahead := *d
	for ahead.left > 0 {
		if err := ahead.nextPart(); err != nil {
			return nil, err
		}
	}
	return ahead.data, nil
}

// readDeltas fills dst. Sums wrap, as the writer's differences did.
func readDeltas[T uint32 | uint64](d *deltas, dst []T) error {
	if d.atFirst && len(dst) > 0 {
		dst[0], dst, d.atFirst = T(d.last), dst[1:], false
	}
	for len(dst) > 0 {
		if d.inPart == 0 {
			if err := d.nextPart(); err != nil {
				return err
			}
		}
		part := dst[:min(len(dst), d.inPart)]
		packed, bit, width, mask, least, last := d.packed, d.bit, d.width, uint64(1)<<d.width-1, d.least, d.last
		for i := range part {
			word := wordAt(packed, bit/8) >> (bit % 8)
			if bit%8+width > 64 {
				word |= uint64(packed[bit/8+8]) << (64 - bit%8)
			}
			last, bit = last+least+word&mask, bit+width
			part[i] = T(last)
		}
		dst, d.inPart, d.bit, d.last = dst[len(part):], d.inPart-len(part), bit, last
	}
	return nil
}

func deltaNumbers[T uint32 | uint64](data []byte, width int) (valueDecoder, error) {
	numbers, err := newDeltas(data)
	return func(into *stored, n int) error { return readDeltas(numbers, view[T](extend(&into.bytes, n*width))) }, err
}

// deltaStrings reads strings that follow their lengths. With prefixed, each begins with some of the one before it,
// and those lengths come first. Width is zero if it varies.
func deltaStrings(data []byte, width int, prefixed bool) (_ valueDecoder, err error) {
	cutLengths := func() (lengths *deltas) {
		if err == nil {
			if lengths, err = newDeltas(data); err == nil {
				data, err = lengths.following()
			}
		}
		return lengths
	}
	var prefixes *deltas
	if prefixed {
		prefixes = cutLengths()
	}
	suffixes := cutLengths()
	var value []byte
	return func(into *stored, n int) error {
		lengths := make([]uint32, 2*n)
		kept, added := lengths[:n], lengths[n:]
		err := readDeltas(suffixes, added)
		if err == nil && prefixed {
			err = readDeltas(prefixes, kept)
		}
		for i := 0; i < n && err == nil; i++ {
			if int(kept[i]) > len(value) || int(added[i]) > len(data) {
				return errShortPage
			}
			switch value, data = append(value[:kept[i]], data[:added[i]]...), data[added[i]:]; width {
			case 0:
				err = into.push(value)
			case len(value):
				into.bytes = append(into.bytes, value...)
			default:
				err = errShortPage
			}
		}
		return err
	}, err
}
