package exec

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// Filters on a row's digest, its partition or its place in the partition become ranges, which each part finds in its
// order by digest.

const (
	lastPartition = math.MaxInt64 >> vector.PartitionShift

	// Slices are spelled out as ranges of digests up to this many. Past it the filter runs on each row.
	maxRanges = 1 << 18

	// Finding both ends of a range costs about as much as testing this many rows' digests.
	rowsPerRange = 8

	// Working out one row's digest costs about as much as listing this many rows of a range.
	rowsPerDigest = 8
)

// A digestSet is the digests that are in whole, and whose bits of vector.SliceMask are in sliced.
type digestSet struct{ whole, sliced vector.Ranges }

var allDigests = digestSet{vector.Ranges{{Highest: math.MaxInt64}}, vector.Ranges{{Highest: vector.SliceMask}}}

func (s digestSet) isSliced() bool { return !slices.Equal(s.sliced, allDigests.sliced) }

func (s digestSet) spansAll() bool { return slices.Equal(s.whole, allDigests.whole) }

func (s digestSet) intersect(other digestSet) digestSet {
	return digestSet{s.whole.Intersect(other.whole), s.sliced.Intersect(other.sliced)}
}

// ranges returns about how many ranges spelledOut gives.
func (s digestSet) ranges() (count int) {
	if !s.isSliced() {
		return len(s.whole)
	}
	for _, r := range s.whole {
		count += int(r.Highest>>vector.PartitionShift-r.Lowest>>vector.PartitionShift+1) * len(s.sliced)
	}
	return count
}

// spelledOut returns the set as ranges of whole digests.
func (s digestSet) spelledOut() vector.Ranges {
	if !s.isSliced() {
		return s.whole
	}
	all := make([]vector.Range, 0, s.ranges())
	for _, r := range s.whole {
		for partition := r.Lowest >> vector.PartitionShift; partition <= r.Highest>>vector.PartitionShift; partition++ {
			for _, slice := range s.sliced {
				first := partition << vector.PartitionShift
				all = append(all, vector.Range{Lowest: first + slice.Lowest, Highest: first + slice.Highest})
			}
		}
	}
	return vector.Merged(all).Intersect(s.whole)
}

// share returns the part of all slices that the set has.
func (s digestSet) share() (share float64) {
	for _, r := range s.sliced {
		share += float64(r.Highest-r.Lowest+1) / (vector.SliceMask + 1)
	}
	return share
}

// A search is what each part is asked for.
type search struct {
	kind   vector.DigestKind
	ranges vector.Ranges
}

// share returns the part of all rows that s finds. A nil search leaves them all.
func (s *search) share() (share float64) {
	if s == nil {
		return 1
	}
	for _, r := range s.ranges {
		share += (float64(r.Highest-r.Lowest) + 1) / (float64(s.mask()) + 1)
	}
	return share
}

func (s *search) mask() int64 {
	if s.kind.Sliced {
		return vector.SliceMask
	}
	return math.MaxInt64
}

// digestSearch returns the search that the filters ask for, or nil, and the filters that it does not settle.
func digestSearch(parts []plan.Part, columns []plan.ScanColumn, filters []*expr.Expr) (*search, []*expr.Expr) {
	if !slices.ContainsFunc(columns, isDigestColumn) || len(parts) == 0 || !allStored(parts) {
		return nil, filters
	}
	set, rest := allDigests, []*expr.Expr(nil)
	for _, filter := range filters {
		some, exact := digestsPassing(filter, columns)
		if set = set.intersect(some); !exact {
			rest = append(rest, filter)
		}
	}
	rows := 0
	for _, part := range parts {
		rows += part.Rows()
	}
	bySlice := &search{vector.DigestKind{Sliced: true}, set.sliced}
	switch {
	case set.spansAll() && !set.isSliced():
		return nil, rest
	case set.spansAll():
		return bySlice, rest
	case set.isSliced() && (set.ranges() > maxRanges || float64(set.ranges()*rowsPerRange*len(parts)) > set.share()*float64(rows)):
		return bySlice, filters
	}
	return &search{ranges: set.spelledOut()}, rest
}

func isDigestColumn(c plan.ScanColumn) bool {
	return c.Stored == catalog.DigestColumn || c.Stored == catalog.PartitionColumn
}

func allStored(parts []plan.Part) bool {
	return !slices.ContainsFunc(parts, func(part plan.Part) bool {
		_, ok := part.(plan.Stored)
		return !ok
	})
}

// digestsPassing returns digests outside of which e is true for no row, and whether it is true for all rows inside.
func digestsPassing(e *expr.Expr, columns []plan.ScanColumn) (set digestSet, exact bool) {
	switch {
	case e.Op == expr.And:
		set, exact = allDigests, true
		for _, term := range e.Args {
			some, settled := digestsPassing(term, columns)
			set, exact = set.intersect(some), exact && settled
		}
		return set, exact
	case e.Op == expr.Or:
		return digestsPassingAny(e.Args, columns)
	case e.Op.IsComparison() && e.Args[0].Op == expr.Const:
		return digestsComparing(e.Op.Mirrored(), e.Args[1], e.Args[:1], columns)
	case e.Op.IsComparison():
		return digestsComparing(e.Op, e.Args[0], e.Args[1:], columns)
	}
	if tested, values := equalsAny(e); tested != nil {
		return digestsComparing(expr.Eq, tested, values, columns)
	}
	return allDigests, false
}

