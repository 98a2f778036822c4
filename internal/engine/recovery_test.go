package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestDirectoryIsChecked(t *testing.T) {
	dir := t.TempDir()
	_, err := engine.Open(dir, engine.Options{Shards: 3})
	wantCode(t, err, sqlerr.InvalidParameterValue)

	db, url := open(t, dir, engine.Options{Shards: 2}), "postgres://millrace@127.0.0.1:5544/millrace"
	if err := db.Advertise(url); err != nil {
		t.Fatal(err)
	}
	_, err = engine.Open(dir, engine.Options{})
	if e := wantCode(t, err, sqlerr.ObjectInUse); !strings.Contains(e.Hint, "--url "+url) {
		t.Errorf("hint: %s", e.Hint)
	}
	db.Crash()
	_, err = engine.Open(dir, engine.Options{Shards: 4})
	wantCode(t, err, sqlerr.InvalidParameterValue)

}

func TestDirectoryOfOtherFilesIsLeftAlone(t *testing.T) {
	for name, accepted := range map[string]bool{"notes.txt": false, ".keep": true, "lost+found": true, "LOCK": true, "FORMAT.new.draft~": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if accepted {
			if !open(t, dir, engine.Options{}).Created() {
				t.Errorf("no database was created beside %s", name)
			}
			continue
		}
		_, err := engine.Open(dir, engine.Options{})
		wantCode(t, err, sqlerr.WrongObjectType)
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the directory now holds %v", entries)
		}
	}
}

func TestLostLogIsNotANewDatabase(t *testing.T) {
	for _, pattern := range []string{"shard-0000/log/*", "shard-0000/log", "shard-0000"} {
		dir := t.TempDir()
		db := open(t, dir, engine.Options{})
		connect(t, db).play(`CREATE TABLE t (n int)`)
		db.Crash()
		lost, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range lost {
			if err := os.RemoveAll(path); err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			_, err := engine.Open(dir, engine.Options{})
			if e := wantCode(t, err, sqlerr.DataCorrupted); !strings.Contains(e.Message, filepath.Join(dir, "shard-0000", "log")) {
				t.Errorf("without %s: %v", pattern, e)
			}
		}
	}
}

// Only 40003 may leave a client in doubt, since after any other error it sends its rows again.
func TestWriteOfUnknownOutcomeSaysSo(t *testing.T) {
	for _, shards := range []int{1, 4} {
		for op := range 2 * shards {
			disk := faultfs.New(1)
			db := open(t, "/db", engine.Options{FS: disk, Shards: shards})
			connect(t, db).play(`CREATE TABLE t (n int)`)
			disk.FailSyncAt(disk.Ops() + op)
			connect(t, db).play("INSERT INTO t SELECT generate_series(1, 100) => 40003")
			c, err := db.NewSession(engine.Client{})
			if err == nil {
				err = c.Run(t.Context(), `INSERT INTO t VALUES (0)`, func(*engine.Result) error { return nil })
				c.Close()
			}
			wantCode(t, err, sqlerr.IOError)
			db.Crash()
		}
	}
}

func TestLostSegmentOfALoggedWriteIsNamed(t *testing.T) {
	for _, definition := range []string{
		`(id int, at date)`,
		`(id int PRIMARY KEY, at date)`,
		`(id int PRIMARY KEY, at date) WITH (version_column = 'at')`,
		`(id int PRIMARY KEY, at date) WITH (time_column = 'at', retention = '100 years', changes = '1 day')`,
		`(id int, at date) WITH (time_column = 'at', retention = '100 years')`,
	} {
		const objects = "/db/shard-0000/objects"
		disk := faultfs.New(1)
		db := open(t, "/db", engine.Options{FS: disk, BulkRows: 2})
		connect(t, db).play(`CREATE TABLE t ` + definition + `
			CREATE MATERIALIZED VIEW days AS SELECT at, count(*) FROM t GROUP BY 1
			INSERT INTO t SELECT g, current_date FROM generate_series(1, 9) g`)
		lost := connect(t, db).answer(`SELECT file FROM millrace.segments WHERE table_name = 't'`)
		db.Crash()
		if err := disk.Remove(objects + "/" + lost); err != nil {
			t.Fatal(err)
		}
		db = open(t, "/db", engine.Options{FS: disk})
		for _, query := range []string{`TABLE t`, `TABLE days`} {
			if _, err := connect(t, db).run(t.Context(), query); !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), lost) {
				t.Errorf("with the table %s, %s gives the error %v", definition, query, err)
			}
		}
		db.Crash()
	}
}

func TestCreationSurvivesAKillAndThenPowerLoss(t *testing.T) {
	openUntil := func(disk *faultfs.FS, op int) *faultfs.FS {
		if db, err := engine.Open("/db", engine.Options{FS: disk.LosePowerAt(op)}); err == nil {
			db.Crash()
		}
		return disk
	}
	for first := range 10 {
		for second := range 20 {
			disk := openUntil(openUntil(faultfs.New(uint64(second)), first).Restart(), second).Reboot()
			db, err := engine.Open("/db", engine.Options{FS: disk})
			if err != nil {
				t.Fatalf("killed at operation %d, and power lost at %d: %v", first, second, err)
			}
			db.Crash()
		}
	}
}
