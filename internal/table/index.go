package table

import (
	"runtime"

	"github.com/millrace-db/millrace/internal/kernel"
)

// A location names a row by its part's slot and its number in the part.
type location uint64

const (
	rowBits      = 20 // of segment.MaxRows
	locationBits = 36
	maxSlot      = 1<<(locationBits-rowBits) - 1

	nowhere location = 0 // slot 0 is never used
)

func locate(slot int, row uint32) location { return location(slot)<<rowBits | location(row) }

func (l location) slot() int   { return int(l >> rowBits) }
func (l location) row() uint32 { return uint32(l) & (1<<rowBits - 1) }

// An index maps 36 bits of a live row's digest to its location. Those bits only suggest a row: callers
// compare the keys. It takes the digest's low bits, as the high ones are alike within a shard.
//
// Eight of the bits choose a bucket, a hash table with linear probing that grows on its own, so no write waits
// for all keys to move and several cores can insert at once. The other 28, the tag, share a word with the
// location. The tag also decides the word's place, so a bucket is resized without reading a key.
type index struct {
	buckets [bucketCount]bucket
	mask    int64 // the digest bits in use; tests clear some to force collisions
}

type bucket struct {
	words   []uint64 // tag and location, or zero
	used    int
	mapping *mapping // that the words lie in, if they are many
}

const (
	bucketBits  = 8
	bucketCount = 1 << bucketBits
	tagBits     = 64 - locationBits

	skipRow int64 = -1 // in place of a digest

	prefetchRows = 64 // in flight between prefetching and probing
)

func newIndex() *index { return &index{mask: -1} }

// split returns a digest's bucket and its tag, placed as in a word.
func (x *index) split(digest int64) (*bucket, uint64) {
	return &x.buckets[x.bucketOf(digest)], x.tagOf(digest)
}

func (x *index) bucketOf(digest int64) uint8 { return uint8(digest & x.mask) }

func (x *index) tagOf(digest int64) uint64 {
	return uint64(digest&x.mask) >> bucketBits << locationBits
}

func sameTag(a, b uint64) bool { return (a^b)>>locationBits == 0 }

func locationIn(word uint64) location { return location(word & (1<<locationBits - 1)) }

func (b *bucket) home(word uint64) int {
	return int(word >> locationBits * uint64(len(b.words)) >> tagBits)
}

func (b *bucket) next(i int) int {
	if i++; i == len(b.words) {
		return 0
	}
	return i
}

// A bucket is kept between a half and four fifths full, which is 10 to 16 bytes a key.
func (b *bucket) holds(keys int) bool { return 5*keys <= 4*len(b.words) }

func (b *bucket) resize(size int) {
	old := b.words
	defer b.mapping.free()
	b.allocate(size + 2)
	for _, word := range old {
		if word != 0 {
			i := b.home(word)
			for b.words[i] != 0 {
				i = b.next(i)
			}
			b.words[i] = word
		}
	}
}

// insert adds a word. If displace is set and a word has the same tag, it takes that one's place instead and
// returns its location.
func (b *bucket) insert(word uint64, displace bool) location {
	if !b.holds(b.used + 1) {
		b.resize(b.used * 15 / 8)
	}
	i := b.home(word)
	for ; b.words[i] != 0; i = b.next(i) {
		if old := b.words[i]; displace && sameTag(old, word) {
			b.words[i] = word
			return locationIn(old)
		}
	}
	b.words[i] = word
	b.used++
	return nowhere
}

// position returns where a word is, which must be present.
func (b *bucket) position(word uint64) int {
	i := b.home(word)
	for ; b.words[i] != word; i = b.next(i) {
		if b.words[i] == 0 {
			panic("the key index has lost a live row")
		}
	}
	return i
}

func (x *index) len() int64 {
	var n int64
	for i := range x.buckets {
		n += int64(x.buckets[i].used)
	}
	return n
}

// reserve makes room for so many keys in all.
func (x *index) reserve(keys int64) {
	each, workers := int(keys/bucketCount), 1
	if each >= mappedWords {
		workers = runtime.GOMAXPROCS(0)
	}
	_ = inParallel(workers, func(worker int) error { // which reads no file, and so cannot fail
		for i := worker; i < bucketCount; i += workers {
			if b := &x.buckets[i]; !b.holds(each + each/32) {
				b.resize(max(each*11/8, b.used*15/8))
			}
		}
		return nil
	})
}

func (x *index) clear() {
	for i := range x.buckets {
		x.buckets[i].mapping.free()
		x.buckets[i] = bucket{}
	}
}

// shrink gives back the memory of keys that are gone, or were reserved for and are no longer expected.
func (x *index) shrink(expected int64) {
	each := int(expected / bucketCount)
	for i := range x.buckets {
		if b := &x.buckets[i]; len(b.words) > 2*(b.used+each)+16 {
			b.resize((b.used + each) * 13 / 8)
		}
	}
}

// each visits the digests in order, having prefetched their words.
func (x *index) each(digests []int64, visit func(i int, b *bucket, tag uint64)) {
	for from := 0; from < len(digests); from += prefetchRows {
		some := digests[from:min(from+prefetchRows, len(digests))]
		for _, digest := range some {
			if b, tag := x.split(digest); len(b.words) > 0 {
				at := [1]uint32{uint32(b.home(tag))}
				kernel.Prefetch(b.words, at[:])
			}
		}
		for i, digest := range some {
			b, tag := x.split(digest)
			visit(from+i, b, tag)
		}
	}
}

// suggest adds to c every row that may have the key of each digest.
func (x *index) suggest(digests []int64, c *candidates) {
	x.each(digests, func(key int, b *bucket, tag uint64) {
		if b.used == 0 {
			return
		}
		for i := b.home(tag); b.words[i] != 0; i = b.next(i) {
			if sameTag(b.words[i], tag) {
				c.add(key, locationIn(b.words[i]))
			}
		}
	})
}

// add enters one row, displacing none.
func (x *index) add(digest int64, at location) {
	b, tag := x.split(digest)
	b.insert(tag|uint64(at), false)
}

func (x *index) remove(digest int64, at location) {
	b, tag := x.split(digest)
	b.remove(tag | uint64(at))
}

// remove takes a word out, and closes the gap so that no probe stops short.
func (b *bucket) remove(word uint64) {
	gap := b.position(word)
	for i := b.next(gap); b.words[i] != 0; i = b.next(i) {
		home := b.home(b.words[i])
		if gap < i && (home <= gap || home > i) || gap > i && home <= gap && home > i {
			b.words[gap], gap = b.words[i], i
		}
	}
	b.words[gap] = 0
	b.used--
}
