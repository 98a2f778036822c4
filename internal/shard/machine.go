package shard

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// A machine is the state that records are applied to. Its catalog and its tables' rows depend on the records
// alone, so they are the same on every replica.
//
// Only damage, which is particular to a replica, can keep it from working a record out. It then never guesses:
// it fails the tables whose rows are in doubt, and goes on with the others.
type machine struct {
	sequence uint64
	time     int64 // of the last record; it never runs backwards, though clocks do
	catalog  *catalog.Catalog
	tables   []*table.Table // as in catalog.Tables

	segmentRows int
	observer    Observer
	weight      int64  // of all records applied
	compactions uint64 // done so far
	reshaped    bool   // the set of files has changed since the last publication
}

// table returns nil if there is none.
func (m *machine) table(id catalog.TableID) *table.Table {
	if i := m.catalog.Index(id); i >= 0 {
		return m.tables[i]
	}
	return nil
}

func (m *machine) version(id catalog.TableID) *table.Version {
	if t := m.table(id); t != nil {
		return t.Version()
	}
	return nil
}

// apply carries out the next record, or rejects it whole.
func (m *machine) apply(r *record) ([]Count, error) {
	m.sequence, m.time = r.sequence, max(m.time, r.time)
	m.weight += r.weight()
	if r.isSeal() {
		for _, t := range m.tables {
			t.Seal()
		}
		return nil, nil
	}
	if err := validate(m.catalog, r.changes); err != nil {
		return nil, err
	}
	switch err := m.judge(r.changes); {
	case errors.Is(err, ErrConflict):
		return nil, err
	case err != nil:
		// Other replicas may have accepted the record or rejected it. Either way the catalog is the same.
		for _, c := range r.changes {
			m.fail(c.Table, err)
		}
		return nil, undecided(err)
	}
	return m.carryOut(r.changes)
}

// validate rejects changes that do not fit the catalog.
func validate(cat *catalog.Catalog, changes []Change) error {
	lastOld := cat.LastTableID
	var changesCatalog, readsRows bool
	for _, c := range changes {
		i := cat.Index(c.Table)
		switch {
		case c.kind == createTable && cat.Find(c.def.Schema, c.def.Name) != nil:
			return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", c.def.Name)
		case c.kind == createTable && c.Table != cat.LastTableID+1:
			return ErrStaleCatalog
		case c.kind == createTable:
			cat, changesCatalog = cat.WithTable(c.def), true
		case i < 0:
			return errDropped
		case c.kind == dropTable:
			cat, changesCatalog = cat.WithoutTable(c.Table), true
		case c.hasRows():
			readsRows = readsRows || c.Expect.Kind == table.Unchanged || c.Expect.Kind == table.Absent && c.Table <= lastOld
			if c.data.Batch != nil && !fits(c.data.Batch, columnsOf(cat.Tables[i], c.kind)) {
				return errMisfit
			}
		}
	}
	if changesCatalog && readsRows { // damaged rows could then leave the catalog in doubt
		return sqlerr.Unsupported("creating or dropping a table in the same commit as a conditional write")
	}
	return nil
}

var (
	errDropped = sqlerr.New(sqlerr.UndefinedTable, "the table has been dropped")
	errMisfit  = sqlerr.New(sqlerr.InternalError, "the rows do not have the table's columns")
)

func columnsOf(def *catalog.Table, k kind) []catalog.Column {
	if k == deleteKeys {
		return def.KeyColumns()
	}
	return def.StoredColumns()
}

func fits(rows *vector.Batch, columns []catalog.Column) bool {
	return slices.EqualFunc(rows.Cols, columns, func(v *vector.Vector, c catalog.Column) bool {
		return v.Type.Class() == c.Type.Class()
	})
}

// judge checks the expectations of valid changes.
func (m *machine) judge(changes []Change) error {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Expect.Kind != table.Anything }) {
		return nil
	}
	type trial struct {
		table   *table.Table
		edits   []table.Edit
		emptied bool
	}
	var trials []*trial
	byTable := map[catalog.TableID]*trial{}
	for _, c := range changes {
		t := byTable[c.Table]
		if t == nil {
			t = &trial{table: m.table(c.Table)}
			byTable[c.Table], trials = t, append(trials, t)
		}
		if t.emptied = t.emptied || !c.hasRows(); !t.emptied {
			t.edits = append(t.edits, c.edit())
		}
	}
	for _, t := range trials {
		if len(t.edits) == 0 {
			continue
		}
		if err := sqlerr.Guard(func() error { return t.table.Check(t.edits) }); errors.Is(err, table.ErrUnexpected) {
			return ErrConflict
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) carryOut(changes []Change) ([]Count, error) {
	stamp := table.Stamp{Sequence: m.sequence, Time: m.time}
	if m.observer != nil {
		defer m.observe(stamp, changes)()
	}
	counts := make([]Count, len(changes))
	var failure error
	for n, c := range changes {
		i := m.catalog.Index(c.Table)
		switch c.kind {
		case createTable:
			m.catalog, m.tables = m.catalog.WithTable(c.def), append(m.tables, table.New(c.def, m.segmentRows, m.sequence))
		case dropTable:
			counts[n].Removed = m.tables[i].Version().LiveRows()
			m.catalog, m.tables = m.catalog.WithoutTable(c.Table), slices.Delete(m.tables, i, i+1)
		case truncate:
			counts[n].Removed = m.tables[i].Version().LiveRows()
			m.tables[i] = table.New(m.catalog.Tables[i], m.segmentRows, m.sequence)
		default:
			var err error
			if counts[n].Removed, err = m.tables[i].Apply(c.edit(), stamp); err != nil {
				m.fail(c.Table, err)
				failure = undecided(err)
			}
			if c.kind == upsertRows {
				counts[n].Written = c.rows
			}
		}
		m.reshaped = m.reshaped || c.data.Batch == nil
	}
	return counts, failure
}

// observe notes how the changes' tables stand, and returns a function that tells the observer what became of them.
func (m *machine) observe(stamp table.Stamp, changes []Change) (tell func()) {
	var ids []catalog.TableID
	var before []*table.Version
	for _, c := range changes {
		if !slices.Contains(ids, c.Table) {
			ids, before = append(ids, c.Table), append(before, m.version(c.Table))
		}
	}
	return func() {
		for i, id := range ids {
			delta := table.Delta{Table: id, Before: before[i], After: m.version(id)}
			if delta.After != nil && delta.After.Err() != nil {
				continue
			}
			if err := sqlerr.Guard(func() error { return m.observer.Observe(stamp, delta) }); err != nil {
				m.fail(id, err)
			}
		}
	}
}

func (m *machine) fail(id catalog.TableID, cause error) {
	if i := m.catalog.Index(id); i >= 0 {
		slog.Error("a logged write cannot be applied, so its table is unavailable",
			"table", m.catalog.Tables[i].Name, "record", m.sequence, "cause", cause)
		m.tables[i].Fail(cause)
		m.reshaped = true
	}
}

// undecided is the answer to a commit that is in the log but could not be applied here.
func undecided(cause error) error {
	return sqlerr.From(cause).WithDetail("The write is in the log, and may take effect once the cause is mended.")
}
