package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func wouldRewrite(change string) error {
	return sqlerr.Unsupported("%s", change).WithDetail("It would rewrite every row.").WithHint("Add a plain column, and fill it with UPDATE.")
}

func wouldRekey(change string) error {
	return sqlerr.Unsupported("%s", change).WithDetail("It would alter the digests of the rows.").WithHint("Copy the rows into a new table.")
}

func (d *definition) alter(s *ast.Alter) {
	if s.IfExists && !d.lookUp(s.Name).Exists() {
		d.failUnless(true, d.undefinedRelation("relation", s.Name))
		return
	}
	if len(s.Actions) > maxTableColumns {
		failf(0, sqlerr.StatementTooComplex, "ALTER can have at most %d actions", maxTableColumns)
	}
	r := d.existing(s.Name)
	checkNotSystem(r, s.Name)
	if s.Kind != ast.TableKind { // which may name any relation
		checkKind(r, s.Name, s.Kind)
	}
	d.mistakes = mapped(s.Refused[:min(len(s.Refused), maxMistakes)], sqlerr.From)
	e := d.editable(r)
	for _, action := range s.Actions {
		d.attempt(func() {
			switch a := action.(type) {
			case *ast.Move:
				d.move(e, a)
			case *ast.SetOwner:
				d.setOwner(e, a)
			case *ast.RenameColumn:
				d.renameColumn(e, a)
			default:
				if options, ok := a.(*ast.SetOptions); ok && kindOf(r) == ast.RollupKind {
					d.alterRollup(e.view, options)
					return
				}
				d.checkNotRollup(r, s.Name)
				checkKind(r, s.Name, ast.TableKind)
				d.alterTable(a)
			}
		})
	}
}

