// Package ast is the syntax tree of the SQL that Millrace accepts.
//
// It holds only what the binder or a session acts on: the parser has refused the rest. Names are already
// folded to lower case unless they were quoted. Nothing changes a tree once it is parsed, so a prepared
// statement can be bound again.
package ast

// A Pos is a 1-based byte position in the text that was parsed, or 0 where none is known.
type Pos int

// At returns the position as sqlerr takes it. Nodes get this method by embedding Pos.
func (p Pos) At() int { return int(p) }

// A Statement is one SQL command.
type Statement interface{ isStatement() }

type statement struct{}

func (statement) isStatement() {}

// An Ident is a name and where it stands.
type Ident struct {
	Pos
	Name string
}

// A Name may be qualified by a schema.
type Name struct {
	Pos
	Schema string // or ""
	Name   string
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Insert is INSERT.
type Insert struct {
	statement
	Table      *TableRef
	Columns    []Ident
	Source     *Query // nil for DEFAULT VALUES
	OnConflict *OnConflict
}

// OnConflict is INSERT's ON CONFLICT clause.
type OnConflict struct {
	Pos
	Columns    []Ident
	Constraint string
	Set        []Assignment // nil for DO NOTHING
	Where      Expr
}

// An Assignment is one column = value of a SET clause.
type Assignment struct {
	Column Ident
	Value  Expr
}

// Update is UPDATE.
type Update struct {
	statement
	Table *TableRef
	Set   []Assignment
	Where Expr
}

// Delete is DELETE.
type Delete struct {
	statement
	Table *TableRef
	Where Expr
}

// An Option is one entry of a list such as WITH (name = value).
type Option struct {
	Pos
	Name     string
	Value    string
	HasValue bool
	Columns  []string // a list in parentheses, in place of Value; a star is the Value "*"
}

// CopyFrom is COPY ... FROM STDIN.
type CopyFrom struct {
	statement
	Table   Name
	Columns []Ident
	Options []Option
}

// CreateTable is CREATE TABLE.
type CreateTable struct {
	statement
	Name        Name
	IfNotExists bool
	Columns     []ColumnDef
	Keys        []PrimaryKey // of columns and of the table; more than one is a mistake
	Options     []Option
	Refused     []error // what the parser does not support, to be reported with the other mistakes
}

// A ColumnDef is one column of CREATE TABLE.
type ColumnDef struct {
	Name       Ident
	Type       *TypeName // nil if it was refused
	NotNull    bool
	Default    Expr
	DefaultSQL string
}

// A PrimaryKey is a PRIMARY KEY constraint.
type PrimaryKey struct {
	Pos
	Columns []string
}

// DropTable is DROP TABLE.
type DropTable struct {
	statement
	Tables   []Name
	IfExists bool
}

// Truncate is TRUNCATE.
type Truncate struct {
	statement
	Tables []Name
}

// Checkpoint is CHECKPOINT.
type Checkpoint struct{ statement }

// Vacuum is VACUUM.
type Vacuum struct {
	statement
	Tables  []Name
	Options []Option
}

// Explain is EXPLAIN.
type Explain struct {
	statement
	Statement Statement
	Options   []Option
}
