package vector

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
)

// Between writes into mask which of the n codes are in [lo, hi].
func (c Codes) Between(mask Bitmap, n int, lo, hi uint64) {
	switch c.Width {
	case 0:
		if clear(mask); lo == 0 {
			mask.Filled(n)
		}
	case 1:
		between(mask, c.Raw, lo, hi)
	case 2:
		between(mask, Cast[uint16](c.Raw), lo, hi)
	case 4:
		between(mask, Cast[uint32](c.Raw), lo, hi)
	default:
		between(mask, Cast[uint64](c.Raw), lo, hi)
	}
}

func between[T kernel.Code](mask Bitmap, codes []T, lo, hi uint64) {
	if largest := uint64(^T(0)); lo > largest {
		clear(mask)
	} else {
		kernel.Between(mask, codes, T(lo), T(min(hi, largest)))
	}
}

// Up to this many ranges, comparing wide codes with each beats looking up their bits.
const fewRanges = 3

// A CodeSet is some entries of a dictionary. It never changes.
type CodeSet struct {
	bits    Bitmap
	entries int
	edges   []uint64 // where each range begins and ends, if they are few
	many    bool
}

// NewCodeSet borrows a bitmap of so many entries.
func NewCodeSet(set Bitmap, entries int) CodeSet {
	s := CodeSet{bits: set, entries: entries}
	var carry uint64
	for w, word := range set {
		for changes := word ^ (word<<1 | carry); changes != 0; changes &= changes - 1 {
			if s.many = len(s.edges) == 2*fewRanges; s.many {
				return s
			}
			s.edges = append(s.edges, uint64(64*w+bits.TrailingZeros64(changes)))
		}
		carry = word >> 63
	}
	if carry != 0 {
		s.edges = append(s.edges, uint64(entries))
	}
	return s
}

// IsEmpty reports whether no entry is in the set.
func (s *CodeSet) IsEmpty() bool { return len(s.edges) == 0 }

// Mark writes into mask which of n codes are in the set.
func (s *CodeSet) Mark(mask Bitmap, codes Codes, n int, scratch *Bitmap) {
	edges := s.edges
	if s.many || codes.Width == 1 && len(edges) > 2 {
		codes.Member(mask, n, s.bits)
		return
	}
	// A set that has both ends is one range more than its gaps.
	inverted := len(edges) > 0 && edges[0] == 0 && edges[len(edges)-1] == uint64(s.entries)
	if inverted {
		edges = edges[1 : len(edges)-1]
	}
	if len(edges) == 0 {
		clear(mask)
	} else {
		codes.Between(mask, n, edges[0], edges[1]-1)
	}
	for i := 2; i < len(edges); i += 2 {
		*scratch = Resize(*scratch, len(mask))
		codes.Between(*scratch, n, edges[i], edges[i+1]-1)
		mask.Or(*scratch)
	}
	if inverted {
		mask.Invert(n)
	}
}
