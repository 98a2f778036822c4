package aggregate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A pile is one group's values, as a chain of chunks that are never moved.
type pile struct {
	words   []int64
	earlier *pile
}

// Sizes in words. Chunks are cut from slabs, and both double up to their limits.
const (
	firstChunk, largestChunk = 2, 128
	largestSlab              = 1 << 15
)

// piles keeps every integer or float of each group, and finds those at given places without sorting them all.
// The state is their bits, as a bytea.
type piles struct {
	t          types.Type
	descending bool
	groups     []pile
	slab       []int64
	held       int64 // bytes of chunks
	begun      int   // piles

	flat  vector.Vector
	ranks []int64
}

func (p *piles) Grow(groups int) { p.groups = grown(p.groups, groups) }

func (p *piles) Bytes() int64 { return bytesOf(p.groups) + p.held }

func (p *piles) Add(to Groups, args []*vector.Vector) error {
	v := args[0].Flat(&p.flat)
	words := v.Ints
	if p.t.Class() == types.FloatClass {
		words = vector.Cast[int64](v.Floats)
	}
	if to.IDs == nil {
		p.addAll(to.Sole, vector.Cast[byte](words))
		return nil
	}
	for row := 0; ; {
		if row = pileWhileRoom(p.groups, to.IDs, words, row); row == len(words) {
			return nil
		}
		p.makeRoom(to.IDs[row])
	}
}

// pileWhileRoom starts at a row, and returns the next whose chunk is full.
func pileWhileRoom(groups []pile, ids []uint32, words []int64, row int) int {
	for ids = ids[:len(words)]; uint(row) < uint(len(words)); row++ {
		top := &groups[ids[row]]
		n := len(top.words)
		if n >= cap(top.words) {
			break
		}
		top.words = top.words[:n+1]
		top.words[n] = words[row]
	}
	return row
}

func (p *piles) makeRoom(id uint32) {
	top := &p.groups[id]
	size := min(max(firstChunk, 4*cap(top.words)), largestChunk)
	if len(p.slab) < size {
		p.slab = make([]int64, min(max(largestChunk, p.held/32), largestSlab))
	}
	if top.words == nil {
		p.begun++
	} else {
		top.earlier = new(*top)
	}
	top.words, p.slab = p.slab[:0:size], p.slab[size:]
	p.held += chunkBytes(top)
}

func chunkBytes(c *pile) int64 { return bytesOf(c.words) + int64(unsafe.Sizeof(*c)) }

func (p *piles) addAll(id uint32, words []byte) {
	for top := &p.groups[id]; len(words) > 0; {
		n := len(top.words)
		copied := copy(vector.Cast[byte](top.words[n:cap(top.words)]), words)
		if top.words, words = top.words[:n+copied/8], words[copied:]; len(words) > 0 {
			p.makeRoom(id)
		}
	}
}

func (p *piles) Merge(to Groups, state []*vector.Vector) error {
	for row, words := range state[0].Strings {
		p.addAll(to.Of(row), vector.AsBytes(words))
	}
	return nil
}

// absorb puts other's chunks on top of its own.
func (p *piles) absorb(into []uint32, other *piles, from []uint32) {
	for i, id := range into {
		top := other.groups[from[i]]
		if top.words == nil {
			continue
		}
		bottom := &top
		for p.held += chunkBytes(bottom); bottom.earlier != nil; p.held += chunkBytes(bottom) {
			bottom = bottom.earlier
		}
		if p.groups[id].words != nil {
			bottom.earlier = new(p.groups[id])
		}
		p.groups[id] = top
	}
}

func (p *piles) State() ([]*vector.Vector, error) {
	state := new(vector.Vector)
	state.Reset(types.Bytea.Type(), len(p.groups))
	for id := range p.groups {
		p.gather(id)
		state.Strings[id] = state.CopyBytes(vector.Cast[byte](p.ranks))
	}
	return []*vector.Vector{state}, nil
}

// gather copies a group's words to ranks.
func (p *piles) gather(group int) {
	n := 0
	for c := &p.groups[group]; c != nil; c = c.earlier {
		n += len(c.words)
	}
	p.ranks = vector.Resize(p.ranks, n)[:0]
	for c := &p.groups[group]; c != nil; c = c.earlier {
		p.ranks = append(p.ranks, c.words...)
	}
}

// flipNegative turns the bits of a float into an integer of the same order, and back.
func flipNegative(word int64) int64 { return word ^ int64(uint64(word>>63)>>1) }

func (p *piles) open(group int) (values int, err error) {
	p.gather(group)
	if ranks := p.ranks; p.t.Class() == types.FloatClass {
		const infinity = 0x7ff << 52
		for i, word := range ranks {
			if word&math.MaxInt64 > infinity { // NaN is the greatest, whatever its sign
				word &= math.MaxInt64
			}
			ranks[i] = flipNegative(word)
		}
	}
	return len(p.ranks), nil
}

func (p *piles) pick(dst *vector.Vector, places []uint32) {
	if p.descending {
		for i, place := range places {
			places[i] = uint32(len(p.ranks)-1) - place
		}
	}
	wanted := append(make([]uint32, 0, 8), places...)
	slices.Sort(wanted)
	selectPlaces(p.ranks, 0, wanted)
	dst.Reset(p.t, len(places))
	for i, place := range places {
		if p.t.Class() == types.FloatClass {
			dst.Floats[i] = math.Float64frombits(uint64(flipNegative(p.ranks[place])))
		} else {
			dst.Ints[i] = p.ranks[place]
		}
	}
}
