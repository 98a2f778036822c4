package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
)

// A JoinKind says what a Join makes of the pairs that match.
type JoinKind uint8

// The kinds of join.
const (
	Inner     JoinKind = iota // the pairs; without a condition, a cross join
	Left                      // also left rows without a match
	Right                     // also right rows without a match
	Full                      // also both
	Single                    // Left, but a second match is error 21000: a scalar subquery
	Semi                      // left rows that have a match
	Anti                      // left rows that have none
	Mark                      // every left row, and the column Mark: EXISTS, IN and ANY
	RightSemi                 // right rows that have a match
	RightAnti                 // right rows that have none
)

// A JoinKey is an equality between an expression of each side, both held alike.
type JoinKey struct {
	Left, Right *expr.Expr
	NullsMatch  bool
}

// Join pairs the rows that agree on every key and pass Condition. The right side is held in memory and the
// left streams past it. The order of rows is lost.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	Condition   *expr.Expr // or nil

	// Mark is whether there is a match; or, with MarkTest, the three-valued OR of that over the matches.
	// An equality between the two sides is hashed.
	Mark     expr.Column
	MarkTest *expr.Expr

	// Lateral lets expressions anywhere in Right read Left's columns. Right then runs anew for each distinct
	// set of their values, unless the optimizer can remove the dependence. Not for kinds that keep right rows.
	Lateral bool

	// Fixed keeps the sides where they are, so that Left need not run when Right turns out to be empty.
	Fixed bool

	// Unused lists the inputs' columns that nothing above needs. They are left out of the output.
	Unused []expr.ColumnID
}

// OutputsLeft reports whether the left side's columns are in the result.
func (k JoinKind) OutputsLeft() bool { return k != RightSemi && k != RightAnti }

// OutputsRight reports whether the right side's columns are in the result.
func (k JoinKind) OutputsRight() bool { return k != Semi && k != Anti && k != Mark }

// DropsLoneLeft reports whether a left row without a match leaves no trace.
func (k JoinKind) DropsLoneLeft() bool {
	return k == Inner || k == Semi || k == Right || !k.OutputsLeft()
}

// PadsLoneLeft reports whether a left row without a match is paired with NULLs.
func (k JoinKind) PadsLoneLeft() bool { return k == Left || k == Full || k == Single }

// KeepsRight reports whether right rows are output according to whether any left row matched them.
func (k JoinKind) KeepsRight() bool { return k == Right || k == Full || !k.OutputsLeft() }

// Columns implements Node.
func (n *Join) Columns() []expr.Column { return appendColumns(nil, n) }

// appendColumns fills one slice for a whole tree of joins, which would otherwise be copied at every level.
func appendColumns(columns []expr.Column, node Node) []expr.Column {
	n, isJoin := node.(*Join)
	if !isJoin {
		return append(columns, node.Columns()...)
	}
	start := len(columns)
	if n.Kind.OutputsLeft() {
		columns = appendColumns(columns, n.Left)
	}
	if n.Kind.OutputsRight() {
		columns = appendColumns(columns, n.Right)
	}
	if len(n.Unused) > 0 {
		kept := slices.DeleteFunc(columns[start:], func(c expr.Column) bool { return slices.Contains(n.Unused, c.ID) })
		columns = columns[:start+len(kept)]
	}
	if n.Kind == Mark {
		columns = append(columns, n.Mark)
	}
	return columns
}

// Inputs implements Node.
func (n *Join) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Exprs implements Node.
func (n *Join) Exprs() []**expr.Expr {
	all := present(nil, &n.Condition, &n.MarkTest)
	for i := range n.Keys {
		all = append(all, &n.Keys[i].Left, &n.Keys[i].Right)
	}
	return all
}
