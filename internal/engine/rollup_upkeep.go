package engine

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/types"
)

// Close gives the folds that are due this long. A process that lives for one statement has no other time for them.
const lastFoldTime = time.Second

// finishFolds follows the end of the database's life.
func (db *DB) finishFolds(clean bool) {
	for _, r := range db.eachReplica {
		r.keeping.Wait()
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastFoldTime)
	defer cancel()
	for _, r := range db.eachReplica {
		if clean {
			r.keeper.Finish(ctx)
		}
	}
}

var buildRollup = newErrand("build-rollup", cluster.OwnerOnly, func(ctx context.Context, _ *DB, r *replica, id catalog.TableID) (nothing, error) {
	snapshot := r.Snapshot()
	v := snapshot.Catalog().View(id)
	if snapshot.Release(); v == nil {
		return nothing{}, nil
	}
	return nothing{}, r.keeper.Build(ctx, v)
})

// newRollups returns those that an edit makes.
func newRollups(before *catalog.Catalog, e catalog.Edit) []*catalog.View {
	return slices.DeleteFunc(slices.Clone(e.Views), func(v *catalog.View) bool { return v.Rollup == nil || before.View(v.ID) != nil })
}

// buildRollups fills new roll-ups while writes and other DDL go on. One whose build fails or is cancelled is dropped.
func (x *execution) buildRollups(made []*catalog.View) error {
	for _, v := range made {
		if _, err := buildRollup.sendToAll(x.ctx, x.db, v.ID); err != nil {
			return x.abandon("Materialized view", v.Name, err, func(current *catalog.Catalog) (e catalog.Edit) {
				if current.View(v.ID) != nil {
					e.Drop = []catalog.TableID{v.ID}
				}
				return e
			})
		}
	}
	return nil
}

// foldRollups folds and repairs those of the given tables, or all if there are none.
func (r *replica) foldRollups(ctx context.Context, tables []catalog.TableID) error {
	return r.keeper.Fold(ctx, func(owner catalog.TableID) bool {
		return len(tables) == 0 || slices.Contains(tables, owner)
	})
}

var rollupsTable = virtualTable{"rollups", []catalog.Column{
	virtualColumn("schema_name", types.Text),
	virtualColumn("rollup_name", types.Text),
	virtualColumn("table_name", types.Text),
	virtualColumn("entries", types.Int8),
	virtualColumn("dirty_entries", types.Int8),
	virtualColumn("bytes", types.Int8),
	virtualColumn("retention", types.Text),
	virtualColumn("time_zone", types.Text),
}, rollupRows}

func rollupRows(s *tableSource, add addRow) error {
	for _, v := range s.catalog().Views {
		if v.Rollup == nil || !s.sees(v.Schema) || !s.shows(v.ID) {
			continue
		}
		var ledgers []*catalog.Table
		for _, l := range v.Rollup.Ledgers {
			ledgers = append(ledgers, s.catalog().Table(l.ID))
		}
		summaries, err := s.summarize(ledgers...)
		if err != nil {
			return err
		}
		var all summary
		for _, one := range summaries {
			all.Parts, all.Damaged, all.DirtyEntries = append(all.Parts, one.Parts...), all.Damaged || one.Damaged, all.DirtyEntries+one.DirtyEntries
		}
		sum, _ := all.total()
		add(v.Schema, v.Name, s.catalog().Table(v.Rollup.Table).Name, all.unlessDamaged(sum.Live), all.unlessDamaged(all.DirtyEntries),
			all.unlessDamaged(sum.Bytes), orNull(retentionText(v.Rollup.Retention)), v.Rollup.Zone)
	}
	return nil
}
