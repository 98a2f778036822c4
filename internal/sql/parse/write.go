package parse

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (c *converter) insert(s *pg.InsertStmt) *ast.Insert {
	refuseWith(s.WithClause)
	refuseIf(s.ReturningClause != nil, nowhere, "RETURNING")
	refuseIf(s.Override > pg.OverridingKind_OVERRIDING_NOT_SET, nowhere, "OVERRIDING")
	insert := &ast.Insert{Table: tableRef(s.Relation), Columns: each(s.Cols, targetColumn)}
	if s.SelectStmt != nil {
		insert.Source = c.query(s.SelectStmt.GetSelectStmt())
	}
	if s.OnConflictClause != nil {
		insert.OnConflict = c.onConflict(s.OnConflictClause)
	}
	return insert
}

func targetColumn(node *pg.Node) ast.Ident {
	target := node.GetResTarget()
	refuseIf(target.Indirection != nil, target.Location, "assigning to a field or element of a column")
	return ast.Ident{Pos: pos(target.Location), Name: target.Name}
}

func (c *converter) onConflict(clause *pg.OnConflictClause) *ast.OnConflict {
	target := clause.Infer
	refuseIf(target.GetWhereClause() != nil, clause.Location, "an index predicate in ON CONFLICT")
	return &ast.OnConflict{
		Pos:        pos(clause.Location),
		Constraint: target.GetConname(),
		Columns: each(target.GetIndexElems(), func(node *pg.Node) ast.Ident {
			column := node.GetIndexElem()
			plain := column.Expr == nil && column.Collation == nil && column.Opclass == nil &&
				column.Ordering <= pg.SortByDir_SORTBY_DEFAULT && column.NullsOrdering <= pg.SortByNulls_SORTBY_NULLS_DEFAULT
			refuseIf(!plain, target.Location, "an ON CONFLICT target other than column names")
			return ast.Ident{Pos: pos(target.Location), Name: column.Name}
		}),
		Set:   each(clause.TargetList, c.assignment),
		Where: c.optional(clause.WhereClause),
	}
}

func (c *converter) assignment(node *pg.Node) ast.Assignment {
	column, value := targetColumn(node), node.GetResTarget().Val
	if multiple := value.GetMultiAssignRef(); multiple != nil { // SET (a, b) = (1, 2)
		row := multiple.Source.GetRowExpr()
		refuseIf(row == nil, node.GetResTarget().Location, "assigning several columns from anything but a list of values")
		if len(row.Args) != int(multiple.Ncolumns) {
			fail(sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values").At(pos(row.Location).At()))
		}
		value = row.Args[multiple.Colno-1]
	}
	return ast.Assignment{Column: column, Value: c.expr(value)}
}

func (c *converter) update(s *pg.UpdateStmt) *ast.Update {
	refuseWith(s.WithClause)
	refuseIf(s.ReturningClause != nil, nowhere, "RETURNING")
	refuseIf(s.FromClause != nil, nowhere, "UPDATE ... FROM")
	return &ast.Update{Table: tableRef(s.Relation), Set: each(s.TargetList, c.assignment), Where: c.optional(s.WhereClause)}
}

func (c *converter) delete(s *pg.DeleteStmt) *ast.Delete {
	refuseWith(s.WithClause)
	refuseIf(s.ReturningClause != nil, nowhere, "RETURNING")
	refuseIf(s.UsingClause != nil, nowhere, "DELETE ... USING")
	return &ast.Delete{Table: tableRef(s.Relation), Where: c.optional(s.WhereClause)}
}

func copyFrom(s *pg.CopyStmt) *ast.CopyFrom {
	refuseIf(!s.IsFrom, nowhere, "COPY TO")
	refuseIf(s.IsProgram, nowhere, "COPY FROM PROGRAM")
	refuseIf(s.WhereClause != nil, nowhere, "COPY ... WHERE")
	if s.Filename != "" {
		fail(sqlerr.Unsupported("COPY from a file").WithHint(`Use millrace load, psql's \copy or COPY FROM STDIN.`))
	}
	return &ast.CopyFrom{
		Table:   tableName(s.Relation),
		Columns: each(s.Attlist, func(name *pg.Node) ast.Ident { return ast.Ident{Name: word(name)} }),
		Options: each(s.Options, option),
	}
}
