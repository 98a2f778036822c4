package expr

import "github.com/millrace-db/millrace/internal/vector"

// A narrowing cuts a batch down to some rows, so that an expression neither spends time nor fails on the
// others. It copies only the columns that the expression reads.
type narrowing struct {
	positions []int
	selection vector.Selection
	batch     vector.Batch
}

func (c *compiler) narrowing(e *Expr) narrowing {
	var n narrowing
	for _, column := range e.Columns() {
		n.positions = append(n.positions, c.position(column))
	}
	return n
}

func (n *narrowing) apply(b *vector.Batch, rows vector.Bitmap) *vector.Batch {
	if n.selection.Set(rows); n.selection.Count == b.Len {
		return b
	}
	n.batch.Len = n.selection.Count
	ownColumns(&n.batch, b, n.positions)
	for _, position := range n.positions {
		n.batch.Cols[position].Select(b.Cols[position], &n.selection)
	}
	return &n.batch
}

// Fetching one row costs about as much as testing so many bytes of codes in a row, and so does finding the rows.
const bytesPerFetch, bytesPerSearch = 64, 4096

// pays reports whether the rows are so few that even the cheapest test is quicker on a copy of them.
func (n *narrowing) pays(b *vector.Batch, rows vector.Bitmap) bool {
	width := 0
	for _, position := range n.positions {
		switch v := b.Cols[position]; {
		case v.Form == vector.Flat:
			width += 8
		case v.Form == vector.Dict && v.Codes.Width > 1:
			width += 16 // each is looked up
		default:
			width += v.Codes.Width
		}
	}
	return b.Len*width > bytesPerSearch && rows.Count()*bytesPerFetch*len(n.positions)+bytesPerSearch < b.Len*width
}

// ownColumns gives dst the layout of src, with vectors of its own at the given positions and none elsewhere.
func ownColumns(dst, src *vector.Batch, positions []int) {
	if dst.Cols != nil {
		return
	}
	dst.Cols = make([]*vector.Vector, len(src.Cols))
	for _, position := range positions {
		dst.Cols[position] = new(vector.Vector)
	}
}

// A narrowTester runs a test with computed operands on just the rows that it is asked about.
type narrowTester struct {
	narrow narrowing
	inner  tester
	all    vector.Bitmap
	out    verdict
}

func (t *narrowTester) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	narrow := t.narrow.apply(b, rows)
	if narrow == b {
		return t.inner.test(b, rows)
	}
	t.out.yes = t.out.yes.Cleared(b.Len)
	if narrow.Len == 0 {
		return verdict{yes: t.out.yes}, nil
	}
	t.all = t.all.Filled(narrow.Len)
	v, err := t.inner.test(narrow, t.all)
	if err != nil {
		return verdict{}, err
	}
	t.spread(t.out.yes, v.yes)
	if v.unknown == nil {
		return verdict{yes: t.out.yes}, nil
	}
	t.out.unknown = t.out.unknown.Cleared(b.Len)
	t.spread(t.out.unknown, v.unknown)
	return t.out, nil
}

func (t *narrowTester) spread(wide, narrow vector.Bitmap) {
	if !narrow.Any() {
		return
	}
	rows := t.narrow.selection.Rows()
	for i := range narrow.Ones() {
		wide.Set(int(rows[i]))
	}
}
