package optimize

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/window"
)

// An unnester frees one lateral join's right side of the columns of its left side, the outer ones.
type unnester struct {
	ids     *idSource
	left    plan.Node // a Shared, once the domain is needed
	with    *plan.With
	outer   []expr.Column
	isOuter columnSet
	failed  bool
}

func (u *unnester) correlated(node plan.Node) bool {
	return plan.Any(node, func(n plan.Node) bool { return anyExpr(n, u.isOuter.readBy) })
}

// maxLiftedRows is the most rows of a correlated VALUES that become branches of a Union.
const maxLiftedRows = 64

// lift returns a node that reads no outer column, and terms that select from its rows those that the given node
// has for one outer row. It may have more columns.
func (u *unnester) lift(node plan.Node) (_ plan.Node, terms []*expr.Expr) {
	if u.failed || !u.correlated(node) {
		return node, nil
	}
	switch n := node.(type) {
	case *plan.Scan:
		terms, n.Filters = split(n.Filters, u.isOuter.readBy)
		return n, terms
	case *plan.Filter:
		input, terms := u.lift(n.Input)
		own, plain := split(expr.Conjuncts(n.Condition), u.isOuter.readBy)
		if len(terms) > 0 && slices.ContainsFunc(plain, mayFail) {
			return input, slices.Concat(terms, own, plain)
		}
		return filtered(input, plain), append(terms, own...)
	case *plan.Sort, *plan.Expand:
		return n, u.liftInput(n, false)
	case *plan.Project:
		terms = u.liftInput(n, false)
		_, hidden := split(n.Input.Columns(), setOf(n.Columns()).has)
		n.Outputs = append(n.Outputs, plan.Passing(hidden)...) // for the terms
		return n, terms
	case *plan.Aggregate:
		if len(n.Groups) > 0 {
			return n, u.liftAggregate(n)
		}
		// Every outer row needs a result, so this becomes a smaller problem of the first kind.
		domain, renamed, terms := u.domain()
		return &plan.Join{Left: domain, Right: renamed.inlineBelow(n), Lateral: true}, terms
	case *plan.Window:
		return n, u.liftWindow(n)
	case *plan.Limit:
		return u.liftLimit(n)
	case *plan.Join:
		return n, u.liftJoin(n)
	case *plan.Union:
		return n, u.liftUnion(n)
	case *plan.With:
		if !u.correlated(n.Definition) {
			n.Body, terms = u.lift(n.Body)
			return n, terms
		}
	case *plan.Values:
		if len(n.Rows) <= maxLiftedRows {
			union := &plan.Union{Cols: n.Cols}
			for row := range n.Rows {
				union.Branches = append(union.Branches, u.ids.duplicate(rowOf(n, row)))
			}
			return u.lift(union)
		}
	}
	u.failed = true
	return node, nil
}

// liftInput lifts the terms out of a node's only input. It resorts to the domain if the node reads outer columns
// itself, could fail on rows that no outer row selects, or has to keep apart the rows of different outer rows
// and the terms do not say how.
func (u *unnester) liftInput(n plan.Node, separates bool) (terms []*expr.Expr) {
	input := n.Inputs()[0]
	*input, terms = u.lift(*input)
	inner := columnsOf(*input)
	tangled := func(term *expr.Expr) bool {
		_, ok := asKey(term, inner, u.isOuter)
		return !ok && inner.readBy(term)
	}
	if anyExpr(n, u.isOuter.readBy) || anyExpr(n, mayFail) || separates && slices.ContainsFunc(terms, tangled) {
		var renamed definitions
		*input, renamed, terms = u.bind(*input, terms)
		renamed.inlineAll(n.Exprs())
	}
	return terms
}

// mayFail reports whether ordinary values can make e raise an error.
func mayFail(e *expr.Expr) bool {
	return e.Contains(func(part *expr.Expr) bool {
		if part.Op != expr.Call {
			return false
		}
		widens := part.Func.IsCast() && part.Args[0].Type.Kind.IsInteger() && part.Type.Mod == 0 && !part.Type.Kind.IsInteger()
		return !widens && !slices.Contains([]string{"+", "-", "*", "~~", "!~~"}, part.Func.Name)
	})
}

