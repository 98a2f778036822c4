package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export/exporttest"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// connectUnder returns a client that may read and write the files in a new folder.
func connectUnder(t *testing.T) (*client, string) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Files: ingest.Access{Root: root}})), dir
}

// roundTrip exports some columns of table t, loads them into a table of the same types, and compares the text forms,
// which tell -0 from 0 and 1.0 from 1.
func roundTrip(t *testing.T, c *client, file string, definitions []string) {
	t.Helper()
	var names []string
	for _, definition := range definitions {
		names = append(names, strings.Fields(definition)[0])
	}
	_, err := c.run(t.Context(), fmt.Sprintf(
		"DROP TABLE IF EXISTS back; CREATE TABLE back (%s); COPY t (%s) TO '%s'; COPY back FROM '%[3]s'",
		strings.Join(definitions, ", "), strings.Join(names, ", "), file))
	if err != nil {
		t.Errorf("%s of %.60q: %v", file, definitions, err)
		return
	}
	var written, loaded []string
	for i, name := range names {
		value := name
		if strings.Contains(file, ".jsonl") { // it has one null for two
			switch strings.Fields(definitions[i])[1] {
			case "jsonb":
				value = "nullif(" + name + ", 'null')"
			case "jsonb[]":
				value = "array_replace(" + name + ", 'null', NULL)"
			}
		}
		written, loaded = append(written, value+"::text"), append(loaded, name+"::text")
	}
	want, got := "SELECT "+strings.Join(written, ", ")+" FROM t", "SELECT "+strings.Join(loaded, ", ")+" FROM back"
	if lost, gained := c.answer(want+" EXCEPT ALL "+got), c.answer(got+" EXCEPT ALL "+want); lost != "" || gained != "" {
		t.Errorf("%s of %.60q:\n  lost %.2000q\ngained %.2000q", file, definitions, lost, gained)
	}
}

func TestEveryTypeRoundTrips(t *testing.T) {
	t.Parallel()
	for seed, zone := range []string{"UTC", "Europe/Amsterdam"} {
		c, _ := connectUnder(t)
		columns, values := exporttest.Table(uint64(seed), 70)
		script := fmt.Sprintf("SET TIME ZONE '%s'; CREATE TABLE t (%s); INSERT INTO t %s", zone, strings.Join(columns, ", "), values)
		if _, err := c.run(t.Context(), script); err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{"t.csv", "t.tsv.gz", "t.jsonl", "t.jsonl.zst", "t.parquet", "t.arrow", "t.arrows", "t.psv", "t.pq"} {
			roundTrip(t, c, file, columns)
		}
		// A column alone gives a reader the least to go by, and its NULL is an empty line in csv.
		for i := 1 + seed; i < len(columns); i += 2 + 8*seed {
			for _, file := range []string{"t.csv", "t.jsonl", "t.parquet"} {
				roundTrip(t, c, file, columns[i:i+1])
			}
		}
		c.play("TRUNCATE t")
		for _, file := range []string{"t.csv", "t.jsonl", "t.parquet", "t.arrow", "t.arrows"} {
			roundTrip(t, c, file, columns)
		}
	}
}

func TestCopyToFile(t *testing.T) {
	c, dir := connectUnder(t)
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	c.play(`
		CREATE TABLE t (id int, name text, twice int GENERATED ALWAYS AS (id * 2) STORED)
		CREATE VIEW v AS SELECT twice FROM t
		BEGIN; INSERT INTO t VALUES (1, '=a')
		COPY t TO 'a.csv' => COPY 1
		COPY t (name) TO 'b.csv' (FORMAT csv, ESCAPE_FORMULAS) => COPY 1
		COPY t TO 'c.txt' => COPY 1
		COPY v TO 'd.tsv' => COPY 1
		COPY (SELECT id, id FROM t) TO 'e.ndjson' => COPY 1
		ROLLBACK
		COPY (SELECT 1 / (100000 - n) FROM generate_series(1, 100000) n) TO 'a.csv' => 22012
		COPY (SELECT 1 / (100000 - n) FROM generate_series(1, 100000) n) TO 'f.csv.zst' => 22012
		COPY (SELECT 'NaN'::numeric(5, 2)) TO 'f.parquet' => 22003
		COPY (SELECT interval '3000000 hours') TO 'f.arrow' => 22015
		COPY (SELECT) TO 'f.parquet' => 0A000
		COPY t TO 'f.parquet' (DELIMITER ';') => 42601
		COPY t TO 'f.json' (ESCAPE_FORMULAS) => 0A000
		COPY t TO 'f' (FORMAT xml) => 22023
		COPY t (twice) TO 'f' => 42P10
		COPY t TO 'absent/f' => 58P01
		COPY t TO '../f' => 42501
		COPY t TO 'link/f' => 42501
		COPY t TO 'link' => 42809
		COPY t TO 's3://bucket/f' => 0A000
		COPY t TO STDOUT => 0A000`)
	want := map[string]string{
		"a.csv": "id,name\n1,\"=a\"\n", "b.csv": "\"'=a\"\n", "c.txt": "1\t=a\n", "d.tsv": "twice\n2\n",
		"e.ndjson": `{"id":1,"id_2":1}` + "\n",
	}
	for name, contents := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != contents {
			t.Errorf("%s holds %q, want %q: %v", name, got, contents, err)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != len(want)+1 {
		t.Errorf("the folder holds %v", left)
	}
	if _, _, err := new(ingest.Access).Writable("a.csv"); !sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		t.Errorf("without any access: %v", err)
	}
}
