// Package table holds one table's rows in one shard: memtables, segments, deletion bitmaps and the key index.
//
// A key has at most one live row. A write finds the row it replaces and marks it deleted, so readers never
// merge versions. No outcome depends on a clock. Nothing here does I/O beyond touching mapped segments, which callers do
// under sqlerr.Guard, and having the cache fetch remote ones: see Patience.
//
// A Table is for one goroutine at a time. The Versions that it hands out never change and are safe for any
// number of readers while writes go on; they are valid for as long as the caller keeps their Files mapped.
package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/invariant"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Stamp says which log record wrote a row.
type Stamp struct {
	Sequence uint64 `json:"sequence"`
	Time     int64  `json:"time"` // microseconds since 1970
}

// A Table is the current state of a table's rows.
type Table struct {
	*layout
	partRows int // the most rows in one memtable

	parts  []*Part   // oldest first; these are the only Parts that change
	bySlot []*Part   // the same, by the number that locations use; slot 0 and free slots are nil
	open   *memtable // takes the next inline rows; if not nil, it belongs to the last part
	live   int64

	reached int64 // see Version.Reached

	index    *index // of the parts that are indexed
	finder   finder
	inserter inserter
	resolver resolver

	lastEdit   uint64 // the sequence number of the last edit, or of the table's making; the same on every replica
	lastDelete uint64 // likewise, of the last edit that made a key vanish
	expired    Stamp  // of the newest row that Expire has removed
	lastRetire uint64 // see Version.LastRetire
	failure    error
	version    *Version // nil once it is out of date
}

// New returns an empty table as of the given sequence number. No memtable of it exceeds partRows rows.
func New(def *catalog.Table, partRows int, sequence uint64) *Table {
	return newTable(newLayout(def), partRows, sequence)
}

func newTable(l *layout, partRows int, sequence uint64) *Table {
	return &Table{
		layout: l, partRows: partRows, bySlot: []*Part{nil}, index: newIndex(), finder: finder{layout: l}, reached: types.NegInfinity,
		lastEdit: sequence, lastDelete: sequence, lastRetire: sequence,
	}
}

// Fail gives up on rows that could not be kept right, because a write to them could not be applied.
// From now on every read and write returns err.
func (t *Table) Fail(err error) {
	if t.failure == nil {
		*t = *t.patience.NewTable(t.def, t.partRows, 0)
		t.failure = err
	}
}

// Err returns why the table has failed, if it has.
func (t *Table) Err() error { return t.failure }

// Seal makes the next inline rows start a new memtable, so that the present ones can be flushed.
func (t *Table) Seal() { t.open = nil }

// Version returns the rows as they stand. It takes time for each part, not for each row.
func (t *Table) Version() *Version {
	if t.version != nil {
		return t.version
	}
	if invariant.Enabled {
		invariant.Check(t.index.len() == t.indexedRows(), "each key has exactly one live row")
	}
	parts := make([]*Part, len(t.parts))
	for i, p := range t.parts {
		parts[i] = p.freeze()
	}
	t.version = &Version{layout: t.readers, reached: t.reached, parts: parts, live: t.live, lastEdit: t.lastEdit, expired: t.expired, lastDelete: t.lastDelete, lastRetire: t.lastRetire, failure: t.failure}
	return t.version
}

// Apply carries out an edit, whatever it expects. An error would leave the rows half changed, so it fails the table.
func (t *Table) Apply(e Edit, stamp Stamp) (effect Effect, err error) {
	if t.failure != nil {
		return Effect{}, t.failure
	}
	t.version, t.lastEdit = nil, stamp.Sequence
	err = sqlerr.Guard(func() (err error) {
		if before := t.live; e.Delete {
			err = t.delete(e, stamp)
			effect.Removed = before - t.live
		} else {
			effect, err = t.upsert(e, stamp)
		}
		return err
	})
	if err != nil {
		t.Fail(err)
		return Effect{}, err
	}
	if e.Delete || e.Deletes != nil || len(e.Files) > 0 {
		t.shrinkIndex()
	}
	return effect, nil
}

func (t *Table) delete(e Edit, stamp Stamp) error {
	if err := t.prepareIndex(e); err != nil {
		return err
	}
	return t.eachKeys([]Edit{e}, func(keys *vector.Batch) error {
		found, err := t.find(keys)
		if err != nil {
			return err
		}
		for i, at := range found {
			if at != nowhere && t.forget(at, t.finder.digests[i]) {
				t.lastDelete = stamp.Sequence
			}
		}
		return nil
	})
}

