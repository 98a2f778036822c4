package regex

import "math/bits"

// positions is a set of places in a stretch of text.
type positions struct {
	first int
	words []uint64
}

func (p *positions) reset(first, last int) {
	p.first, p.words = first, append(p.words[:0], make([]uint64, (last-first)/64+1)...)
}

// add returns true, so that a scan that calls it goes on.
func (p *positions) add(at int) bool {
	at -= p.first
	p.words[at>>6] |= 1 << (at & 63)
	return true
}

func (p *positions) has(at int) bool {
	at -= p.first
	return p.words[at>>6]>>(at&63)&1 != 0
}

// next returns the first place that is at least from, or -1.
func (p *positions) next(from int) int {
	for at := from - p.first; at>>6 < len(p.words); at = at&^63 + 64 {
		if rest := p.words[at>>6] >> (at & 63); rest != 0 {
			return p.first + at + bits.TrailingZeros64(rest)
		}
	}
	return -1
}
