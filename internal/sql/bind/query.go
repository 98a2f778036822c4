package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// queryState is what the queries of one statement share.
type queryState struct {
	used          usage
	positions     map[*expr.Expr]int // where each column reference, and each call that stands as a column, was written
	unread        map[expr.ColumnID]storedColumn
	merged        map[expr.ColumnID]*expr.Expr // by USING
	subqueries    map[expr.ColumnID]*subquery  // by each of their results
	subqueryNames map[*ast.Subquery]string
	outerReads    []outerRead
	selfReads     []selfRead
	lastShared    plan.SharedID
}

func newQueryState() queryState {
	return queryState{
		positions: map[*expr.Expr]int{}, unread: map[expr.ColumnID]storedColumn{}, merged: map[expr.ColumnID]*expr.Expr{},
		subqueries: map[expr.ColumnID]*subquery{}, subqueryNames: map[*ast.Subquery]string{},
	}
}

// A selection is a query while it is bound.
type selection struct {
	*scope
	input   plan.Node
	outputs []plan.Output // the select list, then what only ORDER BY and DISTINCT ON need
	entries []entry       // of the select list
}

// A purpose is what the user of a query asks of it.
type purpose struct {
	wanted  []types.Type // for untyped entries of the select list; those beyond it are text
	untyped bool         // leave them for a set operation to type
	defines *commonTable // whose recursion the query is, if it turns out to read it
}

// query returns a node whose columns are the query's result, under their names. An untyped literal or
// parameter in the select list takes its type from wanted, if that is long enough, and else is text.
func (b *binder) query(q *ast.Query, parent *scope, wanted []types.Type) plan.Node {
	return b.selection(q, parent, purpose{wanted: wanted}).input
}

func (b *binder) selection(q *ast.Query, parent *scope, p purpose) *selection {
	defer b.nest()()
	s := &selection{scope: b.newScope(parent)}
	s.allows = aggregateCalls | windowCalls | setCalls
	withCommonTables := s.with(q.With)
	all := &ast.Select{Targets: []ast.Target{{Expr: &ast.Star{}}}}
	switch body := q.Body.(type) {
	case *ast.Select:
		s.input, all = s.from(nil, body.From), body
	case *ast.Values:
		s.input = s.values(body)
		s.relations = []*relation{newRelation("*VALUES*", ast.Alias{}, s.input.Columns())}
	case *ast.SetOp:
		s.input = s.setOperation(q, body, p.defines)
		s.relations = []*relation{newRelation("", ast.Alias{}, s.input.Columns())}
	}
	s.clauses(q, all, p)
	s.input = withCommonTables(s.input)
	return s
}

// clauses binds all that follows FROM in PostgreSQL's order, which decides the first error and the types of
// parameters. Only then are the nodes built, since each clause may add to what an earlier node computes.
func (s *selection) clauses(q *ast.Query, body *ast.Select, p purpose) {
	s.defineWindows(body.Windows)
	s.selectList(body.Targets, p)
	s.input = s.where(s.input, body.Where)
	var having *expr.Expr
	if body.Having != nil {
		having = s.in("HAVING", aggregateCalls).condition(body.Having, "HAVING")
	}
	order := s.orderBy(q.OrderBy, body.Distinct)
	if _, isSetOp := q.Body.(*ast.SetOp); isSetOp && len(s.outputs) > len(s.entries) {
		at := ast.Start(order[indexOfHidden(order, len(s.entries))].Expr)
		fail(at, sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions.").
			WithHint("Add the expression to every SELECT, or move the set operation into a FROM clause."))
	}
	distinctOn := s.distinctOn(body.DistinctOn, order)
	if body.GroupBy != nil || having != nil || s.level.aggregates != nil || s.level.groupings != nil {
		s.group(body, having)
	}
	limit := s.limit(q)

	s.input = s.computeWindows(s.input)
	s.input = s.project(s.expandSets(s.input, s.outputs), s.outputs)
	if body.Distinct {
		s.distinct()
	}
	columns := s.input.Columns()
	if distinctOn != nil {
		s.input = s.firstOfEach(s.input, sortKeys(columns, distinctOn), sortKeys(columns, order))
	}
	s.input = s.limited(s.input, sortKeys(columns, order), limit, q.WithTies)
	if len(s.input.Columns()) > len(s.entries) {
		s.input = &plan.Project{Input: s.input, Outputs: s.renew(columns[:len(s.entries)])}
	}
}

// renew passes columns on under new ids.
func (b *binder) renew(columns []expr.Column) []plan.Output {
	return mapped(columns, func(c expr.Column) plan.Output { return b.newOutput(c.Name, c.Ref()) })
}

// fresh returns new columns of the same names and types.
func (b *binder) fresh(columns []expr.Column) []expr.Column {
	return mapped(columns, func(c expr.Column) expr.Column { return b.newColumn(c.Name, c.Type) })
}
