package parquet

import "encoding/binary"

// runs decodes Parquet's mixture of repeated and bit-packed integers, which holds levels, dictionary codes and booleans.
type runs[T uint8 | uint32] struct {
	data  []byte // after the current run
	width uint   // at most 32

	left     int // values in the current run
	repeated T
	packed   []byte // from the run's start to the end of the data, or nil if it repeats
	bit      uint
}

// read fills dst.
func (r *runs[T]) read(dst []T) error {
	for len(dst) > 0 {
		if r.left == 0 {
			if err := r.nextRun(); err != nil {
				return err
			}
			continue
		}
		part := dst[:min(len(dst), r.left)]
		dst, r.left = dst[len(part):], r.left-len(part)
		if r.packed != nil {
			r.unpack(part)
			continue
		}
		part[0] = r.repeated
		for done := 1; done < len(part); done *= 2 {
			copy(part[done:], part[:done])
		}
	}
	return nil
}

func (r *runs[T]) nextRun() error {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header>>32 != 0 {
		return errShortPage
	}
	data, count := r.data[n:], int(header>>1)
	if header&1 == 1 {
		r.startPacked(data, 8*count)
		return nil
	}
	size := int(r.width+7) / 8
	if size > len(data) {
		return errShortPage
	}
	var value [4]byte
	copy(value[:], data[:size])
	r.left, r.repeated, r.packed, r.data = count, T(binary.LittleEndian.Uint32(value[:])), nil, data[size:]
	return nil
}

// startPacked begins a run of at most count packed values: some writers leave out the padding of the last.
func (r *runs[T]) startPacked(data []byte, count int) {
	size := min(len(data), (count*int(r.width)+7)/8)
	if r.width > 0 {
		count = min(count, 8*size/int(r.width))
	}
	r.left, r.packed, r.bit, r.data = count, data, 0, data[size:]
}

func (r *runs[T]) unpack(dst []T) {
	packed, bit, width, mask := r.packed, r.bit, r.width, uint64(1)<<r.width-1
	for i := range dst {
		dst[i] = T(wordAt(packed, bit/8) >> (bit % 8) & mask)
		bit += width
	}
	r.bit = bit
}

// wordAt returns the eight bytes from an offset on, with zeros for those past the end.
func wordAt(data []byte, at uint) uint64 {
	if at+8 <= uint(len(data)) {
		return binary.LittleEndian.Uint64(data[at : at+8])
	}
	var tail [8]byte
	copy(tail[:], data[at:])
	return binary.LittleEndian.Uint64(tail[:])
}
