package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// writeFiles writes 0.csv, 1.csv and so on, and returns the pattern that matches them.
func writeFiles(t *testing.T, contents ...string) []string {
	t.Helper()
	dir := t.TempDir()
	for i, text := range contents {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.csv", i)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return []string{filepath.Join(dir, "*.csv")}
}

func (c *client) load(load engine.Load) *engine.Loaded {
	c.tb.Helper()
	loaded, err := c.Load(c.tb.Context(), load)
	if err != nil {
		c.tb.Fatal(err)
	}
	return loaded
}

func TestLoadCreatesThenUpserts(t *testing.T) {
	files := writeFiles(t, "Order ID,City\n1,Oslo\n2,Lima\n3,Pune\n", "Order ID,City\n2,Kyiv\n")
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		load := engine.Load{Table: "Orders", Files: files, Key: []string{"Order ID"}}
		for _, created := range []bool{true, false} {
			loaded := c.load(load)
			if loaded.Rows != 4 || loaded.Created != created || !slices.Contains(loaded.Renames, engine.Rename{From: "Order ID", To: "order_id"}) {
				t.Fatalf("%+v", loaded)
			}
			c.play(`SELECT order_id, city FROM orders ORDER BY 1 => 1|Oslo; 2|Kyiv; 3|Pune`)
		}
		load.Key = []string{"city"}
		_, err := c.Load(t.Context(), load)
		wantCode(t, err, sqlerr.InvalidTableDefinition)

		c.play(`CREATE TABLE wide (note text DEFAULT 'none', city text, order_id int, n int)`)
		c.load(engine.Load{Table: "public.wide", Files: files})
		c.play(`SELECT count(*), count(n), min(note), sum(order_id) FROM wide => 4|0|none|8`)
	})
}

func TestFailedLoadLeavesNothing(t *testing.T) {
	const good = "id,n\n1,1\n2,2\n3,3\n"
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`CREATE TABLE old (id int PRIMARY KEY, n int)`)
		for _, bad := range []struct {
			load engine.Load
			code sqlerr.Code
		}{
			{engine.Load{Table: "old", Files: writeFiles(t, good, "id,n\n4,four\n")}, sqlerr.InvalidTextRepresentation},
			{engine.Load{Table: "t", Files: writeFiles(t, good, "id,n\n,4\n"), Key: []string{"id"}}, sqlerr.NotNullViolation},
			{engine.Load{Table: "t", Files: writeFiles(t, good+"4\n")}, sqlerr.BadCopyFileFormat},
			{engine.Load{Table: "t", Files: writeFiles(t, good), Key: []string{"key"}}, sqlerr.UndefinedColumn},
			{engine.Load{Table: "t", Files: writeFiles(t)}, sqlerr.UndefinedFile},
			{engine.Load{Table: "t", Files: writeFiles(t, good), Options: map[string]string{"colour": "red"}}, sqlerr.FeatureNotSupported},
			{engine.Load{Table: "other.t", Files: writeFiles(t, good)}, sqlerr.InvalidSchemaName},
			{engine.Load{Table: "t-1", Files: writeFiles(t, good)}, sqlerr.SyntaxError},
		} {
			_, err := c.Load(t.Context(), bad.load)
			wantCode(t, err, bad.code)
			c.play(`SELECT * FROM t => 42P01
				SELECT count(*) FROM old => 0`)
		}
	})
}

func TestLoadAndItsTableSurvivePowerLossTogether(t *testing.T) {
	load := engine.Load{Table: "t", Files: writeFiles(t, "id\n1\n2\n3\n4\n5\n"), Key: []string{"id"}}
	for op, acked := 1, false; !acked; op++ {
		if op > 1000 {
			t.Fatal("the load fails on a sound disk")
		}
		disk := faultfs.New(uint64(op)).LosePowerAt(op)
		if db, err := engine.Open("/db", engine.Options{FS: disk, BulkRows: 2}); err == nil {
			_, err = connect(t, db).Load(t.Context(), load)
			acked = err == nil
			db.Crash()
		}
		got := connect(t, open(t, "/db", engine.Options{FS: disk.Reboot()})).answer(`SELECT sum(id) FROM t`)
		if got != "15" && (acked || got != string(sqlerr.UndefinedTable)) {
			t.Fatalf("power lost at operation %d: got %s", op, got)
		}
	}
}

func TestLoadChicago(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "data", "chicago")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public data files are not in ../shared")
	}
	c := connect(t, openInMemory(t))
	var read, total int64
	load := engine.Load{
		Table: "crimes", Files: []string{filepath.Join(dir, "portal_2015.csv")}, Key: []string{"id"},
		Progress: func(r, t, _ int64) { read, total = r, t },
	}
	for range 2 {
		c.play(fmt.Sprintf(`SELECT count(*) FROM crimes => %d`, c.load(load).Rows))
	}
	if read == 0 || read != total {
		t.Errorf("progress ended at %d of %d", read, total)
	}
	c.play(`SELECT count(*) > 0 FROM crimes WHERE iucr = '0820' AND primary_type = 'THEFT' AND date > timestamp '2015-01-01' => t`)

	load.Table, load.Files = "cut", []string{filepath.Join(dir, "portal_2024.csv")}
	_, err := c.Load(t.Context(), load)
	if e := wantCode(t, err, sqlerr.BadCopyFileFormat); !strings.Contains(e.Where, "portal_2024.csv, line") {
		t.Errorf("the error is placed at %q", e.Where)
	}
	c.play(`SELECT * FROM cut => 42P01`)
}
