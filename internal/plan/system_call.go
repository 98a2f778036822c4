package plan

import (
	"github.com/millrace-db/millrace/internal/expr"
)

// A SystemCall produces the rows of a function that the engine runs itself. It may have effects, so it runs once.
type SystemCall struct {
	Name string
	Args []*expr.Expr // one for each parameter, NULL where it was left out; they read no column
	Cols []expr.Column
}

// Columns implements Node.
func (n *SystemCall) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *SystemCall) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *SystemCall) Exprs() []**expr.Expr { return each(nil, n.Args) }
