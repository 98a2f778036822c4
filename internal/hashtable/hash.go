package hashtable

import (
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// seed keeps anybody from choosing keys that collide. So a hash means nothing outside this process.
var seed = rand.Uint64()

const nullWord = 0x6e756c6c6e756c6c

// Hash returns a hash of each row of a Flat batch, in the memory of hashes if it fits. A Table uses the
// high half, which leaves the low half for partitioning.
func Hash(hashes []uint64, keys *vector.Batch) []uint64 {
	hashes = vector.Resize(hashes, keys.Len)
	for i := range hashes {
		hashes[i] = seed
	}
	var ofNulls []uint64
	for _, col := range keys.Cols {
		// The loops ignore NULLs, and what they make of the values beneath is overwritten.
		ofNulls = ofNulls[:0]
		for i := range col.Nulls.Ones() {
			ofNulls = append(ofNulls, mix(hashes[i], nullWord))
		}
		mixColumn(hashes, col)
		next := 0
		for i := range col.Nulls.Ones() {
			hashes[i] = ofNulls[next]
			next++
		}
	}
	return hashes
}

func mixColumn(hashes []uint64, v *vector.Vector) {
	switch v.Type.Class() {
	case types.IntClass:
		for i, x := range v.Ints {
			hashes[i] = mix(hashes[i], uint64(x))
		}
	case types.FloatClass:
		for i, x := range v.Floats {
			hashes[i] = mix(hashes[i], vector.CanonicalFloat(x))
		}
	case types.StringClass:
		if v.Type.Kind.ComparesByKey() {
			mixKeys(hashes, v)
			return
		}
		for i, x := range v.Strings {
			hashes[i] = xxh3.HashStringSeed(x, seed) ^ mix(hashes[i], 0)
		}
	case types.DecimalClass:
		for i, x := range v.Decimals {
			hashes[i] = mix(hashes[i], x.Hash())
		}
	case types.PairClass:
		for i, x := range v.Pairs {
			if v.Type.Kind == types.Interval {
				x = x.Span().Rank()
			}
			hashes[i] = mix(mix(hashes[i], x.Hi), x.Lo)
		}
	}
}

func mixKeys(hashes []uint64, v *vector.Vector) {
	var key []byte
	for i, x := range v.Strings {
		if !v.IsNull(i) { // what lies under a NULL need not be well formed
			key = vector.AppendKey(key[:0], v.Type.Kind, x)
			hashes[i] = xxh3.HashSeed(key, seed) ^ mix(hashes[i], 0)
		}
	}
}

func mix(hash, word uint64) uint64 {
	hi, lo := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xd6e8feb86659fd93
}

// Partition deals the rows of a Flat batch into n lists, by the low half of their hashes.
func Partition(keys *vector.Batch, n int) [][]uint32 {
	lists := make([][]uint32, n)
	for i := range lists {
		lists[i] = make([]uint32, 0, keys.Len/n+keys.Len/n/8)
	}
	var block vector.Batch
	var hashes []uint64
	for from := 0; from < keys.Len; from += vector.BlockRows {
		block.Slice(keys, from, min(from+vector.BlockRows, keys.Len))
		hashes = Hash(hashes, &block)
		for i, hash := range hashes {
			list := &lists[uint64(uint32(hash))*uint64(n)>>32]
			*list = append(*list, uint32(from+i))
		}
	}
	return lists
}
