package vector

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/types"
)

// PartitionShift turns a digest, which has 63 bits, into one of the 4096 partitions.
const PartitionShift = 51

// A Digester computes rows' digests. It is for one goroutine, and its zero value is ready.
type Digester struct {
	flat    Batch
	key     []byte
	words   []int64
	digests []int64
}

// Digests returns the digest of each row of a batch of key columns, which hold no NULLs.
// The result is valid until the next call.
func (d *Digester) Digests(keys *Batch) []int64 {
	d.flat.Flatten(keys)
	d.digests = Resize(d.digests, keys.Len)
	if !slices.ContainsFunc(d.flat.Cols, func(col *Vector) bool { return col.Type.Class() != types.IntClass }) {
		d.digestInts()
		return d.digests
	}
	key := d.key
	for i := range d.digests {
		key = key[:0]
		for _, col := range d.flat.Cols {
			key = AppendCanonical(key, col, i)
		}
		d.digests[i] = int64(xxh3.Hash(key) >> 1)
	}
	d.key = key
	return d.digests
}

// digestInts lays many keys out before it hashes any, as a load that straddles two recent stores waits for them.
func (d *Digester) digestInts() {
	const stepRows = 256
	width := len(d.flat.Cols)
	for from := 0; from < len(d.digests); from += stepRows {
		digests := d.digests[from:min(from+stepRows, len(d.digests))]
		words := d.flat.Cols[0].Ints[from:] // an integer is its own canonical form
		if width > 1 {
			d.words = Resize(d.words, width*len(digests))
			words = d.words
			for c, col := range d.flat.Cols {
				for i, x := range col.Ints[from:][:len(digests)] {
					words[i*width+c] = x
				}
			}
		}
		raw, size := Cast[byte](words), 8*width
		for i := range digests {
			digests[i] = int64(xxh3.Hash(raw[i*size:][:size]) >> 1)
		}
	}
}

// AppendCanonical appends bytes that are equal exactly when the values are, for a row of a Flat vector
// that is not NULL. Digests hash these bytes, so they are a format: see docs/formats/digest.md.
func AppendCanonical(dst []byte, v *Vector, i int) []byte {
	switch v.Type.Class() {
	case types.IntClass:
		return binary.LittleEndian.AppendUint64(dst, uint64(v.Ints[i]))
	case types.FloatClass:
		return binary.LittleEndian.AppendUint64(dst, CanonicalFloat(v.Floats[i]))
	case types.StringClass:
		if v.Type.Kind.ComparesByKey() {
			return sizedFrom(AppendKey(append(dst, 0, 0, 0, 0), v.Type.Kind, v.Strings[i]), len(dst))
		}
		return appendSized(dst, v.Strings[i])
	case types.PairClass:
		p := pairRank(v.Type, v.Pairs[i])
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, p.Hi), p.Lo)
	}
	return sizedFrom(v.Decimals[i].TrimScale().AppendText(append(dst, 0, 0, 0, 0)), len(dst))
}

func appendSized(dst []byte, s string) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(s))), s...)
}

// sizedFrom fills in the four bytes at start with the number of those after them.
func sizedFrom(dst []byte, start int) []byte {
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}
