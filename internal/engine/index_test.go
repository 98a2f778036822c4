package engine_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

var indexNote = regexp.MustCompile(`index=([\w,]+)`)

// indexesUsed returns the names that EXPLAIN ANALYZE shows for a query.
func (c *client) indexesUsed(query string) string {
	if note := indexNote.FindStringSubmatch(c.answer("EXPLAIN ANALYZE " + query)); note != nil {
		return note[1]
	}
	return ""
}

func TestScansUseAnIndexOnlyWhereItWins(t *testing.T) {
	t.Parallel()
	c := connect(t, openInMemory(t))
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY, n int, other int, s varchar(20), tags int[], doc jsonb)
		INSERT INTO t SELECT i, n, n, 'name-' || n, ARRAY[n, -(n % 2) - 1], jsonb_build_object('k' || n, 1, 'in', ARRAY[n], 'odd', n % 2) FROM (SELECT i, i * 7919 % 40000 n FROM generate_series(1, 40000) i) i
		CREATE INDEX by_n ON t (n, s); CREATE INDEX by_id ON t (id); CREATE INDEX members ON t USING gin (tags, doc)
		CREATE TABLE few (n int); INSERT INTO few VALUES (5), (39000)
		DELETE FROM t WHERE other = 101 => DELETE 1`)
	for condition, want := range map[string]string{
		"n = 100":                            "1 by_n",
		"n IN (100, 101, 9000)":              "2 by_n",
		"n > 99 AND n < 150":                 "49 by_n",
		"s = 'name-7'":                       "1 by_n",
		"s = 'name-7' AND n < 20000":         "1 by_n",
		"n = 1 OR tags @> '{2}'":             "2 by_n,members",
		"n IN (SELECT n FROM few)":           "2 by_n",
		"tags && '{1,2,NULL}'":               "2 members",
		"7 = ANY (tags)":                     "1 members",
		"tags @> '{-1,8}'":                   "1 members",
		`doc @> '{"in": [9], "odd": 1}'`:     "1 members",
		"doc ? 'k9'":                         "1 members",
		"doc ?| '{k1,k2}'":                   "2 members",
		"n = 100 AND _digest > 5":            "1 by_n",
		"n < 20000":                          "19999 ",
		"n = 1 OR other = 2":                 "2 ",
		"other = 100":                        "1 ",
		"id = 100":                           "1 ",
		"doc ? 'odd'":                        "39999 ",
		"n < 50 AND _digest BETWEEN 0 AND 9": "0 ",
	} {
		query := "SELECT count(*) FROM t WHERE " + condition
		if got := c.answer(query) + " " + c.indexesUsed(query); got != want {
			t.Errorf("%s gave %q, want %q, by\n%s", condition, got, want, c.answer("EXPLAIN ANALYZE "+query))
		}
	}
	c.play(`PREPARE q (int, int[], jsonb) AS SELECT count(*) FROM t WHERE n = $1 OR n = ANY ($2) OR doc @> $3`)
	const execute = `EXECUTE q(1, '{2,3}', '{"k4": 1}')`
	if got := c.answer(execute) + " " + c.indexesUsed(execute); got != "4 by_n,members" {
		t.Errorf("with parameters: %s", got)
	}
	if plan := c.answer("EXPLAIN " + execute); !strings.Contains(plan, "Usable Indexes: by_n, members") {
		t.Errorf("EXPLAIN gave %s", plan)
	}
	if used := c.indexesUsed(`SELECT id FROM t WHERE n < 50 LIMIT 1`); used != "" {
		t.Errorf("%s was used though a scan soon finds a row", used)
	}
}

func TestAnIndexMadeDuringALoadHasItsRows(t *testing.T) {
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		copier, c := connect(t, db), connect(t, db)
		c.play(`CREATE TABLE hit (id int)`)
		stdin, pipe := io.Pipe()
		copier.stdin = stdin
		copied := make(chan string)
		go func() { copied <- copier.answer(`COPY hit FROM STDIN`) }()
		for id := 1; id <= 1000; id++ {
			_, _ = fmt.Fprintln(pipe, id) // the COPY's answer tells
			if id == 500 {
				c.play(`CREATE INDEX ON hit (id)`)
			}
		}
		_ = pipe.Close()
		if got := <-copied; got != "COPY 1000" {
			t.Fatal(got)
		}
		const query = `SELECT count(*) FROM hit WHERE id IN (1, 500, 501, 1000)`
		for range 2 {
			c.play(query + " => 4\nSELECT count(*) FROM hit WHERE id > 0 => 1000\nCHECKPOINT")
		}
		c.play(`SELECT ready, bytes > 4000 FROM millrace.indexes => t|t`)
		if used := c.indexesUsed(query); used != "hit_id_idx" {
			t.Errorf("the query used %q", used)
		}
	})
}

func TestIndexesComeAndGoBesideWriters(t *testing.T) {
	t.Parallel()
	eachLocalLayout(t, func(t *testing.T, db *engine.DB) {
		writer, c := connect(t, db), connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, i FROM generate_series(0, 199) i`)
		failure := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < 40 && err == nil; i++ {
				_, err = writer.run(t.Context(), []string{"UPDATE t SET n = (n + 7) % 200", "VACUUM"}[i%2])
			}
			failure <- err
		}()
		const query = "SELECT count(*) FROM t WHERE n BETWEEN 10 AND 14 => 5\n"
		for len(failure) == 0 {
			c.play("CREATE INDEX by_n ON t (n)\n" + strings.Repeat(query, 5) + "DROP INDEX by_n")
		}
		if err := <-failure; err != nil {
			t.Fatal(err)
		}
	})
}

