package segment

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// Digests are uniform, so a search guesses from their values where to probe. Repeated ones can defeat that, so after
// this many guesses it halves.
const guesses = 4

// Order returns the stored order of the rows' digests, or nil if there is none, as under a hidden key.
func (s *Segment) Order() (*Order, error) {
	if err := s.checkWhole(); err != nil {
		return nil, err
	}
	return s.order()
}

// NewOrder returns an order in memory for at most MaxRows rows with the given digests.
func NewOrder(digests []int64) *Order {
	o, _ := encodeOrder(digests)
	return o
}

// Rows returns how many rows are ordered.
func (o *Order) Rows() int { return int(o.starts[len(o.starts)-1]) }

// Distinct reports whether all rows are known to have different digests, and so different keys.
func (o *Order) Distinct() bool { return o.distinct }

// A Run is the positions of an Order from From up to To.
type Run struct{ From, To int }

// RowsIn returns how many rows some runs hold.
func RowsIn(runs []Run) (rows int) {
	for _, run := range runs {
		rows += run.To - run.From
	}
	return rows
}

// A search closes in on the first position whose digest is at least the target.
type search struct {
	target       int64
	below, above float64 // about the digests on either side of the positions left
	from, to     int32
	probed       int32
	run          int32
	sets         end
}

// An end is what a search finds out about its run.
type end uint8

const (
	lowerEnd end = iota
	upperEnd
	bothEnds // of a single digest that at most one row has
)

func (o *Order) startSearch(target int64, run int, sets end) search {
	s := search{target: target, run: int32(run), sets: sets}
	switch {
	case target > o.highest:
		s.from, s.to = int32(o.Rows()), int32(o.Rows())
	case target >= o.lowest:
		bucket := o.bucket(target)
		s.from, s.to = int32(o.starts[bucket]), int32(o.starts[bucket+1])
		s.below = float64(o.lowest + int64(bucket)<<o.shift)
		s.above = s.below + float64(uint64(1)<<o.shift)
	}
	return s
}

func (s *search) aim(round int) {
	share := 0.5
	if round < guesses && s.below < s.above {
		share = min(max((float64(s.target)-s.below)/(s.above-s.below), 0), 1)
	}
	s.probed = min(s.from+int32(share*float64(s.to-s.from)), s.to-1)
}

func (s *search) learn(digest int64, run *Run) {
	switch {
	case digest == s.target && s.sets == bothEnds:
		*run, s.to = Run{int(s.probed), int(s.probed) + 1}, s.from
	case digest < s.target:
		s.from, s.below = s.probed+1, float64(digest)
	default:
		s.to, s.above = s.probed, float64(digest)
	}
}

// A Searcher finds digests in any Order, and keeps its memory from one call to the next. Its zero value is ready.
type Searcher struct {
	runs     []Run
	searches []search
	rows     []uint32
}

// Runs returns where the rows of each range lie, which is valid until the next call, and how many rows it asked
// digestsOf about. All the searches advance together, so it asks only a few times and their cache misses overlap.
func (f *Searcher) Runs(o *Order, ranges []vector.Range, digestsOf func(rows []uint32) ([]int64, error)) (_ []Run, probes int, _ error) {
	f.runs, f.searches = vector.Resize(f.runs, len(ranges)), f.searches[:0]
	clear(f.runs)
	for i, r := range ranges {
		switch {
		case r.Lowest == r.Highest && o.distinct:
			f.searches = append(f.searches, o.startSearch(r.Lowest, i, bothEnds))
		case r.Highest < o.highest:
			f.searches = append(f.searches, o.startSearch(r.Lowest, i, lowerEnd), o.startSearch(r.Highest+1, i, upperEnd))
		default:
			f.searches, f.runs[i].To = append(f.searches, o.startSearch(r.Lowest, i, lowerEnd)), o.Rows()
		}
	}
	for round := 0; f.dropFinished(); round++ {
		digests, err := digestsOf(f.aim(o, round))
		if err != nil {
			return nil, 0, err
		}
		for i := range f.searches {
			s := &f.searches[i]
			s.learn(digests[i], &f.runs[s.run])
		}
		probes += len(f.searches)
	}
	return f.runs, probes, nil
}

// dropFinished notes what the searches that are over have found, and reports whether any is left.
func (f *Searcher) dropFinished() bool {
	left := f.searches[:0]
	for i := range f.searches {
		switch s := &f.searches[i]; {
		case s.from < s.to:
			left = append(left, *s)
		case s.sets == lowerEnd:
			f.runs[s.run].From = int(s.from)
		case s.sets == upperEnd:
			f.runs[s.run].To = int(s.from)
		}
	}
	f.searches = left
	return len(left) > 0
}

// aim returns the row that each search probes next.
func (f *Searcher) aim(o *Order, round int) []uint32 {
	f.rows = vector.Resize(f.rows, len(f.searches))
	for i := range f.searches {
		f.searches[i].aim(round)
		f.rows[i] = uint32(int(f.searches[i].probed) * o.width / 64)
	}
	if round == 0 { // later probes are close by
		kernel.Prefetch(vector.Cast[uint64](o.packed), f.rows)
	}
	for i := range f.searches {
		f.rows[i] = o.Row(int(f.searches[i].probed))
	}
	return f.rows
}

// Each passes the row numbers of some runs to visit, in pieces that it may change but not keep.
func (o *Order) Each(runs []Run, visit func(rows []uint32)) {
	buffer := make([]uint32, min(RowsIn(runs), 1024))
	for _, run := range runs {
		for from := run.From; from < run.To; from += len(buffer) {
			rows := buffer[:min(len(buffer), run.To-from)]
			for i := range rows {
				rows[i] = o.Row(from + i)
			}
			visit(rows)
		}
	}
}
