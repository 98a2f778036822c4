package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// offers is the optimize.RollupSource of one statement.
type offers struct {
	*glance
	x        *execution
	tables   *catalog.Catalog
	verdicts []verdict
}

// A verdict is an answer of Mirrors. A plan is good only for the views in which all of its verdicts stand.
type verdict struct {
	rollup  *plan.Rollup
	since   *expr.Expr
	mirrors bool
}

func (x *execution) usesRollups() bool { return x.settings.values[setting.EnableRollups] == "on" }

// Zone implements optimize.RollupSource.
func (o *offers) Zone() *time.Location { return o.session.Zone() }

// Rollups implements optimize.RollupSource. The best has the fewest entries.
func (o *offers) Rollups(table catalog.TableID) iter.Seq[*plan.Rollup] {
	return func(yield func(*plan.Rollup) bool) {
		if !o.x.usesRollups() {
			return
		}
		views, entries := o.tables.RollupsOf(table), map[*catalog.View]int{}
		for _, v := range views {
			parts, _ := o.Parts(v.Rollup.Ledgers[0].ID)
			for _, part := range parts {
				entries[v] += part.Rows()
			}
		}
		slices.SortStableFunc(views, func(a, b *catalog.View) int { return cmp.Compare(entries[a], entries[b]) })
		for _, v := range views {
			if r, err := o.x.db.boundRollup(o.tables, v); err == nil && !yield(r) {
				return
			}
		}
	}
}

// boundRollups are those of one catalog that queries have been offered. Plans only copy from them.
type boundRollups struct {
	tables *catalog.Catalog
	byView sync.Map
}

// boundRollup saves each query from parsing the definitions of its table's roll-ups.
func (db *DB) boundRollup(tables *catalog.Catalog, v *catalog.View) (*plan.Rollup, error) {
	bound := db.rollups.Load()
	if bound == nil || bound.tables != tables {
		bound = &boundRollups{tables: tables}
		db.rollups.Store(bound)
	}
	if r, known := bound.byView.Load(v); known {
		return r.(*plan.Rollup), nil
	}
	r, err := bind.Rollup(tables, db.functions, v)
	if err == nil {
		bound.byView.Store(v, r)
	}
	return r, err
}

// Mirrors implements optimize.RollupSource.
func (o *offers) Mirrors(r *plan.Rollup, since *expr.Expr) bool {
	mirrors := o.x.mirrors(r, since, o.glance)
	o.verdicts = append(o.verdicts, verdict{r, since, mirrors})
	return mirrors
}

func (x *execution) stand(verdicts []verdict, data *glance) bool {
	return !slices.ContainsFunc(verdicts, func(v verdict) bool { return x.mirrors(v.rollup, v.since, data) != v.mirrors })
}

// A standing is how far a roll-up can speak for its table, in one shard.
type standing struct {
	Horizon  int64 // of the table
	AllDirty bool  // some ledger is unbuilt, has met a row on which it fails, or lacks the transaction's writes
}

var standingOf = newQuestion("standing", func(s *shard.Snapshot, id catalog.TableID) (standing, error) {
	v := viewOf([]*shard.Snapshot{s})
	def := v.catalog().View(id)
	if def == nil || def.Rollup == nil {
		return standing{AllDirty: true}, nil
	}
	dirty := slices.ContainsFunc(def.Rollup.Ledgers, func(l catalog.Ledger) bool { return v.isAllDirty(v.catalog().Table(l.ID)) })
	return standing{s.Horizon(def.Rollup.Table), dirty}, nil
})

// mirrors judges by the statement's view. Before it has one a glance will do, since the plan is refreshed when it has.
func (x *execution) mirrors(r *plan.Rollup, since *expr.Expr, data *glance) bool {
	v := x.view
	if v == nil {
		v = data.look()
	}
	if v.catalog().View(r.View.ID) == nil {
		return false
	}
	table, from := v.catalog().Table(r.View.Rollup.Table), x.instant(since)
	if limit := r.Horizon(expr.NewInt(types.TimestampTZ, x.env.Func.StatementStart)); limit != nil {
		horizon := x.instant(limit)
		if horizon == types.NegInfinity {
			return false
		}
		if r.Zone.String() != "UTC" {
			horizon += datetime.MicrosPerDay // more than any zone's offset
		}
		if from < horizon {
			return false
		}
	}
	standings, err := standingOf.askAll(x.ctx, v, r.View.ID)
	return err == nil && !slices.ContainsFunc(standings, func(s standing) bool {
		return s.AllDirty || s.Horizon != types.NegInfinity && (from < s.Horizon || r.TimeColumn() != table.TimeColumn)
	})
}

// instant returns a date or a time in microseconds, or types.NegInfinity if it is nil or not known.
func (x *execution) instant(e *expr.Expr) int64 {
	if e == nil || e.Contains(func(part *expr.Expr) bool { return part.Op == expr.Param && part.Index >= len(x.env.Params) }) {
		return types.NegInfinity
	}
	value, err := expr.Evaluate(e, &x.env)
	switch {
	case err != nil || value.IsNull(0) || !datetime.IsFinite(value.Ints[0]):
		return types.NegInfinity
	case e.Type.Kind == types.Date:
		const reach = 1_000_000 // days, far short of an overflow
		return min(value.Ints[0], reach) * datetime.MicrosPerDay
	}
	return value.Ints[0]
}

// isAllDirty looks for a ledger's mark in the shards at hand.
func (v *view) isAllDirty(ledger *catalog.Table) (found bool) {
	marks := (&plan.Ledger{Table: ledger}).Entries(plan.Numbering(), catalog.AllDirtyEntry).(*plan.Scan)
	marks.Read = nil
	err := exec.Run(context.Background(), marks, exec.Config{Source: &tableSource{view: v}, Workers: 1}, func(*vector.Batch) error {
		found = true
		return nil
	})
	return found || err != nil
}
