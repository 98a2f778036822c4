package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/vector"
)

type blockBits [vector.BlockRows / 64]uint64

// deletions is a set of row numbers that is copied on write, one block at a time.
type deletions struct {
	blocks []*blockBits // nil, or missing, where a block has none
	owned  []bool       // the blocks that no copy shares; nil if the slice of blocks is shared too
	count  int
}

// share returns a copy. Later additions to either leave the other alone.
func (d *deletions) share() deletions {
	d.owned = nil
	return *d
}

func (d *deletions) block(b int) *blockBits {
	if b < len(d.blocks) {
		return d.blocks[b]
	}
	return nil
}

func (d *deletions) has(row uint32) bool {
	bits := d.block(int(row / vector.BlockRows))
	return bits != nil && vector.Bitmap(bits[:]).Get(int(row%vector.BlockRows))
}

// add reports whether the row is new to the set.
func (d *deletions) add(row uint32) bool {
	if d.has(row) {
		return false
	}
	b := int(row / vector.BlockRows)
	if b >= len(d.owned) || !d.owned[b] {
		d.own(b)
	}
	vector.Bitmap(d.blocks[b][:]).Set(int(row % vector.BlockRows))
	d.count++
	return true
}

func (d *deletions) own(b int) {
	if d.owned == nil {
		d.blocks, d.owned = slices.Clone(d.blocks), make([]bool, len(d.blocks))
	}
	for len(d.blocks) <= b {
		d.blocks, d.owned = append(d.blocks, nil), append(d.owned, false)
	}
	bits := new(blockBits)
	if d.blocks[b] != nil {
		*bits = *d.blocks[b]
	}
	d.blocks[b], d.owned[b] = bits, true
}
