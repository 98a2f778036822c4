package hashtable

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// Four words, which may overlap, cover a string of 8 to 32 bytes. Most keys are that long, and reading them so takes no
// call, and no branch that depends on their length.

func isMiddling(s string) bool { return uint(len(s)-8) <= 24 }

// stride returns how far the inner words of a middling string lie from the outer ones.
func stride(s string) int { return min(8, len(s)-8) }

func wordAt(s string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:])
}

// prefetchedStrings is how many strings are fetched at a time, so that they stay in the first-level cache.
const prefetchedStrings = 128

var firstRows = vector.Sequence(nil, prefetchedStrings)

// hashStrings prefetches, because strings that come from a dictionary may lie anywhere in it.
func hashStrings(words []uint64, strings []string) {
	for some := range slices.Chunk(strings, prefetchedStrings) {
		kernel.PrefetchStrings(some, firstRows[:len(some)])
		hashFetched(words, some)
		words = words[len(some):]
	}
}

func hashFetched(words []uint64, strings []string) {
	words = words[:len(strings)]
	for i, s := range strings {
		if !isMiddling(s) {
			words[i] = xxh3.HashStringSeed(s, seeds[0])
			continue
		}
		last, inner := len(s)-8, stride(s)
		words[i] = fold(wordAt(s, 0)^seeds[0], wordAt(s, inner)^seeds[1]) +
			fold(wordAt(s, last-inner)^seeds[2], wordAt(s, last)^seeds[3]) + uint64(last)
	}
}

// countIdenticalStrings is countIdentical for strings.
func countIdenticalStrings(values, stored []string, ids, rows []uint32) int {
	for i, row := range rows {
		a, b := values[row], stored[ids[row]]
		if len(a) != len(b) || !isMiddling(a) {
			if a != b {
				return i
			}
			continue
		}
		last, inner := len(a)-8, stride(a)
		if (wordAt(a, 0)^wordAt(b, 0))|(wordAt(a, inner)^wordAt(b, inner))|
			(wordAt(a, last-inner)^wordAt(b, last-inner))|(wordAt(a, last)^wordAt(b, last)) != 0 {
			return i
		}
	}
	return len(rows)
}
