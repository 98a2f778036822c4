package shard

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// ErrConflict rejects a record whole, on every replica, because an Expectation did not hold. So does
// catalog.ErrStale, if an edit's catalog has changed or rows were checked against laxer constraints than their
// table has now. Test for them with errors.Is.
var ErrConflict = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update")

// A kind says what a Change does. The numbers are stored.
type kind uint8

const (
	editCatalog kind = 1 // first in its record
	truncate    kind = 2
	upsertRows  kind = 3
	deleteKeys  kind = 4
	seal        kind = 5 // ends every memtable; alone in its record
	advance     kind = 6
	claim       kind = 7
	retire      kind = 8
	addPin      kind = 9 // alone in its record, like the next two
	extendPin   kind = 10
	dropPin     kind = 11
)

// A Change is one step of a commit. Those that write or delete rows come from a Writer or Mutate.
type Change struct {
	Table  catalog.TableID
	Expect Expectation

	kind       kind
	ddl        *catalog.Edit
	strictness uint32     // of the definition that an upsert's rows were checked against
	rows       int64      // as appended; the edit may hold fewer if some had the same key
	stale      int64      // of those, how many were dropped for their version before the commit
	expired    int64      // and how many for their time
	data       table.Edit // without Delete, Expect and Markers
	time       int64      // when a Writer finished
	count      *Count     // shared by the copies of a change that has rows
	run        *Run
	request    *Request
	span       table.Span // to retire
	pin        *Pin
	committed  bool
}

// Define changes the catalog. It comes first in its commit.
func Define(e catalog.Edit) Change { return Change{kind: editCatalog, ddl: &e} }

// Truncate removes all rows of a table.
func Truncate(id catalog.TableID) Change { return Change{Table: id, kind: truncate} }

// Mutate applies rows of def's stored columns in order. They go into the log however many they are, and are borrowed
// until the commit. Keys hold no NULLs. An absent value is what a key without a row gets, and any other key keeps its
// own; a write whose Absent is not nil also keeps those of columns that are added before it commits.
func Mutate(def *catalog.Table, m table.Mutations) Change {
	return Change{
		Table: def.ID, kind: upsertRows, strictness: def.Strictness, rows: int64(m.Rows.Len), count: new(Count),
		data: table.Edit{Batch: m.Rows, Columns: catalog.IDs(def.StoredColumns()), Deletes: m.Deletes, Absent: m.Absent},
	}
}

// Count returns what the change did to rows, once it has been committed.
func (c Change) Count() Count {
	if c.count == nil {
		return Count{}
	}
	return *c.count
}

// Revalidated vouches that the change's rows fit a stricter definition of their table. Other tables' changes ignore it.
func (c *Change) Revalidated(def *catalog.Table) {
	if c.kind == upsertRows && c.Table == def.ID {
		c.strictness = def.Strictness
	}
}

// Rows returns how many rows or keys were appended to the change's Writer.
func (c Change) Rows() int64 { return c.rows }

// HasRows reports whether the change writes or deletes any.
func (c Change) HasRows() bool { return c.kind == upsertRows || c.kind == deleteKeys }

func (c Change) edit() table.Edit {
	e := c.data
	e.Delete, e.Expect = c.kind == deleteKeys, c.Expect
	return e
}

func filesOf(changes []Change) []*table.File {
	var files []*table.File
	for i := range changes {
		files = append(files, changes[i].data.Files...)
	}
	return files
}

// An Expectation is what must hold for each key of a change; its zero value expects nothing. It is judged
// against the state before the record, but a key that an earlier change of the record wrote, deleted or
// truncated away is exempt, so a transaction can read its own writes.
//
// On a table without a key, an upsert that expects nothing is an append: its hidden keys must be new.
type Expectation = table.Expectation

// Absent expects that no key has a row.
func Absent() Expectation { return Expectation{Kind: table.Absent} }

// UnchangedSince expects that the row which each key had at the given sequence number is still there.
func UnchangedSince(sequence uint64) Expectation {
	return Expectation{Kind: table.Unchanged, Since: sequence}
}

// An Outcome is what a commit did.
type Outcome struct {
	Sequence uint64
	Counts   []Count // one for each change
}

// A Count is what one change did to rows.
type Count struct {
	Written int64 // rows upserted or mutated, whether or not they were stale or a later one replaced them
	Removed int64 // rows replaced, deleted, truncated or dropped
	Stale   int64 // of those written, the ones that were skipped for their version
	Expired int64 // and those that were skipped for their time
}

// Add adds another count to c.
func (c *Count) Add(other Count) {
	c.Written, c.Removed, c.Stale = c.Written+other.Written, c.Removed+other.Removed, c.Stale+other.Stale
	c.Expired += other.Expired
}
