package shard

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// A machine is the state that records are applied to. Its catalog and its tables' rows depend on the records
// alone, so they are the same on every replica.
//
// Only damage, which is particular to a replica, can keep it from working a record out. It then never guesses:
// it fails the tables whose rows are in doubt, and goes on with the others.
type machine struct {
	sequence  uint64
	time      int64  // of the last record; it never runs backwards, though clocks do
	operation uint64 // the number of the last
	catalog   *catalog.Catalog
	tables    []*table.Table // as in catalog.Tables
	progress  progress
	pins      pinSet

	objects       *objects
	patience      *table.Patience
	segmentRows   int
	observers     map[catalog.Role]Observer
	weight        int64  // of all records applied
	inline        int64  // the part of that which went into memtables
	compactions   uint64 // done so far, and index files added
	reshaped      bool   // the set of files has changed since the last publication
	pinsSinceSeal int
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
		return t.PatientVersion()
	}
	return nil
}

// apply carries out the next record, or rejects it whole.
func (m *machine) apply(r *record) ([]Count, error) {
	m.sequence, m.time = r.sequence, max(m.time, r.time)
	m.weight, m.inline = m.weight+r.weight(), m.inline+r.inlineWeight()
	m.expirePins()
	if r.operation != 0 {
		if r.operation != m.operation+1 {
			return nil, errRepeated
		}
		m.operation++
	}
	switch {
	case r.isSeal():
		m.seal()
		m.pinsSinceSeal = 0
		return nil, nil
	case changesPin(r.changes):
		m.changePin(r.changes[0])
		return nil, nil
	}
	next, err := validate(m.catalog, r.changes)
	if err != nil {
		return nil, err
	}
	if r.operation != 0 {
		return m.carryOut(next, r.changes)
	}
	switch err := m.judge(r.changes); {
	case errors.Is(err, ErrConflict), errors.Is(err, ErrMoved), errors.Is(err, ErrClaimed):
		return nil, err
	case err != nil:
		// Other replicas may have accepted the record or rejected it. Either way the catalog is the same.
		for _, c := range r.changes {
			m.fail(c.Table, err)
		}
		return nil, undecided(err)
	}
	return m.carryOut(next, r.changes)
}

// judge checks what valid changes assume of the state.
func (m *machine) judge(changes []Change) error {
	if _, err := m.progress.after(m.catalog, changes, nil); err != nil {
		return err
	}
	if err := m.judgeClaim(changes); err != nil {
		return err
	}
	if err := m.judgeRetirements(changes); err != nil {
		return err
	}
	return m.judgeExpectations(changes)
}

func (m *machine) judgeExpectations(changes []Change) error {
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
		if m.table(c.Table) == nil { // the record makes it
			continue
		}
		t := byTable[c.Table]
		if t == nil {
			t = &trial{table: m.table(c.Table)}
			byTable[c.Table], trials = t, append(trials, t)
		}
		if t.emptied = t.emptied || c.kind == truncate; !t.emptied && c.HasRows() {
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

func (m *machine) carryOut(next *catalog.Catalog, changes []Change) ([]Count, error) {
	stamp := table.Stamp{Sequence: m.sequence, Time: m.time}
	watch := watch{machine: m}
	defer watch.tell()
	counts := make([]Count, len(changes))
	var failure error
	for n, c := range changes {
		watch.before(&c)
		i := m.catalog.Index(c.Table)
		switch c.kind {
		case editCatalog:
			earlier := m.catalog
			counts[n].Removed = m.redefine(next)
			watch.redefined(earlier)
		case truncate:
			counts[n].Removed = m.tables[i].Version().LiveRows()
			m.truncate(m.catalog.Tables[i])
		case retire:
			if err := m.tables[i].Retire(c.span, stamp); err != nil {
				m.fail(c.Table, err)
				failure = undecided(err)
			}
		case advance:
		default:
			e := c.edit()
			if e.Markers = m.markers(c.Table); c.kind == claim {
				e = receiptRow(c.request, changes, counts, m.time)
			}
			effect, err := m.tables[i].Apply(e, stamp)
			if err != nil {
				m.fail(c.Table, err)
				failure = undecided(err)
			}
			if counts[n].Removed = effect.Removed; c.kind == upsertRows {
				counts[n].Written, counts[n].Stale, counts[n].Expired = c.rows, c.stale+effect.Stale, c.expired+effect.Expired
			}
		}
		m.reshaped = m.reshaped || c.kind == editCatalog || c.kind == truncate || len(c.data.Files) > 0
	}
	if moved, err := m.progress.after(m.catalog, changes, counts); err == nil { // or the record has dropped the subscription
		m.progress = moved
	}
	return counts, failure
}

// truncate empties a table and those hidden behind it.
func (m *machine) truncate(def *catalog.Table) {
	for _, def := range append(m.catalog.HiddenOf(def.ID), def) {
		// A feed keeps its events and tells of the truncation, unless it has failed and this is the cure.
		if i := m.catalog.Index(def.ID); def.Role != catalog.Feed || m.tables[i].Version().Err() != nil {
			m.tables[i] = m.newTable(def)
		}
	}
}

// redefine makes, alters and drops tables to match a catalog, and returns how many rows it dropped.
func (m *machine) redefine(next *catalog.Catalog) (dropped int64) {
	tables := make([]*table.Table, len(next.Tables))
	for i, old := range m.catalog.Tables {
		at := next.Index(old.ID)
		if at >= 0 {
			m.settleHorizon(m.tables[i], old, next)
		}
		if at < 0 {
			dropped += m.tables[i].Version().LiveRows()
		} else if tables[at] = m.tables[i]; next.Tables[at] != old {
			if next.Tables[at].Lifetime > old.Lifetime && old.Role == catalog.Markers { // which must not revive one
				if _, err := m.expire(i); err != nil {
					m.fail(old.Owner, err)
				}
			}
			tables[at].Alter(next.Tables[at])
		}
	}
	for i, def := range next.Tables {
		if tables[i] == nil {
			tables[i] = m.newTable(def)
		}
	}
	m.catalog, m.tables, m.progress = next, tables, m.progress.within(next)
	return dropped
}

func (m *machine) fail(id catalog.TableID, cause error) {
	if i := m.catalog.Index(id); i >= 0 {
		if !m.patience.GaveUp() { // which means that the replica is stopping
			slog.Error("a logged write cannot be applied, so its table is unavailable",
				"table", m.catalog.Tables[i].Name, "record", m.sequence, "cause", cause)
		}
		m.tables[i].Fail(cause)
		for _, hidden := range m.catalog.HiddenOf(id) {
			m.table(hidden.ID).Fail(cause)
		}
		m.reshaped = true
	}
}

// undecided is the answer to a commit that is in the log but could not be applied here.
func undecided(cause error) error {
	err := UnknownOutcome(cause).WithDetail("The write is in the log, and may take effect once the cause is mended.")
	err.File = sqlerr.From(cause).File // for Explain
	return err
}