func TestIndexesAgreeWithScans(t *testing.T) {
	t.Parallel()
	rows := func(rng *rand.Rand) string {
		from := rng.IntN(900)
		return fmt.Sprintf(`INSERT INTO t (id, n, s, day, tags, doc) SELECT i, nullif(x, 7), 'name-' || x, date '2026-01-01' + x, `+
			`ARRAY['t' || x, 't' || x / 2, NULL], jsonb_build_object('a', jsonb_build_object('b', ARRAY[x, x + 1]), 'k' || x, true) `+
			`FROM (SELECT i, (i * 37 + %d) %% 150 x FROM generate_series(%d, %d) i) i`, rng.IntN(150), from, from+rng.IntN(300))
	}
	conditions := []string{
		"n = #", "n IN (#, #, NULL)", "n > # AND n <= # + 3", "n < # / 20", "s = 'name-#'", "s >= 'name-#' AND s < 'name-#0'",
		"day = date '2026-01-01' + #", "day > date '2026-05-25' + # / 30", "tags @> '{t#}'", "tags && '{t#,t#}'", "'t#' = ANY (tags)",
		`doc @> '{"a": {"b": [#]}}'`, "doc ? 'k#'", "doc ?& '{a,k#}'", "n = # OR doc ? 'k#'", "s = 'name-#' AND _partition < 2000",
	}
	definitions := []string{
		"CREATE INDEX IF NOT EXISTS a ON t (n, day)", "CREATE INDEX IF NOT EXISTS b ON t (s)",
		"CREATE INDEX IF NOT EXISTS c ON t USING gin (tags, doc)",
	}
	changes := append([]string{
		"DELETE FROM t WHERE n = #", "DELETE FROM t WHERE id % 150 < # / 3", "UPDATE t SET n = #, tags = '{t#}' WHERE s = 'name-#'",
		"CHECKPOINT", "CHECKPOINT", "VACUUM", "DROP INDEX IF EXISTS a", "DROP INDEX IF EXISTS c",
		"ALTER TABLE t ALTER n TYPE numeric, ALTER day TYPE timestamp", "ALTER TABLE t DROP s, ADD s text DEFAULT 'name-#'",
	}, definitions...)
	asked, indexed := 0, 0
	for seed := range uint64(4) {
		rng, disk := rand.New(rand.NewPCG(seed, 7)), faultfs.New(seed)
		numbered := func(from []string) string {
			return regexp.MustCompile("#").ReplaceAllStringFunc(from[rng.IntN(len(from))], func(string) string { return fmt.Sprint(rng.IntN(150)) })
		}
		opts := engine.Options{FS: disk, Shards: 1 << (seed % 2), BulkRows: 100, SegmentRows: 400}
		db := open(t, "/db", opts)
		c := connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, n int, s text, day date, tags text[], doc jsonb); ` + strings.Join(definitions, "; "))
		for step := range 40 {
			change := []string{rows(rng), numbered(changes)}[rng.IntN(2)]
			if step%8 < 7 {
				c.play(change)
			} else {
				disk.LosePowerAt(disk.Ops() + rng.IntN(30))
				c.answer(change)
				c.answer("VACUUM")
				disk.LosePower()
				db.Crash()
				disk = disk.Reboot()
				opts.FS = disk
				db = open(t, "/db", opts)
				c = connect(t, db)
			}
			for range 4 {
				condition := numbered(conditions)
				query := "SELECT id FROM t WHERE " + condition + " ORDER BY 1"
				got, err := c.run(t.Context(), query)
				if want := c.answer("SELECT id FROM (SELECT *, _partition FROM t OFFSET 0) t WHERE " + condition + " ORDER BY 1"); err != nil || got != want {
					t.Fatalf("seed %d, step %d: %s\ngot  %s (%v)\nwant %s", seed, step, condition, got, err, want)
				}
				if asked++; c.indexesUsed(query) != "" {
					indexed++
				}
			}
		}
		c.play("CHECKPOINT\nSELECT count(*) FROM millrace.indexes WHERE NOT ready OR damage IS NOT NULL => 0")
	}
	if indexed < asked/4 {
		t.Errorf("only %d of %d queries used an index", indexed, asked)
	}
}

const scatteredRows = `CREATE TABLE t (id int PRIMARY KEY, n int, m int); INSERT INTO t SELECT i, i * 7919 % 40000, i FROM generate_series(1, 40000) i`

func indexFiles(t *testing.T, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*", "objects", "*.index"))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestIndexFilesLastAsLongAsTheyAreNeeded(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, engine.Options{})
	connect(t, db).play(scatteredRows + "\nCREATE INDEX by_n ON t (n); CREATE INDEX by_both ON t (m, n)\nCHECKPOINT")
	made := fmt.Sprint(indexFiles(t, dir))
	db.Crash()
	c := connect(t, open(t, dir, engine.Options{}))
	if c.play("CHECKPOINT"); fmt.Sprint(indexFiles(t, dir)) != made {
		t.Fatalf("%s became %s", made, indexFiles(t, dir))
	}
	for _, step := range []struct {
		change string
		files  int
	}{
		{"DROP INDEX by_n", 2},
		{"ALTER TABLE t ALTER n TYPE float8", 2},
		{"DELETE FROM t WHERE id < 9", 2},
		{"VACUUM", 2},
		{"CALL millrace.create_snapshot('s')", 2},
		{"ALTER TABLE t DROP m", 2},
		{"SET millrace.snapshot = 's'; SELECT id FROM t WHERE n = 7; RESET millrace.snapshot", 2},
		{"CALL millrace.drop_snapshot('s')", 0},
		{"CREATE INDEX by_n ON t (n)", 1},
		{"DROP INDEX by_n", 0},
	} {
		c.play(step.change + "\nCHECKPOINT\nSELECT count(*) FROM millrace.indexes WHERE NOT ready => 0")
		if files := indexFiles(t, dir); len(files) != step.files {
			t.Fatalf("after %s there are %s", step.change, files)
		}
	}
}

func TestADamagedIndexIsReportedAndBuiltAgain(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, engine.Options{})
	connect(t, db).play(scatteredRows + "\nCREATE INDEX by_n ON t (n)\nCHECKPOINT")
	c := connect(t, db)
	const query = "SELECT id FROM t WHERE n = 7919"
	file := indexFiles(t, dir)[0]
	if err := os.Truncate(file, 0); err != nil { // under its mapping
		t.Fatal(err)
	}
	c.play(`BEGIN ISOLATION LEVEL REPEATABLE READ
		` + query + ` => 1
		SELECT ready, pending_segments, damage LIKE '%` + filepath.Base(file) + ` is damaged%' FROM millrace.indexes => f|1|t
		COMMIT
		CHECKPOINT
		SELECT ready, damage FROM millrace.indexes => t|NULL`)
	db.Crash()
	if err := os.Remove(indexFiles(t, dir)[0]); err != nil {
		t.Fatal(err)
	}
	c = connect(t, open(t, dir, engine.Options{}))
	if c.play(query + " => 1\nCHECKPOINT"); c.indexesUsed(query) != "by_n" || len(indexFiles(t, dir)) != 1 {
		t.Fatalf("a missing file was not replaced: %s", indexFiles(t, dir))
	}
}

func TestAnIndexThatCannotBeBuiltIsNotMade(t *testing.T) {
	c := connect(t, open(t, "/db", engine.Options{FS: failingIndexes{faultfs.New(1)}}))
	c.play(scatteredRows + `
		CREATE INDEX by_n ON t (n) => 53100
		SELECT count(*) FROM millrace.indexes => 0`)
}

// failingIndexes has no room for index files.
type failingIndexes struct{ vfs.FS }

func (f failingIndexes) Create(path string) (vfs.File, error) {
	if strings.Contains(path, ".index") {
		return nil, syscall.ENOSPC
	}
	return f.FS.Create(path)
}
