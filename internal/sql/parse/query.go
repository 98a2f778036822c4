package parse

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
)

func (c *converter) query(s *pg.SelectStmt) *ast.Query {
	c.descend()
	defer c.ascend()
	refuseWith(s.WithClause)
	refuseIf(s.Larg != nil, nowhere, strings.TrimPrefix(s.Op.String(), "SETOP_"))
	refuseIf(s.LockingClause != nil, nowhere, "row locking with FOR UPDATE or FOR SHARE")
	refuseIf(s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES, nowhere, "FETCH ... WITH TIES")
	return &ast.Query{
		Body:    c.body(s),
		OrderBy: each(s.SortClause, c.order),
		Limit:   c.optional(s.LimitCount),
		Offset:  c.optional(s.LimitOffset),
	}
}

func refuseWith(with *pg.WithClause) { refuseIf(with != nil, with.GetLocation(), "WITH") }

func (c *converter) body(s *pg.SelectStmt) ast.Body {
	if s.ValuesLists != nil {
		return &ast.Values{Rows: each(s.ValuesLists, func(row *pg.Node) []ast.Expr { return each(row.GetList().Items, c.expr) })}
	}
	refuseIf(s.IntoClause != nil, nowhere, "SELECT INTO")
	refuseIf(s.WindowClause != nil, nowhere, "WINDOW")
	refuseIf(s.DistinctClause != nil && s.DistinctClause[0].GetNode() != nil, nowhere, "DISTINCT ON")
	refuseIf(len(s.FromClause) > 1, nowhere, "a join of several FROM items")
	body := &ast.Select{Distinct: s.DistinctClause != nil, Targets: each(s.TargetList, c.target)}
	if s.FromClause != nil {
		body.From = c.from(s.FromClause[0])
	}
	body.Where = c.optional(s.WhereClause)
	// GROUP BY DISTINCT drops repeated grouping sets, and there is only one.
	body.GroupBy, body.Grouped = c.groupBy(nil, s.GroupClause), s.GroupClause != nil
	body.Having = c.optional(s.HavingClause)
	return body
}

func (c *converter) target(node *pg.Node) ast.Target {
	target := node.GetResTarget()
	return ast.Target{Expr: c.expr(target.Val), Alias: target.Name}
}

func (c *converter) groupBy(keys []ast.Expr, nodes []*pg.Node) []ast.Expr {
	for _, node := range nodes {
		if set := node.GetGroupingSet(); set != nil {
			refuseIf(set.Kind != pg.GroupingSetKind_GROUPING_SET_EMPTY, set.Location, "grouping by ROLLUP, CUBE or GROUPING SETS")
		} else if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			keys = c.groupBy(keys, row.Args)
		} else {
			keys = append(keys, c.expr(node))
		}
	}
	return keys
}

func (c *converter) order(node *pg.Node) ast.Order {
	by := node.GetSortBy()
	refuseIf(by.UseOp != nil, by.Location, "ORDER BY ... USING")
	descending := by.SortbyDir == pg.SortByDir_SORTBY_DESC
	nullsFirst := by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		descending && by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return ast.Order{Expr: c.expr(by.Node), Descending: descending, NullsFirst: nullsFirst}
}

// from accepts LATERAL, which changes nothing for the first item of a FROM.
func (c *converter) from(node *pg.Node) ast.From {
	switch {
	case node.GetRangeVar() != nil:
		return tableRef(node.GetRangeVar())
	case node.GetRangeSubselect() != nil:
		derived := node.GetRangeSubselect()
		return &ast.Derived{Query: c.query(derived.Subquery.GetSelectStmt()), Alias: alias(derived.Alias)}
	case node.GetRangeFunction() != nil:
		return c.tableFunc(node.GetRangeFunction())
	}
	refuseNode(node)
	return nil
}

// tableRef accepts ONLY, since no table inherits from another.
func tableRef(table *pg.RangeVar) *ast.TableRef {
	return &ast.TableRef{Name: tableName(table), Alias: alias(table.Alias)}
}

func alias(a *pg.Alias) ast.Alias {
	return ast.Alias{Name: a.GetAliasname(), Columns: each(a.GetColnames(), word)}
}

func (c *converter) tableFunc(f *pg.RangeFunction) *ast.TableFunc {
	refuseIf(f.Ordinality, nowhere, "WITH ORDINALITY")
	refuseIf(f.IsRowsfrom, nowhere, "ROWS FROM")
	refuseIf(f.Coldeflist != nil, nowhere, "a column definition list")
	call, ok := c.expr(f.Functions[0].GetList().Items[0]).(*ast.Call)
	refuseIf(!ok, nowhere, "an expression in FROM")
	return &ast.TableFunc{Call: call, Alias: alias(f.Alias)}
}
