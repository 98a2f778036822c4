package engine

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// createTable gives def its id, and commits it together with the rows that were written for it, if any.
func (db *DB) createTable(ctx context.Context, def catalog.Table, rows records) (*catalog.Table, error) {
	db.ddl.Lock()
	defer db.ddl.Unlock()
	current := db.catalog()
	if current.Find(def.Schema, def.Name) != nil {
		return nil, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", def.Name)
	}
	def.ID = current.LastTableID + 1
	r := db.everywhere(shard.CreateTable(&def))
	for i, changes := range rows {
		for _, change := range changes {
			change.Table = def.ID
			r[i] = append(r[i], change)
		}
	}
	return &def, db.log(ctx, r)
}

func (db *DB) catalog() *catalog.Catalog {
	snapshot := db.shards[0].Snapshot()
	defer snapshot.Release()
	return snapshot.Catalog()
}

// finishDDL completes the statement that a crash cut short after it had reached the first shard.
func (db *DB) finishDDL(v view) error {
	want := v.catalog()
	return db.eachShard(func(i int, s *shard.Shard) (err error) {
		have := v[i].Catalog()
		var changes []shard.Change
		for _, table := range have.Tables {
			if want.Table(table.ID) == nil {
				changes = append(changes, shard.DropTable(table.ID))
			}
		}
		for _, table := range want.Tables {
			if table.ID > have.LastTableID {
				changes = append(changes, shard.CreateTable(table))
			}
		}
		if len(changes) > 0 {
			_, err = s.Commit(db.life, changes...)
		}
		return err
	})
}

func (x *execution) createTable(create *plan.CreateTable) error {
	_, err := x.db.createTable(x.ctx, *create.Table, nil)
	if create.IfNotExists && sqlerr.Is(err, sqlerr.DuplicateTable) {
		x.session.notify("NOTICE", sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists, skipping", create.Table.Name))
		return nil
	}
	if txn := x.session.txn; err == nil && txn != nil {
		txn.ddl = append(txn.ddl, "CREATE TABLE "+create.Table.Name)
	}
	return err
}

func (x *execution) dropTables(drop *plan.DropTable) error {
	for _, name := range drop.Missing {
		x.session.notify("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "table %q does not exist, skipping", name))
	}
	x.db.ddl.Lock()
	defer x.db.ddl.Unlock()
	// Another session may have dropped some since they were bound, which leaves the same outcome.
	current := x.db.catalog()
	tables := slices.DeleteFunc(slices.Clone(drop.Tables), func(t *catalog.Table) bool { return current.Table(t.ID) == nil })
	if err := x.db.log(x.ctx, x.db.toEach(tables, shard.DropTable)); err != nil {
		return err
	}
	for _, table := range drop.Tables {
		x.db.gates.Delete(table.ID)
		if txn := x.session.txn; txn != nil {
			txn.ddl, txn.dropped = append(txn.ddl, "DROP TABLE "+table.Name), append(txn.dropped, table.ID)
		}
	}
	return nil
}

// toEach returns records that make one change to each table, on every shard.
func (db *DB) toEach(tables []*catalog.Table, change func(catalog.TableID) shard.Change) records {
	changes := make([]shard.Change, len(tables))
	for i, table := range tables {
		changes[i] = change(table.ID)
	}
	return db.everywhere(changes...)
}

func (x *execution) vacuum(tables []*catalog.Table) error {
	if err := x.session.refuseInBlock("VACUUM"); err != nil {
		return err
	}
	ids := make([]catalog.TableID, len(tables))
	for i, table := range tables {
		ids[i] = table.ID
	}
	return x.db.eachShard(func(_ int, s *shard.Shard) error { return s.Vacuum(x.ctx, ids...) })
}

func (x *execution) checkpoint() error {
	return x.db.eachShard(func(_ int, s *shard.Shard) error { return s.Checkpoint(x.ctx) })
}
