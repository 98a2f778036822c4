package exec

import (
	"errors"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A table that is roughly in the order of a group key is grouped one range of that key at a time. A range skips
// the blocks of the others, its groups fit in a cache, and nothing is merged.
const (
	blocksPerRange = 8
	minKeyRanges   = 4
	maxKeyRanges   = 256 // each looks at the bounds of all blocks
	maxReadsPer100 = 150 // blocks are read by each range that they reach into
	minBlockGroups = 512 // with fewer, starting afresh for each range costs more than it saves
)

// aggregateInRanges makes a morsel of each range, if that pays. The input has so many morsels.
func (r *run) aggregateInRanges(n *plan.Aggregate, morsels int) (_ stream, ok bool) {
	if r.inRange || morsels*blocksPerMorsel < minKeyRanges*blocksPerRange || !plan.OnlyScans(n.Input) {
		return stream{}, false
	}
	for _, key := range n.Groups {
		scan, column := scanBehind(n.Input, key.Expr)
		if scan == nil || column.Type.Class() != types.IntClass {
			continue
		}
		if starts := r.rangeStarts(scan, column, morsels*blocksPerMorsel); starts != nil {
			if !r.hasManyGroups(n) {
				break
			}
			r.Profile.note(n, "key_ranges=%d", len(starts))
			return r.rangesOf(n, scan, column, starts), true
		}
	}
	return stream{}, false
}

// rangeStarts returns where each range of a column begins, or nil if its blocks overlap too much or the scan
// wants too few of them. What cannot be read is for the scan to report.
func (r *run) rangeStarts(scan *plan.Scan, column expr.Column, wantedBlocks int) []int64 {
	parts, _ := r.Source.Parts(scan.Table)
	stored := scan.Read[expr.Position(scan.Columns(), column.ID)].Stored
	var lows, highs []int64
	blocks := 0
	for _, part := range parts {
		blocks += blocksIn(part)
		lowest, highest, err := part.Bounds(stored)
		for i := 0; err == nil && lowest != nil && i < lowest.Len; i++ {
			if !lowest.IsNull(i) && !highest.IsNull(i) {
				lows, highs = append(lows, lowest.Ints[i]), append(highs, highest.Ints[i])
			}
		}
	}
	// In order, few blocks reach into the next but one. Most unordered tables end here, before anything is sorted.
	overlaps := 0
	for i := 2; i < len(lows); i++ {
		if lows[i] <= highs[i-2] && lows[i-2] <= highs[i] {
			overlaps++
		}
	}
	if 8*wantedBlocks < blocks || 10*overlaps > 9*len(lows) {
		return nil
	}
	sorted := slices.Sorted(slices.Values(lows))
	for step := max(blocksPerRange, blocks/maxKeyRanges); step*minKeyRanges <= len(sorted); step *= 2 {
		starts := []int64{math.MinInt64}
		for i := step; i < len(sorted); i += step {
			starts = append(starts, sorted[i])
		}
		starts = slices.Compact(starts)
		rangeOf := func(x int64) int { return sort.Search(len(starts), func(i int) bool { return starts[i] > x }) }
		reads := (blocks - len(lows)) * len(starts)
		for i, low := range lows {
			reads += rangeOf(highs[i]) - rangeOf(low) + 1
		}
		if 100*reads <= maxReadsPer100*blocks && len(starts) >= minKeyRanges {
			return starts
		}
	}
	return nil
}

var errSampled = errors.New("one batch is enough")

// hasManyGroups tries the keys on a batch from the middle of the input.
func (r *run) hasManyGroups(n *plan.Aggregate) (many bool) {
	quiet := *r
	quiet.Profile = nil
	keys := &plan.Project{Input: n.Input, Outputs: n.Groups}
	s, err := quiet.project(keys)
	if err != nil || !plan.OnlyScans(keys) {
		return false
	}
	read, err := s.open()
	return err == nil && errors.Is(read(s.morsels/2, func(b *vector.Batch) error {
		groups := hashtable.New(b.Types())
		groups.Insert(b, make([]uint32, b.Len))
		many = groups.Len() >= minBlockGroups
		return errSampled
	}), errSampled) && many
}

// rangesOf groups each range on one worker. One more morsel takes the rows whose key is NULL.
func (r *run) rangesOf(n *plan.Aggregate, scan *plan.Scan, column expr.Column, starts []int64) stream {
	return stream{morsels: len(starts) + 1, open: func() (reader, error) {
		return func(i int, emit sink) error {
			terms := []*expr.Expr{expr.NewPredicate(expr.IsNull, column.Ref())}
			if i+1 < len(starts) {
				terms = within(column, []stretch{{starts[i], starts[i+1] - 1}})
			} else if i < len(starts) {
				terms = within(column, []stretch{{starts[i], math.MaxInt64}})
			}
			inner := r.nested(1)
			inner.openAccount()
			defer inner.account.Close()
			inner.inRange, inner.joinFilters = true, map[*plan.Scan][]*joinFilter{}
			maps.Copy(inner.joinFilters, r.joinFilters)
			inner.joinFilters[scan] = append(slices.Clip(r.joinFilters[scan]), &joinFilter{column: column, bounds: terms})
			groups, err := inner.aggregate(n)
			if err != nil {
				return err
			}
			return inner.inOrder(groups, emit)
		}, nil
	}}
}
