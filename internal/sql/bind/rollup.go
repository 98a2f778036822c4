package bind

import (
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/udf"
)

// Rollup takes a materialized view apart. The result follows from the catalog and the functions alone.
func Rollup(c *catalog.Catalog, functions udf.Set, view *catalog.View) (r *plan.Rollup, _ error) {
	if err := try(func() { r = storedRollup(c, functions, view) }); err != nil {
		return nil, err
	}
	return r, nil
}

func storedRollup(c *catalog.Catalog, functions udf.Set, view *catalog.View) (r *plan.Rollup) {
	inStored("materialized view "+view.Name, func() {
		zone, err := datetime.SettingZone(view.Rollup.Zone)
		check(0, err)
		b := newBinder(Context{Catalog: c, Zone: zone, Functions: functions})
		b.expanding = view
		r = b.rollupOf(b.viewQuery())
		b.checkLedgers(r, view.Rollup)
	})
	r.View, r.Bucket = view, view.Rollup.Bucket
	for i, l := range r.Ledgers {
		l.Table = c.Table(view.Rollup.Ledgers[i].ID)
	}
	return r
}

// checkLedgers keeps a build that divides a query in another way than the one that stored it from misreading its entries.
func (b *binder) checkLedgers(r *plan.Rollup, stored *catalog.Rollup) {
	fits := func(l *plan.Ledger, stored catalog.Ledger) bool {
		return slices.EqualFunc(l.Summary(b.newColumn).Columns(), stored.Columns[1:],
			func(c expr.Column, stored catalog.Column) bool { return c.Type.Kind == stored.Type.Kind })
	}
	if !slices.EqualFunc(r.Ledgers, stored.Ledgers, fits) {
		fail(0, sqlerr.New(sqlerr.FeatureNotSupported, "its states are stored in a form that this build does not know").WithHint(sqlerr.UseLaterRelease))
	}
}

// rollupOf takes over the plan of a query that checkMaintainable has passed.
func (b *binder) rollupOf(rows plan.Node) *plan.Rollup {
	pinZone(rows, b.Zone)
	project := rows.(*plan.Project)
	r := &plan.Rollup{Zone: b.Zone, Outputs: project.Outputs}
	rows = project.Input
	if having, ok := rows.(*plan.Filter); ok {
		r.Having, rows = having.Condition, having.Input
	}
	r.Query = rows.(*plan.Aggregate)
	r.Divide(b.newColumn)
	return r
}

func pinZone(root plan.Node, zone *time.Location) {
	plan.VisitExprs(root, func(e **expr.Expr) { *e = plan.InZone(*e, zone) })
	plan.Visit(root, func(node plan.Node) {
		if expand, ok := node.(*plan.Expand); ok {
			for i, call := range expand.Calls {
				expand.Calls[i].Func = call.Func.InZone(zone)
			}
		}
	})
}

func (d *definition) createRollup(s *ast.CreateRollup) {
	view := &catalog.View{ID: d.Catalog.LastTableID + 1, Schema: d.homeOf(s.Name), Name: s.Name.Name.Name}
	if !d.isFree(view.Schema, view.Name, s.IfNotExists) {
		return
	}
	checkRollupClauses(s)
	d.uses = new(uses)
	var rows plan.Node
	view.SQL = d.withMomentsFixed(s.SQL, s.SQLAt, func() { rows = d.query(s.Query, nil, nil) })
	d.checkMaintainable(rows)
	if len(s.Columns) > len(rows.Columns()) {
		failf(0, sqlerr.SyntaxError, "too many column names were specified")
	}
	view.Columns, view.Uses, view.Functions = columnsOf(rows.Columns(), s.Columns), d.uses.list, d.uses.functions

	r := d.rollupOf(rows)
	r.View, view.Rollup = view, &catalog.Rollup{Table: r.Scan().Table, Zone: d.Zone.String()}
	view.Rollup.Bucket = d.bucketOf(r)
	for i, l := range r.Ledgers {
		view.Rollup.Ledgers = append(view.Rollup.Ledgers, d.defineLedger(view.ID+catalog.TableID(i+1), l, view.Rollup.Bucket))
	}
	d.setRollupOptions(r, &ast.SetOptions{Options: s.Options})
	d.Edit.Views = append(d.Edit.Views, view)
}

