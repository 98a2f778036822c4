package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/window"
)

const inWindowCall = "a window function"

// An ordering is how a window partitions and sorts its rows.
type ordering struct {
	partition []*expr.Expr
	order     []plan.OrderKey
}

func (o ordering) equal(other ordering) bool {
	return slices.EqualFunc(o.partition, other.partition, expr.Equal) && slices.EqualFunc(o.order, other.order, func(a, b plan.OrderKey) bool {
		return a.Descending == b.Descending && a.NullsFirst == b.NullsFirst && expr.Equal(a.Expr, b.Expr)
	})
}

// A windowSpec is what follows OVER.
type windowSpec struct {
	ordering
	frame                  *window.Frame // or nil
	startOffset, endOffset *expr.Expr
}

// A boundWindow is the calls of a query that need its rows in the same order.
type boundWindow struct {
	ordering
	node plan.Window
}

func (w *boundWindow) keys() (all []**expr.Expr) {
	for i := range w.partition {
		all = append(all, &w.partition[i])
	}
	for i := range w.order {
		all = append(all, &w.order[i].Expr)
	}
	return all
}

func (w *boundWindow) exprs() []**expr.Expr { return append(w.keys(), w.node.Exprs()...) }

func (w *boundWindow) gives(id expr.ColumnID) bool {
	return slices.ContainsFunc(w.node.Calls, func(c plan.WindowCall) bool { return c.Column.ID == id })
}

func (s *scope) defineWindows(list []*ast.Window) {
	s.level.windowsBy = map[string]*windowSpec{}
	for _, w := range list {
		if s.level.windowsBy[w.Name] != nil {
			failf(w.At(), sqlerr.WindowingError, "window %q is already defined", w.Name)
		}
		s.level.windowsBy[w.Name] = s.windowSpec(w)
	}
}

func (s *scope) namedWindow(name string, at int) *windowSpec {
	spec := s.level.windowsBy[name]
	if spec == nil {
		failf(at, sqlerr.UndefinedObject, "window %q does not exist", name)
	}
	return spec
}

