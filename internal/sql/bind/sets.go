package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

const (
	seriesName  = "generate_series"
	inTableFunc = "functions in FROM"
	lateralHint = "Move the function into FROM, where it can read the columns to its left."
)

// A setCall is a set-returning function outside FROM. Those of the same depth run in lockstep.
type setCall struct {
	plan.SetCall
	depth    int // of such calls in its arguments
	expanded bool
}

func (b *binder) setCall(name string, at int, args []operand) plan.SetCall {
	f, err := function.ResolveSet(name, typesOf(args))
	check(at, err)
	return plan.SetCall{Func: f, Args: b.pass(args, f.Args), Cols: mapped(f.Set.Columns, func(c function.SetColumn) expr.Column {
		return b.newColumn(cmp.Or(c.Name, name), c.Type)
	})}
}

// setValue binds a set-returning function in an expression.
func (s *scope) setValue(call *ast.Call, args []operand) *expr.Expr {
	bound := s.setCall(builtin(call.Name), call.At(), args)
	if s.allows&setCalls == 0 {
		fail(call.At(), noSetsIn(s.clause))
	}
	s.level.lastSet = call
	set := s.addSet(bound)
	if len(set.Cols) > 1 {
		return s.record(set, call)
	}
	return s.standIn(set.Cols[0], call)
}

func noSetsIn(clause string) error {
	err := sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", clause)
	switch clause {
	case inAggregate:
		err.Message = "aggregate function calls cannot contain set-returning function calls"
	case inTableFunc:
		err.Message = "set-returning functions must appear at top level of FROM"
	case inWindowCall:
		err.Message = "window function calls cannot contain set-returning function calls"
	}
	return err.WithHint(lateralHint)
}

// forbidSets fails, when the function that it returns is called, if a set-returning function was bound in between.
func (s *scope) forbidSets(construct string) (end func()) {
	if s.level == nil {
		return func() {}
	}
	before := s.level.lastSet
	return func() {
		if s.level.lastSet != before {
			fail(s.level.lastSet.At(), noSetsIn(construct))
		}
	}
}

// addSet returns a call, or the same one if that is still to be expanded.
func (s *scope) addSet(call plan.SetCall) *setCall {
	l := s.level
	for _, other := range l.sets {
		if !other.expanded && other.Func.Name == call.Func.Name && slices.EqualFunc(other.Args, call.Args, expr.Equal) {
			return other
		}
	}
	added := &setCall{SetCall: call}
	for _, arg := range call.Args {
		s.eachRef(arg, func(ref *expr.Expr) {
			if inner := l.setOf(ref); inner != nil {
				added.depth = max(added.depth, inner.depth+1)
			}
		})
	}
	l.sets = append(l.sets, added)
	checkListLength(len(l.sets), "lists of set-returning functions")
	return added
}

// setOf returns the call whose column ref reads, or nil.
func (l *level) setOf(ref *expr.Expr) *setCall {
	i, _ := slices.BinarySearchFunc(l.sets, ref.Column.ID, func(c *setCall, id expr.ColumnID) int { return cmp.Compare(c.Cols[len(c.Cols)-1].ID, id) })
	if i == len(l.sets) || ref.Column.ID < l.sets[i].Cols[0].ID {
		return nil
	}
	return l.sets[i]
}

// expandSets adds to input the sets that the outputs read.
func (s *scope) expandSets(input plan.Node, outputs []plan.Output) plan.Node {
	if s.level.sets == nil {
		return input
	}
	var byDepth [][]plan.SetCall
	var gather func(ref *expr.Expr)
	gather = func(ref *expr.Expr) {
		call := s.level.setOf(ref)
		if call == nil || call.expanded {
			return
		}
		call.expanded = true
		for _, arg := range call.Args {
			s.eachRef(arg, gather)
		}
		for len(byDepth) <= call.depth {
			byDepth = append(byDepth, nil)
		}
		byDepth[call.depth] = append(byDepth[call.depth], call.SetCall)
	}
	for _, output := range outputs {
		s.eachRef(output.Expr, gather)
	}
	for _, calls := range byDepth {
		if calls != nil {
			input = supplied(s, &plan.Expand{Input: input, Calls: calls})
		}
	}
	return input
}

