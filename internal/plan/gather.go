package plan

import "github.com/millrace-db/millrace/internal/expr"

// Gather runs Input at each site, which is one node's share of the shards, and produces the rows of all in any order.
//
// What stands above it gives the same answer however the shards are shared out. So any upper part of Input may also
// run once, over the gathered rows of the part below: that is how a join runs whose side is too large to broadcast.
type Gather struct {
	Input Node

	// The asking node computes these first, and sends them along.
	Broadcasts []Node
	Given      []Output // they read no column, and any expression in Input may read theirs
}

// Broadcast reads all rows of one of the enclosing Gather's Broadcasts. It is the right side of a Join.
type Broadcast struct {
	Number int
	Cols   []expr.Column
}

// Columns implements Node.
func (n *Gather) Columns() []expr.Column { return n.Input.Columns() }

// Inputs implements Node.
func (n *Gather) Inputs() []*Node {
	inputs := []*Node{&n.Input}
	for i := range n.Broadcasts {
		inputs = append(inputs, &n.Broadcasts[i])
	}
	return inputs
}

// Exprs implements Node.
func (n *Gather) Exprs() []**expr.Expr { return outputExprs(n.Given) }

// Columns implements Node.
func (n *Broadcast) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *Broadcast) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *Broadcast) Exprs() []**expr.Expr { return nil }
