package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A setTerm is one side of a set operation.
type setTerm struct {
	node   plan.Node
	names  []string
	values []operand // each column of node, or the untyped literal that it stands for

	// For a UNION, which can take on the branches of the next one:
	union    *plan.Union
	distinct bool
}

func termOf(node plan.Node, syntax []operand) setTerm {
	term := setTerm{node: node}
	for i, column := range node.Columns() {
		value := syntax[i]
		if !isUnknown(value.Type) {
			value.Expr = column.Ref()
		}
		term.names, term.values = append(term.names, column.Name), append(term.values, value)
	}
	return term
}

// setOperation binds the body of a query. If that defines a common table, its right side may read it.
func (s *scope) setOperation(q *ast.Query, op *ast.SetOp, defines *commonTable) plan.Node {
	if defines != nil && op.Operator == ast.Union {
		return s.recursiveUnion(q, op, defines)
	}
	return s.setOp(op).node
}

func (s *scope) setOp(op *ast.SetOp) setTerm {
	side := func(q *ast.Query, isCounted bool) setTerm {
		if isCounted {
			defer s.forbidRecursion(string(op.Operator))()
		}
		return s.setTerm(q)
	}
	counts := op.All && op.Operator != ast.Union
	return s.combine(op, side(op.Left, counts), side(op.Right, counts || op.Operator == ast.Except))
}

func (s *scope) setTerm(q *ast.Query) setTerm {
	if op, ok := q.Body.(*ast.SetOp); ok && q.IsBare() {
		return s.setOp(op)
	}
	bound := s.selection(q, s, purpose{untyped: true})
	return termOf(bound.input, mapped(bound.entries, func(e entry) operand { return e.operand }))
}

// resultColumns returns the columns of a set operation, under the names of its left side.
func (b *binder) resultColumns(op *ast.SetOp, left, right setTerm) []expr.Column {
	if len(left.values) != len(right.values) {
		at := 0
		if len(right.values) > 0 {
			at = right.values[0].at()
		}
		failf(at, sqlerr.SyntaxError, "each %s query must have the same number of columns", op.Operator)
	}
	columns := make([]expr.Column, len(left.values))
	for i, name := range left.names {
		columns[i] = b.newColumn(name, commonType([]operand{left.values[i], right.values[i]}, string(op.Operator)))
	}
	return columns
}

// conform returns the term's rows with the types of the columns, and then the extra values.
func (b *binder) conform(term setTerm, columns []expr.Column, extra ...plan.Output) plan.Node {
	if extra == nil && slices.Equal(typesOf(term.values), expr.Types(columns)) {
		return term.node
	}
	outputs := make([]plan.Output, len(columns))
	for i, column := range columns {
		outputs[i] = b.newOutput(column.Name, b.convert(b.retyped(term.values[i]), column.Type, function.Implicit))
	}
	return &plan.Project{Input: term.node, Outputs: append(outputs, extra...)}
}

func (b *binder) combine(op *ast.SetOp, left, right setTerm) setTerm {
	columns := b.resultColumns(op, left, right)
	syntax := make([]operand, len(columns))
	for i, column := range columns {
		syntax[i] = left.values[i].with(column.Ref())
	}
	if op.Operator != ast.Union {
		return termOf(b.compareSets(op, left, right, columns), syntax)
	}
	union := &plan.Union{Cols: columns}
	for _, side := range []setTerm{left, right} {
		if side.union != nil && (!side.distinct || !op.All) && slices.Equal(typesOf(side.values), expr.Types(columns)) {
			union.Branches = append(union.Branches, side.union.Branches...)
		} else {
			union.Branches = append(union.Branches, b.conform(side, columns))
		}
	}
	var node plan.Node = union
	if !op.All && len(columns) == 0 {
		node = &plan.Limit{Input: union, Count: expr.NewInt(types.Int8, 1)}
	} else if !op.All {
		node = &plan.Aggregate{Input: union, Groups: b.renew(columns)}
	}
	term := termOf(node, syntax)
	term.union, term.distinct = union, !op.All
	return term
}

// compareSets is INTERSECT or EXCEPT: it counts how often each side has each row.
func (b *binder) compareSets(op *ast.SetOp, left, right setTerm, columns []expr.Column) plan.Node {
	isLeft := b.newColumn("is_left", types.Bool.Type())
	side := func(term setTerm, isLeft bool) plan.Node {
		return b.conform(term, columns, b.newOutput("is_left", expr.NewBool(isLeft)))
	}
	both := &plan.Union{Cols: append(slices.Clip(columns), isLeft), Branches: []plan.Node{side(left, true), side(right, false)}}
	count, err := aggregate.Resolve("count", nil)
	check(0, err)
	inLeft, inRight := b.newColumn("in_left", count.Result), b.newColumn("in_right", count.Result)
	counted := &plan.Aggregate{Input: both, Groups: b.renew(columns), Calls: []plan.Call{
		{Column: inLeft, Func: count, Filter: isLeft.Ref()},
		{Column: inRight, Func: count, Filter: expr.NewPredicate(expr.Not, isLeft.Ref())},
	}}

	l, r, zero := inLeft.Ref(), inRight.Ref(), expr.NewInt(types.Int8, 0)
	isPresent := func(count *expr.Expr) *expr.Expr { return expr.NewPredicate(expr.Gt, count, zero) }
	var rows plan.Node
	switch {
	case op.All && op.Operator == ast.Intersect:
		rows = b.repeatRows(counted, expr.NewIf(expr.NewPredicate(expr.Lt, l, r), l, r))
	case op.All:
		rows = b.repeatRows(counted, b.apply("-", 0, operand{Expr: l}, operand{Expr: r}))
	case op.Operator == ast.Intersect:
		rows = &plan.Filter{Input: counted, Condition: expr.NewPredicate(expr.And, isPresent(l), isPresent(r))}
	default:
		rows = &plan.Filter{Input: counted, Condition: expr.NewPredicate(expr.And, isPresent(l), negated(isPresent(r)))}
	}
	return &plan.Project{Input: rows, Outputs: b.renew(counted.Columns()[:len(columns)])}
}

func (b *binder) repeatRows(input plan.Node, times *expr.Expr) plan.Node {
	series := b.setCall(seriesName, 0, []operand{{Expr: expr.NewInt(types.Int8, 1)}, {Expr: times}})
	return &plan.Expand{Input: input, Calls: []plan.SetCall{series}}
}
