package parse

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A definition is a table's elements under conversion. It goes on past a refusal, so that all are reported.
type definition struct {
	*converter
	table    string
	elements *ast.Elements
	refused  *[]error
}

func (c *converter) createTable(s *pg.CreateStmt) *ast.CreateTable {
	at := s.Relation.Location
	refuseIf(s.Partbound != nil, at, "PARTITION OF")
	refuseIf(s.Partspec != nil, at, "PARTITION BY")
	refuseIf(s.InhRelations != nil, at, "INHERITS")
	refuseIf(s.OfTypename != nil, at, "CREATE TABLE ... OF")
	refuseStorage(s.Relation, s.Oncommit, s.Tablespacename, s.AccessMethod)

	table := &ast.CreateTable{Name: newName(s.Relation), IfNotExists: s.IfNotExists}
	d := definition{c, s.Relation.Relname, &table.Elements, &table.Refused}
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
		d.attempt(func() { table.Options = append(table.Options, option(node)) })
	}
	return table
}

func newName(relation *pg.RangeVar) ast.NewName {
	refuseIf(relation.Relpersistence == "u", relation.Location, "UNLOGGED")
	return ast.NewName{Name: tableName(relation), Temporary: relation.Relpersistence == "t"}
}

func refuseStorage(table *pg.RangeVar, onCommit pg.OnCommitAction, tablespace, method string) {
	preserves := onCommit == pg.OnCommitAction_ONCOMMIT_PRESERVE_ROWS && newName(table).Temporary
	refuseIf(onCommit > pg.OnCommitAction_ONCOMMIT_NOOP && !preserves, table.Location, "ON COMMIT")
	refuseIf(tablespace != "", table.Location, "TABLESPACE")
	refuseIf(method != "", table.Location, "CREATE TABLE ... USING")
}

func (c *converter) createTableAs(into *pg.IntoClause, query *pg.SelectStmt, ifNotExists bool) *ast.CreateTableAs {
	refuseIf(query == nil, nowhere, "CREATE TABLE AS EXECUTE")
	refuseStorage(into.Rel, into.OnCommit, into.TableSpaceName, into.AccessMethod)
	return &ast.CreateTableAs{
		Name: newName(into.Rel), IfNotExists: ifNotExists, Columns: each(into.ColNames, word),
		Options: each(into.Options, option), Query: c.query(query), NoData: into.SkipData,
	}
}

// selectInto takes INTO off the first SELECT of a query, where the grammar leaves it.
func (c *converter) selectInto(s *pg.SelectStmt) ast.Statement {
	first := s
	for first.Larg != nil {
		first = first.Larg
	}
	into := first.IntoClause
	if into == nil {
		return c.query(s)
	}
	first.IntoClause = nil
	return c.createTableAs(into, s, false)
}

func (d definition) attempt(convert func()) {
	if err := d.try(convert); err != nil {
		*d.refused = append(*d.refused, err)
	}
}

func (d definition) column(def *pg.ColumnDef) {
	column := ast.ColumnDef{Name: ast.Ident{Pos: pos(def.Location), Name: def.Colname}}
	d.attempt(func() { column.Type = columnType(def) })
	seen := map[pg.ConstrType]bool{}
	for _, node := range def.Constraints {
		d.attempt(func() { d.columnConstraint(&column, def, node.GetConstraint(), seen) })
	}
	d.elements.Columns = append(d.elements.Columns, column)
}

func columnType(def *pg.ColumnDef) *ast.TypeName {
	refuseIf(def.Compression != "", def.Location, "COMPRESSION")
	refuseIf(def.StorageName != "", def.Location, "STORAGE")
	refuseIf(def.Fdwoptions != nil, def.Location, "OPTIONS")
	if def.CollClause != nil {
		checkCollation(def.CollClause)
	}
	return typeName(def.TypeName)
}

func (d definition) columnConstraint(column *ast.ColumnDef, def *pg.ColumnDef, k *pg.Constraint, seen map[pg.ConstrType]bool) {
	conflictIf := func(conflicts bool, what string) {
		if conflicts {
			fail(sqlerr.New(sqlerr.SyntaxError, "%s for column %q of table %q", what, column.Name.Name, d.table).At(pos(k.Location).At()))
		}
	}
	seen[k.Contype] = true
	switch k.Contype {
	case pg.ConstrType_CONSTR_NULL, pg.ConstrType_CONSTR_NOTNULL:
		refuseIf(k.IsNoInherit, k.Location, "NO INHERIT")
		conflictIf(seen[pg.ConstrType_CONSTR_NULL] && seen[pg.ConstrType_CONSTR_NOTNULL], "conflicting NULL/NOT NULL declarations")
		column.NotNull = seen[pg.ConstrType_CONSTR_NOTNULL]
	case pg.ConstrType_CONSTR_DEFAULT:
		conflictIf(column.Default != nil, "multiple default values specified")
		conflictIf(column.Generated != nil, "both default and generation expression specified")
		column.Default = d.columnDefault(k.RawExpr, def)
	case pg.ConstrType_CONSTR_GENERATED:
		conflictIf(column.Generated != nil, "multiple generation clauses specified")
		conflictIf(column.Default != nil, "both default and generation expression specified")
		if k.GeneratedKind != "s" {
			fail(sqlerr.Unsupported("a virtual generated column").WithHint("Add STORED.").At(pos(k.Location).At()))
		}
		column.Generated = d.bracketed(k.RawExpr, k.Location)
	case pg.ConstrType_CONSTR_PRIMARY:
		d.primaryKey(k, []string{column.Name.Name})
	default:
		d.tableConstraint(k)
	}
}

