package plan

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sqlerr"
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

	Origins []Origin // likewise, or nil
}

// An Origin is the stored column that a result's column shows as it is. It is zero for any other.
type Origin struct {
	Table  catalog.TableID
	Column catalog.ColumnID
}

// A Write is an Insert, Update, Delete or CopyFrom.
type Write interface {
	Statement
	Into() *Target
}

// A Target is a table that is written. Whoever writes a row checks NOT NULL and the Checks.
type Target struct {
	Table *catalog.Table
	// Row stands for Table.Columns in the expressions here.
	Row []expr.Column
	// Generated has an entry for each column, which is nil for most. A Node's rows have these computed already.
	Generated []*expr.Expr
	Checks    []Check
	// Returning is the statement's result, if it has one. The statement's Node yields these columns last, except
	// with an OnConflict.
	Returning []expr.Column
}

// Into implements Write.
func (t *Target) Into() *Target { return t }

// A Check is a CHECK constraint.
type Check struct {
	Name  string
	Fails *expr.Expr
}

// Insert writes the rows of Node, which yields all of Table.Columns, in order and of their types.
type Insert struct {
	Target
	Node       Node
	OnConflict *OnConflict // nil for a plain upsert, and for a table without a key, where nothing conflicts
}

// OnConflict says what becomes of a proposed row whose key is taken.
type OnConflict struct {
	// Existing and Excluded stand for Table.Columns of the stored and of the proposed row.
	Existing, Excluded []expr.Column
	// Set computes all of Table.Columns from them. It is nil for DO NOTHING.
	Set        []*expr.Expr
	Where      *expr.Expr   // or nil
	ChangesKey bool         // Set may give the row another key
	Returning  []*expr.Expr // the statement's result, from the Target's Row
}

// Update replaces rows. Node yields the old row's Table.KeyColumns(), then the new row's Table.Columns.
type Update struct {
	Target
	Node       Node
	ChangesKey bool // the new row may have another key
	Repeats    bool // Node may yield a row several times, of which the first counts
}

// Delete removes the rows whose Table.KeyColumns() Node yields.
type Delete struct {
	Target
	Node    Node
	Repeats bool // as for Update
}

// CopyFrom loads rows that the client sends.
type CopyFrom struct {
	Target
	Columns []catalog.Column // those in the data, in its order
	// Defaults has an expression for each of Table.Columns, which is of its type and reads no column.
	Defaults []*expr.Expr
	Options  CopyOptions
	OnError  OnError
}

// OnError says what a COPY does about bad rows. The zero value stops at the first.
type OnError struct {
	Ignore bool
	Limit  int64 // the most rows to ignore; 0 for any number
	Silent bool  // no notice counts them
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

// A Definition is what DDL does. It is worked out when it runs, so it is no Statement.
type Definition struct {
	Edit    catalog.Edit
	Notices []*sqlerr.Error
}

// A Violation is the error to raise if Rows yields any.
type Violation struct {
	Rows  Node
	Error *sqlerr.Error
}

// CreateTableAs adds Table, whose ID is still to be chosen, with the rows of Node.
// The binder does not ask whether the name is taken.
type CreateTableAs struct {
	Table               *catalog.Table
	Node                Node
	IfNotExists, NoData bool
}

// Declare opens a cursor on a query.
type Declare struct {
	Query
	Name string
	Hold bool // it outlives its transaction
}

// Truncate removes all rows of Tables, each listed once.
type Truncate struct{ Tables []*catalog.Table }

// Checkpoint flushes every table.
type Checkpoint struct{}

// CallProcedure runs a procedure.
type CallProcedure struct {
	Procedure int // its position among those that the binder was given
	Args      []*expr.Expr
}

// Rows implements Statement.
func (*CallProcedure) Rows() *Node { return nil }

// Vacuum compacts Tables, which are all there are if the statement named none.
type Vacuum struct {
	Tables []*catalog.Table
	Full   bool
}

// Analyze has nothing to do: every segment carries its statistics.
type Analyze struct{}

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
func (s *CreateTableAs) Rows() *Node { return &s.Node }

// Rows implements Statement.
func (*Analyze) Rows() *Node { return nil }

// Rows implements Statement.
func (*Truncate) Rows() *Node { return nil }

// Rows implements Statement.
func (*Checkpoint) Rows() *Node { return nil }

// Rows implements Statement.
func (*Vacuum) Rows() *Node { return nil }
