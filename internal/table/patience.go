package table

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
)

// A logged write must be applied whatever it takes, so a replica's Tables wait for a remote file until it can be had. A
// query had better fail, so their Versions do not. A Part goes by its layout, of which such a Table has one for each purpose.

// A Patience is how long the Tables of one replica wait.
type Patience struct {
	until  context.Context
	gaveUp atomic.Bool
}

// NewPatience returns one that lasts until ctx ends.
func NewPatience(ctx context.Context) *Patience { return &Patience{until: ctx} }

// GaveUp reports whether a Table has had to stop waiting for a file. Its rows may be wrong from then on.
func (p *Patience) GaveUp() bool { return p != nil && p.gaveUp.Load() }

// NewTable is New for a table that waits, unless p is nil.
func (p *Patience) NewTable(def *catalog.Table, partRows int, sequence uint64) *Table {
	return newTable(p.layoutOf(def), partRows, sequence)
}

func (p *Patience) layoutOf(def *catalog.Table) *layout {
	l := newLayout(def)
	if p == nil {
		return l
	}
	return &layout{
		def: def, stored: l.stored, storedIDs: l.storedIDs, key: l.key, keyIDs: l.keyIDs, keyAt: l.keyAt, byID: l.byID,
		lineages: l.lineages, patience: p, readers: l,
	}
}

// An access says what a read does about a remote file that cannot be had: without patience, it fails.
type access struct {
	ctx      context.Context // ends a fetch without patience; may be nil
	patience *Patience
}

func (l *layout) access() access { return access{patience: l.patience} }

func (a access) context() context.Context {
	switch {
	case a.patience != nil:
		return a.patience.until
	case a.ctx != nil:
		return a.ctx
	}
	return context.Background()
}

// hurry keeps t from waiting until the result is called. That is for work which is no part of a write.
func (t *Table) hurry() (resume func()) {
	l, patience := t.layout, t.patience
	if patience == nil {
		return func() {}
	}
	l.patience = nil
	return func() { l.patience = patience }
}

// PatientVersion is Version for those who take part in applying a write. Their reads wait as the Table's own do, and
// must end with that write.
func (t *Table) PatientVersion() *Version {
	v := t.Version()
	if t.patience == nil {
		return v
	}
	patient := *v
	patient.layout, patient.parts = t.layout, slices.Clone(v.parts)
	for i, p := range t.parts {
		if state := p.freeze(); p.waiting == nil {
			p.waiting = new(*state)
			p.waiting.layout = t.layout
		}
		patient.parts[i] = p.waiting
	}
	return &patient
}
