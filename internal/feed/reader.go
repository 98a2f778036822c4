package feed

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// Where a Reader can start, other than at a position.
const (
	Earliest = "earliest" // before the oldest event that is kept
	Now      = "now"      // after the newest
)

// A page ends at whichever of these comes first, but holds at least one event.
const (
	pageEvents = 2048
	pageBytes  = 1 << 20 // of strings
)

// Shards are those of a database at one moment, wherever they are held.
type Shards interface {
	Catalog() *catalog.Catalog
	Count() int
	// Look and Take call this package's functions of those names: the first on every shard, with a request for each.
	Look(requests []Request) ([]Outlook, error)
	Take(shard int, request Request) (Run, error)
}

// A Reader goes through one table's feed. Its methods use their Shards only until they return, and are called under
// sqlerr.Guard. It is for one goroutine at a time.
type Reader struct {
	at    position
	until []uint64 // by shard, the last commit to read
	reach int      // how many events to decode for the next page, so that few are decoded in vain where they are large
}

// Open starts a Reader at Earliest, Now or a position. Unless it follows, it ends where the shards do.
//
// A position that is malformed fails with 22023, and one that cannot be served with 72000.
func Open(shards Shards, def *catalog.Table, from string, follow bool) (*Reader, error) {
	r, feed := &Reader{reach: pageEvents}, shards.Catalog().Hidden(def.ID, catalog.Feed)
	var err error
	switch {
	case from != Earliest && from != Now:
		if r.at, err = parsePosition(from); err != nil {
			return nil, err
		}
		if from = ""; feed == nil || feed.ID != r.at.feed || len(r.at.marks) != shards.Count() {
			return nil, errOtherFeed
		}
	case feed == nil:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %q keeps no changes", def.Name).
			WithHint("Give it a feed with ALTER TABLE ... SET (changes = '1 day').")
	default:
		r.at = position{feed.ID, make([]Mark, shards.Count())}
	}
	r.until = slices.Repeat([]uint64{math.MaxUint64}, shards.Count())
	outlooks, err := shards.Look(r.requests(from))
	for i, outlook := range outlooks {
		if r.at.marks[i] = outlook.At; !follow {
			r.until[i] = outlook.Sequence
		}
	}
	return r, err
}

func (r *Reader) requests(from string) []Request {
	requests := make([]Request, len(r.at.marks))
	for i, at := range r.at.marks {
		requests[i] = Request{Feed: r.at.feed, From: from, At: at, Until: r.until[i], Reach: r.reach}
	}
	return requests
}

// Read returns the next events, all of one shard, or a page without any if the reader has caught up.
func (r *Reader) Read(shards Shards) (*Page, error) {
	feed := shards.Catalog().Table(r.at.feed)
	if feed == nil {
		return nil, errOtherFeed
	}
	p := &Page{Table: shards.Catalog().Table(feed.Owner), start: position{r.at.feed, slices.Clone(r.at.marks)}}
	requests := r.requests("")
	outlooks, err := shards.Look(requests)
	if err != nil {
		return nil, err
	}
	var oldest *Mark
	for i, outlook := range outlooks {
		if next := outlook.Next; next != nil && (oldest == nil || next.Time < oldest.Time) {
			oldest, p.shard = next, i
		}
	}
	if oldest == nil {
		return p, nil
	}
	run, err := shards.Take(p.shard, requests[p.shard])
	if err != nil || len(run.Events) == 0 {
		return p, err
	}
	if p.Events, p.Rows = run.Events, run.Rows; run.Cut {
		r.reach = len(p.Events)
	} else {
		r.reach = min(2*r.reach, pageEvents)
	}
	r.at.marks[p.shard] = p.Events[len(p.Events)-1].Mark
	return p, nil
}

// A Page is a run of events. It borrows nothing, and is for one goroutine at a time.
type Page struct {
	Table  *catalog.Table // as it is now, whatever it was when the events happened
	Events []Event
	Rows   *vector.Batch // one for each event, Flat, with the table's stored columns

	start position
	shard int
}

// Fill returns what the table's i-th column holds in rows that are older than it.
func (p *Page) Fill(i int) *vector.Vector { return table.Fill(&p.Table.Columns[i]) }

// An Event is one change.
type Event struct {
	Kind Kind
	Mark Mark
}

// Time returns that of the event's commit, in microseconds since 1970.
func (e Event) Time() int64 { return e.Mark.Time }

// HasRow reports whether the event's row has more than a key.
func (e Event) HasRow() bool { return e.Kind == Upsert }

// EndsCommit reports whether the event is the last that its commit has in its shard.
func (e Event) EndsCommit() bool { return e.Mark.Left == 0 }

// AppendPosition appends the position from which to resume after the first n events of the page.
func (p *Page) AppendPosition(dst []byte, n int) []byte {
	if n > 0 {
		own := &p.start.marks[p.shard]
		defer func(start Mark) { *own = start }(*own)
		*own = p.Events[n-1].Mark
	}
	return p.start.appendText(dst)
}
