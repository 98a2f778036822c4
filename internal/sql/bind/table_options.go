package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// An optionHandler serves a table option, which WITH, SET and RESET can name.
type optionHandler struct {
	set   func(*definition, ast.Option)
	reset func(*catalog.Table)
}

var tableOptions = map[string]optionHandler{
	"order_by":       {(*definition).setOrder, func(t *catalog.Table) { t.OrderBy = nil }},
	"date_order":     {(*definition).setDateOrder, func(t *catalog.Table) { t.DateOrder = "" }},
	"version_column": {(*definition).setVersionColumn, func(t *catalog.Table) { t.VersionColumn, t.TombstoneTTL = 0, 0 }},
	"tombstone_ttl": {
		func(d *definition, o ast.Option) { d.draft.TombstoneTTL = positiveSpan(o) }, func(t *catalog.Table) { t.TombstoneTTL = 0 },
	},
	"changes": {func(d *definition, o ast.Option) { d.draft.Changes = positiveSpan(o) }, func(t *catalog.Table) { t.Changes = 0 }},

	"time_column": {(*definition).setTimeColumn, func(t *catalog.Table) { t.TimeColumn, t.Retention = 0, catalog.Retention{} }},
	"retention": {
		func(d *definition, o ast.Option) { d.draft.Retention = retentionOf(o) }, func(t *catalog.Table) { t.Retention = catalog.Retention{} },
	},
}

// otherOptions begin the names of options that are refused as features, and not as misspellings.
var otherOptions = strings.Fields(`autovacuum_ fillfactor log_autovacuum_ oids parallel_workers toast user_catalog_table vacuum_`)

func optionNamed(o ast.Option) optionHandler {
	option, known := tableOptions[o.Name]
	if !known {
		err := sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", o.Name)
		if slices.ContainsFunc(otherOptions, func(prefix string) bool { return strings.HasPrefix(o.Name, prefix) }) {
			err = sqlerr.Unsupported("table option %q", o.Name)
		}
		fail(o.At(), err.WithHint("The table options are %s.", strings.Join(slices.Sorted(maps.Keys(tableOptions)), ", ")))
	}
	return option
}

func (d *definition) setOptions(options []ast.Option) {
	seen := map[string]bool{}
	for _, o := range options {
		d.attempt(func() {
			option := optionNamed(o)
			if seen[o.Name] {
				failf(o.At(), sqlerr.InvalidParameterValue, "parameter %q specified more than once", o.Name)
			}
			seen[o.Name] = true
			option.set(d, o)
		})
	}
	d.checkTombstoneTTL()
	d.checkRetention()
}

func (d *definition) setDateOrder(o ast.Option) {
	if d.draft.DateOrder = strings.ToLower(text(o)); d.draft.DateOrder != "mdy" && d.draft.DateOrder != "dmy" {
		refuseValue(o, "Use mdy for files that put the month first, or dmy for the day.")
	}
}

func (d *definition) setOrder(o ast.Option) {
	d.draft.OrderBy = nil
	for _, term := range orderTerms(o) {
		d.attempt(func() {
			column := d.named(term.Expr.(*ast.ColumnRef).Name, o.Name, o.At())
			if slices.ContainsFunc(d.draft.OrderBy, func(earlier catalog.Order) bool { return earlier.Column == column.ID }) {
				failf(o.At(), sqlerr.DuplicateColumn, "column %q appears twice in %s", column.Name, o.Name)
			}
			d.draft.OrderBy = append(d.draft.OrderBy, catalog.Order{Column: column.ID, Descending: term.Descending})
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
	refuseValue(o, "List columns, each with ASC or DESC if you like: order_by = 'city, placed_at DESC'.")
	return nil
}

// protect refuses a change to a column if it is the one that an option names.
func (d *definition) protect(column catalog.Column, change, option string, named catalog.ColumnID) {
	if column.ID == named {
		fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot %s column %q, which is the %s of table %q",
			change, column.Name, option, d.draft.Name).WithHint("First run ALTER TABLE ... RESET (%s).", option))
	}
}
