package hashtable

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A domain gives the values of one key column small codes, whose meaning it tries to keep from batch to batch.
type domain struct {
	meaning
	slack uint64 // codes to spare in the next window, which grow while the values keep moving
	coder *intCoder

	// The batch at hand: its codes, before offset is added.
	codes  vector.Codes
	offset uint32

	wide []uint32
	flat vector.Vector
}

// meaning says what the codes below size stand for: the entries of dict, or the values of a coder or of a window. For
// those two, the last code stands for NULL.
type meaning struct {
	size   int
	dict   *vector.Vector
	values *[]int64
	window vector.Frame
}

const (
	maxWindow = 1 << 17
	maxSlack  = 15
)

// admit prepares the codes of a column, and reports whether it has any.
func (d *domain) admit(v *vector.Vector) bool {
	d.codes, d.offset = v.Codes, 0
	switch {
	case v.Form == vector.Dict:
		d.meaning = meaning{dict: v.Dict, size: v.Dict.Len}
		return true
	case v.Form == vector.Packed && v.Frame.MaxCode < maxWindow && v.Codes.Width < 8:
		d.admitFrame(v.Frame)
	case v.Type.Class() == types.IntClass:
		if d.coder == nil {
			d.coder = newIntCoder()
		}
		d.wide = vector.Resize(d.wide, v.Len)
		if !d.coder.encode(d.wide, v, &d.flat) {
			return false
		}
		d.meaning, d.codes = meaning{values: d.coder.byCode, size: d.coder.capacity() + 1}, vector.CodesOf(d.wide)
	default:
		return false
	}
	if v.Nulls != nil {
		d.wide = vector.Resize(d.wide, v.Len)
		d.codes.Widen(d.wide, new([8]uint32))
		null := uint32(d.size-1) - d.offset
		for row := range v.Nulls.Ones() {
			d.wide[row] = null
		}
		d.codes = vector.CodesOf(d.wide)
	}
	return true
}

// admitFrame keeps the current window if it holds the frame's values. The first window fits tightly, and later ones
// have room on both sides, since the next block's least and greatest values will differ again.
func (d *domain) admitFrame(f vector.Frame) {
	old := d.window
	if offset, ok := offsetWithin(old, f); ok {
		d.offset = offset
		return
	}
	if old.Step != 0 {
		if f.MaxCode == 0 && (f.Base-old.Base)%old.Step == 0 {
			f.Step = old.Step // one value shows no step of its own
		}
		d.slack = min(2*d.slack+1, maxSlack)
		spare := f.MaxCode/4 + d.slack
		margin := spare / 3
		if base := f.Base - int64(margin)*f.Step; f.Step < 1<<40 && base <= f.Base {
			f.Base, d.offset = base, uint32(margin)
		}
		f.MaxCode += spare
	}
	d.meaning = meaning{window: f, size: int(f.MaxCode) + 2}
}

func offsetWithin(window, f vector.Frame) (offset uint32, ok bool) {
	if window.Step == 0 || window.Exp != f.Exp || f.Base < window.Base || f.Step != window.Step && f.MaxCode > 0 {
		return 0, false
	}
	distance, step := uint64(f.Base-window.Base), uint64(window.Step)
	first := distance / step
	return uint32(first), distance%step == 0 && first <= window.MaxCode && first+f.MaxCode <= window.MaxCode
}

// decode makes v the values of codes, which it may borrow and change.
func (m meaning) decode(v *vector.Vector, t types.Type, codes []uint32) {
	null := uint32(m.size - 1)
	switch {
	case m.dict != nil:
		v.SetDict(len(codes), vector.CodesOf(codes), m.dict)
	case m.values != nil:
		v.Reset(t, len(codes))
		for row, code := range codes {
			if code == null {
				v.SetNull(row)
			} else {
				v.Ints[row] = (*m.values)[code]
			}
		}
	default:
		v.SetPacked(t, len(codes), vector.CodesOf(codes), m.window, nil)
		v.Frame.MaxCode = 0 // the window's own may be past the greatest integer
		for row, code := range codes {
			if code == null {
				codes[row] = 0
				v.SetNull(row)
			}
			v.Frame.MaxCode = max(v.Frame.MaxCode, uint64(codes[row]))
		}
	}
}
