package exec

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A repeatFilter drops rows that equal the row before, as those of one visit or one order often do. That is far
// cheaper than finding them in a table. Its zero value is ready.
type repeatFilter struct {
	resting int // batches to let pass unseen

	repeats, equal       vector.Bitmap // bit i is about rows i and i+1
	flat, earlier, later vector.Vector
	kept                 vector.Bitmap
	selection            vector.Selection
	out                  vector.Batch
}

const (
	leastRepeatShare = 4 // it rests unless one row in this many is a repeat
	restingBatches   = 32
)

// thin returns the rows, perhaps without some repeats. The result is valid until the next call.
func (f *repeatFilter) thin(rows *vector.Batch) *vector.Batch {
	if f.resting > 0 || rows.Len < 2 {
		f.resting--
		return rows
	}
	f.repeats = f.repeats.Filled(rows.Len - 1)
	for _, v := range rows.Cols {
		if f.keepRepeats(v.Flat(&f.flat)); leastRepeatShare*f.repeats.Count() < rows.Len {
			f.resting = restingBatches
			return rows
		}
	}
	// The last row of each run stays.
	f.kept = f.kept.Cleared(rows.Len)
	copy(f.kept, f.repeats)
	f.kept.Invert(rows.Len)
	f.selection.Set(f.kept)
	f.out.Select(rows, &f.selection)
	return &f.out
}

// keepRepeats unmarks the neighbours that differ in a Flat column, or have a NULL.
func (f *repeatFilter) keepRepeats(v *vector.Vector) {
	f.earlier.Slice(v, 0, v.Len-1)
	f.later.Slice(v, 1, v.Len)
	f.repeats.AndNot(f.earlier.Nulls)
	f.repeats.AndNot(f.later.Nulls)
	if v.Type.Class() != types.IntClass {
		vector.KeepEqual(f.repeats, &f.earlier, &f.later)
		return
	}
	f.equal = vector.Resize(f.equal, len(f.repeats))
	kernel.EqualInt(f.equal, f.earlier.Ints, f.later.Ints)
	f.repeats.And(f.equal)
}