func digestsPassingAny(terms []*expr.Expr, columns []plan.ScanColumn) (_ digestSet, exact bool) {
	sets, ranges, onlySliced := make([]digestSet, len(terms)), 0, true
	exact = true
	for i, term := range terms {
		set, settled := digestsPassing(term, columns)
		sets[i], exact, ranges, onlySliced = set, exact && settled, ranges+set.ranges(), onlySliced && set.spansAll()
	}
	var all []vector.Range
	switch {
	case onlySliced:
		for _, set := range sets {
			all = append(all, set.sliced...)
		}
		return digestSet{allDigests.whole, vector.Merged(all)}, exact
	case ranges > maxRanges:
		return allDigests, false
	}
	for _, set := range sets {
		all = append(all, set.spelledOut()...)
	}
	return digestSet{vector.Merged(all), allDigests.sliced}, exact
}

// digestsComparing is digestsPassing for a comparison with any of some values.
func digestsComparing(op expr.Op, tested *expr.Expr, values []*expr.Expr, columns []plan.ScanColumn) (set digestSet, exact bool) {
	set = allDigests
	target, greatest, shift := &set.whole, int64(math.MaxInt64), 0
	switch {
	case readsStored(tested, catalog.DigestColumn, columns):
	case readsStored(tested, catalog.PartitionColumn, columns):
		greatest, shift = lastPartition, vector.PartitionShift
	case isSlice(tested, columns):
		target, greatest = &set.sliced, vector.SliceMask
	default:
		return allDigests, false
	}
	var ranges []vector.Range
	add := func(lowest, highest int64) {
		if lowest, highest = max(lowest, 0), min(highest, greatest); lowest <= highest {
			ranges = append(ranges, vector.Range{Lowest: lowest << shift, Highest: highest<<shift | (1<<shift - 1)})
		}
	}
	for _, value := range values {
		if value.Op != expr.Const || !value.Type.Kind.IsInteger() {
			return allDigests, false
		}
		if value.Value.IsNull(0) {
			continue
		}
		x := value.Value.Ints[0]
		if (op == expr.Lt || op == expr.Le || op == expr.Ne) && x > 0 {
			add(0, x-1)
		}
		if op == expr.Le || op == expr.Eq || op == expr.Ge {
			add(x, x)
		}
		if (op == expr.Gt || op == expr.Ge || op == expr.Ne) && x < greatest {
			add(x+1, greatest)
		}
	}
	*target = vector.Merged(ranges)
	return set, true
}

// readsStored reports whether e is just the given column of the table.
func readsStored(e *expr.Expr, stored catalog.ColumnID, columns []plan.ScanColumn) bool {
	e = e.Bare()
	return e.Op == expr.Ref && slices.ContainsFunc(columns, func(c plan.ScanColumn) bool {
		return c.Column.ID == e.Column.ID && c.Stored == stored
	})
}

func isSlice(e *expr.Expr, columns []plan.ScanColumn) bool {
	masks := func(digest, mask *expr.Expr) bool {
		return readsStored(digest, catalog.DigestColumn, columns) &&
			mask.Op == expr.Const && !mask.Value.IsNull(0) && mask.Value.Ints[0] == vector.SliceMask
	}
	return e.Op == expr.Call && e.Func.Name == "&" && (masks(e.Args[0], e.Args[1]) || masks(e.Args[1], e.Args[0]))
}

// narrowByDigest applies the search to each portion. Where a key or an index has left far fewer rows than the search
// would find, it tests those instead.
func (r *run) narrowByDigest(n *plan.Scan, portions []*portion, s *search) error {
	var digests vector.Vector
	share := s.share()
	for _, p := range portions {
		if p.rows == nil || p.rows.Bits != nil || float64(p.rows.Count*rowsPerDigest) > share*float64(p.part.Rows()) {
			if _, err := r.search(n, p, s); err != nil {
				return err
			}
			continue
		}
		if err := p.part.(plan.Stored).Gather(catalog.DigestColumn, p.rows.List, &digests); err != nil {
			return err
		}
		kept := p.rows.List[:0]
		for i, row := range p.rows.List {
			if s.ranges.Contains(digests.Ints[i] & s.mask()) {
				kept = append(kept, row)
			}
		}
		r.Profile.examine(n, p.rows.Count-len(kept))
		p.rows.List, p.rows.Count = kept, len(kept)
	}
	return nil
}

// search leaves in a portion the rows that a search finds. It reports whether the part took the search on.
func (r *run) search(n *plan.Scan, p *portion, s *search) (bool, error) {
	rows, probes, err := p.part.(plan.Stored).Search(s.kind, s.ranges)
	if r.Profile.examine(n, probes); rows != nil {
		p.intersect(rows)
	}
	if err == nil {
		err = r.ctx.Err()
	}
	return rows != nil, err
}
