package window

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/vector"
)

// A Ranking is a function whose result for a row depends only on the rows before it, and never falls.
type Ranking uint8

// The rankings.
const (
	NoRanking Ranking = iota
	RowNumber
	Rank
	DenseRank
)

// Ranking returns which one f is.
func (f *Func) Ranking() Ranking {
	if f.IsAggregate() {
		return NoRanking
	}
	return find(f.Name).ranking
}

// Leaders tells, without sorting, which rows can still be among the first places of their partitions.
//
// It knows a row by its partition's number and a score. A row with a lower score comes earlier; of two with the same,
// either may.
type Leaders struct {
	places   int
	distinct bool // equal scores take one place
	dropTies bool // equal scores, but for the least and the greatest, are peers of which any may be taken

	best   []uint64 // for each partition, its lowest scores in order
	cutoff []uint64 // for each partition, the greatest score that it admits
}

// NewLeaders returns Leaders for so many places of a ranking. Exact promises that rows with the same score
// are peers, unless it is 0 or the greatest.
func NewLeaders(ranking Ranking, places int, exact bool) *Leaders {
	return &Leaders{places: places, distinct: ranking == DenseRank, dropTies: exact && ranking == RowNumber}
}

// BytesFor returns the memory that so many partitions take, with room to grow.
func (l *Leaders) BytesFor(partitions int) int64 {
	return 2 * 8 * int64(l.places+1) * int64(partitions)
}

// Grow makes room for so many partitions.
func (l *Leaders) Grow(partitions int) {
	l.best, l.cutoff = padded(l.best, partitions*l.places), padded(l.cutoff, partitions)
}

func padded(scores []uint64, n int) []uint64 {
	old := len(scores)
	if n > cap(scores) {
		scores = slices.Grow(scores, max(n-old, old))
	}
	fill(scores[old:n], math.MaxUint64)
	return scores[:n]
}

// Admit takes note of rows, and lists those that lead so far, in the memory of rows if they fit.
func (l *Leaders) Admit(rows, partitions []uint32, scores []uint64) []uint32 {
	rows = atMost(rows, partitions, scores, l.cutoff, 1)
	entered := rows[:0]
	for _, row := range rows {
		if partition, score := partitions[row], scores[row]; score <= l.cutoff[partition] {
			l.enter(int(partition), score)
			entered = append(entered, row)
		}
	}
	return slices.DeleteFunc(entered, func(row uint32) bool { return scores[row] > l.best[(int(partitions[row])+1)*l.places-1] })
}

// Remaining lists those of the admitted rows that have not been overtaken since.
func (l *Leaders) Remaining(rows, partitions []uint32, scores []uint64) []uint32 {
	if len(scores) == 0 {
		return rows[:0]
	}
	return atMost(rows, partitions, scores, l.best[l.places-1:], l.places)
}

// atMost lists the rows whose scores are within their partitions' limits. It has no branch to mispredict, so its cache
// misses overlap.
func atMost(rows, partitions []uint32, scores, limits []uint64, stride int) []uint32 {
	rows, partitions = vector.Resize(rows, len(scores)), partitions[:len(scores)]
	count := 0
	for i, score := range scores {
		rows[count] = uint32(i)
		within := 0
		if score <= limits[int(partitions[i])*stride] {
			within = 1
		}
		count += within
	}
	return rows[:count]
}

func (l *Leaders) enter(partition int, score uint64) {
	best := l.best[partition*l.places:][:l.places]
	if l.distinct && slices.Contains(best, score) {
		return
	}
	at := len(best) - 1
	for ; at > 0 && best[at-1] > score; at-- {
		best[at] = best[at-1]
	}
	best[at] = score
	last := best[len(best)-1]
	if l.dropTies && last != 0 && last != math.MaxUint64 {
		last--
	}
	l.cutoff[partition] = last
}
