package engine

import (
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

// Open opens or creates the database in dir, and locks it. If another process holds it, the error is
// 55006 and its hint names the URL which that process advertised. A directory that holds other files and no
// database is refused.
func Open(dir string, opts Options) (*DB, error) {
	db, err := newDB(opts)
	if err != nil {
		return nil, err
	}
	if err := sqlerr.Guard(func() error { return db.open(dir) }); err != nil {
		db.Crash()
		return nil, sqlerr.From(err)
	}
	return db, nil
}

func (db *DB) open(path string) (err error) {
	if db.opts.FS == vfs.OS {
		db.spillDir = path // the system's temporary directory may lie in memory
	}
	if db.dir, err = datadir.Open(db.opts.FS, path, db.opts.Shards); err != nil {
		return err
	}
	config := db.shardConfig(db.dir.Shards)
	config.Sealing = db.across.RLocker()
	if db.shards, err = db.dir.OpenShards(db.life, config); err != nil {
		return err
	}
	for _, s := range db.shards {
		db.ports = append(db.ports, s.Port)
	}
	if err := db.recover(); err != nil {
		return err
	}
	db.replicas = make([]atomic.Pointer[replica], len(db.shards))
	for i, s := range db.shards {
		db.replicas[i].Store(db.newReplica(s, true))
	}
	db.subscriptions = db.newSubscriptions()
	db.subscriptions.Sync()
	return nil
}

// recover finishes what the last process left undone across the shards, each of which has applied its own log.
func (db *DB) recover() error {
	v := db.snapshot()
	defer v.release()
	db.batch = v.catalog().FirstBatch
	for _, snapshot := range v.shards {
		db.batch += int64(snapshot.Sequence())
	}
	db.recovered = v.sequence(0)
	if err := db.finishDDL(v); err != nil {
		return err
	}
	if err := db.finishSnapshots(); err != nil {
		return err
	}
	return db.dropSchemas(db.life, func(s catalog.Schema) bool { return s.Temporary })
}

// finishDDL completes the statement that a crash cut short after it had reached the first shard.
func (db *DB) finishDDL(v *view) error {
	want := v.catalog()
	return db.eachShard(func(i int) (err error) {
		if have := v.shards[i].Catalog(); have.Version < want.Version {
			_, err = db.shards[i].Commit(db.life, shard.Define(have.EditTo(want)))
		}
		return err
	})
}

// finishSnapshots makes the shards agree after a crash that let a change reach only some, of which the first is always
// one. So its expiries count, and a pin that any shard lacks goes.
func (db *DB) finishSnapshots() error {
	for _, s := range db.shards {
		pins, _ := s.Pins()
		for _, pin := range pins {
			if first, found := db.shards[0].Pin(pin.ID); found && first.Expires != pin.Expires {
				if _, err := s.Commit(db.life, shard.ExtendPin(pin.ID, first.Expires)); err != nil {
					return err
				}
			}
		}
	}
	for _, s := range db.shards {
		pins, _ := s.Pins()
		for _, pin := range pins {
			if _, err := db.snapshotByID(pin.ID); err != nil && !pin.ExpiredBy(db.now()) {
				if err := db.dropSnapshot(db.life, pin.ID); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
