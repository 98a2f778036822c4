package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

const maxMistakes = 50 // reported for one definition

// reservedNames are those of the hidden columns, with the key of a table that declares none.
var reservedNames = catalog.Names(slices.Concat(catalog.VisibleHidden, new(catalog.Table).KeyColumns()))

// A definition is a table under construction. It goes on past a mistake, so that all are reported at once.
type definition struct {
	*binder
	table    *catalog.Table
	mistakes []*sqlerr.Error
}

func (b *binder) createTable(s *ast.CreateTable) *plan.CreateTable {
	if len(s.Columns) > maxTableColumns {
		failf(0, sqlerr.TooManyColumns, "tables can have at most %d columns", maxTableColumns)
	}
	d := &definition{binder: b, mistakes: mapped(s.Refused[:min(len(s.Refused), maxMistakes)], sqlerr.From)}
	d.table = &catalog.Table{Schema: cmp.Or(s.Name.Schema, catalog.DefaultSchema), Name: s.Name.Name}
	if d.table.Schema != catalog.DefaultSchema {
		d.note(s.Name.At(), noSuchSchema(d.table.Schema))
	}
	for _, column := range s.Columns {
		d.column(column)
	}
	for i, key := range s.Keys {
		if i > 0 {
			d.note(key.At(), sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", d.table.Name))
		} else {
			d.primaryKey(key)
		}
	}
	for _, option := range s.Options {
		d.attempt(func() { d.option(option) })
	}
	d.report()
	return &plan.CreateTable{Table: d.table, IfNotExists: s.IfNotExists}
}

func (d *definition) attempt(step func()) {
	if len(d.mistakes) < maxMistakes {
		if err := try(step); err != nil {
			d.mistakes = append(d.mistakes, err)
		}
	}
}

func (d *definition) note(at int, err error) { d.attempt(func() { fail(at, err) }) }

// report fails with the first mistake in the text, and lists the others in its detail.
func (d *definition) report() {
	if len(d.mistakes) == 0 {
		return
	}
	slices.SortStableFunc(d.mistakes, func(a, b *sqlerr.Error) int { return a.Offset - b.Offset })
	first := d.mistakes[0]
	if others := d.mistakes[1:]; len(others) > 0 {
		lines := mapped(others, func(e *sqlerr.Error) string { return strings.TrimSpace(fmt.Sprintf("Also: %s. %s", e.Message, e.Hint)) })
		first = first.WithDetail("%s", strings.Join(lines, "\n"))
	}
	fail(0, first)
}

func (d *definition) column(def ast.ColumnDef) {
	name := def.Name.Name
	if slices.Contains(reservedNames, name) {
		d.note(def.Name.At(), sqlerr.New(sqlerr.DuplicateColumn, "column name %q conflicts with a system column name", name))
	} else if _, taken := d.table.Column(name); taken {
		d.note(def.Name.At(), repeatedColumn(name))
	}
	column := catalog.Column{ID: catalog.ColumnID(len(d.table.Columns) + 1), Name: name, NotNull: def.NotNull}
	if def.Type != nil {
		d.attempt(func() {
			column.Type = resolveType(def.Type)
			if def.Default != nil {
				column.Default = defaultText(d.bindDefault(def.Default, column), def.DefaultSQL)
			}
		})
	}
	d.table.Columns = append(d.table.Columns, column)
}

// defaultText fixes a literal moment now, so that it does not move with the time zone of whoever writes.
func defaultText(bound *expr.Expr, written string) string {
	if bound.Op == expr.Const && bound.Type.Kind == types.TimestampTZ {
		return bound.String()
	}
	return written
}

// named returns the place of a column that a key or option names.
func (d *definition) named(name, place string, at int) int {
	names := catalog.Names(d.table.Columns)
	i := slices.Index(names, name)
	if i < 0 {
		fail(at, suggesting(sqlerr.New(sqlerr.UndefinedColumn, "column %q named in %s does not exist", name, place), name, names))
	}
	return i
}

func (d *definition) primaryKey(key ast.PrimaryKey) {
	for _, name := range key.Columns {
		d.attempt(func() {
			column := &d.table.Columns[d.named(name, "key", key.At())]
			if slices.Contains(d.table.Key, column.ID) {
				failf(key.At(), sqlerr.DuplicateColumn, "column %q appears twice in primary key constraint", name)
			}
			column.NotNull = true
			d.table.Key = append(d.table.Key, column.ID)
		})
	}
}

// otherOptions begin the names of options that are refused as features, and not as misspellings.
var otherOptions = strings.Fields(`version_column time_column retention tombstone_ttl
	autovacuum_ fillfactor log_autovacuum_ oids parallel_workers toast user_catalog_table vacuum_`)

func (d *definition) option(o ast.Option) {
	if o.Name != "order_by" {
		err := sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", o.Name)
		if slices.ContainsFunc(otherOptions, func(prefix string) bool { return strings.HasPrefix(o.Name, prefix) }) {
			err = sqlerr.Unsupported("table option %q", o.Name)
		}
		fail(o.At(), err.WithHint("The only table option is order_by."))
	}
	if d.table.OrderBy != nil {
		failf(o.At(), sqlerr.InvalidParameterValue, "parameter %q specified more than once", o.Name)
	}
	for _, term := range orderTerms(o) {
		d.attempt(func() {
			column := d.table.Columns[d.named(term.Expr.(*ast.ColumnRef).Name, o.Name, o.At())]
			if slices.ContainsFunc(d.table.OrderBy, func(earlier catalog.Order) bool { return earlier.Column == column.ID }) {
				failf(o.At(), sqlerr.DuplicateColumn, "column %q appears twice in %s", column.Name, o.Name)
			}
			d.table.OrderBy = append(d.table.OrderBy, catalog.Order{Column: column.ID, Descending: term.Descending})
		})
	}
}

// orderTerms reads an option's value as an ORDER BY of plain columns.
func orderTerms(o ast.Option) []ast.Order {
	isOdd := func(term ast.Order) bool {
		ref, ok := term.Expr.(*ast.ColumnRef)
		return !ok || ref.Table.Name != "" || term.NullsFirst != term.Descending
	}
	if statements, err := parse.Parse("SELECT ORDER BY " + text(o)); err == nil && len(statements) == 1 {
		if q := statements[0].(*ast.Query); q.Limit == nil && q.Offset == nil && !slices.ContainsFunc(q.OrderBy, isOdd) {
			return q.OrderBy
		}
	}
	fail(o.At(), sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %s: %q", o.Name, o.Value).
		WithHint("List columns, each with ASC or DESC if you like: order_by = 'city, placed_at DESC'."))
	return nil
}
