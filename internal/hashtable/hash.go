package hashtable

import (
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The seeds keep anybody from choosing keys that collide. So a hash means nothing outside this process.
var seeds = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}

const nullWord = 0x6e756c6c6e756c6c

// Hash returns a hash of each row, in the memory of hashes if it fits.
func Hash(hashes []uint64, keys *vector.Batch) []uint64 {
	h := hasher{hashes: hashes}
	return h.hash(keys, len(keys.Cols))
}

// A hasher reduces each value to a word, whatever its form, and mixes a row's words. Its zero value is ready.
type hasher struct {
	hashes, words []uint64
	highs         []uint32
	flat          vector.Vector
	dictionaries  []hashedDictionary // for each column, once any has had one
}

// A hashedDictionary has a word for each entry, once enough rows have used it to pay for that.
type hashedDictionary struct {
	entries *vector.Vector
	rows    int
	words   []uint64
}

const entriesPerRow = 8

// hash returns a hash of each row's first columns, which is valid until the next call.
func (h *hasher) hash(keys *vector.Batch, columns int) []uint64 {
	if h.hashes = vector.Resize(h.hashes, keys.Len); columns == 0 {
		clear(h.hashes)
	}
	for column := range columns {
		words := h.wordsOf(keys, column)
		hashes, seed := h.hashes[:len(words)], seeds[4]
		if column == 0 {
			for i, word := range words {
				hashes[i] = mix(seed, word)
			}
			continue
		}
		for i, word := range words {
			hashes[i] = mix(hashes[i], word)
		}
	}
	return h.hashes
}

// tags returns the tagOf each row's hash, which is valid until the next call. It saves a pass by mixing in the last
// column as it goes.
func (h *hasher) tags(keys *vector.Batch) []uint32 {
	h.highs = vector.Resize(h.highs, keys.Len)
	switch last, tags := len(keys.Cols)-1, h.highs; {
	case last > 0:
		hashes := h.hash(keys, last)
		for i, word := range h.wordsOf(keys, last) {
			tags[i] = tagOf(mix(hashes[i], word))
		}
	case last < 0:
		for i := range tags {
			tags[i] = tagOf(0)
		}
	case keys.Cols[0].Type.Kind == types.UUID && keys.Cols[0].Form == vector.Flat && keys.Cols[0].Nulls == nil:
		tagPairs(tags, keys.Cols[0].Pairs)
	default:
		tagWords(tags, h.wordsOf(keys, 0))
	}
	return h.highs
}

func tagWords(tags []uint32, words []uint64) {
	tags, seed := tags[:len(words)], seeds[4]
	for i, word := range words {
		tags[i] = tagOf(mix(seed, word))
	}
}

func tagPairs(tags []uint32, pairs []types.Pair) {
	tags = tags[:len(pairs)]
	for i, x := range pairs {
		tags[i] = tagOf(mix(seeds[4], pairWord(x)))
	}
}

func (h *hasher) wordsOf(keys *vector.Batch, column int) []uint64 {
	v := keys.Cols[column]
	if v.Form == vector.Dict && v.Codes.Width > 0 {
		h.dictionaries = vector.Resize(h.dictionaries, len(keys.Cols))
		if known := h.dictionaries[column].wordsFor(v); len(known) > 0 {
			h.words = vector.Resize(h.words, v.Len)
			switch raw := v.Codes.Raw; v.Codes.Width {
			case 1:
				gather(h.words, known, raw)
			case 2:
				gather(h.words, known, vector.Cast[uint16](raw))
			default:
				gather(h.words, known, vector.Cast[uint32](raw))
			}
			return h.words
		}
	}
	if v = v.Flat(&h.flat); v.Type.Class() == types.IntClass && v.Nulls == nil {
		return vector.Cast[uint64](v.Ints)
	}
	h.words = toWords(h.words, v)
	return h.words
}

func (d *hashedDictionary) wordsFor(v *vector.Vector) []uint64 {
	if d.entries != v.Dict {
		d.entries, d.rows, d.words = v.Dict, 0, d.words[:0]
	}
	if d.rows += v.Len; len(d.words) == 0 && entriesPerRow*d.rows >= v.Dict.Len {
		d.words = toWords(d.words, v.Dict)
	}
	return d.words
}

// toWords returns a word for each row of a Flat vector, in the memory of words if it fits. Equal values get equal words.
func toWords(words []uint64, v *vector.Vector) []uint64 {
	words = vector.Resize(words, v.Len)
	switch class := v.Type.Class(); {
	case class == types.IntClass:
		copy(words, vector.Cast[uint64](v.Ints))
	case class == types.FloatClass:
		for i, x := range v.Floats {
			words[i] = vector.CanonicalFloat(x)
		}
	case class == types.DecimalClass:
		for i, x := range v.Decimals {
			words[i] = x.Hash()
		}
	case v.Type.Kind == types.Interval:
		for i, x := range v.Pairs {
			words[i] = pairWord(x.Span().Rank())
		}
	case class == types.PairClass:
		for i, x := range v.Pairs {
			words[i] = pairWord(x)
		}
	case v.Type.Kind.ComparesByKey():
		var key []byte
		for i, x := range v.Strings {
			if !v.IsNull(i) { // what lies under a NULL need not be well formed
				key = vector.AppendKey(key[:0], v.Type.Kind, x)
				words[i] = xxh3.HashSeed(key, seeds[0])
			}
		}
	default:
		hashStrings(words, v.Strings)
	}
	for i := range v.Nulls.Ones() {
		words[i] = nullWord
	}
	return words
}

func pairWord(x types.Pair) uint64 { return fold(x.Hi^seeds[0], x.Lo^seeds[1]) }

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

func mix(hash, word uint64) uint64 { return fold(hash^word, 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93 }

// tagOf returns what a Table keeps of a hash. It is never zero, as that of an empty slot is.
func tagOf(hash uint64) uint32 { return uint32(hash>>32) | 1 }

func gather[T any, I uint8 | uint16 | uint32](dst, src []T, rows []I) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}
