package codec

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	noCode = math.MaxUint32 // as kernel.Lookup knows it

	// trialRows is how many rows a dictionary is given to show that values repeat.
	trialRows = 8 * vector.BlockRows

	// A dictionary this many times longer than its vector is not worth a table of translations.
	sparseEntries = 64

	cachedSlots = 8 << 10 // a table up to this size stays in the processor's cache
	stepRows    = 256     // and so does what this many rows touch in a larger one
)

// A dictionary gives each distinct string, pair or float a code, in order of first appearance.
type dictionary struct {
	entries  *vector.Vector
	slots    []uint64 // open addressing; each is a value's hash above its code plus one, or zero
	ranks    []uint64 // of each entry; a lower one means a lower value, and an equal one means nothing
	nullCode uint32
	rows     int // how many it has coded

	mayInherit     bool // from the first vector, if that has a dictionary
	inherited      int  // entries that it started with
	inheritedBytes int64
	everUsed       vector.Bitmap // the entries that finished blocks use

	// The codes that the entries of the last Dict vector's dictionary have here, as far as rows used them.
	source       *vector.Vector
	translations []uint32

	// Scratch.
	seen                    []uint8
	usedMask                vector.Bitmap
	used                    vector.Selection
	hashes                  [stepRows]uint32
	indexes, missing, fresh []uint32
	flat, step              vector.Vector
	fetched                 byte // only written, so that the compiler keeps the loads behind it
}

// newDictionary returns nil for a type that never has one.
func newDictionary(t types.Type) *dictionary {
	if class := t.Class(); class != types.StringClass && class != types.FloatClass && t.Kind != types.UUID {
		return nil
	}
	return &dictionary{entries: vector.New(t), slots: make([]uint64, 64), nullCode: noCode, mayInherit: true}
}

// valueBytes returns what a value takes without a dictionary, or 0 if that varies.
func (d *dictionary) valueBytes() int { return max(0, int(d.entries.Type.Size())) }

// hopeless reports whether so few values have repeated that it is a waste of time to go on.
func (d *dictionary) hopeless() bool {
	if d.valueBytes() > 0 {
		return d.rows >= trialRows && 4*d.entries.Len > 3*d.rows
	}
	return d.rows >= trialRows && 16*(d.entries.Len-d.inherited) > 15*d.rows
}

// pays reports whether the dictionary saves a quarter. Strings count by number and not by size, because what
// is computed once per entry matters more for them than the space.
func (d *dictionary) pays() bool {
	entries := d.entries.Len
	if size := d.valueBytes(); size > 0 {
		return 4*(entries*size+d.rows*vector.WidthFor(uint64(entries-1))) <= 3*d.rows*size
	}
	return 4*entries <= 3*d.rows
}

// stored returns the entries as a block. Strings are always text there, as a Decoder points into it.
func (d *dictionary) stored() []byte {
	if d.entries.Type.Class() == types.StringClass {
		return encodeText(d.entries)
	}
	return encodeUncoded(d.entries)
}

// encode writes the code of each row of v, which may have any form.
func (d *dictionary) encode(codes []uint32, v *vector.Vector) {
	adopts := d.mayInherit && v.Form == vector.Dict && Heritable(v.Dict)
	if adopts {
		d.inherit(v.Dict)
	}
	d.rows, d.mayInherit = d.rows+v.Len, false
	if v.Form == vector.Dict && (adopts || v.Dict == d.source || v.Dict.Len <= sparseEntries*v.Len) {
		d.translate(codes, v)
	} else {
		d.intern(codes, v.Flat(&d.flat))
	}
}

// translate encodes a Dict vector, looking at each entry only when a row first uses it.
func (d *dictionary) translate(codes []uint32, v *vector.Vector) {
	if v.Dict != d.source {
		d.source, d.translations = v.Dict, vector.Resize(d.translations, v.Dict.Len)
		for i := range d.translations {
			d.translations[i] = noCode
		}
	}
	d.indexes = vector.Resize(d.indexes, v.Len)
	switch raw := v.Codes.Raw; v.Codes.Width {
	case 0:
		clear(d.indexes)
	case 1:
		kernel.Widen(d.indexes, raw, 0)
	case 2:
		kernel.Widen(d.indexes, vector.Cast[uint16](raw), 0)
	default:
		copy(d.indexes, vector.Cast[uint32](raw))
	}
	if missing := kernel.Lookup(codes, d.translations, d.indexes); !missing {
		return
	}
	d.missing = d.missing[:0]
	for _, index := range d.indexes {
		if d.translations[index] == noCode {
			d.translations[index], d.missing = 0, append(d.missing, index)
		}
	}
	d.flat.Gather(v.Dict, d.missing)
	d.fresh = vector.Resize(d.fresh, len(d.missing))
	d.intern(d.fresh, &d.flat)
	for i, index := range d.missing {
		d.translations[index] = d.fresh[i]
	}
	kernel.Lookup(codes, d.translations, d.indexes)
}

// intern encodes a Flat vector. A large dictionary is mostly out of cache, so each step runs over many rows
// before the next begins, and the processor waits for their cache misses together.
func (d *dictionary) intern(codes []uint32, v *vector.Vector) {
	for from := 0; from < v.Len; from += stepRows {
		to := min(v.Len, from+stepRows)
		d.step.Slice(v, from, to)
		v, codes, hashes := &d.step, codes[from:to], d.hashes[:to-from]
		switch v.Type.Class() {
		case types.StringClass:
			for i, s := range v.Strings {
				hashes[i] = uint32(xxh3.HashString(s))
			}
			d.guess(codes)
			d.fetchStrings(codes)
			confirm(d, codes, v, vector.Values[string])
		case types.PairClass:
			hashFixed(hashes, vector.Cast[byte](v.Pairs), 16)
			d.guess(codes)
			confirm(d, codes, v, vector.Values[types.Pair])
		default:
			hashFixed(hashes, vector.Cast[byte](v.Floats), 8)
			d.guess(codes)
			confirm(d, codes, v, floatBits)
		}
	}
}