// separate gives a column to the inner side of each equality among the terms, which then read that instead.
func (u *unnester) separate(input plan.Node, terms []*expr.Expr) (outputs []plan.Output) {
	inner := columnsOf(input)
	for i, term := range terms {
		if key, ok := asKey(term, inner, u.isOuter); ok {
			output := u.ids.output(key.Left)
			key.Left = output.Column.Ref()
			outputs, terms[i] = append(outputs, output), equalityOf(key)
		}
	}
	return outputs
}

func (u *unnester) liftAggregate(n *plan.Aggregate) []*expr.Expr {
	if slices.ContainsFunc(n.Calls, plan.Call.ShowsInputOrder) && showsOrder(n.Input) {
		u.failed = true
	}
	terms := u.liftInput(n, true)
	n.Groups = append(n.Groups, u.separate(n.Input, terms)...)
	return terms
}

func (u *unnester) liftWindow(n *plan.Window) []*expr.Expr {
	for _, call := range n.Calls {
		for _, offset := range []*expr.Expr{call.StartOffset, call.EndOffset} {
			u.failed = u.failed || offset != nil && u.isOuter.readBy(offset)
		}
	}
	u.failed = u.failed || len(n.SortKeys()) == 0 && showsOrder(n.Input)
	terms := u.liftInput(n, true)
	keys := u.separate(n.Input, terms)
	n.Input = extended(n.Input, keys...)
	for _, key := range keys {
		n.Partition = append(n.Partition, key.Column)
	}
	return terms
}

// liftLimit numbers the rows of each outer row, and keeps those in range.
func (u *unnester) liftLimit(n *plan.Limit) (plan.Node, []*expr.Expr) {
	count, countKnown := plan.RowCount(n.Count)
	offset, offsetKnown := plan.RowCount(n.Offset)
	rowNumber, err := window.Resolve("row_number", nil)
	if err != nil || n.Count != nil && !countKnown || n.Offset != nil && !offsetKnown {
		u.failed = true
		return n, nil
	}
	place := u.ids.column("row_number()", types.Int8.Type())
	numbered := &plan.Window{Input: n.Input, Calls: []plan.WindowCall{{Column: place, Func: rowNumber, Frame: window.DefaultFrame}}}
	if sort, ok := n.Input.(*plan.Sort); ok {
		numbered.Input, numbered.Order = sort.Input, sort.Keys
	}
	var inRange []*expr.Expr
	if offset > 0 {
		inRange = append(inRange, expr.NewPredicate(expr.Gt, place.Ref(), expr.NewInt(types.Int8, offset)))
	}
	if countKnown && count <= math.MaxInt64-offset {
		inRange = append(inRange, expr.NewPredicate(expr.Le, place.Ref(), expr.NewInt(types.Int8, offset+count)))
	}
	return filtered(numbered, inRange), u.liftWindow(numbered)
}

func (u *unnester) liftJoin(n *plan.Join) (terms []*expr.Expr) {
	if n.Kind == plan.Full {
		u.failed = true
		return nil
	}
	inRight := u.correlated(n.Right)
	switch {
	case n.Kind == plan.Inner && !inRight, n.Kind == plan.Inner && !n.Lateral && !u.correlated(n.Left):
		side := &n.Left
		if inRight {
			side = &n.Right
		}
		*side, terms = u.lift(*side)
		own, plain := split(expr.Conjuncts(n.Condition), u.isOuter.readBy)
		n.Condition = expr.AllOf(plain)
		return append(terms, own...)
	case n.Kind != plan.Single && !inRight && !anyExpr(n, u.isOuter.readBy):
		n.Left, terms = u.lift(n.Left)
		return terms
	}
	// With the domain on its left, this join stands in for the outer one, and is rewritten in its turn.
	var renamed definitions
	n.Left, renamed, terms = u.bind(u.lift(n.Left))
	renamed.inlineAll(n.Exprs())
	n.Right, n.Lateral = renamed.inlineBelow(n.Right), n.Lateral || inRight
	return terms
}

func (u *unnester) liftUnion(n *plan.Union) []*expr.Expr {
	for i, branch := range n.Branches {
		columns := slices.Clone(branch.Columns())
		bound, renamed, _ := u.bind(u.lift(branch))
		for _, c := range u.outer {
			columns = append(columns, renamed.rename(c))
		}
		n.Branches[i] = &plan.Project{Input: bound, Outputs: plan.Passing(columns)}
	}
	added := u.ids.columnsLike(u.outer)
	n.Cols = slices.Concat(n.Cols, added)
	return u.sameAsOuter(added)
}
