package feed

import (
	"cmp"
	"sort"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// markColumns hold a mark's fields.
var markColumns = []catalog.ColumnID{catalog.BatchColumn, catalog.OrdinalColumn, catalog.WrittenAtColumn}

func markAt(marks *vector.Batch, row int) Mark {
	return Mark{uint64(marks.Cols[0].Ints[row]), uint64(marks.Cols[1].Ints[row]), marks.Cols[2].Ints[row]}
}

// events are one shard's share of a feed, in a snapshot. They lie in the order of their marks, which flushes and
// compactions keep. The only deleted rows are the expired ones at the start.
type events struct {
	parts    []*table.Part
	expired  Mark   // the last that has gone
	sequence uint64 // of the snapshot

	scratch vector.Batch
	err     error // of the first read that failed; later ones give the zero mark
}

// A place is where an event lies. The end is row 0 of the part after the last.
type place struct{ part, row int }

func eventsOf(snapshot *shard.Snapshot, feed catalog.TableID) (*events, error) {
	parts, err := snapshot.Parts(feed)
	if err != nil {
		return nil, err
	}
	expired := snapshot.Expired(feed)
	return &events{parts: parts, expired: Mark{Sequence: expired.Sequence, Time: expired.Time}, sequence: snapshot.Sequence()}, nil
}

func (e *events) mark(at place) Mark {
	if e.err == nil {
		e.err = gather(&e.scratch, e.parts[at.part], []uint32{uint32(at.row)}, markColumns)
	}
	if e.err != nil {
		return Mark{}
	}
	return markAt(&e.scratch, 0)
}

func (e *events) lastOf(part int) Mark { return e.mark(place{part, e.parts[part].Rows() - 1}) }

// newest returns the mark of the last event that there ever was.
func (e *events) newest() Mark {
	if len(e.parts) > 0 {
		if last := e.lastOf(len(e.parts) - 1); last.compare(e.expired) > 0 {
			return last
		}
	}
	return e.expired
}

// search returns the place of the first event whose mark is wanted. All later ones must be wanted too.
func (e *events) search(wanted func(Mark) bool) place {
	part := sort.Search(len(e.parts), func(i int) bool { return wanted(e.lastOf(i)) })
	if part == len(e.parts) {
		return place{part: part}
	}
	return place{part, sort.Search(e.parts[part].Rows(), func(row int) bool { return wanted(e.mark(place{part, row})) })}
}

// after returns the place of the event that follows a mark, or says why that cannot be known.
func (e *events) after(m Mark) (place, error) {
	switch {
	case m.Sequence > e.sequence:
		return place{}, errFuture
	case m.compare(e.expired) < 0:
		return place{}, errExpired
	}
	next := e.search(func(other Mark) bool { return other.compare(m) > 0 })
	switch {
	case m == e.expired:
	case next.row > 0 && e.mark(place{next.part, next.row - 1}) == m:
	case next.row == 0 && next.part > 0 && e.lastOf(next.part-1) == m:
	default:
		return place{}, cmp.Or(e.err, error(errDiverged))
	}
	return next, e.err
}
