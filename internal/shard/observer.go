package shard

import (
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// An Observer keeps hidden tables in step with their owners.
type Observer interface {
	// Observe is called for each hidden table of the observer's role when a record has made it or written to its
	// owner, before the record is visible. It is part of apply, so it runs on every replica and again in recovery, and
	// what its entries mean must follow from the rows alone, not from where they lie. It holds up all writes, must not
	// call the Shard, may be called for several tables at once, and keeps no rows. An error fails the hidden table.
	Observe(*Observation) error
}

// An Observation is what one record did to one table. Both Versions have the shape of Table.
type Observation struct {
	table.Delta
	Stamp table.Stamp
	Table *catalog.Table
	Into  *catalog.Table // the hidden table to keep

	New       bool // the record made Into, which therefore knows none of the rows in Before
	Truncated bool
	Expired   bool // the record did nothing but remove the rows that were past the horizon
	Bulk      bool // some rows or keys came in segments, or millions expired, so the Delta may be of any size

	machine *machine
	weight  int64 // of what was written
	err     error
}

// Catalog returns the definitions as the record leaves them.
func (o *Observation) Catalog() *catalog.Catalog { return o.machine.catalog }

// Write upserts or deletes inline rows in o.Into, as part of the record. It keeps nothing that they borrow.
func (o *Observation) Write(e table.Edit) error {
	const perRow, perValue = 24, 16
	o.weight += int64(e.Batch.Len) * int64(perRow+perValue*len(e.Batch.Cols))
	for _, v := range e.Batch.Cols {
		for _, s := range v.Strings {
			o.weight += int64(len(s))
		}
	}
	_, err := o.machine.table(o.Into.ID).Apply(e, o.Stamp)
	return err
}

// A watch gathers the observations of one record. It costs next to nothing where no table is observed.
type watch struct {
	machine *machine
	seen    []*Observation
}

// redefined notes the hidden tables that the machine has and an earlier catalog lacks.
func (w *watch) redefined(earlier *catalog.Catalog) {
	for _, hidden := range w.machine.catalog.Tables {
		if hidden.ID > earlier.LastTableID && !hidden.ID.IsSystem() {
			if o := w.observation(hidden); o != nil {
				o.New = true
			}
		}
	}
}

// before notes a change to rows that is about to be carried out.
func (w *watch) before(c *Change) {
	for _, hidden := range w.machine.catalog.HiddenOf(c.Table) {
		if o := w.observation(hidden); o != nil {
			o.Truncated, o.Bulk = o.Truncated || c.kind == truncate, o.Bulk || len(c.data.Files) > 0
		}
	}
}

// observation returns that for a table, which it begins if need be, or nil if no observer keeps the table.
func (w *watch) observation(hidden *catalog.Table) *Observation {
	m := w.machine
	if m.observers[hidden.Role] == nil {
		return nil
	}
	if i := slices.IndexFunc(w.seen, func(o *Observation) bool { return o.Into == hidden }); i >= 0 {
		return w.seen[i]
	}
	o := &Observation{
		Stamp: table.Stamp{Sequence: m.sequence, Time: m.time}, Table: m.catalog.Table(hidden.Owner), Into: hidden, machine: m,
	}
	o.Before, w.seen = m.version(hidden.Owner), append(w.seen, o)
	return o
}

// tell calls the observers, once the record's changes have been carried out. They run side by side, unless each may
// need all the cores and memory.
func (w *watch) tell() {
	m := w.machine
	seen := slices.DeleteFunc(w.seen, func(o *Observation) bool { return m.table(o.Into.ID).Err() != nil })
	for _, o := range seen {
		o.After = m.version(o.Table.ID)
	}
	var running sync.WaitGroup
	for i, o := range seen {
		if o.Bulk || o.Expired || i == len(seen)-1 {
			o.observe()
		} else {
			running.Go(o.observe)
		}
	}
	running.Wait()
	for _, o := range seen {
		if m.weight, m.inline = m.weight+o.weight, m.inline+o.weight; o.err != nil {
			m.fail(o.Into.ID, o.err)
		}
	}
}

func (o *Observation) observe() {
	if o.err = o.After.Err(); o.err == nil {
		o.err = sqlerr.Guard(func() error { return o.machine.observers[o.Into.Role].Observe(o) })
	}
}