func hashFixed(hashes []uint32, values []byte, size int) {
	for i := range hashes {
		hashes[i] = uint32(xxh3.Hash(values[i*size:][:size]))
	}
}

// floatBits keeps the two zeros apart and makes NaN equal to itself.
func floatBits(v *vector.Vector) []uint64 { return vector.Cast[uint64](v.Floats) }

// guess writes the code of the first entry that has each row's hash, or noCode.
func (d *dictionary) guess(codes []uint32) {
	slots, mask := d.slots, uint32(len(d.slots)-1)
	hashes := d.hashes[:len(codes)]
	if len(slots) > cachedSlots {
		for i, hash := range hashes {
			codes[i] = hash & mask
		}
		kernel.Prefetch(slots, codes)
	}
	for i, hash := range hashes {
		at := hash & mask
		for uint32(slots[at]>>32) != hash && slots[at] != 0 {
			at = (at + 1) & mask
		}
		codes[i] = uint32(slots[at]) - 1
	}
}

// fetchStrings brings the guessed entries into cache.
func (d *dictionary) fetchStrings(codes []uint32) {
	if len(d.slots) <= cachedSlots {
		return
	}
	known, sum := d.entries.Strings, byte(0)
	for _, code := range codes {
		if int(code) < len(known) && known[code] != "" {
			sum += known[code][0] + known[code][len(known[code])-1]
		}
	}
	d.fetched = sum
}

// confirm checks the guessed codes, and finds or adds an entry where the guess was wrong.
func confirm[K comparable](d *dictionary, codes []uint32, v *vector.Vector, keysOf func(*vector.Vector) []K) {
	known := keysOf(d.entries)
	for i, key := range keysOf(v) {
		if v.Nulls != nil && v.Nulls.Get(i) {
			codes[i] = d.null()
			continue
		}
		if codes[i] != noCode && known[codes[i]] == key {
			continue
		}
		hash, mask := d.hashes[i], uint32(len(d.slots)-1)
		for at := hash & mask; ; at = (at + 1) & mask {
			slot := d.slots[at]
			if slot == 0 {
				codes[i] = d.add(v, i, at)
				known = keysOf(d.entries)
				break
			}
			if codes[i] = uint32(slot) - 1; uint32(slot>>32) == hash && known[codes[i]] == key {
				break
			}
		}
	}
}

func (d *dictionary) null() uint32 {
	if d.nullCode == noCode {
		d.nullCode = uint32(d.entries.Len)
		d.entries.PushNull()
		d.ranks = append(d.ranks, 0)
	}
	return d.nullCode
}

// add makes a row of v a new entry, in an empty slot, and returns its code.
func (d *dictionary) add(v *vector.Vector, row int, slot uint32) uint32 {
	switch v.Type.Class() {
	case types.StringClass:
		var head [8]byte
		if v.Type.Kind == types.Char {
			copy(head[:], unpadded(v.Strings[row]))
		} else {
			copy(head[:], v.Strings[row])
		}
		vector.Push(d.entries, v.Strings[row])
		d.ranks = append(d.ranks, binary.BigEndian.Uint64(head[:]))
	case types.PairClass:
		vector.Push(d.entries, v.Pairs[row])
		d.ranks = append(d.ranks, v.Pairs[row].Hi)
	default:
		vector.Push(d.entries, v.Floats[row])
		d.ranks = append(d.ranks, vector.FloatRank(v.Floats[row]))
	}
	d.slots[slot] = uint64(d.hashes[row])<<32 | uint64(d.entries.Len)
	// A small table stays sparse: it is in cache anyway, and each collision is a mispredicted branch.
	if n := d.entries.Len; 2*n > len(d.slots) || 16*n > len(d.slots) && len(d.slots) < cachedSlots {
		d.grow()
	}
	return uint32(d.entries.Len - 1)
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots = make([]uint64, 2*len(old))
	mask := uint64(len(d.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for d.slots[at] != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = slot
	}
}

// outermost returns a few of the entries that codes use, among them the least and the greatest.
// The codes are all below limit.
func (d *dictionary) outermost(codes []uint32, limit int) *vector.Vector {
	// Bytes are marked, because setting bits in one word makes each store wait for the last.
	seen := vector.Resize(d.seen, limit)
	clear(seen)
	for _, code := range codes {
		seen[code] = 1
	}
	d.seen, d.usedMask = seen, vector.Resize(d.usedMask, vector.Words(limit))
	kernel.Between(d.usedMask, seen, 1, 1)
	d.everUsed = append(d.everUsed, make(vector.Bitmap, max(0, len(d.usedMask)-len(d.everUsed)))...)
	d.everUsed.Or(d.usedMask)
	if int(d.nullCode) < limit {
		d.usedMask.Unset(int(d.nullCode))
	}
	d.used.Set(d.usedMask)

	lowest, highest := uint64(math.MaxUint64), uint64(0)
	for _, code := range d.used.Rows() {
		lowest, highest = min(lowest, d.ranks[code]), max(highest, d.ranks[code])
	}
	d.indexes = d.indexes[:0]
	for _, code := range d.used.Rows() {
		if d.ranks[code] == lowest || d.ranks[code] == highest {
			d.indexes = append(d.indexes, code)
		}
	}
	d.flat.Gather(d.entries, d.indexes)
	return &d.flat
}