func (s *scope) windowSpec(w *ast.Window) *windowSpec {
	checkListLength(len(w.PartitionBy)+len(w.OrderBy), "window definitions")
	inside := s.in("window definitions", aggregateCalls)
	key := func(e ast.Expr) *expr.Expr { return s.settle(inside.operand(e)) }
	spec := &windowSpec{frame: w.Frame}
	spec.order = mapped(w.OrderBy, func(o ast.Order) plan.OrderKey {
		return plan.OrderKey{Expr: key(o.Expr), Descending: o.Descending, NullsFirst: o.NullsFirst}
	})
	spec.partition = mapped(w.PartitionBy, key)
	if w.Copies != "" {
		copied := s.namedWindow(w.Copies, w.At())
		switch {
		case w.PartitionBy != nil:
			failf(w.At(), sqlerr.WindowingError, "cannot override PARTITION BY clause of window %q", w.Copies)
		case w.OrderBy != nil && len(copied.order) > 0:
			failf(w.At(), sqlerr.WindowingError, "cannot override ORDER BY clause of window %q", w.Copies)
		case copied.frame != nil:
			failf(w.At(), sqlerr.WindowingError, "cannot copy window %q because it has a frame clause", w.Copies)
		case w.OrderBy == nil:
			spec.order = copied.order
		}
		spec.partition = copied.partition
	}
	switch hasOffset := w.StartOffset != nil || w.EndOffset != nil; {
	case w.Frame == nil:
	case w.Frame.Unit == window.Range && hasOffset && len(spec.order) != 1:
		failf(w.At(), sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	case w.Frame.Unit == window.Groups && len(spec.order) == 0:
		failf(w.At(), sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	}
	spec.startOffset, spec.endOffset = s.frameOffset(spec, w.StartOffset), s.frameOffset(spec, w.EndOffset)
	return spec
}

func (s *scope) frameOffset(spec *windowSpec, syntax ast.Expr) *expr.Expr {
	if syntax == nil {
		return nil
	}
	unit := [...]string{window.Range: "RANGE", window.Rows: "ROWS", window.Groups: "GROUPS"}[spec.frame.Unit]
	offset := s.in("window "+unit).invariant(syntax, unit)
	if s.subqueriesIn(offset.Expr) != nil {
		fail(offset.at(), sqlerr.Unsupported("a subquery as the offset of a frame"))
	}
	if spec.frame.Unit != window.Range {
		return s.argument(offset, types.Int8, unit)
	}
	t, err := window.RangeOffset(spec.order[0].Expr.Type, offset.Type)
	check(offset.at(), err)
	return s.convert(offset, t, function.Implicit)
}

func (s *scope) windowCall(call *ast.Call) *expr.Expr {
	bound := s.windowFunction(call)
	switch {
	case s.clause == inAggregate:
		failf(call.At(), sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case s.clause == inWindowCall:
		failf(call.At(), sqlerr.WindowingError, "window function calls cannot be nested")
	case s.allows&windowCalls == 0:
		failf(call.At(), sqlerr.WindowingError, "window functions are not allowed in %s", s.clause)
	}
	var spec *windowSpec
	if call.Over.Name != "" {
		spec = s.namedWindow(call.Over.Name, call.Over.At())
	} else {
		spec = s.windowSpec(call.Over)
	}
	if spec.frame != nil {
		bound.Frame, bound.StartOffset, bound.EndOffset = *spec.frame, spec.startOffset, spec.endOffset
	}
	for _, offset := range []*expr.Expr{spec.startOffset, spec.endOffset} {
		if offset != nil {
			s.repeat(offset.Size(), call.At())
		}
	}
	w := &s.level.windowFor(spec.ordering, call.At()).node
	i := slices.IndexFunc(w.Calls, bound.Repeats)
	if i < 0 {
		bound.Column = s.newColumn(bound.String(), bound.Func.Result)
		i, w.Calls = len(w.Calls), append(w.Calls, bound)
		checkListLength(i+1, "lists of window functions")
	}
	return s.standIn(w.Calls[i].Column, call)
}

func (s *scope) windowFunction(call *ast.Call) plan.WindowCall {
	args := s.in(inWindowCall, aggregateCalls).arguments(call)
	f, err := s.resolveWindow(call, args)
	if checkWithinGroup(call); err != nil {
		fail(call.At(), err)
	}
	switch {
	case call.Distinct:
		failf(call.At(), sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case call.OrderBy != nil:
		failf(call.At(), sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case f.IsAggregate():
		checkStar(call)
	case call.Filter != nil:
		failf(call.At(), sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	return plan.WindowCall{Func: f, Args: s.pass(args, f.Args), Filter: s.filterOf(call), Frame: window.DefaultFrame}
}

func (l *level) windowFor(o ordering, at int) *boundWindow {
	i := slices.IndexFunc(l.windows, func(w *boundWindow) bool { return w.equal(o) })
	if i < 0 {
		i, l.windows = len(l.windows), append(l.windows, &boundWindow{ordering: ordering{slices.Clone(o.partition), slices.Clone(o.order)}})
	}
	if i >= maxWindows {
		fail(at, tooComplex("a query has more than %d windows that differ in PARTITION BY or ORDER BY", maxWindows))
	}
	return l.windows[i]
}

// computeWindows adds the results of the query's window functions to its rows.
func (s *scope) computeWindows(input plan.Node) plan.Node {
	if s.level.windows == nil {
		return input
	}
	for _, w := range s.level.windows {
		for _, e := range w.exprs() {
			input = s.supply(input, *e)
		}
	}
	outputs := plan.Passing(input.Columns())
	given := len(outputs)
	column := func(key *expr.Expr) expr.Column {
		i := indexOf(outputs, key)
		if i < 0 {
			i, outputs = len(outputs), append(outputs, s.newOutput(key.String(), key))
			checkListLength(len(outputs)-given, "window definitions")
		}
		return outputs[i].Column
	}
	for _, w := range s.level.windows {
		w.node.Partition = mapped(w.partition, column)
		w.node.Order = mapped(w.order, func(key plan.OrderKey) plan.SortKey {
			return plan.SortKey{Column: column(key.Expr), Descending: key.Descending, NullsFirst: key.NullsFirst}
		})
	}
	if len(outputs) > given {
		input = &plan.Project{Input: input, Outputs: outputs}
	}
	for _, w := range s.level.windows {
		w.node.Input, input = input, &w.node
	}
	return input
}
