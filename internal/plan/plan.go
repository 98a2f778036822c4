// Package plan is what the binder produces, the optimizer rewrites and the executor runs.
//
// A plan is plain data, a tree of Nodes that can be serialised: it names tables by id and functions by
// signature, and holds no snapshot. Columns have ids that are unique within a statement, so a rewrite can
// move a node without renumbering anything.
package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
)

// A Node is one relational operator.
type Node interface {
	// Columns returns what the node produces, in the order of its batches.
	Columns() []expr.Column
	// Inputs points at the node's children, so that a rewrite can replace them.
	Inputs() []*Node
	// Exprs points at the node's own expressions likewise. None is nil.
	Exprs() []**expr.Expr
}

// A ScanColumn is a column of the plan and the table's column behind it.
type ScanColumn struct {
	Column expr.Column
	Stored catalog.ColumnID
}

// ScanPosition returns the index of the column with the given id, or -1.
func ScanPosition(columns []ScanColumn, id expr.ColumnID) int {
	return slices.IndexFunc(columns, func(c ScanColumn) bool { return c.Column.ID == id })
}

// Scan reads a table's live rows that pass every filter.
type Scan struct {
	Table      catalog.TableID
	Name       string       // for EXPLAIN
	Read       []ScanColumn // the node's output
	FilterOnly []ScanColumn // needed by Filters alone
	Filters    []*expr.Expr
	Indexes    []catalog.Index // the table's, for EXPLAIN

	// PlacedBy is the key whose digest says which shard holds a row. It is nil if any shard may.
	PlacedBy []catalog.ColumnID
}

// Scanned returns all the columns that a scan may read: its output, and then those that only its filters need.
func (n *Scan) Scanned() []ScanColumn { return slices.Concat(n.Read, n.FilterOnly) }

// Values produces rows of expressions that read no column. A SELECT without FROM is one row of none.
type Values struct {
	Cols []expr.Column
	Rows [][]*expr.Expr
}

// Series produces the integers of generate_series.
type Series struct {
	Column            expr.Column
	Start, Stop, Step *expr.Expr
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Project computes Outputs from each row. An output that passes a column through may keep its id.
type Project struct {
	Input   Node
	Outputs []Output
}

// Aggregate produces Groups, then Calls. Without Groups it gives exactly one row; without Calls it is DISTINCT.
type Aggregate struct {
	Input  Node
	Groups []Output
	Calls  []Call
	Rollup string // for EXPLAIN: the one that it reads in place of a table, or ""
}

// A SortKey orders by one of the input's columns.
type SortKey struct {
	Column     expr.Column
	Descending bool
	NullsFirst bool
}

// Sort orders its input. Filter, Project and Limit keep that order.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// Limit skips Offset rows and stops after Count. Each is a bigint that reads no column, or nil.
// Directly above a Sort, it runs as a top-N.
type Limit struct {
	Input         Node
	Count, Offset *expr.Expr
	KeepsOffset   bool // it also gives the rows to be skipped, for a Limit above it
}
