package plan

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
)

// A Statement is a command whose names and types are resolved against one version of the catalog.
type Statement interface {
	// Rows points at the plan that feeds the statement, or is nil if it has none.
	Rows() *Node
}

// Query returns the rows of Node.
type Query struct {
	Node  Node
	Names []string // of Node's columns; they may repeat
}

// Insert writes the rows of Node, which yields all of Table.Columns, in order and of their types.
// Whoever writes them checks NOT NULL.
type Insert struct {
	Table      *catalog.Table
	Node       Node
	OnConflict *OnConflict // nil for a plain upsert, and for a table without a key, where nothing conflicts
}

// OnConflict says what becomes of a proposed row whose key is taken.
type OnConflict struct {
	// Existing and Excluded stand for Table.Columns of the stored and of the proposed row.
	Existing, Excluded []expr.Column
	// Set computes all of Table.Columns from them. It is nil for DO NOTHING.
	Set        []*expr.Expr
	Where      *expr.Expr // or nil
	ChangesKey bool       // Set may give the row another key
}

// Update replaces rows. Node yields the old row's Table.KeyColumns(), then the new row's Table.Columns.
type Update struct {
	Table      *catalog.Table
	Node       Node
	ChangesKey bool // the new row may have another key
}

// Delete removes the rows whose Table.KeyColumns() Node yields.
type Delete struct {
	Table *catalog.Table
	Node  Node
}

// CopyFrom loads rows that the client sends.
type CopyFrom struct {
	Table   *catalog.Table
	Columns []catalog.Column // those in the data, in its order
	// Defaults has an entry for each of Table.Columns: nil for those in the data, else an expression of
	// the column's type that reads no column.
	Defaults []*expr.Expr
	Options  CopyOptions
}

// A CopyFormat is one of COPY's data formats.
type CopyFormat uint8

// The formats.
const (
	CopyText CopyFormat = iota
	CopyCSV
	CopyBinary
)

// CopyOptions are checked, with the format's defaults filled in.
type CopyOptions struct {
	Format                   CopyFormat
	Delimiter, Quote, Escape byte // Quote and Escape are for CSV
	Null                     string
	Header                   bool               // the first line is not data
	MatchHeader              bool               // and must name the columns
	ForceNull, ForceNotNull  []catalog.ColumnID // for CSV: quoted fields may be NULL; unquoted ones never are
}

// CreateTable adds Table, whose ID is still to be chosen. Its columns have theirs.
// The binder does not ask whether the name is taken.
type CreateTable struct {
	Table       *catalog.Table
	IfNotExists bool
}

// DropTable removes Tables, each listed once.
type DropTable struct {
	Tables  []*catalog.Table
	Missing []string // the names that IF EXISTS let pass
}

// Truncate removes all rows of Tables, each listed once.
type Truncate struct{ Tables []*catalog.Table }

// Checkpoint flushes every table.
type Checkpoint struct{}

// Vacuum compacts Tables, which are all there are if the statement named none.
type Vacuum struct{ Tables []*catalog.Table }

// Explain describes a Query, Insert, Update or Delete. With Analyze, it runs it first.
type Explain struct {
	Statement Statement
	Analyze   bool
	Timing    bool // show times beside each node's rows
	Summary   bool // close with the planning and execution times
}

// Rows implements Statement.
func (s *Query) Rows() *Node { return &s.Node }

// Rows implements Statement.
func (s *Insert) Rows() *Node { return &s.Node }

// Rows implements Statement.
func (s *Update) Rows() *Node { return &s.Node }

// Rows implements Statement.
func (s *Delete) Rows() *Node { return &s.Node }

// Rows implements Statement.
func (s *Explain) Rows() *Node { return s.Statement.Rows() }

// Rows implements Statement.
func (*CopyFrom) Rows() *Node { return nil }

// Rows implements Statement.
func (*CreateTable) Rows() *Node { return nil }

// Rows implements Statement.
func (*DropTable) Rows() *Node { return nil }

// Rows implements Statement.
func (*Truncate) Rows() *Node { return nil }

// Rows implements Statement.
func (*Checkpoint) Rows() *Node { return nil }

// Rows implements Statement.
func (*Vacuum) Rows() *Node { return nil }
