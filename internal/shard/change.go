package shard

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// Errors with which a record is rejected whole, on every replica. Test for them with errors.Is.
var (
	// ErrConflict means that an Expectation did not hold.
	ErrConflict = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update")
	// ErrStaleCatalog means that another table has taken the id of one to be created.
	ErrStaleCatalog = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to a concurrent change of tables")
)

// A kind says what a Change does. The numbers are stored.
type kind uint8

const (
	createTable kind = 1
	dropTable   kind = 2
	truncate    kind = 3
	upsertRows  kind = 4
	deleteKeys  kind = 5
	seal        kind = 6 // ends every memtable; alone in its record
)

// A Change is one step of a commit. Those that write or delete rows come from a Writer.
type Change struct {
	Table  catalog.TableID
	Expect Expectation

	kind kind
	def  *catalog.Table // of a table to create, or of a Writer's
	rows int64          // as appended; the edit may hold fewer if some had the same key
	data table.Edit     // only Batch or Files
	time int64          // when a Writer finished
}

// CreateTable makes a table. Its id must be one above the catalog's LastTableID at the commit.
func CreateTable(def *catalog.Table) Change {
	return Change{Table: def.ID, kind: createTable, def: def}
}

// DropTable removes a table.
func DropTable(id catalog.TableID) Change { return Change{Table: id, kind: dropTable} }

// Truncate removes all rows of a table.
func Truncate(id catalog.TableID) Change { return Change{Table: id, kind: truncate} }

// Rows returns how many rows or keys were appended to the change's Writer.
func (c Change) Rows() int64 { return c.rows }

func (c Change) hasRows() bool { return c.kind == upsertRows || c.kind == deleteKeys }

func (c Change) edit() table.Edit {
	return table.Edit{Delete: c.kind == deleteKeys, Expect: c.Expect, Batch: c.data.Batch, Files: c.data.Files}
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

// UnchangedSince expects that each key has a row, which was not written after the given sequence number.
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
