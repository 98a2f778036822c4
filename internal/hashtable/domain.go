package hashtable

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A domain gives the values of one key column codes below size, which keep their meaning from batch to
// batch until it says otherwise. For numbers, the last code stands for NULL.
type domain struct {
	meaning meaning
	size    int
	coder   *intCoder

	// The batch at hand: its codes, before offset is added.
	codes  vector.Codes
	offset uint32
	nulls  vector.Bitmap

	wide []uint32
	flat vector.Vector
}

// meaning says what codes stand for: the entries of dict, the values of frame, or else what the coder says.
type meaning struct {
	dict  *vector.Vector
	frame vector.Frame
}

const maxWindow = 1 << 17

// admit prepares the codes of a column, and reports whether it has any and whether their meaning changed.
func (d *domain) admit(v *vector.Vector) (ok, changed bool) {
	before, sizeBefore := d.meaning, d.size
	d.codes, d.offset, d.nulls = v.Codes, 0, v.Nulls
	switch {
	case v.Form == vector.Dict:
		d.meaning, d.size = meaning{dict: v.Dict}, v.Dict.Len
	case v.Form == vector.Packed && v.Frame.MaxCode < maxWindow && v.Codes.Width < 8:
		d.admitFrame(v.Frame)
	case v.Type.Class() == types.IntClass:
		if d.coder == nil {
			d.coder = new(intCoder)
		}
		d.wide = vector.Resize(d.wide, v.Len)
		if ok, changed = d.coder.encode(d.wide, v.Flat(&d.flat).Ints); !ok {
			return false, changed
		}
		d.meaning, d.size, d.codes = meaning{}, d.coder.capacity()+1, vector.CodesOf(d.wide)
	default:
		return false, false
	}
	return true, changed || d.meaning != before || d.size != sizeBefore
}

// admitFrame keeps the current window of values if it holds the frame's. Otherwise it opens one with room
// on both sides, since the next block's least and greatest values will differ a little.
func (d *domain) admitFrame(f vector.Frame) {
	if offset, ok := offsetWithin(d.meaning.frame, f); ok {
		d.offset = offset
		return
	}
	window := f
	window.MaxCode = 1<<bits.Len64(f.MaxCode+f.MaxCode/4+1) - 1
	margin := (window.MaxCode - f.MaxCode) / 4
	if base := f.Base - int64(margin)*f.Step; f.Step < 1<<40 && base <= f.Base {
		window.Base, d.offset = base, uint32(margin)
	}
	d.meaning, d.size = meaning{frame: window}, int(window.MaxCode)+2
}

func offsetWithin(window, f vector.Frame) (offset uint32, ok bool) {
	if window.Step == 0 || window.Exp != f.Exp || f.Base < window.Base || f.Step != window.Step && f.MaxCode > 0 {
		return 0, false
	}
	distance, step := uint64(f.Base-window.Base), uint64(window.Step)
	first := distance / step
	return uint32(first), distance%step == 0 && first <= window.MaxCode && first+f.MaxCode <= window.MaxCode
}

// combine makes the column the next digit of each row's index.
func (d *domain) combine(indexes []uint32, first bool) {
	if d.nulls != nil {
		d.wide = vector.Resize(d.wide, len(indexes))
		addDigits(d.wide, d.codes, 0, d.offset)
		for row := range d.nulls.Ones() {
			d.wide[row] = uint32(d.size - 1)
		}
		d.codes, d.offset = vector.CodesOf(d.wide), 0
	}
	radix := uint32(d.size)
	if first {
		radix = 0
	}
	addDigits(indexes, d.codes, radix, d.offset)
}

var zeros [vector.BlockRows]uint8

func addDigits(indexes []uint32, codes vector.Codes, radix, offset uint32) {
	switch codes.Width {
	case 0:
		addCodes(indexes, zeros[:len(indexes)], radix, offset)
	case 1:
		addCodes(indexes, codes.Raw, radix, offset)
	case 2:
		addCodes(indexes, vector.Cast[uint16](codes.Raw), radix, offset)
	default:
		addCodes(indexes, vector.Cast[uint32](codes.Raw), radix, offset)
	}
}

func addCodes[T kernel.Narrow](indexes []uint32, codes []T, radix, offset uint32) {
	if radix == 0 {
		kernel.Widen(indexes, codes, offset)
	} else {
		kernel.Combine(indexes, codes, radix, offset)
	}
}