func (d definition) tableConstraint(k *pg.Constraint) {
	switch k.Contype {
	case pg.ConstrType_CONSTR_PRIMARY:
		d.primaryKey(k, each(k.Keys, word))
	case pg.ConstrType_CONSTR_CHECK:
		refuseIf(!k.IsEnforced, k.Location, "NOT ENFORCED")
		refuseIf(k.SkipValidation, k.Location, "NOT VALID")
		refuseIf(k.IsNoInherit, k.Location, "NO INHERIT")
		name := ast.Ident{Pos: pos(k.Location), Name: k.Conname}
		d.elements.Checks = append(d.elements.Checks, ast.Check{Name: name, Condition: d.bracketed(k.RawExpr, k.Location)})
	default:
		refuseConstraint(k)
	}
}

func (d definition) primaryKey(k *pg.Constraint, columns []string) {
	refuseIf(k.Deferrable || k.Initdeferred, k.Location, "DEFERRABLE")
	refuseIf(k.WithoutOverlaps, k.Location, "WITHOUT OVERLAPS")
	refuseIf(k.Including != nil, k.Location, "INCLUDE")
	refuseIf(k.Options != nil || k.Indexname != "" || k.Indexspace != "", k.Location, "an index parameter of a primary key")
	d.elements.Keys = append(d.elements.Keys, ast.PrimaryKey{Pos: pos(k.Location), Name: k.Conname, Columns: columns})
}

var constraintNames = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_NOTNULL:   "NOT NULL as a table constraint",
	pg.ConstrType_CONSTR_IDENTITY:  "an identity column",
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

func createSchema(s *pg.CreateSchemaStmt) *ast.CreateSchema {
	refuseIf(s.SchemaElts != nil, nowhere, "creating objects within CREATE SCHEMA")
	create := &ast.CreateSchema{Name: s.Schemaname, IfNotExists: s.IfNotExists}
	if s.Authrole != nil {
		create.Owner = role(s.Authrole)
	}
	return create
}

func (c *converter) createView(s *pg.ViewStmt) *ast.CreateView {
	at := s.View.Location
	isRecursive := func(t token) bool { return t.kind == pg.Token_RECURSIVE && t.start < int(at) }
	refuseIf(slices.ContainsFunc(c.tokensFrom(0), isRecursive), at, "CREATE RECURSIVE VIEW")
	refuseIf(s.Options != nil, at, "a view option")
	refuseIf(s.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION, at, "WITH CHECK OPTION")
	view := &ast.CreateView{Name: newName(s.View), Replace: s.Replace, Columns: each(s.Aliases, word), Query: c.query(s.Query.GetSelectStmt())}
	view.SQL, view.SQLAt = c.afterAs(at)
	return view
}

// createIndex accepts CONCURRENTLY: no index holds up writes.
func createIndex(s *pg.IndexStmt) *ast.CreateIndex {
	at := s.Relation.Location
	method := s.AccessMethod
	if method == "btree" {
		method = ""
	}
	refuseIf(method != "" && method != "gin", at, "an index USING "+method)
	refuseIf(method != "" && s.Unique, at, "a unique index USING "+method)
	refuseIf(s.WhereClause != nil, at, "a partial index")
	refuseIf(s.IndexIncludingParams != nil, at, "INCLUDE")
	refuseIf(s.Options != nil, at, "an index option")
	refuseIf(s.TableSpace != "", at, "TABLESPACE")
	columns := each(s.IndexParams, func(node *pg.Node) ast.IndexColumn {
		term := node.GetIndexElem()
		refuseIf(term.Expr != nil, at, "an index on an expression")
		refuseIf(term.Collation != nil || term.Opclass != nil, at, "a collation or operator class in an index")
		refuseIf(term.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT, at, "NULLS FIRST or LAST in an index")
		refuseIf(method != "" && term.Ordering > pg.SortByDir_SORTBY_DEFAULT, at, "ASC or DESC in an index USING "+method)
		return ast.IndexColumn{Name: term.Name, Descending: term.Ordering == pg.SortByDir_SORTBY_DESC}
	})
	return &ast.CreateIndex{Name: s.Idxname, Table: tableName(s.Relation), Columns: columns, Method: method, Unique: s.Unique, IfNotExists: s.IfNotExists}
}
