package shard

import (
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
)

// An Overlay is a transaction's uncommitted changes. One overlay serves the whole transaction, laid over each
// statement's snapshot, and remembers what it has worked out. Its zero value is ready. It is for one goroutine
// at a time; the snapshots made with it are not affected by what it does later.
type Overlay struct {
	changes []Change
	drafts  map[catalog.TableID]draft
	files   []*table.File
}

type draft struct {
	emptied bool         // the table was truncated
	edits   *table.Draft // since then, if any
}

// Add appends changes. Snapshots see those that write, delete or truncate rows, but not a changed catalog.
func (o *Overlay) Add(changes ...Change) {
	if o.drafts == nil {
		o.drafts = map[catalog.TableID]draft{}
	}
	o.changes, o.files = append(o.changes, changes...), append(o.files, filesOf(changes)...)
	for _, c := range changes {
		switch d := o.drafts[c.Table]; {
		case c.kind == truncate:
			o.drafts[c.Table] = draft{emptied: true}
		case c.HasRows():
			if d.edits == nil {
				d.edits = new(table.NewDraft())
			}
			d.edits = new(d.edits.Add(c.edit(), c.time))
			o.drafts[c.Table] = d
		}
	}
}

// Changes returns what was added, in order, for Commit.
func (o *Overlay) Changes() []Change { return slices.Clip(o.changes) }

// Rewind forgets all but the first n changes.
func (o *Overlay) Rewind(n int) {
	if n < len(o.changes) {
		kept := o.changes[:n]
		*o = Overlay{}
		o.Add(kept...)
	}
}

// With returns a snapshot of the same record that also sees the overlay's changes so far, whose Writers must
// be open. It is released on its own.
func (s *Snapshot) With(o *Overlay) *Snapshot {
	s.state.files.hold()
	if !s.shard.objects.hold(o.files) {
		panic("an overlay holds the change of a closed Writer")
	}
	return &Snapshot{shard: s.shard, state: s.state, drafts: maps.Clone(o.drafts), files: o.files}
}
