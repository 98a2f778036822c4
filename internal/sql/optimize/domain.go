package optimize

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// The domain of a lateral join is the distinct values of its outer columns. A node that is joined to it can read
// those values as its own, and whatever its dependence on the outer row was, it is then one of plain equality.

// domain returns the domain, its columns for the outer ones, and the terms that select an outer row's values.
func (u *unnester) domain() (plan.Node, definitions, []*expr.Expr) {
	if u.with == nil {
		u.with, u.left = u.ids.share(u.left, "outer rows")
	}
	rows, read := u.ids.readAgain(u.left.(*plan.Shared))
	distinct, columns := &plan.Aggregate{Input: rows}, u.ids.columnsLike(u.outer)
	for i, c := range u.outer {
		value := read.inline(c.Ref())
		distinct.Groups = append(distinct.Groups, plan.Output{Column: columns[i], Expr: value})
		if !equalMeansSame(c.Type) {
			distinct.Groups = append(distinct.Groups, u.ids.output(identity(value)))
		}
	}
	return distinct, define(plan.Renaming(u.outer, columns)), u.sameAsOuter(columns)
}

// bind joins a node to the domain on the terms. Its results are those of domain.
func (u *unnester) bind(node plan.Node, terms []*expr.Expr) (plan.Node, definitions, []*expr.Expr) {
	domain, renamed, same := u.domain()
	join := &plan.Join{Left: node, Right: domain, Condition: expr.AllOf(terms)}
	renamed.inlineAll(join.Exprs())
	return join, renamed, same
}

func (u *unnester) sameAsOuter(columns []expr.Column) []*expr.Expr {
	terms := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		terms[i] = equalityOf(plan.JoinKey{Left: identity(c.Ref()), Right: identity(u.outer[i].Ref()), NullsMatch: true})
	}
	return terms
}

// identity returns an expression that is equal only for values of e that nothing can tell apart.
func identity(e *expr.Expr) *expr.Expr {
	if text := types.Text.Type(); !equalMeansSame(e.Type) {
		if cast, _ := function.Cast(e.Type, text, function.Explicit); cast != nil {
			return expr.NewCall(cast, text, e)
		}
	}
	return e
}

// inlineBelow replaces the defined columns throughout a tree.
func (d definitions) inlineBelow(root plan.Node) plan.Node {
	plan.Visit(root, func(node plan.Node) { d.inlineAll(node.Exprs()) })
	return root
}
