package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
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

// creating returns the settings, given as names and values, of a load that may create its table.
func creating(pairs ...string) []ingest.Setting {
	settings := []ingest.Setting{{Name: "create", Value: "true"}}
	for pair := range slices.Chunk(pairs, 2) {
		settings = append(settings, ingest.Setting{Name: pair[0], Value: pair[1]})
	}
	return settings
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
		load := engine.Load{Table: "Orders", Paths: files, Settings: creating("key", "Order ID")}
		for _, created := range []bool{true, false} {
			loaded := c.load(load)
			if loaded.Rows != 4 || strings.HasPrefix(loaded.Definition, "CREATE TABLE orders") != created {
				t.Fatalf("%+v", loaded)
			}
			c.play(`SELECT order_id, city FROM orders ORDER BY 1 => 1|Oslo; 2|Kyiv; 3|Pune`)
		}
		load.Settings = creating("key", "city")
		_, err := c.Load(t.Context(), load)
		wantCode(t, err, sqlerr.InvalidTableDefinition)

		c.play(`CREATE TABLE wide (note text DEFAULT 'none', city text, order_id int, n int)`)
		c.load(engine.Load{Table: "public.wide", Paths: files})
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
			{engine.Load{Table: "old", Paths: writeFiles(t, good, "id,n\n4,four\n")}, sqlerr.InvalidTextRepresentation},
			{engine.Load{Table: "t", Paths: writeFiles(t, good, "id,n\n,4\n"), Settings: creating("key", "id")}, sqlerr.NotNullViolation},
			{engine.Load{Table: "t", Paths: writeFiles(t, good+"4\n"), Settings: creating()}, sqlerr.BadCopyFileFormat},
			{engine.Load{Table: "t", Paths: writeFiles(t, good), Settings: creating("key", "key")}, sqlerr.UndefinedColumn},
			{engine.Load{Table: "t", Paths: writeFiles(t), Settings: creating()}, sqlerr.UndefinedFile},
			{engine.Load{Table: "t", Paths: writeFiles(t, good), Settings: creating("colour", "red")}, sqlerr.SyntaxError},
			{engine.Load{Table: "other.t", Paths: writeFiles(t, good), Settings: creating()}, sqlerr.InvalidSchemaName},
			{engine.Load{Table: "t", Paths: writeFiles(t, "[]"), Settings: creating("format", "json")}, sqlerr.BadCopyFileFormat},
			{engine.Load{Table: "t-1", Paths: writeFiles(t, good)}, sqlerr.SyntaxError},
		} {
			_, err := c.Load(t.Context(), bad.load)
			wantCode(t, err, bad.code)
			c.play(`SELECT * FROM t => 42P01
				SELECT count(*) FROM old => 0`)
		}
	})
}

func TestCopyFromFilesInATransaction(t *testing.T) {
	path := writeFiles(t, "id,n\n1,1\n2,x\n3,3\n4,4\n")[0]
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		connect(t, db).play(strings.ReplaceAll(`CREATE TABLE t (n int, id int PRIMARY KEY)
			COPY t FROM 'PATH' => 22P02
			COPY absent FROM 'PATH' => 42P01
			BEGIN
			COPY t FROM 'PATH' (on_error 'ignore')
			SELECT sum(n), (SELECT count(*) FROM millrace.rejects) FROM t => 8|1
			ROLLBACK
			SELECT count(*), (SELECT count(*) FROM millrace.rejects) FROM t => 0|0
			BEGIN ISOLATION LEVEL REPEATABLE READ
			INSERT INTO t VALUES (9, 1)
			COPY t FROM 'PATH' (on_error 'ignore')
			UPDATE t SET n = n + 1 WHERE id = 3
			COMMIT
			SELECT sum(n), (SELECT count(*) FROM millrace.rejects) FROM t => 9|1
			BEGIN
			COPY made FROM 'PATH' (create, key 'id', with 'order_by=n')
			DELETE FROM made WHERE id = 1
			COMMIT
			SELECT count(*), max(n) FROM made => 3|x`, "PATH", path))
	})
}

func TestConcurrentLoadsAgreeOnTheirTable(t *testing.T) {
	db := openInMemory(t)
	var loads sync.WaitGroup
	for i := range 3 {
		c := connect(t, db)
		load := engine.Load{
			Table: "t", Paths: writeFiles(t, fmt.Sprintf("id,own%d\n%[1]d,7\n", i)), Settings: creating("key", "id", "evolve", "true"),
		}
		loads.Go(func() {
			if _, err := c.Load(t.Context(), load); err != nil {
				t.Error(err)
			}
		})
	}
	loads.Wait()
	connect(t, db).play(`SELECT count(*), sum(own0), sum(own1), sum(own2) FROM t => 3|7|7|7`)
}
