package vector

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/types"
)

// PartitionShift turns a digest, which has 63 bits, into one of the 4096 partitions.
const PartitionShift = 51

// A Digester computes rows' digests. It is for one goroutine, and its zero value is ready.
type Digester struct {
	flat    Batch
	key     []byte
	digests []int64
}

// Digests returns the digest of each row of a batch of key columns, which hold no NULLs.
// The result is valid until the next call.
func (d *Digester) Digests(keys *Batch) []int64 {
	d.flat.Flatten(keys)
	d.digests = Resize(d.digests, keys.Len)
	if first := d.flat.Cols[0]; len(keys.Cols) == 1 && first.Type.Class() == types.IntClass {
		raw := Cast[byte](first.Ints) // already canonical
		for i := range d.digests {
			d.digests[i] = int64(xxh3.Hash(raw[8*i:8*i+8]) >> 1)
		}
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
