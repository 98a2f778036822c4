package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A subquery is a join that waits for its left side. Expressions read its columns as if it had been made,
// and supply makes it once their input is known.
type subquery struct {
	join   *plan.Join
	reads  []outerRead
	at     int
	lifted bool // it reads groups and no longer rows
}

// subquery binds a query inside an expression.
func (s *scope) subquery(kind plan.JoinKind, q *ast.Query, at int) *subquery {
	if s.level == nil {
		failf(at, sqlerr.FeatureNotSupported, "cannot use subquery in %s", s.clause)
	}
	s.countJoined(at)
	defer s.forbidRecursion("a subquery")()
	start, lastOuter := len(s.outerReads), s.lastID
	sub := &subquery{join: &plan.Join{Kind: kind, Right: s.query(q, s, nil)}, at: at}
	sub.reads = s.readsSince(start, lastOuter)
	if read := firstAfter(sub.reads, s.lastOuter); read != nil {
		s.level.noteRead(read.at)
	}
	return sub
}

// await returns the expression that reads one of a subquery's results.
func (b *binder) await(sub *subquery, column expr.Column) *expr.Expr {
	b.subqueries[column.ID] = sub
	return column.Ref()
}

// rowSubquery returns the columns of a query that gives at most one row.
func (s *scope) rowSubquery(e *ast.Subquery) []operand {
	sub := s.subquery(plan.Single, e.Query, e.At())
	return mapped(sub.join.Right.Columns(), func(c expr.Column) operand { return operand{s.await(sub, c), e} })
}

func (s *scope) scalarSubquery(e *ast.Subquery) *expr.Expr {
	row := s.rowSubquery(e)
	checkOneColumn(len(row), e)
	s.subqueryNames[e] = row[0].Column.Name
	return row[0].Expr
}

func checkOneColumn(columns int, e ast.Expr) {
	if columns != 1 {
		failf(e.At(), sqlerr.SyntaxError, "subquery must return only one column")
	}
}

func (s *scope) exists(e *ast.Exists) *expr.Expr {
	return s.mark(s.subquery(plan.Mark, e.Query, e.At()), "exists")
}

func (b *binder) mark(sub *subquery, name string) *expr.Expr {
	sub.join.Mark = b.newColumn(name, types.Bool.Type())
	return b.await(sub, sub.join.Mark)
}

// quantifiedQuery binds ANY, and ALL as there being no row for which the test fails.
func (s *scope) quantifiedQuery(e *ast.Quantified) *expr.Expr {
	sub := s.subquery(plan.Mark, e.Query, e.At())
	right := mapped(sub.join.Right.Columns(), func(c expr.Column) operand { return operand{Expr: c.Ref()} })
	left := s.fields(e.Left)
	if len(left) < len(right) {
		failf(e.At(), sqlerr.SyntaxError, "subquery has too many columns")
	} else if len(left) > len(right) {
		failf(e.At(), sqlerr.SyntaxError, "subquery has too few columns")
	}
	test := s.compareRows(e.Operator, left, right, e.At())
	if !e.All {
		sub.join.MarkTest = test
		return s.mark(sub, "any")
	}
	sub.join.MarkTest = negated(test)
	return expr.NewPredicate(expr.Not, s.mark(sub, "any"))
}

func negated(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op.IsComparison():
		return expr.NewPredicate(e.Op.Negated(), e.Args...)
	case e.Op == expr.Or:
		return expr.NewPredicate(expr.And, mapped(e.Args, negated)...)
	}
	return expr.NewPredicate(expr.Not, e)
}

func (s *scope) arrayQuery(e *ast.ArrayQuery) *expr.Expr {
	sub := s.subquery(plan.Single, e.Query, e.At())
	columns := sub.join.Right.Columns()
	checkOneColumn(len(columns), e)
	element := operand{columns[0].Ref(), e}
	checkNoArray(element)
	f, err := aggregate.Resolve("array_agg", []types.Type{element.Type})
	check(e.At(), err)
	call := plan.Call{Column: s.newColumn("array", f.Result), Func: f, Args: s.pass([]operand{element}, f.Args)}
	sub.join.Right = &plan.Aggregate{Input: sub.join.Right, Calls: []plan.Call{call}}
	return s.await(sub, call.Column).OrElse(emptyArray(f.Result))
}

func emptyArray(t types.Type) *expr.Expr { return expr.NewConst(vector.Of(t, "")) }

// waiting returns the subquery that e reads, if it is still to be joined.
func (b *binder) waiting(e *expr.Expr) *subquery {
	if sub := b.subqueries[e.Column.ID]; sub != nil && sub.join.Left == nil {
		return sub
	}
	return nil
}

// eachRef visits the columns that e reads, each after those that its subquery compares with. e may be nil.
func (b *binder) eachRef(e *expr.Expr, visit func(*expr.Expr)) {
	entered := map[*subquery]bool{}
	var walk func(*expr.Expr)
	walk = func(part *expr.Expr) {
		if part.Op != expr.Ref {
			return
		}
		if sub := b.waiting(part); sub != nil && sub.join.MarkTest != nil && !entered[sub] {
			entered[sub] = true
			sub.join.MarkTest.Visit(walk)
		}
		visit(part)
	}
	if e != nil {
		e.Visit(walk)
	}
}

// subqueriesIn returns the subqueries that e waits for, in an order in which they can be joined.
func (b *binder) subqueriesIn(e *expr.Expr) (all []*subquery) {
	if len(b.subqueries) == 0 {
		return nil
	}
	b.eachRef(e, func(ref *expr.Expr) {
		if sub := b.waiting(ref); sub != nil && !slices.Contains(all, sub) {
			all = append(all, sub)
		}
	})
	return all
}

// columnsOf returns the columns of relations that a subquery needs from outside.
func (b *binder) columnsOf(sub *subquery) []expr.ColumnID {
	ids := mapped(sub.reads, func(read outerRead) expr.ColumnID { return read.column })
	if test := sub.join.MarkTest; test != nil {
		own := sub.join.Right.Columns()
		for _, c := range test.Columns() {
			if b.subqueries[c.ID] == nil && expr.Position(own, c.ID) < 0 {
				ids = append(ids, c.ID)
			}
		}
	}
	return ids
}
