package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestWritersLearnOfStaleRows(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, rev int) WITH (version_column = 'rev')
			INSERT INTO t SELECT g, 5 FROM generate_series(1, 30) g
			INSERT INTO t SELECT g, g FROM generate_series(1, 30) g
			BEGIN; INSERT INTO t VALUES (1, 0); INSERT INTO t VALUES (2, 9); COMMIT`)
		c.wantNotices("NOTICE 4 stale rows were skipped", "NOTICE 1 stale row was skipped")
	})
}

// The transaction's own stale write does not excuse it from noticing that the row which it updated has changed.
func TestAStaleWriteHidesNoConflict(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		a, b := connect(t, db), connect(t, db)
		a.play(`
			CREATE TABLE t (id int PRIMARY KEY, rev int, n int) WITH (version_column = 'rev')
			INSERT INTO t VALUES (1, 5, 0)
			BEGIN; INSERT INTO t VALUES (1, 1, 100), (2, 1, 0); UPDATE t SET n = n + 1`)
		b.play(`UPDATE t SET n = n + 1`)
		a.play(`
			COMMIT => 40001
			BEGIN; INSERT INTO t VALUES (2, 1, 0); UPDATE t SET n = n + 1 WHERE id = 2`)
		b.play(`UPDATE t SET n = n + 1`)
		a.play(`COMMIT; SELECT * FROM t ORDER BY id => 1|5|2; 2|1|1`)
	})
}

func TestAStaleWriteRevivesNoDeletedRow(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		a, b := connect(t, db), connect(t, db)
		a.play(`
			CREATE TABLE t (id int PRIMARY KEY, rev int, n int) WITH (version_column = 'rev')
			INSERT INTO t VALUES (1, 5, 0)
			BEGIN; INSERT INTO t VALUES (1, 1, 100); UPDATE t SET n = n + 1`)
		b.play(`DELETE FROM t`)
		a.play(`
			COMMIT => 40001
			SELECT count(*) FROM t => 0`)
	})
}

// Recovery must judge the commit as it was judged at first, though a checkpoint lies between its read and its record.
func TestACommitAfterAVersionedWriteSurvivesRecovery(t *testing.T) {
	disk := faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: disk})
	a, b := connect(t, db), connect(t, db)
	a.play(`
		CREATE TABLE t (id int PRIMARY KEY, rev int, n int) WITH (version_column = 'rev')
		BEGIN; INSERT INTO t VALUES (1, 1, 100); UPDATE t SET n = n + 1`)
	b.play(`INSERT INTO t VALUES (2, 1, 0); CHECKPOINT`)
	a.play(`COMMIT`)
	db.Crash()
	connect(t, open(t, "/db", engine.Options{FS: disk.Reboot()})).play(`SELECT n FROM t ORDER BY id => 101; 0`)
}

func TestDamagedMarkersLetNoStaleWriteIn(t *testing.T) {
	dir, b := t.TempDir(), streamtest.NewBroker(1)
	b.Change(func() {
		for id := range 3000 {
			b.Push(0, fmt.Append(nil, id*id), nil)
		}
	})
	db := open(t, dir, engine.Options{Streams: b})
	connect(t, db).play(`CREATE TABLE t (id int PRIMARY KEY, rev bigint) WITH (version_column = 'rev'); ` + subscribe + ", columns = 'rev = @offset')\n" + catchUp)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	segments, _ := filepath.Glob(filepath.Join(dir, "shard-*", "objects", "*.seg"))
	if len(segments) != 1 {
		t.Fatalf("the segments are %q", segments)
	}
	if err := os.Truncate(segments[0], 100); err != nil {
		t.Fatal(err)
	}
	b.Produce(0, `{"id":2}`)
	c := connect(t, open(t, dir, engine.Options{Streams: b}))
	c.await(`SELECT state, last_error LIKE '%`+filepath.Base(segments[0])+`%' FROM millrace.subscriptions`, "retrying|t")
	c.play(`
		INSERT INTO t VALUES (4, 0) => XX001
		SELECT count(*) FROM t => 0
		ALTER TABLE t RESET (version_column)
		` + catchUp + `
		SELECT * FROM t => 2|3000`)
}

func TestDebeziumTombstonesDoNotOvertakeVersions(t *testing.T) {
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		deleteAt5 := func(id string) {
			b.Push(0, []byte(id), []byte(`{"op":"d","source":{"pos":5}}`))
			b.Push(0, []byte(id), nil)
		}
		b.Produce(0, `{"op":"c","after":{"id":1},"source":{"pos":6}}`)
		b.Change(func() { deleteAt5("1"); deleteAt5("2") })
		b.Produce(0, `{"op":"c","after":{"id":2},"source":{"pos":4}}`)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, pos bigint) WITH (version_column = 'pos')
			` + subscribe + `, format = debezium, columns = 'pos = source.pos')
			` + catchUp + `
			SELECT * FROM t => 1|6
			` + accounts + ` => 2|2|0|2|0|0`)
	})
}
