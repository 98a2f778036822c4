package table

const (
	mergeWidth  = 4  // the fewest segments that are worth merging in the background
	crowdWidth  = 32 // so many are worth merging whatever their sizes
	deadPercent = 30 // a segment with more deleted rows is worth rewriting

	swarmWidth = 128 // so many are worth merging whatever their ages
)

// A Size limits a segment that is made by merging.
type Size struct {
	Rows  int
	Bytes int64
}

// Compactions returns runs of neighbouring segments that are each worth rewriting as one of at most the
// given size. Only neighbours merge, so that rows keep their order of arrival.
func (v *Version) Compactions(limit Size) [][]*Part {
	usable := func(p *Part) bool {
		return p.file != nil && (!p.file.damaged.Load() || p.LiveRows() == 0) && !v.ageOf(p).expiring
	}
	return v.runs(limit, usable, func(run []*Part, live, largest int) bool {
		if len(run) == 1 {
			return 100*run[0].deleted.count > deadPercent*run[0].rows
		}
		// A merge at least doubles the segment of every row in it, which bounds how often a row is copied.
		return len(run) >= mergeWidth && 2*largest <= live || len(run) >= crowdWidth
	})
}

// Vacuums is Compactions without regard to cost: it leaves no deleted row or dropped column, and as few
// segments as it can.
func (v *Version) Vacuums(limit Size) [][]*Part {
	usable := func(p *Part) bool { return p.file != nil }
	return v.runs(limit, usable, func(run []*Part, _, _ int) bool {
		return len(run) > 1 || run[0].deleted.count > 0 || run[0].holdsDropped()
	})
}

// Outcasts returns runs that hold all the segments which Disinherit has met.
func (v *Version) Outcasts(limit Size) [][]*Part {
	return v.runs(limit, (*Part).isOutcast, func([]*Part, int, int) bool { return true })
}

// runs picks, from oldest to newest, the longest runs of usable parts that fit one segment and are worthwhile.
// It keeps ages apart, so that each can expire as whole segments.
func (v *Version) runs(limit Size, usable func(*Part) bool, worthwhile func(run []*Part, live, largest int) bool) [][]*Part {
	var runs [][]*Part
	periods, isUsable := make([]int64, len(v.parts)), make([]bool, len(v.parts))
	for i, p := range v.parts {
		periods[i], isUsable[i] = v.ageOf(p).period, usable(p)
	}
	for from := 0; from < len(v.parts); {
		var best []*Part
		var live, largest int
		var bytes int64
		var mixed bool
		for to := from; to < len(v.parts) && isUsable[to]; to++ {
			p := v.parts[to]
			live, largest = live+p.LiveRows(), max(largest, p.LiveRows())
			bytes += p.file.size() * int64(p.LiveRows()) / int64(p.rows)
			if to > from && (live > limit.Rows || bytes > min(limit.Bytes, partBytes)) {
				break
			}
			mixed = mixed || periods[to] != periods[from]
			if run := v.parts[from : to+1]; (!mixed || len(run) >= swarmWidth) && worthwhile(run, live, largest) {
				best = run
			}
		}
		if best != nil {
			runs = append(runs, best)
		}
		from += max(1, len(best))
	}
	return runs
}