func (d *definition) move(e editable, to *ast.Move) {
	switch {
	case to.Name == *e.name:
		failf(0, sqlerr.DuplicateTable, "relation %q already exists", to.Name)
	case to.Name != "":
		*e.name = to.Name
	case e.schema == nil:
		failf(0, sqlerr.WrongObjectType, "cannot change schema of index %q", *e.name)
	case *e.schema == d.TempSchema || d.homeOf(ast.NewName{Name: ast.Name{Schema: to.Schema}}) == d.TempSchema:
		failf(0, sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	default:
		*e.schema = to.Schema
	}
}

func (d *definition) renameColumn(e editable, a *ast.RenameColumn) {
	column := e.column(a.From)
	if slices.Contains(catalog.Names(e.columns), a.To) {
		fail(0, columnExists(a.To, *e.name))
	}
	if column.Name = a.To; d.draft == nil {
		return
	}
	checkNewColumn(nil, ast.Ident{Name: a.To})
	for i, c := range d.draft.Columns {
		if c.Generated != "" {
			d.draft.Columns[i].Generated = renameColumn(c.Generated, a.From, a.To)
		}
	}
	for i, c := range d.draft.Checks {
		d.draft.Checks[i].SQL = renameColumn(c.SQL, a.From, a.To)
	}
}

func columnExists(column, relation string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", column, relation)
}

func (d *definition) column(name string) *catalog.Column {
	return &d.draft.Columns[catalog.Position(d.draft.Columns, writable(d.draft, ast.Ident{Name: name}).ID)]
}

func (d *definition) alterTable(action ast.Action) {
	switch a := action.(type) {
	case *ast.Add:
		d.add(a)
	case *ast.DropColumn:
		if _, found := d.draft.Column(a.Column); !found && a.IfExists {
			d.failUnless(true, noSuchColumn(a.Column, d.draft.Name, nil))
		} else {
			d.dropColumn(*d.column(a.Column), a.Cascade)
		}
	case *ast.SetType:
		d.setType(a)
	case *ast.SetDefault:
		column := d.column(a.Column)
		if column.Generated != "" {
			failf(0, sqlerr.SyntaxError, "column %q of relation %q is a generated column", column.Name, d.draft.Name)
		}
		column.Default = d.defaultText(a.Default, *column)
	case *ast.SetNotNull:
		column := d.column(a.Column)
		if !a.NotNull && slices.Contains(d.draft.Key, column.ID) {
			failf(0, sqlerr.InvalidTableDefinition, "column %q is in a primary key", column.Name)
		}
		column.NotNull = a.NotNull
	case *ast.DropConstraint:
		d.dropConstraint(a)
	case *ast.RenameConstraint:
		d.renameConstraint(a)
	case *ast.SetOptions:
		if !a.Reset {
			d.setOptions(a.Options)
			return
		}
		for _, o := range a.Options {
			if optionNamed(o).reset(d.draft); o.HasValue {
				failf(o.At(), sqlerr.SyntaxError, "RESET must not include values for parameters")
			}
		}
		d.checkRetention()
	}
}

func (d *definition) add(a *ast.Add) {
	for _, def := range a.Columns {
		if _, taken := d.draft.Column(def.Name.Name); taken {
			d.failUnless(a.IfNotExists, columnExists(def.Name.Name, d.draft.Name))
			return
		}
		if def.Generated != nil {
			d.note(def.Name.At(), wouldRewrite("adding a generated column"))
		}
	}
	for _, key := range a.Keys {
		d.note(key.At(), wouldRekey("adding a primary key"))
	}
	added := d.addColumns(a.Columns)
	for i, column := range added {
		if column.Default == "" {
			continue
		}
		value := d.defaultOf(column)
		if value.IsVolatile() {
			fail(a.Columns[i].Name.At(), wouldRewrite("adding a column with a volatile default"))
		}
		fill, err := expr.Evaluate(value, d.env)
		check(0, err)
		added[i].Fill = catalog.ValueOf(fill)
	}
	d.addChecks(a.Checks)
}

// generatedFrom returns the generated columns that read a column.
func (d *definition) generatedFrom(column catalog.Column) []catalog.Column {
	return slices.DeleteFunc(slices.Clone(d.draft.Columns), func(c catalog.Column) bool {
		return c.Generated == "" || !slices.Contains(d.columnsIn(c.Generated), column.Name)
	})
}

// viewsReading returns the views that read a column and are not being dropped.
func (d *definition) viewsReading(column catalog.Column) []*catalog.View {
	return slices.DeleteFunc(d.Catalog.ViewsReading(d.draft.ID, column.ID), func(v *catalog.View) bool { return slices.Contains(d.Edit.Drop, v.ID) })
}

func (d *definition) dropColumn(column catalog.Column, cascade bool) {
	if slices.Contains(d.draft.Key, column.ID) {
		fail(0, wouldRekey("dropping key column "+column.Name))
	}
	d.protect(column, "drop", "version_column", d.draft.VersionColumn)
	d.protect(column, "drop", "time_column", d.draft.TimeColumn)
	generated, views := d.generatedFrom(column), d.viewsReading(column)
	views = append(views, d.Catalog.Dependents(mapped(views, viewID)...)...)
	dependents := append(mapped(generated, d.describeColumn), mapped(views, describeView)...)
	d.cascade(d.describeColumn(column), dependents, cascade)
	d.Edit.Drop = append(d.Edit.Drop, mapped(views, viewID)...)
	for _, c := range generated {
		d.dropColumn(c, true)
	}
	d.draft.Checks = slices.DeleteFunc(d.draft.Checks, func(c catalog.Check) bool { return slices.Contains(d.columnsIn(c.SQL), column.Name) })
	d.draft.DropColumn(column.ID)
}

func (d *definition) describeColumn(c catalog.Column) string {
	return "column " + c.Name + " of table " + d.draft.Name
}

func (d *definition) setType(a *ast.SetType) {
	column, to := d.column(a.Column), storable(resolveType(a.Type), a.Type.At())
	if a.Using != nil {
		row := rowByID(d.draft)
		using := d.rowScope(d.draft, row, "transform expression").operand(a.Using)
		plain := operand{Expr: row[catalog.Position(d.draft.Columns, column.ID)].Ref()}
		if !expr.Equal(d.convert(using, to, function.Explicit), d.convert(plain, to, function.Explicit)) {
			fail(using.at(), wouldRewrite("USING with more than a cast"))
		}
	}
	switch views, generated := d.viewsReading(*column), d.generatedFrom(*column); {
	case len(views) > 0:
		fail(0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by %s %q", noun(kindOf(catalog.Relation{View: views[0]})), views[0].Name).
			WithHint("Drop the view first, and create it again afterwards."))
	case len(generated) > 0:
		failf(0, sqlerr.FeatureNotSupported, "cannot alter type of a column used by generated column %q", generated[0].Name)
	case column.Generated != "":
		fail(0, wouldRewrite("changing the type of a generated column"))
	}
	if !catalog.HoldsTimes(to) {
		d.protect(*column, "give type "+to.String()+" to", "time_column", d.draft.TimeColumn)
	}
	if !catalog.HoldsVersions(to) {
		d.protect(*column, "give type "+to.String()+" to", "version_column", d.draft.VersionColumn)
	}
	check(0, d.draft.Widen(column.ID, to))
	delete(d.defaults, column.ID)
	d.defaultOf(*column) // it must still make sense; checks are bound when the rows are validated
}

func (d *definition) noSuchConstraint(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "constraint %q of relation %q does not exist", name, d.draft.Name)
}

func (d *definition) dropConstraint(a *ast.DropConstraint) {
	switch {
	case !d.hasConstraint(a.Name):
		d.failUnless(a.IfExists, d.noSuchConstraint(a.Name))
	case a.Name == d.draft.KeyName:
		fail(0, wouldRekey("dropping a primary key"))
	}
	d.draft.Checks = slices.DeleteFunc(d.draft.Checks, func(c catalog.Check) bool { return c.Name == a.Name })
}

func (d *definition) renameConstraint(a *ast.RenameConstraint) {
	if !d.hasConstraint(a.From) {
		fail(0, d.noSuchConstraint(a.From))
	}
	d.checkNewConstraint(ast.Ident{Name: a.To})
	if i := slices.IndexFunc(d.draft.Checks, func(c catalog.Check) bool { return c.Name == a.From }); i >= 0 {
		d.draft.Checks[i].Name = a.To
	} else {
		d.draft.KeyName = a.To
	}
}
