package engine_test

import (
	"fmt"
	"testing"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func restoreCluster(t *testing.T, from vfs.FS, into *clustertest.Cluster) error {
	place := backup.ViewFolder(from, backups)
	point, err := backup.Find(t.Context(), place, "")
	if err != nil {
		t.Fatal(err)
	}
	return engine.RestoreCluster(t.Context(), into.Config, place, point)
}

func TestBackupsMoveBetweenOneMachineAndClusters(t *testing.T) {
	t.Parallel()
	s := &shop{broker: streamtest.NewBroker(1)}
	db := open(t, "/db", s.options(1))
	c := connect(t, db)
	s.fill(c)
	for round, shards := range []int{4, 2, 0} {
		disk := faultfs.New(1)
		takeBackup(t, db, disk)
		if shards == 0 {
			db = restore(t, disk, "", s.options(1))
		} else {
			nodes := clustertest.New(t, shards, s.options(0))
			if err := restoreCluster(t, disk, nodes); err != nil {
				t.Fatal(err)
			}
			wantCode(t, restoreCluster(t, disk, nodes), sqlerr.DuplicateObject)
			db = nodes.Start(3)[2]
		}
		restored := connect(t, db)
		restored.await(`SELECT sum(dirty_entries) FROM millrace.rollups`, "0") // with no write to prompt a fold
		s.compare(t, round, c, restored)
		restored.play(`SELECT count(*) > 0, count(damage) FROM millrace.check_files() => t|0`)
		c = restored
	}
}

// No commit of a stream is one operation, so the shards of these backups may stand apart.
func TestAClusterIsBackedUpWhileItReadsATopic(t *testing.T) {
	t.Parallel()
	b := streamtest.NewBroker(1)
	b.PollSize = 5
	opts := engine.Options{Streams: b}
	nodes := clustertest.New(t, 4, opts).Start(2)
	b.Produce(0, numbered(1, 1000)...)
	connect(t, nodes[0]).play("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(n) FROM t\n" + subscribe + ")")
	disk := faultfs.New(1)
	var names []string
	for i := range 4 {
		names = append(names, takeBackup(t, nodes[i%2], disk).Name())
	}
	opts.Shards = 1
	for _, name := range names {
		connect(t, restore(t, disk, name, opts)).play(catchUp + `
			SELECT count(*), sum(n) FROM t => 1000|500500
			SELECT * FROM total => 1000|500500`)
	}
}

func TestDamageInAndOnTheWayToACluster(t *testing.T) {
	disk, db := faultfs.New(1), openInMemory(t)
	c := connect(t, db)
	c.play(`CREATE TABLE a AS SELECT g FROM generate_series(1, 50) g; CREATE TABLE b AS TABLE a`)
	takeBackup(t, db, disk)
	nodes := clustertest.New(t, 2, engine.Options{})
	undo := tamper(t, disk, backups+"/"+c.answer(`SELECT file FROM millrace.segments WHERE table_name = 'b'`), func([]byte) []byte { return nil })
	wantCode(t, restoreCluster(t, disk, nodes), sqlerr.DataCorrupted)
	undo()
	if err := restoreCluster(t, disk, nodes); err != nil { // which needs empty stores
		t.Fatal(err)
	}
	d := connect(t, nodes.Start(1)[0])
	lost := d.answer(`SELECT file FROM millrace.segments WHERE table_name = 'a' AND shard = 1`)
	if err := nodes.Config.Store(1).Delete(t.Context(), lost); err != nil {
		t.Fatal(err)
	}
	d.play(fmt.Sprintf(`SELECT file FROM millrace.check_files() WHERE damage IS NOT NULL => %s/%s`, cluster.StoreName(1), lost))
}
