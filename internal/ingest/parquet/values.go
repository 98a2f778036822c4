package parquet

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

var (
	errLargeBatch = tooLarge("a column of one batch of rows")
	errBadCode    = errors.New("a value is not in its dictionary")
)

// stored holds values of one physical type end to end, booleans as a byte each.
type stored struct {
	bytes   []byte
	offsets []int32  // of values that vary in length, and of their end
	codes   []uint32 // instead of both, for as long as all strings come from the dictionary

	scratch []uint32
	share   *arrowvec.Share // for bytes, where values vary in length
}

func (s *stored) reset(share *arrowvec.Share) {
	s.bytes, s.offsets, s.codes, s.share = s.bytes[:0], append(s.offsets[:0], 0), s.codes[:0], share
}

func (s *stored) at(i int) []byte { return s.bytes[s.offsets[i]:s.offsets[i+1]] }

func (s *stored) push(value []byte) error {
	if size := len(s.bytes) + len(value); size > maxBytes {
		return errLargeBatch
	} else if size > cap(s.bytes) {
		if err := s.share.Need(size); err != nil {
			return err
		}
		s.bytes = slices.Grow(s.bytes, size) // doubling leaves less garbage than append would
	}
	s.bytes = append(s.bytes, value...)
	s.offsets = append(s.offsets, int32(len(s.bytes)))
	return nil
}

// gather appends the entries of a dictionary that codes name. Width is zero if it varies.
func (s *stored) gather(dictionary *stored, codes []uint32, width int) error {
	if len(codes) == 0 {
		return nil
	}
	entries := len(dictionary.offsets) - 1
	if width > 0 {
		entries = len(dictionary.bytes) / width
	}
	if int(slices.Max(codes)) >= entries {
		return errBadCode
	}
	switch dst := extend(&s.bytes, len(codes)*width); width {
	case 0:
		for _, code := range codes {
			if err := s.push(dictionary.at(int(code))); err != nil {
				return err
			}
		}
	case 4:
		lookUp(view[uint32](dst), view[uint32](dictionary.bytes), codes)
	case 8:
		lookUp(view[uint64](dst), view[uint64](dictionary.bytes), codes)
	default:
		for i, code := range codes {
			copy(dst[i*width:][:width], dictionary.bytes[int(code)*width:])
		}
	}
	return nil
}

func lookUp[T any](dst, entries []T, codes []uint32) {
	for i, code := range codes {
		dst[i] = entries[code]
	}
}

// A valueDecoder appends the next n values of a page. The library's would turn dictionaries into plain values.
type valueDecoder func(into *stored, n int) error

func (c *column) decoder(p page) (valueDecoder, error) {
	if p.encoding == parquet.Encodings.RLEDict || p.encoding == parquet.Encodings.PlainDict {
		return c.codeDecoder(p.values)
	}
	decode, err := c.uncodedDecoder(p)
	return func(into *stored, n int) error {
		// A writer gives up a dictionary that grows too large, and that may be in the middle of a batch.
		if err := into.gather(c.dictionary, into.codes, 0); err != nil {
			return err
		}
		into.codes = into.codes[:0]
		return decode(into, n)
	}, err
}

func (c *column) codeDecoder(data []byte) (valueDecoder, error) {
	if c.dictionary == nil || len(data) == 0 || data[0] > 32 {
		return nil, errBadCode
	}
	codes := runs[uint32]{width: uint(data[0]), data: data[1:]}
	return func(into *stored, n int) error {
		if c.entries != nil && len(into.offsets) == 1 {
			return codes.read(extend(&into.codes, n))
		}
		into.scratch = vector.Resize(into.scratch, n)
		if err := codes.read(into.scratch); err != nil {
			return err
		}
		return into.gather(c.dictionary, into.scratch, c.leaf.width)
	}, nil
}

// uncodedDecoder is for the encodings that need no dictionary.
func (c *column) uncodedDecoder(p page) (_ valueDecoder, err error) {
	data, width, physical := p.values, c.leaf.width, c.leaf.physical
	switch encoding, all := p.encoding, parquet.Encodings; {
	case physical == parquet.Types.Boolean && (encoding == all.Plain || encoding == all.RLE):
		truths := runs[uint8]{width: 1}
		if encoding == all.Plain {
			truths.startPacked(data, 8*len(data))
		} else {
			truths.data, _, err = cutSized(data)
		}
		return func(into *stored, n int) error { return truths.read(extend(&into.bytes, n)) }, err
	case encoding == all.Plain && width > 0:
		return plainFixed(data, width), nil
	case encoding == all.Plain:
		return plainStrings(data), nil
	case encoding == all.ByteStreamSplit && physical != parquet.Types.Boolean && width > 0:
		return splitStreams(data, width), nil
	case encoding == all.DeltaBinaryPacked && physical == parquet.Types.Int32:
		return deltaNumbers[uint32](data, width)
	case encoding == all.DeltaBinaryPacked && physical == parquet.Types.Int64:
		return deltaNumbers[uint64](data, width)
	case (encoding == all.DeltaByteArray || encoding == all.DeltaLengthByteArray) && (width == 0 || physical == parquet.Types.FixedLenByteArray):
		return deltaStrings(data, width, encoding == all.DeltaByteArray)
	}
	return nil, sqlerr.Unsupported("Parquet's encoding %s for type %s", p.encoding, physical)
}

func plainFixed(data []byte, width int) valueDecoder {
	return func(into *stored, n int) error {
		if n*width > len(data) {
			return errShortPage
		}
		into.bytes, data = append(into.bytes, data[:n*width]...), data[n*width:]
		return nil
	}
}

func plainStrings(data []byte) valueDecoder {
	return func(into *stored, n int) (err error) {
		for ; n > 0 && err == nil; n-- {
			var value []byte
			if value, data, err = cutSized(data); err == nil {
				err = into.push(value)
			}
		}
		return err
	}
}

// splitStreams reads values whose first bytes all come first, then their second bytes, and so on.
func splitStreams(data []byte, width int) valueDecoder {
	held, done := len(data)/width, 0
	return func(into *stored, n int) error {
		if n > held-done || len(data)%width != 0 {
			return errShortPage
		}
		dst := extend(&into.bytes, n*width)
		for place := range width {
			for i, b := range data[place*held+done:][:n] {
				dst[i*width+place] = b
			}
		}
		done += n
		return nil
	}
}
