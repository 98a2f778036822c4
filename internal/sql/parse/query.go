package parse

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
)

func (c *converter) query(s *pg.SelectStmt) *ast.Query {
	c.descend()
	defer c.ascend()
	return c.term(s)
}

// term is query for an operand of a set operation, whose chains have a limit of their own.
func (c *converter) term(s *pg.SelectStmt) *ast.Query {
	refuseIf(s.LockingClause != nil, nowhere, "row locking with FOR UPDATE or FOR SHARE")
	return &ast.Query{
		With:     c.with(s.WithClause),
		Body:     c.body(s),
		OrderBy:  each(s.SortClause, c.order),
		Limit:    c.optional(s.LimitCount),
		Offset:   c.optional(s.LimitOffset),
		WithTies: s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES,
	}
}

func (c *converter) with(with *pg.WithClause) *ast.With {
	if with == nil {
		return nil
	}
	return &ast.With{Recursive: with.Recursive, Tables: each(with.Ctes, func(node *pg.Node) ast.CommonTable {
		table := node.GetCommonTableExpr()
		refuseIf(table.Ctequery.GetSelectStmt() == nil, table.Location, "a write in WITH")
		refuseIf(table.SearchClause != nil, table.SearchClause.GetLocation(), "SEARCH")
		refuseIf(table.CycleClause != nil, table.CycleClause.GetLocation(), "CYCLE")
		return ast.CommonTable{
			Pos:          pos(table.Location),
			Alias:        ast.Alias{Name: table.Ctename, Columns: each(table.Aliascolnames, word)},
			Query:        c.query(table.Ctequery.GetSelectStmt()),
			Materialized: table.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways,
		}
	})}
}

func (c *converter) body(s *pg.SelectStmt) ast.Body {
	switch {
	case s.Larg != nil:
		operator := ast.SetOperator(strings.TrimPrefix(s.Op.String(), "SETOP_"))
		return &ast.SetOp{Operator: operator, All: s.All, Left: c.term(s.Larg), Right: c.term(s.Rarg)}
	case s.ValuesLists != nil:
		return &ast.Values{Rows: each(s.ValuesLists, func(row *pg.Node) []ast.Expr { return each(row.GetList().Items, c.expr) })}
	}
	refuseIf(s.IntoClause != nil, nowhere, "SELECT INTO inside another statement")
	body := &ast.Select{Distinct: s.DistinctClause != nil && s.DistinctClause[0].GetNode() == nil, DistinctSets: s.GroupDistinct}
	if !body.Distinct {
		body.DistinctOn = each(s.DistinctClause, c.expr)
	}
	body.Targets = each(s.TargetList, c.target)
	body.From = each(s.FromClause, c.from)
	body.Where = c.optional(s.WhereClause)
	body.GroupBy = each(s.GroupClause, c.groupTerm)
	body.Having = c.optional(s.HavingClause)
	body.Windows = each(s.WindowClause, func(node *pg.Node) *ast.Window { return c.window(node.GetWindowDef()) })
	return body
}

func (c *converter) target(node *pg.Node) ast.Target {
	target := node.GetResTarget()
	return ast.Target{Expr: c.expr(target.Val), Alias: target.Name}
}

func (c *converter) groupTerm(node *pg.Node) ast.Expr {
	set := node.GetGroupingSet()
	if set == nil {
		return c.expr(node)
	}
	c.descend()
	defer c.ascend()
	sets := &ast.GroupingSets{Pos: pos(set.Location), Items: each(set.Content, c.groupTerm)}
	switch set.Kind {
	case pg.GroupingSetKind_GROUPING_SET_EMPTY:
		return &ast.Row{Pos: sets.Pos}
	case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
		sets.Kind = ast.Rollup
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		sets.Kind = ast.Cube
	}
	return sets
}

func (c *converter) order(node *pg.Node) ast.Order {
	by := node.GetSortBy()
	descending := by.SortbyDir == pg.SortByDir_SORTBY_DESC
	if by.UseOp != nil {
		operator := qualifiedName(by.UseOp, by.Location).String()
		refuseIf(operator != "<" && operator != ">", by.Location, "ORDER BY ... USING "+operator)
		descending = operator == ">"
	}
	nullsFirst := by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		descending && by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return ast.Order{Expr: c.expr(by.Node), Descending: descending, NullsFirst: nullsFirst}
}