// tableFunc binds functions in FROM. It returns what gives their rows for each row of an input, which may be nil.
func (s *scope) tableFunc(from *ast.TableFunc) (func(*scope, plan.Node) plan.Node, *relation) {
	inside := s.newScope(s).in(inTableFunc)
	node := &plan.Expand{}
	for _, syntax := range from.Calls {
		node.Calls = append(node.Calls, inside.tableCalls(syntax)...)
		checkListLength(len(node.Calls), "lists of set-returning functions")
	}
	var columns []expr.Column
	for _, call := range node.Calls {
		columns = append(columns, call.Cols...)
	}
	isLone := len(columns) == 1
	if isLone && from.Alias.Name != "" && (node.Calls[0].Func == nil || node.Calls[0].Func.Set.Columns[0].Name == "") {
		columns[0].Name, node.Calls[0].Cols[0].Name = from.Alias.Name, from.Alias.Name
	}
	if from.Ordinality {
		node.Ordinality = new(s.newColumn("ordinality", types.Int8.Type()))
		columns = append(columns, *node.Ordinality)
	}
	name, _ := s.outputName(from.Calls[0])
	r := newRelation(name, from.Alias, columns)
	r.isScalar = len(columns) == 1

	if slices.ContainsFunc(node.Calls, func(c plan.SetCall) bool { return c.Func == nil }) {
		if len(node.Calls) > 1 {
			fail(from.Calls[0].At(), sqlerr.Unsupported("a function that returns no set in ROWS FROM"))
		}
		return scalarRows(columns, node.Calls[0].Args[0]), r
	}
	return func(s *scope, input plan.Node) plan.Node {
		if series := s.seriesOf(node); series != nil && input == nil {
			return series
		}
		node.Input = cmp.Or(input, oneRow())
		return supplied(s, node)
	}, r
}

// tableCalls binds one function in FROM. One that returns no set comes back without a Func, as its own argument.
func (s *scope) tableCalls(syntax ast.Expr) []plan.SetCall {
	call, ok := syntax.(*ast.Call)
	if !ok || !function.ReturnsSet(builtin(call.Name)) || s.customs(call.Name) != nil {
		value := s.settle(s.operand(syntax))
		name, _ := s.outputName(syntax)
		return []plan.SetCall{{Args: []*expr.Expr{value}, Cols: []expr.Column{s.newColumn(name, value.Type)}}}
	}
	checkNotAggregate(call)
	name, args := builtin(call.Name), s.arguments(call)
	if name == "unnest" && len(args) > 1 {
		return mapped(args, func(arg operand) plan.SetCall { return s.setCall(name, call.At(), []operand{arg}) })
	}
	return []plan.SetCall{s.setCall(name, call.At(), args)}
}

// seriesOf returns the same rows as a Series, which many workers can share, or nil.
func (b *binder) seriesOf(node *plan.Expand) *plan.Series {
	call := node.Calls[0]
	t := call.Func.Result
	if len(node.Calls) > 1 || node.Ordinality != nil || call.Func.Name != seriesName || !t.Kind.IsInteger() ||
		slices.ContainsFunc(call.Args, func(arg *expr.Expr) bool { return b.subqueriesIn(arg) != nil }) {
		return nil
	}
	bounds := append(slices.Clip(call.Args), expr.NewInt(t.Kind, 1))
	return &plan.Series{Column: call.Cols[0], Start: bounds[0], Stop: bounds[1], Step: bounds[2]}
}

// scalarRows gives the one row of a function, which has the ordinal 1.
func scalarRows(columns []expr.Column, value *expr.Expr) func(*scope, plan.Node) plan.Node {
	return func(s *scope, input plan.Node) plan.Node {
		outputs := outputsOf(columns, []*expr.Expr{value, expr.NewInt(types.Int8, 1)})
		if input == nil {
			return s.project(oneRow(), outputs)
		}
		// The input still gains columns, so no Project can list them.
		return &plan.Join{Left: input, Right: s.seeing(nil, s.lastID).project(oneRow(), outputs), Lateral: true}
	}
}
