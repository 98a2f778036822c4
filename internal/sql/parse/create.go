package parse

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A definition is a CREATE TABLE under conversion. It goes on past a refusal, so that all are reported.
type definition struct {
	*converter
	table *ast.CreateTable
}

func (c *converter) createTable(s *pg.CreateStmt) *ast.CreateTable {
	at := s.Relation.Location
	refuseIf(s.Relation.Relpersistence == "t", at, "CREATE TEMPORARY TABLE")
	refuseIf(s.Relation.Relpersistence == "u", at, "CREATE UNLOGGED TABLE")
	refuseIf(s.Partbound != nil, at, "PARTITION OF")
	refuseIf(s.Partspec != nil, at, "PARTITION BY")
	refuseIf(s.InhRelations != nil, at, "INHERITS")
	refuseIf(s.OfTypename != nil, at, "CREATE TABLE ... OF")
	refuseIf(s.Oncommit > pg.OnCommitAction_ONCOMMIT_NOOP, at, "ON COMMIT")
	refuseIf(s.Tablespacename != "", at, "TABLESPACE")
	refuseIf(s.AccessMethod != "", at, "CREATE TABLE ... USING")

	d := definition{c, &ast.CreateTable{Name: tableName(s.Relation), IfNotExists: s.IfNotExists}}
	for _, element := range s.TableElts {
		switch {
		case element.GetColumnDef() != nil:
			d.column(element.GetColumnDef())
		case element.GetConstraint() != nil:
			d.attempt(func() { d.tableConstraint(element.GetConstraint()) })
		default:
			refuse(at, "CREATE TABLE ... LIKE")
		}
	}
	for _, node := range s.Options {
		d.attempt(func() { d.table.Options = append(d.table.Options, option(node)) })
	}
	return d.table
}

func (d definition) attempt(convert func()) {
	if err := d.try(convert); err != nil {
		d.table.Refused = append(d.table.Refused, err)
	}
}

func (d definition) column(def *pg.ColumnDef) {
	column := ast.ColumnDef{Name: ast.Ident{Pos: pos(def.Location), Name: def.Colname}}
	d.attempt(func() {
		column.Type = typeName(def.TypeName)
		refuseIf(def.Compression != "", def.Location, "COMPRESSION")
		refuseIf(def.StorageName != "", def.Location, "STORAGE")
		refuseIf(def.Fdwoptions != nil, def.Location, "OPTIONS")
		if def.CollClause != nil {
			checkCollation(def.CollClause)
		}
	})
	seen := map[pg.ConstrType]bool{}
	for _, node := range def.Constraints {
		d.attempt(func() { d.columnConstraint(&column, node.GetConstraint(), seen) })
	}
	d.table.Columns = append(d.table.Columns, column)
}

func (d definition) columnConstraint(column *ast.ColumnDef, k *pg.Constraint, seen map[pg.ConstrType]bool) {
	conflict := func(what string) {
		fail(sqlerr.New(sqlerr.SyntaxError, "%s for column %q of table %q", what, column.Name.Name, d.table.Name.Name).
			At(pos(k.Location).At()))
	}
	seen[k.Contype] = true
	switch k.Contype {
	case pg.ConstrType_CONSTR_NULL, pg.ConstrType_CONSTR_NOTNULL:
		refuseIf(k.IsNoInherit, k.Location, "NO INHERIT")
		if seen[pg.ConstrType_CONSTR_NULL] && seen[pg.ConstrType_CONSTR_NOTNULL] {
			conflict("conflicting NULL/NOT NULL declarations")
		}
		column.NotNull = seen[pg.ConstrType_CONSTR_NOTNULL]
	case pg.ConstrType_CONSTR_DEFAULT:
		if column.Default != nil {
			conflict("multiple default values specified")
		}
		column.Default, column.DefaultSQL = d.expr(k.RawExpr), deparse(k.RawExpr)
	case pg.ConstrType_CONSTR_PRIMARY:
		d.primaryKey(k, []string{column.Name.Name})
	default:
		refuseConstraint(k)
	}
}

func (d definition) tableConstraint(k *pg.Constraint) {
	if k.Contype != pg.ConstrType_CONSTR_PRIMARY {
		refuseConstraint(k)
	}
	d.primaryKey(k, each(k.Keys, word))
}

// primaryKey accepts a constraint's name and does not keep it: a key is always called table_pkey.
func (d definition) primaryKey(k *pg.Constraint, columns []string) {
	refuseIf(k.Deferrable || k.Initdeferred, k.Location, "DEFERRABLE")
	refuseIf(k.WithoutOverlaps, k.Location, "WITHOUT OVERLAPS")
	refuseIf(k.Including != nil, k.Location, "INCLUDE")
	refuseIf(k.Options != nil || k.Indexname != "" || k.Indexspace != "", k.Location, "an index parameter of a primary key")
	d.table.Keys = append(d.table.Keys, ast.PrimaryKey{Pos: pos(k.Location), Columns: columns})
}

var constraintNames = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_NOTNULL:   "NOT NULL as a table constraint",
	pg.ConstrType_CONSTR_IDENTITY:  "an identity column",
	pg.ConstrType_CONSTR_GENERATED: "a generated column",
	pg.ConstrType_CONSTR_CHECK:     "CHECK",
	pg.ConstrType_CONSTR_UNIQUE:    "UNIQUE",
	pg.ConstrType_CONSTR_EXCLUSION: "EXCLUDE",
	pg.ConstrType_CONSTR_FOREIGN:   "a foreign key",
}

func refuseConstraint(k *pg.Constraint) {
	name, known := constraintNames[k.Contype]
	if !known {
		name = strings.ReplaceAll(strings.TrimPrefix(k.Contype.String(), "CONSTR_ATTR_"), "_", " ")
	}
	refuse(k.Location, name)
}

// deparse prints an expression. The tree says where one starts, but not where it ends.
func deparse(e *pg.Node) string {
	query := &pg.SelectStmt{TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(e, nowhere)}, Op: pg.SetOperation_SETOP_NONE}
	sql, err := pg.Deparse(&pg.ParseResult{Stmts: []*pg.RawStmt{{Stmt: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}}}})
	if err != nil {
		fail(sqlerr.From(err))
	}
	return strings.TrimPrefix(sql, "SELECT ")
}
