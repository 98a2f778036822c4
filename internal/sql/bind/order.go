package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/window"
)

// A sortTerm orders by one of a selection's outputs.
type sortTerm struct {
	ast.Order
	output int
}

func (s *selection) orderBy(orders []ast.Order, distinct bool) []sortTerm {
	terms := s.sortTerms(orders, "ORDER BY")
	if i := indexOfHidden(terms, len(s.entries)); distinct && i >= 0 {
		failf(ast.Start(terms[i].Expr), sqlerr.InvalidColumnReference,
			"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
	}
	return terms
}

func indexOfHidden(terms []sortTerm, shown int) int {
	return slices.IndexFunc(terms, func(t sortTerm) bool { return t.output >= shown })
}

// sortTerms adds to the outputs whatever the terms need that is not there, and drops those that repeat another.
func (s *selection) sortTerms(orders []ast.Order, clause string) []sortTerm {
	checkListLength(len(orders), clause+" lists")
	var terms []sortTerm
	for _, order := range orders {
		output := s.listed(order.Expr, clause)
		if output < 0 {
			e := s.settle(s.operand(order.Expr))
			if output = indexOf(s.outputs, e); output < 0 {
				output = len(s.outputs)
				s.addOutput(e.String(), e)
			}
		}
		if !sortsBy(terms, output) {
			terms = append(terms, sortTerm{order, output})
		}
	}
	return terms
}

func sortsBy(terms []sortTerm, output int) bool {
	return slices.ContainsFunc(terms, func(t sortTerm) bool { return t.output == output })
}

func sortKeys(columns []expr.Column, terms []sortTerm) []plan.SortKey {
	return mapped(terms, func(t sortTerm) plan.SortKey {
		checkOrdered(columns[t.output].Type, ast.Start(t.Expr))
		return plan.SortKey{Column: columns[t.output], Descending: t.Descending, NullsFirst: t.NullsFirst}
	})
}

func (s *selection) distinct() {
	if len(s.entries) == 0 {
		failf(0, sqlerr.SyntaxError, "SELECT DISTINCT must have at least one column")
	}
	for i := range s.entries {
		s.settleEntry(i)
	}
	s.input = &plan.Aggregate{Input: s.input, Groups: s.renew(s.input.Columns())}
}

// distinctOn binds the terms of DISTINCT ON, which must all come before any other term of ORDER BY.
func (s *selection) distinctOn(list []ast.Expr, order []sortTerm) []sortTerm {
	terms := s.sortTerms(mapped(list, func(e ast.Expr) ast.Order { return ast.Order{Expr: e} }), "DISTINCT ON")
	if other := slices.IndexFunc(order, func(t sortTerm) bool { return !sortsBy(terms, t.output) }); other >= 0 {
		for _, term := range terms {
			if !sortsBy(order[:other], term.output) {
				failf(ast.Start(term.Expr), sqlerr.InvalidColumnReference,
					"SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
			}
		}
	}
	return terms
}

// firstOfEach keeps the first row, in the given order, of those that agree on the keys.
func (b *binder) firstOfEach(input plan.Node, keys, order []plan.SortKey) plan.Node {
	partition := mapped(keys, func(key plan.SortKey) expr.Column { return key.Column })
	numbered, number := b.ranked("row_number", input, partition, order[min(len(keys), len(order)):])
	return &plan.Filter{Input: numbered, Condition: expr.NewPredicate(expr.Le, number, expr.NewInt(types.Int8, 1))}
}

// ranked adds the result of a window function that takes no argument.
func (b *binder) ranked(name string, input plan.Node, partition []expr.Column, order []plan.SortKey) (plan.Node, *expr.Expr) {
	f, err := window.Resolve(name, nil)
	check(0, err)
	call := plan.WindowCall{Column: b.newColumn(name+"()", f.Result), Func: f, Frame: window.DefaultFrame}
	return &plan.Window{Input: input, Partition: partition, Order: order, Calls: []plan.WindowCall{call}}, call.Column.Ref()
}

// limit returns the query's Limit, still without an input, or nil.
func (s *selection) limit(q *ast.Query) *plan.Limit {
	limit := &plan.Limit{Offset: s.rowCount(q.Offset, "OFFSET"), Count: s.rowCount(q.Limit, "LIMIT")}
	if q.WithTies && limit.Count == nil {
		failf(0, sqlerr.InvalidRowCountInLimit, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
	}
	if limit.Count == nil && limit.Offset == nil {
		return nil
	}
	return limit
}

// rowCount returns nil for a clause that is absent, ALL or NULL.
func (s *selection) rowCount(count ast.Expr, clause string) *expr.Expr {
	if count == nil {
		return nil
	}
	e := s.argument(s.in(clause).invariant(count, clause), types.Int8, clause)
	if e.Op == expr.Const && e.Value.IsNull(0) {
		return nil
	}
	return e
}

// invariant binds an argument that is the same for all rows of the query.
func (s *scope) invariant(e ast.Expr, construct string) operand {
	reads := s.level.reads
	o := s.operand(e)
	if s.level.reads > reads {
		failf(s.level.lastRead, sqlerr.InvalidColumnReference, "argument of %s must not contain variables", construct)
	}
	return o
}

// limited sorts the input and applies the limit, which may be nil.
func (s *scope) limited(input plan.Node, keys []plan.SortKey, limit *plan.Limit, withTies bool) plan.Node {
	if limit == nil {
		return sorted(input, keys)
	}
	nothing := oneRow()
	counts := s.supply(nothing, limit.Offset, limit.Count)
	if withTies {
		input = s.keepTies(input, keys, limit)
	}
	if limit.Input = sorted(input, keys); counts == nothing {
		return limit
	}
	// The limit reads its subqueries as a lateral query reads outer columns. That join loses the order.
	return sorted(&plan.Join{Left: counts, Right: limit, Lateral: true}, keys)
}

// keepTies cuts the input off by rank. It leaves to the limit only a count that is zero or an error.
func (b *binder) keepTies(input plan.Node, keys []plan.SortKey, limit *plan.Limit) plan.Node {
	input, rank := b.ranked("rank", input, nil, keys)
	count, zero := limit.Count, expr.NewInt(types.Int8, 0)
	if limit.Offset != nil {
		rank = b.apply("-", 0, operand{Expr: rank}, operand{Expr: limit.Offset.OrElse(zero)})
	}
	within := expr.NewPredicate(expr.Le, rank, count)
	if count.Op != expr.Const {
		within = expr.NewPredicate(expr.Or, within, expr.NewPredicate(expr.IsNull, count))
	}
	limit.Count = count.OnlyIf(expr.NewPredicate(expr.Le, count, zero))
	return &plan.Filter{Input: input, Condition: within}
}

func sorted(input plan.Node, keys []plan.SortKey) plan.Node {
	if len(keys) == 0 {
		return input
	}
	return &plan.Sort{Input: input, Keys: keys}
}