// defineLedger orders entries by kind first, so that a read skips the blocks of the kinds that it does not want.
func (d *definition) defineLedger(id catalog.TableID, l *plan.Ledger, bucket int) catalog.Ledger {
	var table catalog.Table
	table.OrderBy = []catalog.Order{{Column: table.AddColumn(catalog.Column{Name: "kind", Type: types.Int2.Type()})}}
	for i, c := range l.Summary(d.newColumn).Columns() {
		switch term := (catalog.Order{Column: table.AddColumn(catalog.Column{Name: c.Name, Type: c.Type})}); {
		case i == bucket:
			table.OrderBy = slices.Insert(table.OrderBy, 1, term)
		case i < len(l.Query.Groups):
			table.OrderBy = append(table.OrderBy, term)
		}
	}
	if len(table.Columns) > maxTableColumns {
		fail(0, sqlerr.New(sqlerr.TooManyColumns, "the groups and the aggregates' states of a roll-up can take at most %d columns", maxTableColumns).
			WithHint("Divide the aggregates among several roll-ups."))
	}
	return catalog.Ledger{ID: id, Columns: table.Columns, OrderBy: table.OrderBy}
}

// bucketedColumns returns, for each group, the table's column of which it is a time bucket, or 0.
func bucketedColumns(r *plan.Rollup) []catalog.ColumnID {
	scan := r.Scan()
	return mapped(r.Query.Groups, func(group plan.Output) catalog.ColumnID {
		if column := plan.BucketedColumn(group.Expr); column != nil {
			if i := expr.Position(scan.Columns(), column.ID); i >= 0 {
				return scan.Read[i].Stored
			}
		}
		return 0
	})
}

// bucketOf returns the first group that is a bucket of the table's time column, or else of any column; or -1.
func (d *definition) bucketOf(r *plan.Rollup) int {
	columns, wanted := bucketedColumns(r), d.Catalog.Table(r.View.Rollup.Table).TimeColumn
	if i := slices.Index(columns, wanted); i >= 0 && wanted != 0 {
		return i
	}
	return slices.IndexFunc(columns, func(id catalog.ColumnID) bool { return id != 0 })
}

// alterRollup changes the options of a view that is part of the edit.
func (d *definition) alterRollup(view *catalog.View, options *ast.SetOptions) {
	r := storedRollup(d.Catalog, d.Functions, d.Catalog.View(view.ID))
	view.Rollup = new(*view.Rollup)
	if horizon := r.Horizon(expr.NewInt(types.TimestampTZ, d.env.Func.StatementStart)); horizon != nil {
		floor, err := expr.Evaluate(horizon, d.env)
		check(0, err)
		view.Rollup.Floor = new(floor.Ints[0])
	}
	r.View = view
	d.setRollupOptions(r, options)
}

func (d *definition) setRollupOptions(r *plan.Rollup, options *ast.SetOptions) {
	for i, o := range options.Options {
		switch {
		case o.Name != "retention":
			fail(o.At(), sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", o.Name).
				WithHint("The only option of a materialized view is retention."))
		case i > 0:
			failf(o.At(), sqlerr.InvalidParameterValue, "parameter %q specified more than once", o.Name)
		case options.Reset && o.HasValue:
			failf(o.At(), sqlerr.SyntaxError, "RESET must not include values for parameters")
		case options.Reset:
			r.View.Rollup.Retention = catalog.Retention{}
		default:
			d.checkBucket(r, o)
			r.View.Rollup.Retention = retentionOf(o)
		}
	}
}

// checkBucket refuses a retention unless it is plain which time it counts from.
func (d *definition) checkBucket(r *plan.Rollup, o ast.Option) {
	def, columns := r.View.Rollup, bucketedColumns(r)
	if def.Bucket < 0 {
		fail(o.At(), sqlerr.New(sqlerr.InvalidTableDefinition, "a roll-up with a retention needs a time bucket among its groups").
			WithDetail("Retention counts from the end of each group's bucket.").
			WithHint("Group by date_trunc, date_bin or time_bucket of a column, by its cast to date, or by the column itself."))
	}
	chosen := columns[def.Bucket]
	if chosen != d.Catalog.Table(def.Table).TimeColumn && slices.ContainsFunc(columns, func(id catalog.ColumnID) bool { return id != 0 && id != chosen }) {
		fail(o.At(), sqlerr.New(sqlerr.InvalidTableDefinition, "the roll-up groups by several columns of time, so its retention is ambiguous").
			WithHint("Make one of them the table's time_column, and then create the roll-up."))
	}
}

func (d *definition) refresh(s *ast.Refresh) {
	checkKind(d.existing(s.Name), s.Name, ast.RollupKind)
	d.notice(sqlerr.SuccessfulCompletion, "materialized view %q is always up to date, and never needs a refresh", s.Name.Name)
}

// checkNotRollup refuses to treat a roll-up as a table.
func (b *binder) checkNotRollup(r catalog.Relation, name ast.Name) {
	if kindOf(r) == ast.RollupKind {
		fail(name.At(), sqlerr.New(sqlerr.WrongObjectType, "cannot change materialized view %q", name.Name).
			WithHint("It follows table %q. Change that instead.", b.Catalog.Table(r.View.Rollup.Table).Name))
	}
}