func (t *Table) upsert(e Edit, stamp Stamp) (Effect, error) {
	fresh, most := t.appends(e), t.live+e.Rows()
	lim := t.timeLimit(t.reached, stamp.Time)
	if len(e.Files) > 0 {
		effect, err := t.upsertFiles(e, stamp, lim, fresh)
		effect.Removed = most - effect.Stale - effect.Expired - t.live
		return effect, err
	}
	if !fresh {
		if err := t.prepareIndex(e); err != nil {
			return Effect{}, err
		}
	}
	m, err := t.mutationsOf(e)
	if err != nil {
		return Effect{}, err
	}
	m, expired := t.withoutExpired(m, lim)
	if t.guards(e) || m.Deletes != nil || m.Absent != nil {
		effect, err := t.mutate(m, e, stamp)
		effect.Expired = expired
		return effect, err
	}
	err = t.upsertRows(m.Rows, stamp, fresh)
	return Effect{Removed: most - expired - t.live, Expired: expired}, err
}

// upsertRows writes rows of the stored columns over whatever has their keys.
func (t *Table) upsertRows(all *vector.Batch, stamp Stamp, fresh bool) error {
	var piece vector.Batch
	for from := 0; from < all.Len; {
		p, err := t.openPart()
		if err == nil && !fresh && !p.indexed {
			err = t.enter(p, new(bulkScratch))
		}
		if err != nil {
			return err
		}
		rows, first := all, p.rows
		n := min(rows.Len-from, t.partRows-first)
		if n < rows.Len {
			piece.Slice(rows, from, from+n)
			rows = &piece
		}
		keys := rows.Pick(t.keyAt)
		if !fresh && t.hasUnindexedRows() {
			if err := t.supersede(p, keys, nil); err != nil {
				return err
			}
		}
		digests := p.memtable.append(rows, t.finder.digester.Digests(keys), stamp)
		p.rows, p.frozen, t.live, from = first+n, nil, t.live+int64(n), from+n
		if !p.indexed {
			continue
		}
		if err := t.place(p, first, digests, fresh, &t.inserter); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) upsertFiles(e Edit, stamp Stamp, lim limit, fresh bool) (skipped Effect, _ error) {
	var bulk bulkScratch
	for _, file := range e.Files {
		p := &Part{layout: t.layout, file: file, rows: file.Rows, stamp: &stamp}
		var stale, expired int64
		var err error
		file.settleSize(t.access(), 0)
		if !fresh {
			err = t.prepareIndex(Edit{Files: []*File{file}})
		}
		if err == nil {
			err = t.add(p)
		}
		if err == nil {
			expired, err = t.skipExpired(p, lim)
		}
		if err == nil && !fresh {
			stale, err = t.placeFile(p, e, stamp.Time, &bulk)
		}
		if err != nil {
			return Effect{}, err
		}
		skipped.Stale, skipped.Expired = skipped.Stale+stale, skipped.Expired+expired
	}
	return skipped, nil
}

// openPart returns the last part, which is a memtable with room for a row.
func (t *Table) openPart() (*Part, error) {
	if t.open != nil && t.open.room(t.partRows) > 0 {
		return t.parts[len(t.parts)-1], nil
	}
	p := &Part{layout: t.layout, memtable: newMemtable(t.layout)}
	return p, t.add(p)
}

// add makes p the newest part.
func (t *Table) add(p *Part) error {
	if err := t.assignSlot(p); err != nil {
		return err
	}
	t.parts, t.open, t.version = append(t.parts, p), p.memtable, nil
	t.live += int64(p.LiveRows())
	return nil
}

func (t *Table) assignSlot(p *Part) error {
	p.slot = 1 + slices.Index(t.bySlot[1:], nil)
	if p.slot == 0 {
		if p.slot = len(t.bySlot); p.slot > maxSlot {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "table %q has more than %d segments", t.def.Name, maxSlot)
		}
		t.bySlot = append(t.bySlot, nil)
	}
	t.bySlot[p.slot], p.master = p, p
	return nil
}

// forget is remove for a row that the index may still have.
func (t *Table) forget(at location, digest int64) bool {
	wasLive := t.remove(at)
	if wasLive && t.bySlot[at.slot()].indexed {
		t.index.remove(digest, at)
	}
	return wasLive
}

// remove marks a row deleted, and reports whether it was live.
func (t *Table) remove(at location) bool {
	if !t.bySlot[at.slot()].hide(at.row()) {
		return false
	}
	t.live--
	return true
}
