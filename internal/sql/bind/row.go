package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A row is no value here: a construct that takes rows is written out in terms of their fields.

func isRow(e ast.Expr) bool {
	_, ok := e.(*ast.Row)
	return ok
}

// fields binds the fields of a row constructor, or any other expression as a row of one.
func (s *scope) fields(e ast.Expr) (fields []operand) {
	row, ok := e.(*ast.Row)
	if !ok {
		return []operand{s.operand(e)}
	}
	for _, arg := range row.Args {
		if star, ok := arg.(*ast.Star); ok {
			s.eachColumn(star, func(_ string, e *expr.Expr) { fields = append(fields, operand{e, star}) })
		} else {
			fields = append(fields, s.operand(arg))
		}
		checkListLength(len(fields), "ROW expressions")
	}
	return fields
}

// rowOf is fields, and also takes a subquery of any number of columns.
func (s *scope) rowOf(e ast.Expr) []operand {
	if sub, ok := e.(*ast.Subquery); ok {
		return s.rowSubquery(sub)
	}
	return s.fields(e)
}

func checkSameLength(left, right []operand, at int) {
	if len(left) != len(right) {
		failf(at, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	if len(left) == 0 {
		failf(at, sqlerr.FeatureNotSupported, "cannot compare rows of zero length")
	}
}

// compareRows applies a comparison. Rows of one field take any operator that gives a boolean.
func (b *binder) compareRows(operator string, left, right []operand, at int) *expr.Expr {
	checkSameLength(left, right, at)
	op, isComparison := comparisons[operator]
	switch {
	case !isComparison && len(left) > 1:
		failf(at, sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", operator)
	case !isComparison:
		e := b.apply(operator, at, left[0], right[0])
		if e.Type.Kind != types.Bool {
			failf(at, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", e.Type.Kind)
		}
		return e
	case op == expr.Eq:
		return expr.AllOf(b.pairwise(op, left, right, at))
	case op == expr.Ne:
		return anyOf(b.pairwise(op, left, right, at))
	}

	// The first pair that is not equal decides, also by being NULL.
	strict := map[expr.Op]expr.Op{expr.Lt: expr.Lt, expr.Le: expr.Lt, expr.Gt: expr.Gt, expr.Ge: expr.Gt}[op]
	var arms []*expr.Expr
	last := len(left) - 1
	for i := range last {
		equal := b.compare(expr.Eq, left[i], right[i], at)
		arms = append(arms, expr.NewPredicate(expr.Distinct, equal, expr.NewBool(true)), b.compare(strict, b.again(left[i]), b.again(right[i]), at))
	}
	e := b.compare(op, left[last], right[last], at)
	if arms == nil {
		return e
	}
	return expr.NewPredicate(expr.Case, append(arms, e)...)
}

func (b *binder) pairwise(op expr.Op, left, right []operand, at int) []*expr.Expr {
	pairs := make([]*expr.Expr, len(left))
	for i := range left {
		pairs[i] = b.compare(op, left[i], right[i], at)
	}
	return pairs
}

func anyOf(terms []*expr.Expr) *expr.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return expr.NewPredicate(expr.Or, terms...)
}

func (s *scope) distinctFrom(e *ast.Distinct) *expr.Expr {
	if !isRow(e.Left) || !isRow(e.Right) {
		return s.compare(expr.Distinct, s.operand(e.Left), s.operand(e.Right), e.At())
	}
	left, right := s.fields(e.Left), s.fields(e.Right)
	checkSameLength(left, right, e.At())
	return anyOf(s.pairwise(expr.Distinct, left, right, e.At()))
}

func (s *scope) rowIn(e *ast.In) *expr.Expr {
	row := s.fields(e.Arg)
	return anyOf(mapped(e.List, func(item ast.Expr) *expr.Expr {
		return s.compareRows("=", mapped(row, s.again), s.fields(item), e.At())
	}))
}

func (s *scope) rowBetween(e *ast.Between) *expr.Expr {
	row, low, high := s.fields(e.Arg), s.fields(e.Low), s.fields(e.High)
	compare := func(operator string, bound []operand) *expr.Expr {
		return s.compareRows(operator, mapped(row, s.again), mapped(bound, s.again), e.At())
	}
	within := expr.NewPredicate(expr.And, compare(">=", low), compare("<=", high))
	if !e.Symmetric {
		return within
	}
	return expr.NewPredicate(expr.Or, within, expr.NewPredicate(expr.And, compare(">=", high), compare("<=", low)))
}

// wholeRow returns table.* if e is that, or is the name of a relation and of no column.
func (s *scope) wholeRow(e ast.Expr) *ast.Star {
	ref, ok := e.(*ast.ColumnRef)
	if !ok || ref.Table.Name != "" {
		star, _ := e.(*ast.Star)
		return star
	}
	var star *ast.Star
	for owner := s; owner != nil; owner = owner.parent {
		if r, _ := owner.find(ref); r != nil {
			return nil
		}
		if slices.ContainsFunc(owner.relations, func(r *relation) bool { return r.name == ref.Name }) {
			star = &ast.Star{Pos: ref.Pos, Table: ast.Name{Pos: ref.Pos, Name: ref.Name}}
		}
	}
	return star
}

// rowAsObject returns what stands for a relation's row where that is turned into jsonb.
func (s *scope) rowAsObject(star *ast.Star) *expr.Expr {
	var pairs []operand
	s.eachColumn(star, func(name string, e *expr.Expr) {
		pairs = append(pairs, operand{Expr: expr.NewConst(vector.Of(types.Text.Type(), name))}, operand{e, star})
	})
	_, r := s.relation(star.Table)
	if r.isScalar {
		return pairs[1].Expr
	}
	object := s.apply("jsonb_build_object", star.At(), pairs...)
	if !r.padded {
		return object
	}
	absent := expr.NewPredicate(expr.IsNull, s.rowPresence(star))
	return expr.NewIf(absent, expr.NewNull(object.Type), object)
}

// rowPresence returns a value that is NULL just where a relation's whole row is. It reads a column of the
// relation, since that decides which query an aggregate belongs to.
func (s *scope) rowPresence(star *ast.Star) *expr.Expr {
	owner, r := s.relation(star.Table)
	switch {
	case r.isScalar:
		return s.use(owner, r, r.columns[0], star.At())
	case r.key != nil:
		return s.use(owner, r, r.key[0], star.At())
	case r.padded:
		fail(star.At(), sqlerr.Unsupported("a whole row of a query that an outer join may pad").WithHint("Name its columns."))
	case len(r.columns) == 0:
		fail(star.At(), wholeRow())
	}
	return expr.NewPredicate(expr.IsNull, s.use(owner, r, r.columns[0], star.At()))
}

// rowAsKey returns a value that differs wherever two rows are distinct.
func (s *scope) rowAsKey(row ast.Expr) *expr.Expr {
	fields := s.fields(row)
	for _, field := range fields {
		if k := field.Type.Kind.Elem(); k == types.Interval || k == types.Char || k == types.JSONB { // jsonb would compare them otherwise
			fail(field.at(), sqlerr.Unsupported("counting distinct rows that hold type %s", k))
		}
	}
	return s.apply("jsonb_build_array", row.At(), fields...)
}

func allRows(list ...ast.Expr) bool {
	return !slices.ContainsFunc(list, func(e ast.Expr) bool { return !isRow(e) })
}
