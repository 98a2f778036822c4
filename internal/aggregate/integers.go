package aggregate

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// coded is integers as the kernels take them: base + code*step, between lo and hi. Flat ones are their own codes.
type coded struct {
	codes              vector.Codes
	base, step, lo, hi int64
}

// codedOf decodes v into scratch only if it has a dictionary, or if it is constant and there are several groups.
func codedOf(v, scratch *vector.Vector, to Groups) coded {
	if f := v.Frame; v.Form == vector.Packed && (v.Codes.Width > 0 || to.IDs == nil) {
		return coded{v.Codes, f.Base, f.Step, f.Base, f.Value(f.MaxCode)}
	}
	xs := v.Flat(scratch).Ints
	lo, hi := kernel.MinMaxInt(xs)
	return coded{vector.CodesOf(vector.Cast[uint64](xs)), 0, 1, lo, hi}
}

func (c *coded) at(row int) int64 { return c.base + int64(c.codes.At(row))*c.step }

// digits lets an accumulator of floats or numerics hand Packed batches to one of integers, which never decodes
// them. That one holds a single scale at a time.
type digits struct {
	inUse bool
	scale uint8
	view  [1]*vector.Vector
}

// accept reports whether v can go to the integers. To change their scale it first calls settle, which moves them to
// the owner's own groups and so is worthwhile only if those are few.
func (d *digits) accept(v *vector.Vector, groups int, settle func()) bool {
	if v.Form != vector.Packed {
		return false
	}
	if d.inUse && v.Frame.Exp != d.scale {
		if groups > v.Len {
			return false
		}
		settle()
	}
	if d.view[0] == nil {
		d.view[0] = new(vector.Vector)
	}
	d.inUse, d.scale = true, v.Frame.Exp
	d.view[0].SetPacked(types.Int8.Type(), v.Len, v.Codes, v.Frame, nil)
	return true
}

// adopt reports whether the integers have the given scale, which they take on if there are none yet.
func (d *digits) adopt(scale int) bool {
	if !d.inUse && scale <= math.MaxUint8 {
		d.inUse, d.scale = true, uint8(scale)
	}
	return d.inUse && scale == int(d.scale)
}

// args returns the integers of the vector that was last accepted.
func (d *digits) args() []*vector.Vector { return d.view[:] }

// worthAside reports whether a batch is large enough for a quicker method that keeps a second state for each group.
// Smaller ones are also added in PostgreSQL's way, to the last digit.
func worthAside(rows, groups int) bool { return rows >= 512 && groups <= 32*rows }
