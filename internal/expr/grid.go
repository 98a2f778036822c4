package expr

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A grid is a dictionary made up for columns that have few codes: an entry for each combination of them. It serves
// Packed columns as well as several columns at once.
type grid struct {
	axes  []axis
	codes []uint32
	spare []uint32
}

const (
	maxGridColumns = 4
	maxGridEntries = 1 << 16
	rowsPerCell    = 4 // that must be met before a grid is filled, since the next block may need another

	// The values between those of a block are computed too. A longer step suggests an infinity among times.
	maxGridStep = 1 << 40
)

// An axis is the values of one column: those of dict or else of frame, and then perhaps NULL.
type axis struct {
	dict  *vector.Vector
	frame vector.Frame
	null  bool
}

func (a *axis) size() int {
	switch {
	case a.dict != nil:
		return a.dict.Len
	case a.null:
		return int(a.frame.MaxCode) + 2
	}
	return int(a.frame.MaxCode) + 1
}

// admit makes the axis cover a column, and reports whether it can and whether it had to change.
func (a *axis) admit(v *vector.Vector) (ok, changed bool) {
	before := *a
	switch f := v.Frame; {
	case v.Form == vector.Dict:
		*a = axis{dict: v.Dict}
	case v.Form != vector.Packed || v.Codes.Width == 8 || f.MaxCode >= maxGridEntries || f.Step > maxGridStep:
		return false, false
	default:
		if a.dict == nil && f.Base == a.frame.Base && f.Step == a.frame.Step && f.Exp == a.frame.Exp {
			f.MaxCode = max(f.MaxCode, a.frame.MaxCode)
		}
		*a = axis{frame: f, null: a.null || v.Nulls != nil}
	}
	return true, *a != before
}

// admit returns how many entries a grid for the columns has, or 0 if too many, and whether it is another than before.
func (g *grid) admit(b *vector.Batch, positions []int) (entries int, changed bool) {
	g.axes, entries = vector.Resize(g.axes, len(positions)), 1
	for i, position := range positions {
		ok, moved := g.axes[i].admit(b.Cols[position])
		changed = changed || moved
		if entries *= g.axes[i].size(); !ok || entries > maxGridEntries {
			return 0, changed
		}
	}
	return entries, changed
}

// entries returns each column's value in each entry. The first column changes fastest.
func (g *grid) entries(b *vector.Batch, positions []int, entries int) []*vector.Vector {
	columns, stride := make([]*vector.Vector, len(positions)), 1
	g.codes = vector.Resize(g.codes, entries)
	for i, a := range g.axes {
		values, size := a.dict, a.size()
		if values == nil {
			var all vector.Vector
			g.spare = vector.Sequence(g.spare, int(a.frame.MaxCode)+1)
			all.SetPacked(b.Cols[positions[i]].Type, len(g.spare), vector.CodesOf(g.spare), a.frame, nil)
			if values = all.Clone(); a.null {
				values.PushNull()
			}
		}
		for entry := range g.codes {
			g.codes[entry] = uint32(entry / stride % size)
		}
		columns[i], stride = new(vector.Vector), stride*size
		columns[i].Gather(values, g.codes)
	}
	return columns
}

// codesOf returns each row's entry.
func (g *grid) codesOf(b *vector.Batch, positions []int) vector.Codes {
	if first := b.Cols[positions[0]]; len(positions) == 1 && first.Nulls == nil {
		return first.Codes
	}
	g.codes = vector.Resize(g.codes, b.Len)
	clear(g.codes)
	stride := uint32(1)
	for i, position := range positions {
		v, size := b.Cols[position], uint32(g.axes[i].size())
		v.Codes.AddScaled(g.codes, stride)
		for row := range v.Nulls.Ones() {
			g.codes[row] += (size - 1 - uint32(v.Codes.At(row))) * stride
		}
		stride *= size
	}
	return vector.CodesOf(g.codes)
}

// isCostly reports whether a part of e works row by row, so that looking its result up is quicker. All else has a
// kernel for codes.
func isCostly(e *Expr) bool {
	return e.Contains(func(n *Expr) bool {
		switch {
		case n.Op == Call:
			return n.Func.Shortcut == nil
		case n.Op == In:
			return len(n.Args)-1 > tinyList
		case n.Op.IsComparison():
			return n.Args[0].Type.Class() == types.StringClass && !slices.ContainsFunc(n.Args, func(arg *Expr) bool { return arg.Op == Const })
		}
		return n.Op == Case && (len(n.Args) > 3 || !AllConst(n.Args[1:])) || n.Op == Coalesce
	})
}

// needsLiveRows reports whether a call must not be given values that no row has: it is a user's own, or its work may
// follow the size of a number, as that of repeat or factorial does.
func needsLiveRows(e *Expr) bool {
	if e.Op == Call && e.Func.Custom {
		return true
	}
	if class := e.Type.Class(); e.Op != Call || e.Func.IsCast() || class != types.StringClass && class != types.DecimalClass {
		return false
	}
	return slices.ContainsFunc(e.Args, func(arg *Expr) bool {
		return arg.Op != Const && (arg.Type.Kind.IsInteger() || arg.Type.Kind == types.Numeric)
	})
}
