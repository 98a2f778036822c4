package vector

import "github.com/millrace-db/millrace/internal/types"

// A Batch is Len rows as columns. It may have rows but no columns, as count(*) needs none.
// The rules for borrowing a Vector hold for a Batch, and its methods do to each column what Vector's do.
type Batch struct {
	Len  int
	Cols []*Vector

	// Marked, unless it is nil, has the only rows that count. Batch's methods pass over it, and only a consumer that
	// asked for such batches gets one.
	Marked *Selection
}

// Count returns the number of rows that count.
func (b *Batch) Count() int {
	if b.Marked != nil {
		return b.Marked.Count
	}
	return b.Len
}

// NewBatch returns an empty batch to Append to.
func NewBatch(ts []types.Type) *Batch {
	b := &Batch{Cols: make([]*Vector, len(ts))}
	for i, t := range ts {
		b.Cols[i] = New(t)
	}
	return b
}

// Types returns the columns' types.
func (b *Batch) Types() []types.Type {
	ts := make([]types.Type, len(b.Cols))
	for i, col := range b.Cols {
		ts[i] = col.Type
	}
	return ts
}

// Reset makes every column n rows for the caller to fill.
func (b *Batch) Reset(n int) {
	b.Len = n
	for _, col := range b.Cols {
		col.Reset(col.Type, n)
	}
}

// Append copies all rows of src.
func (b *Batch) Append(src *Batch) {
	b.Len += src.Len
	for i, col := range b.Cols {
		col.Append(src.Cols[i])
	}
}

// AppendRows copies the given rows of src.
func (b *Batch) AppendRows(src *Batch, rows []uint32) {
	b.Len += len(rows)
	for i, col := range b.Cols {
		col.AppendRows(src.Cols[i], rows)
	}
}

// Clone returns a Flat copy that borrows nothing.
func (b *Batch) Clone() *Batch {
	clone := NewBatch(b.Types())
	clone.Append(b)
	return clone
}

// shape gives b n rows and as many columns as src.
func (b *Batch) shape(src *Batch, n int) {
	for len(b.Cols) < len(src.Cols) {
		b.Cols = append(b.Cols, new(Vector))
	}
	b.Len, b.Cols = n, b.Cols[:len(src.Cols)]
}

// Gather makes b the given rows of src.
func (b *Batch) Gather(src *Batch, rows []uint32) {
	b.shape(src, len(rows))
	for i, col := range src.Cols {
		b.Cols[i].Gather(col, rows)
	}
}

// Select makes b the selected rows of src.
func (b *Batch) Select(src *Batch, s *Selection) {
	b.shape(src, s.Count)
	for i, col := range src.Cols {
		b.Cols[i].Select(col, s)
	}
}

// Slice makes b a view of rows [from, to) of src.
func (b *Batch) Slice(src *Batch, from, to int) {
	b.shape(src, to-from)
	for i, col := range src.Cols {
		b.Cols[i].Slice(col, from, to)
	}
}

// Flatten makes b the rows of src with every column Flat.
func (b *Batch) Flatten(src *Batch) {
	b.shape(src, src.Len)
	for i, col := range src.Cols {
		b.Cols[i].View(col.Flat(b.Cols[i]))
	}
}

// Pick returns a batch that shares the columns at the given positions.
func (b *Batch) Pick(positions []int) *Batch {
	picked := &Batch{Len: b.Len, Cols: make([]*Vector, len(positions))}
	for i, position := range positions {
		picked.Cols[i] = b.Cols[position]
	}
	return picked
}

// Bytes returns the size of the memory that b owns.
func (b *Batch) Bytes() int64 {
	var total int64
	for _, col := range b.Cols {
		total += col.Bytes()
	}
	return total
}

// Hold makes b a copy of src that lasts as long as src's snapshot.
func (b *Batch) Hold(src *Batch) {
	b.shape(src, src.Len)
	for i, col := range src.Cols {
		b.Cols[i].Hold(col)
	}
}

// TextBytes returns the size of the strings and long numerics in a copy of b. That can be far more than b takes, in which rows may share one.
func (b *Batch) TextBytes() (total int64) {
	for _, col := range b.Cols {
		switch {
		case col.Type.Class() == types.DecimalClass && col.Form != Packed:
			total += int64(excessOf(col, 0, b.Len))
		case col.Type.Class() != types.StringClass:
		case col.Form == Flat:
			for _, s := range col.Strings[:b.Len] {
				total += int64(len(s))
			}
		default:
			for i := range b.Len {
				total += int64(len(col.Dict.Strings[col.Codes.At(i)]))
			}
		}
	}
	return total
}
