package plan

import "github.com/millrace-db/millrace/internal/expr"

// Union is UNION ALL. Each branch has Cols' types, by position. The other set operations are built from it.
type Union struct {
	Cols     []expr.Column
	Branches []Node

	// PerShard says that the branches, as a Ledger made them, may all run on any set of whole shards at a time. The
	// rows then differ, but merge into the same states.
	PerShard bool
}

// A SharedID names rows that a plan computes once and may read several times.
type SharedID int32

// With produces Body, in which a Shared node reads the rows of Definition. They are computed at first need.
type With struct {
	ID         SharedID
	Name       string // for EXPLAIN
	Definition Node
	Body       Node

	Materialized bool // the optimizer may not put Definition in place of its readers
}

// Shared reads the rows of an enclosing With, or the last round's rows of an enclosing Recursive.
type Shared struct {
	ID   SharedID
	Name string        // for EXPLAIN
	Cols []expr.Column // its own names for all of their columns, by position
}

// Recursive produces the rows of Base, and then those of Step for as long as a round gives any.
// Both have Cols' types, by position.
type Recursive struct {
	ID         SharedID
	Name       string // for EXPLAIN
	Cols       []expr.Column
	Base, Step Node
	Distinct   bool // a row that was produced before is dropped
}

// Columns implements Node.
func (n *Union) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *Union) Inputs() []*Node {
	inputs := make([]*Node, len(n.Branches))
	for i := range n.Branches {
		inputs[i] = &n.Branches[i]
	}
	return inputs
}

// Exprs implements Node.
func (n *Union) Exprs() []**expr.Expr { return nil }

// Columns implements Node.
func (n *With) Columns() []expr.Column { return n.Body.Columns() }

// Inputs implements Node.
func (n *With) Inputs() []*Node { return []*Node{&n.Definition, &n.Body} }

// Exprs implements Node.
func (n *With) Exprs() []**expr.Expr { return nil }

// Columns implements Node.
func (n *Shared) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *Shared) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *Shared) Exprs() []**expr.Expr { return nil }

// Columns implements Node.
func (n *Recursive) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *Recursive) Inputs() []*Node { return []*Node{&n.Base, &n.Step} }

// Exprs implements Node.
func (n *Recursive) Exprs() []**expr.Expr { return nil }
