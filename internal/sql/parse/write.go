package parse

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (c *converter) insert(s *pg.InsertStmt) *ast.Insert {
	refuseIf(s.Override > pg.OverridingKind_OVERRIDING_NOT_SET, nowhere, "OVERRIDING")
	insert := &ast.Insert{With: c.with(s.WithClause), Table: tableRef(s.Relation), Columns: each(s.Cols, targetColumn)}
	if s.SelectStmt != nil {
		insert.Source = c.query(s.SelectStmt.GetSelectStmt())
	}
	if s.OnConflictClause != nil {
		insert.OnConflict = c.onConflict(s.OnConflictClause)
	}
	insert.Returning = c.returning(s.ReturningClause)
	return insert
}

func (c *converter) returning(clause *pg.ReturningClause) []ast.Target {
	refuseIf(clause.GetOptions() != nil, nowhere, "RETURNING WITH")
	return each(clause.GetExprs(), c.target)
}

func targetColumn(node *pg.Node) ast.Ident {
	target := node.GetResTarget()
	refuseIf(target.Indirection != nil, target.Location, "inserting into a field or element of a column")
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
		Set:   c.assignments(clause.TargetList),
		Where: c.optional(clause.WhereClause),
	}
}

func (c *converter) assignments(nodes []*pg.Node) []ast.Assignment {
	var shared ast.Expr
	return each(nodes, func(node *pg.Node) ast.Assignment {
		target := node.GetResTarget()
		a := ast.Assignment{Column: ast.Ident{Pos: pos(target.Location), Name: target.Name}, Subscripts: c.assignedPath(target)}
		switch several := target.Val.GetMultiAssignRef(); {
		case several == nil:
			a.Value = c.expr(target.Val)
		case several.Source.GetRowExpr() != nil:
			row := several.Source.GetRowExpr()
			if len(row.Args) != int(several.Ncolumns) {
				fail(sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values").At(pos(row.Location).At()))
			}
			a.Value = c.expr(row.Args[several.Colno-1])
		default:
			refuseIf(several.Source.GetSubLink().GetSubLinkType() != pg.SubLinkType_EXPR_SUBLINK, target.Location,
				"assigning several columns from anything but a list or a subquery")
			if several.Colno == 1 {
				shared = c.expr(several.Source)
			}
			a.Value, a.Field, a.Width = shared, int(several.Colno)-1, int(several.Ncolumns)
		}
		return a
	})
}

func (c *converter) assignedPath(target *pg.ResTarget) []ast.Expr {
	return each(target.Indirection, func(step *pg.Node) ast.Expr {
		index := step.GetAIndices()
		refuseIf(index == nil || index.IsSlice, target.Location, "assigning to a field or a slice")
		return c.expr(index.Uidx)
	})
}

func (c *converter) update(s *pg.UpdateStmt) *ast.Update {
	return &ast.Update{
		With: c.with(s.WithClause), Table: tableRef(s.Relation), Set: c.assignments(s.TargetList),
		From: each(s.FromClause, c.from), Where: c.optional(s.WhereClause), Returning: c.returning(s.ReturningClause),
	}
}

func (c *converter) delete(s *pg.DeleteStmt) *ast.Delete {
	return &ast.Delete{
		With: c.with(s.WithClause), Table: tableRef(s.Relation),
		Using: each(s.UsingClause, c.from), Where: c.optional(s.WhereClause), Returning: c.returning(s.ReturningClause),
	}
}

func copyFrom(s *pg.CopyStmt) ast.Statement {
	refuseIf(s.IsProgram, nowhere, "COPY FROM PROGRAM")
	refuseIf(s.WhereClause != nil, nowhere, "COPY ... WHERE")
	into := ast.CopyInto{Table: tableName(s.Relation), Columns: each(s.Attlist, ident)}
	for _, o := range each(s.Options, option) {
		switch {
		case o.Name != "request_id":
			into.Options = append(into.Options, o)
		case s.Filename != "":
			fail(sqlerr.Unsupported("request_id for a COPY from a file").WithHint("Send the data through STDIN.").At(o.At()))
		case into.RequestID != "":
			fail(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.At()))
		case o.Value == "":
			fail(sqlerr.New(sqlerr.InvalidParameterValue, "request_id needs a value that is not empty").At(o.At()))
		default:
			into.RequestID = o.Value
		}
	}
	switch {
	case s.Filename != "":
		return &ast.Load{CopyInto: into, Paths: []string{s.Filename}}
	case slices.ContainsFunc(into.Options, sendsFiles):
		return &ast.Load{CopyInto: into}
	}
	return &ast.CopyFrom{CopyInto: into}
}

// sendsFiles reports whether an option puts STDIN in a format that PostgreSQL does not have.
func sendsFiles(o ast.Option) bool {
	format := fileformat.Named(o.Value)
	return o.Name == "archive" || o.Name == "format" && format != "" && !format.Entry().Postgres
}
