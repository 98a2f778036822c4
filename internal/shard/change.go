package shard

import (
	"slices"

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
)

// A Change is one step of a commit. Those that write or delete rows come from a Writer.
type Change struct {
	Table  catalog.TableID
	Expect Expectation

	kind       kind
	ddl        *catalog.Edit
	strictness uint32     // of the definition that an upsert's rows were checked against
	rows       int64      // as appended; the edit may hold fewer if some had the same key
	data       table.Edit // only Batch with Columns, or Files
	time       int64      // when a Writer finished
}

// Define changes the catalog. It comes first in its commit.
func Define(e catalog.Edit) Change { return Change{kind: editCatalog, ddl: &e} }

// Truncate removes all rows of a table.
func Truncate(id catalog.TableID) Change { return Change{Table: id, kind: truncate} }

// Revalidated vouches that the change's rows fit a stricter definition of their table. Other tables' changes ignore it.
func (c *Change) Revalidated(def *catalog.Table) {
	if c.kind == upsertRows && c.Table == def.ID {
		c.strictness = def.Strictness
	}
}

// Rows returns how many rows or keys were appended to the change's Writer.
func (c Change) Rows() int64 { return c.rows }

func (c Change) hasRows() bool { return c.kind == upsertRows || c.kind == deleteKeys }

func (c Change) edit() table.Edit {
	e := c.data
	e.Delete, e.Expect = c.kind == deleteKeys, c.Expect
	return e
}

// tables returns the ids of the tables whose rows the change may touch, and of any views that it drops.
func (c Change) tables() []catalog.TableID {
	if c.kind != editCatalog {
		return []catalog.TableID{c.Table}
	}
	ids := slices.Clone(c.ddl.Drop)
	for _, def := range c.ddl.Tables {
		ids = append(ids, def.ID)
	}
	return ids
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
	Written int64 // rows upserted, whether or not a later one replaced them
	Removed int64 // rows replaced, deleted, truncated or dropped
}
