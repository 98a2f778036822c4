package exec

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A joinFilter tells a scan which values of a column can find a match in a join above it. Blocks outside
// their range are skipped, and other rows dropped before their other columns are read.
type joinFilter struct {
	column  expr.Column
	bounds  []*expr.Expr      // ordinary conditions on it
	keys    *vector.Vector    // or nil
	present *hashtable.IntSet // nil if the keys' range is too wide, or has no gap
}

// A filter's bitmap may take this much, and a little more for each key.
const (
	filterBaseBits   = 1 << 23
	filterBitsPerKey = 64
)

// withJoinFilters returns a run in which the scans behind a join's integer keys know the right side's values.
func (r *run) withJoinFilters(t *joinTable) *run {
	if !t.Kind.DropsLoneLeft() || t.count == 0 {
		return r
	}
	below := *r
	below.joinFilters = map[*plan.Scan][]*joinFilter{}
	maps.Copy(below.joinFilters, r.joinFilters)
	add := func(scan *plan.Scan, f *joinFilter) {
		filters := append(slices.Clip(below.joinFilters[scan]), f)
		slices.SortStableFunc(filters, func(a, b *joinFilter) int { return cmp.Compare(a.density(), b.density()) })
		below.joinFilters[scan] = filters
	}
	for i, key := range t.Keys {
		values := t.keys.Cols[i]
		if key.NullsMatch && values.Nulls.Count() > 0 || key.Left.Type.Class() != types.IntClass {
			continue
		}
		if scan, column := scanBehind(t.Left, key.Left); scan != nil {
			add(scan, newJoinFilter(column, values))
		} else if rounded, reach := bucketReach(key.Left); rounded != nil {
			scan, column := scanBehind(t.Left, rounded)
			if stretches := stretchesOf(values.Ints, key.Left.Type.Kind, reach); scan != nil && stretches != nil {
				add(scan, &joinFilter{column: column, bounds: within(column, stretches)})
			}
		}
	}
	return &below
}

// scanBehind finds the scanned column that e repeats, provided that dropping a scanned row changes only
// rows of node in which e has that row's value or is NULL.
func scanBehind(node plan.Node, e *expr.Expr) (*plan.Scan, expr.Column) {
	e = e.Bare()
	if e.Op != expr.Ref || expr.Position(node.Columns(), e.Column.ID) < 0 {
		return nil, expr.Column{}
	}
	behindOutput := func(input plan.Node, outputs []plan.Output) (*plan.Scan, expr.Column) {
		if i := expr.Position(node.Columns(), e.Column.ID); i < len(outputs) {
			return scanBehind(input, outputs[i].Expr)
		}
		return nil, expr.Column{}
	}
	switch n := node.(type) {
	case *plan.Scan:
		return n, e.Column
	case *plan.Filter:
		return scanBehind(n.Input, e)
	case *plan.Expand:
		return scanBehind(n.Input, e)
	case *plan.Gather:
		return scanBehind(n.Input, e)
	case *plan.With:
		return scanBehind(n.Body, e)
	case *plan.Window:
		if expr.Position(n.Partition, e.Column.ID) >= 0 {
			return scanBehind(n.Input, e)
		}
	case *plan.Project:
		return behindOutput(n.Input, n.Outputs)
	case *plan.Aggregate:
		return behindOutput(n.Input, n.Groups)
	case *plan.Join:
		if scan, column := scanBehind(n.Left, e); scan != nil || n.Lateral || n.Kind == plan.Single {
			return scan, column
		}
		return scanBehind(n.Right, e)
	}
	return nil, expr.Column{}
}

// newJoinFilter may admit a few values too many: those that lie under NULLs.
func newJoinFilter(column expr.Column, keys *vector.Vector) *joinFilter {
	lowest, highest := kernel.MinMaxInt(keys.Ints)
	f := &joinFilter{column: column, bounds: within(column, []stretch{{lowest, highest}}), keys: keys}
	if f.present = hashtable.NewIntSet(keys.Ints, filterBaseBits+filterBitsPerKey*keys.Len); f.density() == 1 {
		f.present = nil
	}
	return f
}

// density guesses which part of the rows within its bounds the filter lets through.
func (f *joinFilter) density() float64 {
	if f.present == nil {
		return 1
	}
	return f.present.Density()
}

// A joinSieve applies a joinFilter's bitmap for one worker. It rests for a while when it drops few rows.
type joinSieve struct {
	*joinFilter
	position int
	resting  int
	probe    hashtable.Probe
}

const sieveRest = 32 // blocks

func (s *joinSieve) Filter(b *vector.Batch, mask vector.Bitmap) error {
	if s.resting > 0 {
		s.resting--
		return nil
	}
	before := mask.Count()
	s.present.Keep(&s.probe, mask, b.Cols[s.position])
	if mask.Count() > before-before/8 {
		s.resting = sieveRest
	}
	return nil
}
