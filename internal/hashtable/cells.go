package hashtable

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Cells numbers keys that come as small codes, without hashing: each column's code is one digit of a row's cell.
// Several cells may stand for one key, since the entries of a dictionary may repeat.
type Cells struct {
	types   []types.Type
	domains []domain
	adopted []meaning // what the digits stand for
}

// MinCodedRows is the least batch that is worth preparing cells for. A smaller one is quicker to hash.
const MinCodedRows = 64

// NewCells returns Cells for keys of the given types, of which there is at least one.
func NewCells(keyTypes []types.Type) *Cells {
	return &Cells{types: keyTypes, domains: make([]domain, len(keyTypes)), adopted: make([]meaning, len(keyTypes))}
}

// Admit prepares a batch. It returns how many cells that needs, or 0 if it has no codes or needs more than limit. If
// they are not the same cells as before, it can be numbered only after Adopt.
func (c *Cells) Admit(keys []*vector.Vector, limit int) (cells int, same bool) {
	cells, same = 1, true
	for i, col := range keys {
		d := &c.domains[i]
		if !d.admit(col) {
			return 0, false
		}
		if cells *= d.size; cells > limit {
			return 0, false
		}
		same = same && d.meaning == c.adopted[i]
	}
	return cells, same
}

// Adopt gives the cells the meaning that the admitted batch needs.
func (c *Cells) Adopt() {
	for i := range c.domains {
		c.adopted[i] = c.domains[i].meaning
	}
}

// MeanTheSame reports whether each adopted cell stands for the same key as that of other.
func (c *Cells) MeanTheSame(other *Cells) bool { return slices.Equal(c.adopted, other.adopted) }

// AreDistinct reports whether no two adopted cells stand for one key. Floats and some strings can be
// equal although their codes or bytes differ.
func (c *Cells) AreDistinct() bool {
	for i, m := range c.adopted {
		exact := c.types[i].Class() != types.FloatClass && !c.types[i].Kind.ComparesByKey()
		if !exact || m.dict != nil && m.dict.Len > 1 && !m.dict.Distinct {
			return false
		}
	}
	return true
}

// Sole returns the cell of all admitted rows, if their form shows that they share one.
func (c *Cells) Sole() (cell uint32, ok bool) {
	ok, stride := true, uint32(1)
	for i := range c.domains {
		d := &c.domains[i]
		cell, stride, ok = cell+d.offset*stride, stride*uint32(d.size), ok && d.codes.Width == 0
	}
	return cell, ok
}

// Number sets dst[i] to the cell of admitted row i, plus offsets[i%8].
func (c *Cells) Number(dst []uint32, offsets [8]uint32) {
	lowest, _ := c.Sole()
	for i := range offsets {
		offsets[i] += lowest
	}
	c.domains[0].codes.Widen(dst, &offsets)
	stride := uint32(c.domains[0].size)
	for i := 1; i < len(c.domains); i++ {
		d := &c.domains[i]
		d.codes.AddScaled(dst, stride)
		stride *= uint32(d.size)
	}
}

// Keys makes dst the keys of some cells that rows have had, as they were last adopted.
func (c *Cells) Keys(dst *vector.Batch, cells []uint32) {
	if dst.Len = len(cells); dst.Cols == nil {
		dst.Cols = vector.NewBatch(c.types).Cols
	}
	stride := uint32(1)
	for i, m := range c.adopted {
		v, size := dst.Cols[i], uint32(m.size)
		codes := vector.Cast[uint32](v.OwnCodes(4, len(cells)).Raw)
		if copy(codes, cells); len(c.adopted) > 1 {
			for row, cell := range cells {
				codes[row] = cell / stride % size
			}
		}
		m.decode(v, c.types[i], codes)
		stride *= size
	}
}
