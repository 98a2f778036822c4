package exec

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

const blocksPerMorsel = 4

func (r *run) scan(n *plan.Scan) (stream, error) {
	parts, err := r.Source.Parts(n.Table)
	if err != nil {
		return stream{}, err
	}
	columns := n.Scanned()
	filters := foldedFilters(n, r.Env)
	for _, f := range r.joinFilters[n] {
		filters = append(filters, f.bounds...)
	}
	slices.SortStableFunc(filters, func(a, b *expr.Expr) int { return filterCost(a) - filterCost(b) })
	portions, filters, err := r.narrowScan(n, parts, columns, filters)
	if err != nil {
		return stream{}, err
	}
	ranked := r.cutoff != nil && r.cutoff.scan == n
	if ranked {
		if err := r.cutoff.rank(portions); err != nil {
			return stream{}, err
		}
	}
	var begun atomic.Int64
	steps, blocks := stepsOf(portions)
	total := 0
	for _, part := range parts {
		total += blocksIn(part)
	}
	if !r.inRange {
		r.Profile.noteBlocks(n, blocks, total)
	}
	return stream{morsels: (len(steps) + blocksPerMorsel - 1) / blocksPerMorsel, open: func() (reader, error) {
		s, err := r.newScanner(n, columns, filters)
		return func(morsel int, emit sink) error {
			if ranked { // every worker takes the best that is left
				morsel = int(begun.Add(1)) - 1
			}
			from := morsel * blocksPerMorsel
			for _, step := range steps[from:min(from+blocksPerMorsel, len(steps))] {
				if err := s.scan(step, emit); err != nil {
					return err
				}
			}
			return nil
		}, err
	}}, nil
}

// foldedFilters returns the terms of a scan's filters, with this run's parameters as constants.
func foldedFilters(n *plan.Scan, env *expr.Env) (terms []*expr.Expr) {
	for _, filter := range n.Filters {
		terms = append(terms, expr.Conjuncts(expr.Fold(filter, env))...)
	}
	return terms
}

// narrowScan returns what is left to look at after blocks' bounds, keys, indexes and digest ranges, and the filters
// that must still run on it.
func (r *run) narrowScan(n *plan.Scan, parts []plan.Part, columns []plan.ScanColumn, filters []*expr.Expr) ([]*portion, []*expr.Expr, error) {
	byDigest, filters := digestSearch(parts, columns, filters)
	portions, err := portionsOf(parts, columns, filters)
	if err != nil {
		return nil, nil, err
	}
	keyColumns, err := r.narrowByKey(n, portions, columns, filters)
	if err != nil {
		return nil, nil, err
	}
	if keyColumns > 0 {
		r.Profile.note(n, "key_columns=%d", keyColumns)
	}
	indexes, err := r.narrowByIndexes(n, portions, columns, filters, byDigest.share())
	if err != nil {
		return nil, nil, err
	}
	if len(indexes) > 0 {
		r.Profile.note(n, "index=%s", strings.Join(indexes, ","))
	}
	if byDigest != nil {
		r.Profile.note(n, "ranges=%d", len(byDigest.ranges))
		err = r.narrowByDigest(n, portions, byDigest)
	}
	return portions, filters, err
}

// filterCost puts the tests that run on stored codes before those that call functions.
func filterCost(e *expr.Expr) int {
	if e.Contains(func(n *expr.Expr) bool { return n.Op == expr.Call }) {
		return 1
	}
	return 0
}

// testsStamp reports whether a filter only compares the time at which a row was written.
func testsStamp(e *expr.Expr, columns []plan.ScanColumn) bool {
	read := e.Columns()
	return len(read) == 1 && readsStored(read[0].Ref(), catalog.WrittenAtColumn, columns) && filterCost(e) == 0
}
