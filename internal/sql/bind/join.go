package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func joinKind(j *ast.Join) plan.JoinKind {
	switch {
	case j.KeepsLeft && j.KeepsRight:
		return plan.Full
	case j.KeepsLeft:
		return plan.Left
	case j.KeepsRight:
		return plan.Right
	}
	return plan.Inner
}

func (s *scope) join(j *ast.Join) (plan.Node, []*relation) {
	side := func(s *scope, from ast.From, isPadded bool) item {
		if isPadded {
			defer s.forbidRecursion("an outer join")()
		}
		return s.item(from)
	}
	left := side(s, j.Left, j.KeepsRight)
	left.node = s.rowsOf(left)
	right := side(s.seeing(slices.Concat(s.relations, left.relations), s.lastOuter), j.Right, j.KeepsLeft)
	if read := firstAfter(right.reads, left.before); read != nil && j.KeepsRight {
		fail(read.at, invalidReference(sqlerr.InvalidColumnReference, read.relation).
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}

	relations := beside(left.relations, right.relations)
	for i, r := range relations {
		isLeft := i < len(left.relations)
		r.padded = r.padded || isLeft && j.KeepsRight || !isLeft && j.KeepsLeft
	}
	var condition *expr.Expr
	if j.On != nil {
		condition = s.seeing(relations, left.before).in("JOIN conditions").condition(j.On, "JOIN/ON")
	} else if j.Natural || j.Using != nil {
		relations, condition = s.using(j, left.relations, right.relations)
	}
	if j.Alias.Name != "" {
		relations = []*relation{newRelation("", j.Alias, starColumns(relations))}
	}
	return s.joinNode(joinKind(j), left, right, condition), relations
}

// joinNode joins two items on a condition, which may be nil.
func (s *scope) joinNode(kind plan.JoinKind, left, right item, condition *expr.Expr) plan.Node {
	both, lateral := s.seeing(nil, left.before), firstAfter(right.reads, left.before) != nil
	if kind == plan.Inner && lateral && right.expand != nil {
		return both.filter(right.expand(both, left.node), condition)
	}
	join := &plan.Join{Kind: kind, Left: left.node, Right: s.rowsOf(right), Lateral: lateral}
	subqueries := s.subqueriesIn(condition)
	if kind == plan.Inner && subqueries != nil {
		return both.filter(join, condition)
	}

	// An outer join needs the results of its subqueries before it pads any row.
	var needsLeft, needsRight bool
	for _, sub := range subqueries {
		for _, id := range s.columnsOf(sub) {
			needsLeft, needsRight = needsLeft || left.before < id && id <= right.before, needsRight || id > right.before
		}
	}
	switch {
	case !needsRight:
		join.Left, join.Condition = both.attachAll(join.Left, subqueries), condition
	case !needsLeft:
		join.Right, join.Condition = s.seeing(nil, right.before).attachAll(join.Right, subqueries), condition
	case kind == plan.Left:
		join.Right, join.Lateral = s.seeing(nil, right.before).filter(join.Right, condition), true
	case kind == plan.Right:
		join.Kind, join.Left, join.Right, join.Lateral = plan.Left, join.Right, both.filter(join.Left, condition), true
	default:
		fail(subqueries[0].at, sqlerr.Unsupported("a FULL JOIN whose subqueries read both sides"))
	}
	return join
}

// starColumns returns what * gives.
func starColumns(relations []*relation) []expr.Column {
	var columns []expr.Column
	for _, r := range relations {
		if !r.covered {
			columns = append(columns, r.columns[:r.visible]...)
		}
	}
	if len(columns) > maxJoinColumns {
		failf(0, sqlerr.ProgramLimitExceeded, "joins can have at most %d columns", maxJoinColumns)
	}
	return columns
}

// using returns the relations and the condition of a join that merges its sides' columns of the same name.
func (s *scope) using(j *ast.Join, leftRelations, rightRelations []*relation) ([]*relation, *expr.Expr) {
	left, right := newRelation("", ast.Alias{}, starColumns(leftRelations)), newRelation("", ast.Alias{}, starColumns(rightRelations))
	names := j.Using
	if j.Natural {
		names = slices.DeleteFunc(columnNames(left), func(name string) bool { _, shared := right.index[name]; return !shared })
	}
	var merged []expr.Column
	var equalities []*expr.Expr
	isMerged := map[string]bool{}
	for _, name := range names {
		if isMerged[name] {
			failf(0, sqlerr.DuplicateColumn, "column name %q appears more than once in USING clause", name)
		}
		isMerged[name] = true
		l, r := s.usingSide(left, name, "left"), s.usingSide(right, name, "right")
		equalities, merged = append(equalities, s.compare(expr.Eq, l, r, 0)), append(merged, s.merge(j, name, l, r))
	}

	relations := mapped(slices.Concat(leftRelations, rightRelations), func(r *relation) *relation {
		covered := *r
		covered.covered = true
		return &covered
	})
	relations = slices.DeleteFunc(relations, func(r *relation) bool { return r.name == "" })
	if j.UsingAlias != "" {
		alias := newRelation(j.UsingAlias, ast.Alias{}, merged)
		alias.covered = true
		relations = beside(relations, []*relation{alias})
	}
	rest := slices.DeleteFunc(slices.Concat(left.columns, right.columns), func(c expr.Column) bool { return isMerged[c.Name] })
	return append(relations, newRelation("", ast.Alias{}, slices.Concat(merged, rest))), expr.AllOf(equalities)
}

func (s *scope) usingSide(r *relation, name, side string) operand {
	i, ok := r.index[name]
	if !ok {
		err := sqlerr.New(sqlerr.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name, side)
		fail(0, suggesting(err, name, columnNames(r)))
	}
	if i == ambiguous {
		failf(0, sqlerr.AmbiguousColumn, "common column name %q appears more than once in %s table", name, side)
	}
	return s.again(operand{Expr: s.read(r.columns[i])})
}

// merge returns the one column that USING makes of two. It is read as an expression over them.
func (s *scope) merge(j *ast.Join, name string, left, right operand) expr.Column {
	t := commonType([]operand{left, right}, "JOIN/USING")
	value, other := s.convert(left, t, function.Implicit), s.convert(right, t, function.Implicit)
	switch kind := joinKind(j); {
	case kind == plan.Full && value.Op == expr.Coalesce:
		value = value.WithArgs(append(slices.Clip(value.Args), other))
	case kind == plan.Full:
		value = value.OrElse(other)
	case kind == plan.Right, kind == plan.Inner && value.Op != expr.Ref && other.Op == expr.Ref:
		value = other
	}
	column := s.newColumn(name, t)
	s.merged[column.ID] = value
	return column
}
