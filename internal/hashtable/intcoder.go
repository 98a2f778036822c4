package hashtable

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/vector"
)

const (
	coderSlotBits = 12
	maxCoderCodes = 1 << (coderSlotBits - 1)
	coderBackoff  = 32 // batches to sit out after meeting too many values
)

// An intCoder numbers integers that are few but far apart, such as the months that date_trunc returns.
type intCoder struct {
	values  [1 << coderSlotBits]int64
	codes   [1 << coderSlotBits]uint16 // plus one; zero marks an empty slot
	byCode  *[]int64                   // another list for each set of codes
	resting int
}

func newIntCoder() *intCoder { return &intCoder{byCode: new([]int64)} }

// capacity returns a bound on the codes that seldom changes.
func (c *intCoder) capacity() int { return max(16, 1<<bits.Len(uint(len(*c.byCode)-1))) }

// encode reports whether the values were few enough.
func (c *intCoder) encode(dst []uint32, v, scratch *vector.Vector) bool {
	if c.resting > 0 {
		c.resting--
		return false
	}
	xs, hadCodes := v.Flat(scratch).Ints, len(*c.byCode) > 0
	if c.tryEncode(dst, xs) {
		return true
	}
	// Time-ordered data moves on to new values, and fits again once the old ones are gone.
	c.forget()
	if hadCodes && c.tryEncode(dst, xs) {
		return true
	}
	c.forget()
	c.resting = coderBackoff
	return false
}

func (c *intCoder) forget() {
	clear(c.codes[:])
	c.byCode = new([]int64)
}

func (c *intCoder) tryEncode(dst []uint32, xs []int64) bool {
	const mask = 1<<coderSlotBits - 1
	dst = dst[:len(xs)]
	for i, x := range xs {
		at := uint64(x) * 0x9e3779b97f4a7c15 >> (64 - coderSlotBits)
		for c.values[at] != x || c.codes[at] == 0 {
			if c.codes[at] != 0 {
				at = (at + 1) & mask
				continue
			}
			if len(*c.byCode) == maxCoderCodes {
				return false
			}
			*c.byCode = append(*c.byCode, x)
			c.values[at], c.codes[at] = x, uint16(len(*c.byCode))
		}
		dst[i] = uint32(c.codes[at]) - 1
	}
	return true
}
