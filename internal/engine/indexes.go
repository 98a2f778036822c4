package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/types"
)

var buildIndexes = newErrand("build-indexes", cluster.OwnerOnly, func(ctx context.Context, _ *DB, r *replica, id catalog.TableID) (nothing, error) {
	return nothing{}, r.BuildIndexes(ctx, id)
})

// buildIndex waits for the files of the index that a table has just been given, and drops it if they cannot be made.
func (x *execution) buildIndex(def *catalog.Table) error {
	_, err := buildIndexes.sendToAll(x.ctx, x.db, def.ID)
	if err == nil {
		return nil
	}
	name := def.Indexes[len(def.Indexes)-1].Name
	return x.abandon("Index", name, err, func(current *catalog.Catalog) (e catalog.Edit) {
		if now := current.Table(def.ID); now != nil {
			without := now.Clone()
			without.Indexes = slices.DeleteFunc(without.Indexes, func(index catalog.Index) bool { return index.Name == name })
			e.Tables = []*catalog.Table{without}
		}
		return e
	})
}

var indexesTable = virtualTable{"indexes", []catalog.Column{
	virtualColumn("schema_name", types.Text),
	virtualColumn("table_name", types.Text),
	virtualColumn("index_name", types.Text),
	virtualColumn("columns", types.Text),
	virtualColumn("method", types.Text),
	virtualColumn("ready", types.Bool),
	virtualColumn("pending_segments", types.Int4),
	virtualColumn("bytes", types.Int8),
	virtualColumn("damage", types.Text),
	virtualColumn("comment", types.Text),
}, indexRows}

func indexRows(s *tableSource, add addRow) error {
	tables := s.storedTables()
	summaries, err := s.summarize(tables...)
	for n, t := range tables {
		for _, index := range t.Indexes {
			var pending int
			var bytes int64
			var damage string
			for _, part := range summaries[n].Parts {
				isPending := false
				for _, term := range index.Columns {
					state := part.Indexes[term.Column]
					bytes, isPending, damage = bytes+state.Bytes, isPending || state.Pending, cmp.Or(state.Damage, damage)
				}
				if isPending {
					pending++
				}
			}
			add(t.Schema, t.Name, index.Name, orderText(t, index.Columns), cmp.Or(index.Method, "btree"),
				pending == 0, pending, bytes, orNull(damage), orNull(index.Comment))
		}
	}
	return err
}
