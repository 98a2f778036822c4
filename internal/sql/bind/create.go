package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// reservedNames are those of the hidden columns, with the key of a table that declares none.
var reservedNames = catalog.Names(slices.Concat(catalog.VisibleHidden, new(catalog.Table).KeyColumns()))

func (d *definition) createTable(s *ast.CreateTable) {
	d.mistakes = mapped(s.Refused[:min(len(s.Refused), maxMistakes)], sqlerr.From)
	d.draft = &catalog.Table{ID: d.Catalog.LastTableID + 1, Name: s.Name.Name.Name}
	d.attempt(func() { d.draft.Schema = d.homeOf(s.Name) })
	if s.IfNotExists && !d.isFree(d.draft.Schema, d.draft.Name, true) {
		d.draft, d.mistakes = nil, nil
		return
	}
	for i, column := range d.addColumns(s.Columns) {
		if generated := s.Columns[i].Generated; generated != nil && !isUnknown(column.Type) {
			d.attempt(func() { d.draft.Columns[i].Generated = d.generatedText(generated, column) })
		}
	}
	for i, key := range s.Keys {
		if i > 0 {
			d.note(key.At(), sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", d.draft.Name))
		} else {
			d.primaryKey(key)
		}
	}
	d.addChecks(s.Checks)
	d.setOptions(s.Options)
}

func (b *binder) createTableAs(s *ast.CreateTableAs) *plan.CreateTableAs {
	d := &definition{binder: b, draft: &catalog.Table{Schema: b.homeOf(s.Name), Name: s.Name.Name.Name}}
	rows := b.query(s.Query, nil, nil)
	if len(s.Columns) > len(rows.Columns()) {
		failf(0, sqlerr.SyntaxError, "too many column names were specified")
	}
	checkWidth(len(rows.Columns()))
	for _, column := range columnsOf(rows.Columns(), s.Columns) {
		d.attempt(func() { checkNewColumn(d.draft.Columns, ast.Ident{Name: column.Name}) })
		d.attempt(func() { storable(column.Type, 0) })
		d.draft.AddColumn(column)
	}
	d.setOptions(s.Options)
	d.report()
	return &plan.CreateTableAs{Table: d.draft, Node: rows, IfNotExists: s.IfNotExists, NoData: s.NoData}
}

func checkWidth(columns int) {
	if columns > maxTableColumns {
		failf(0, sqlerr.TooManyColumns, "tables can have at most %d columns", maxTableColumns)
	}
}

func checkNewColumn(columns []catalog.Column, name ast.Ident) {
	if slices.Contains(reservedNames, name.Name) {
		failf(name.At(), sqlerr.DuplicateColumn, "column name %q conflicts with a system column name", name.Name)
	}
	if slices.ContainsFunc(columns, func(c catalog.Column) bool { return c.Name == name.Name }) {
		fail(name.At(), repeatedColumn(name.Name))
	}
}

// addColumns returns the new columns. One whose type is a mistake is Unknown, and a generated one is only marked so.
func (d *definition) addColumns(defs []ast.ColumnDef) []catalog.Column {
	before := len(d.draft.Columns)
	checkWidth(before + len(defs))
	for _, def := range defs {
		d.attempt(func() { checkNewColumn(d.draft.Columns, def.Name) })
		column := catalog.Column{Name: def.Name.Name, NotNull: def.NotNull}
		if def.Generated != nil {
			column.Generated = def.Generated.SQL
		}
		if def.Type != nil {
			d.attempt(func() {
				column.Type = storable(resolveType(def.Type), def.Type.At())
				column.Default = d.defaultText(def.Default, column)
			})
		}
		d.draft.AddColumn(column)
	}
	return d.draft.Columns[before:]
}

// defaultText fixes a literal moment now, so that it does not move with the time zone of whoever writes.
func (d *definition) defaultText(value *ast.Stored, column catalog.Column) string {
	if value == nil {
		return ""
	}
	if bound := d.bindDefault(value.Expr, column); bound.Op == expr.Const && bound.Type.Kind == types.TimestampTZ {
		return bound.String()
	}
	return value.SQL
}

// rowText binds an expression on the draft's columns. It returns the text to store, and the columns that it reads.
func (d *definition) rowText(e *ast.Stored, bind func(row []expr.Column) *expr.Expr) (sql string, reads []catalog.Column) {
	row := rowByID(d.draft)
	for _, name := range d.columnsIn(e.SQL) {
		if c, found := d.draft.Column(name); found && isUnknown(c.Type) {
			return "", nil // that column's mistake is reported already
		}
	}
	sql = d.withMomentsFixed(e.SQL, e.Pos, func() {
		for _, c := range bind(row).Columns() {
			reads = append(reads, d.draft.Columns[expr.Position(row, c.ID)])
		}
	})
	return renameColumn(sql, "", ""), reads
}

func (d *definition) generatedText(e *ast.Stored, column catalog.Column) string {
	at := ast.Start(e.Expr)
	sql, reads := d.rowText(e, func(row []expr.Column) *expr.Expr {
		bound := d.bindGenerated(e.Expr, column, d.draft, row)
		if bound.Contains(func(e *expr.Expr) bool { return e.Op == expr.Call && e.Func.Volatility != function.Immutable }) {
			fail(at, sqlerr.New(sqlerr.InvalidObjectDefinition, "generation expression is not immutable").
				WithHint("It may depend on the row alone: not on the time, the time zone or chance."))
		}
		return bound
	})
	for _, c := range reads {
		if c.Generated != "" {
			failf(at, sqlerr.InvalidObjectDefinition, "cannot use generated column %q in column generation expression", c.Name)
		}
	}
	return cmp.Or(sql, e.SQL)
}

func (d *definition) hasConstraint(name string) bool {
	return name == d.draft.KeyName || slices.ContainsFunc(d.draft.Checks, func(c catalog.Check) bool { return c.Name == name })
}

func (d *definition) checkNewConstraint(name ast.Ident) {
	if d.hasConstraint(name.Name) {
		failf(name.At(), sqlerr.DuplicateObject, "constraint %q for relation %q already exists", name.Name, d.draft.Name)
	}
}

func (d *definition) addChecks(checks []ast.Check) {
	if len(d.draft.Checks)+len(checks) > maxTableColumns {
		failf(0, sqlerr.StatementTooComplex, "tables can have at most %d check constraints", maxTableColumns)
	}
	taken := map[string]bool{d.draft.KeyName: true} // ChooseName tries one name for each earlier check of the column
	for _, c := range d.draft.Checks {
		taken[c.Name] = true
	}
	for _, c := range checks {
		d.attempt(func() {
			sql, reads := d.rowText(c.Condition, func(row []expr.Column) *expr.Expr { return d.bindCheck(c.Condition.Expr, d.draft, row) })
			if words := []string{d.draft.Name}; c.Name.Name == "" {
				if len(reads) == 1 {
					words = append(words, reads[0].Name)
				}
				c.Name.Name = ChooseName(words, "check", func(name string) bool { return taken[name] })
			}
			d.checkNewConstraint(c.Name)
			taken[c.Name.Name] = true
			d.draft.Checks = append(d.draft.Checks, catalog.Check{Name: c.Name.Name, SQL: sql})
		})
	}
}

// named returns a column that a key, index or option names.
func (d *definition) named(name, place string, at int) *catalog.Column {
	names := catalog.Names(d.draft.Columns)
	i := slices.Index(names, name)
	if i < 0 {
		fail(at, suggesting(sqlerr.New(sqlerr.UndefinedColumn, "column %q named in %s does not exist", name, place), name, names))
	}
	return &d.draft.Columns[i]
}

// isTakenInSchema is for the name of a key, which clients look up by schema. A renamed table keeps that of its own.
func (d *definition) isTakenInSchema(name string) bool {
	return d.hasConstraint(name) || d.Catalog.Lookup(d.draft.Schema, name).Exists() ||
		slices.ContainsFunc(d.Catalog.Tables, func(t *catalog.Table) bool { return t.KeyName == name && t.Schema == d.draft.Schema })
}

func (d *definition) primaryKey(key ast.PrimaryKey) {
	d.draft.KeyName = cmp.Or(key.Name, ChooseName([]string{d.draft.Name}, "pkey", d.isTakenInSchema))
	for _, name := range key.Columns {
		d.attempt(func() {
			column := d.named(name, "key", key.At())
			if slices.Contains(d.draft.Key, column.ID) {
				failf(key.At(), sqlerr.DuplicateColumn, "column %q appears twice in primary key constraint", name)
			}
			column.NotNull = true
			d.draft.Key = append(d.draft.Key, column.ID)
		})
	}
}
