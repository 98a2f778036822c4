package feed

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Request is what a Reader asks of one shard. It and its answers are plain data, as the shard may be on another node.
type Request struct {
	Feed  catalog.TableID
	From  string // Earliest or Now; if empty, At
	At    Mark
	Until uint64 // the last commit to read
	Reach int    // the most events to take
}

// An Outlook is where a request stands in a shard.
type Outlook struct {
	At       Mark
	Next     *Mark  // or nil
	Sequence uint64 // of the snapshot
}

// A Run is events that follow each other in one shard.
type Run struct {
	Events []Event
	Rows   *vector.Batch
	Cut    bool // for its bytes
}

// pending are the next events for a request: rows of one part.
type pending struct {
	*events
	at    Mark
	first place
	count int
}

func pendingOf(snapshot *shard.Snapshot, q Request) (p pending, err error) {
	if p.events, err = eventsOf(snapshot, q.Feed); err != nil {
		return p, err
	}
	switch p.at = q.At; q.From {
	case Earliest:
		p.at = p.expired
	case Now:
		p.at = p.newest()
	}
	if p.first, err = p.after(p.at); err != nil {
		return p, err
	}
	end := place{part: len(p.parts)}
	if q.Until < p.sequence {
		end = p.search(func(m Mark) bool { return m.Sequence > q.Until })
	}
	if p.first.part < end.part {
		p.count = p.parts[p.first.part].Rows() - p.first.row
	} else if p.first.part == end.part {
		p.count = max(0, end.row-p.first.row)
	}
	return p, p.err
}

// Look checks a request's mark, and finds the event after it.
func Look(snapshot *shard.Snapshot, q Request) (Outlook, error) {
	p, err := pendingOf(snapshot, q)
	if err != nil {
		return Outlook{}, err
	}
	outlook := Outlook{At: p.at, Sequence: p.sequence}
	if p.count > 0 {
		outlook.Next = new(p.mark(p.first))
	}
	return outlook, p.err
}

// Take copies the next events, as many as fit in a page.
func Take(snapshot *shard.Snapshot, q Request) (run Run, _ error) {
	p, err := pendingOf(snapshot, q)
	if err != nil || p.count == 0 {
		return run, err
	}
	columns := append(slices.Clone(markColumns), catalog.FeedKindColumn)
	own, tables := len(columns), snapshot.Catalog()
	for _, c := range tables.Table(tables.Table(q.Feed).Owner).StoredColumns() {
		columns = append(columns, catalog.FeedColumn(c.ID))
	}
	rows := make([]uint32, min(p.count, q.Reach))
	for i := range rows {
		rows[i] = uint32(p.first.row + i)
	}
	var all, values vector.Batch
	if err := gather(&all, p.parts[p.first.part], rows, columns); err != nil {
		return run, err
	}
	run.Events = make([]Event, fitting(&all))
	for i := range run.Events {
		run.Events[i] = Event{Kind(all.Cols[own-1].Ints[i]), markAt(&all, i)}
	}
	values.Slice(&vector.Batch{Len: all.Len, Cols: all.Cols[own:]}, 0, len(run.Events))
	run.Rows, run.Cut = values.Clone(), len(run.Events) < len(rows)
	return run, nil
}

// fitting returns how many of the rows, which are Flat, go into a page.
func fitting(rows *vector.Batch) int {
	n := 0
	for bytes := 0; n < rows.Len && bytes < pageBytes; n++ {
		for _, v := range rows.Cols {
			if len(v.Strings) > 0 {
				bytes += len(v.Strings[n])
			}
		}
	}
	return n
}
