package engine_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// connectToFolder returns a client whose paths start in a new folder, and a function that saves files there.
func connectToFolder(t *testing.T) (c *client, save func(name, text string)) {
	t.Helper()
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	db := open(t, "/db", engine.Options{FS: faultfs.New(1), Files: ingest.Access{Root: root}})
	return connect(t, db), func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFilesOfManyBatchesAreQueried(t *testing.T) {
	t.Parallel()
	c, _ := connectToFolder(t)
	for _, format := range []string{"csv", "json", "parquet", "arrow"} {
		c.play(strings.ReplaceAll(`
			COPY (SELECT n, 'g' || n % 3 AS g FROM generate_series(1, 50000) n) TO 'n.FORMAT' (format FORMAT)
			SELECT count(*) FROM read_FORMAT('n.FORMAT') => 50000
			SELECT * FROM read_FORMAT('n.FORMAT') AS f (n, g) OFFSET 40000 LIMIT 2 => 40001|g2; 40002|g0
			SELECT g, sum(n) FROM read_FORMAT('n.FORMAT') AS f (n, g) GROUP BY 1 ORDER BY 1 => g0|416658333; g1|416675000; g2|416691667
			SELECT count(*) FROM read_FORMAT('n.FORMAT') a (n) JOIN read_FORMAT('n.FORMAT') b (n) ON a.n = b.n + 1 => 49999
			SELECT sum(1 / (n - 30000)) FROM read_FORMAT('n.FORMAT') AS f (n) => 22012`, "FORMAT", format))
	}
}

func TestAPreparedStatementFollowsItsFile(t *testing.T) {
	c, save := connectToFolder(t)
	save("f.csv", "a,b\nx,y\n")
	p := c.prepare("", "SELECT b FROM read_csv('f.csv')")
	for _, step := range [][2]string{{"b,a\nlonger,text\n", "longer"}, {"c,b\n1,p\n2,q\n", "p; q"}} {
		save("f.csv", step[0])
		if got, err := c.read(c.execute(p)); got != step[1] {
			t.Fatalf("got %q (error: %v), want %q", got, err, step[1])
		}
	}
	save("f.csv", "b\n2024-01-31\n")
	_, err := c.Execute(t.Context(), p, nil)
	wantCode(t, err, sqlerr.FeatureNotSupported)
}

func TestABadRowOfAQueriedFileIsPlaced(t *testing.T) {
	c, save := connectToFolder(t)
	save("f.csv", "a,b\n1,2\n3,x\n")
	_, err := c.run(t.Context(), "SELECT * FROM read_csv('f.csv', type => 'b=int')")
	if e := wantCode(t, err, sqlerr.InvalidTextRepresentation); !strings.Contains(e.Where, "f.csv, line 3") {
		t.Errorf("the place is %q", e.Where)
	}
}

func TestExplainShowsFilesAndTheColumnsThatAreRead(t *testing.T) {
	c, save := connectToFolder(t)
	save("f.csv", "a;b;c\n1;2;3\n")
	got := c.answer("EXPLAIN SELECT b FROM read_csv('f.csv', delimiter => ';')")
	if !strings.Contains(got, "Read csv from 'f.csv'") || !strings.Contains(got, "Options: delimiter => ';'") || !strings.HasSuffix(got, "Columns: b") {
		t.Error(got)
	}
}

func TestInferenceIsCancelled(t *testing.T) {
	c, save := connectToFolder(t)
	save("f.csv", "a\n1\n")
	statements, _ := engine.Parse("SELECT * FROM read_csv('f.csv')")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := c.Prepare(ctx, "", statements[0], nil)
	wantCode(t, err, sqlerr.QueryCanceled)
}

func TestFilesNeedAccess(t *testing.T) {
	db, err := engine.Open("/db", engine.Options{FS: faultfs.New(1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Crash)
	connect(t, db).play("SELECT * FROM read_csv('read_files_test.go') => 42501")
}

func TestRejectsKeepBytesThatAreNotText(t *testing.T) {
	t.Parallel()
	c, save := connectToFolder(t)
	var text strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&text, "é%d\x00\n", i)
	}
	save("f.csv", "n\n1\n"+text.String())
	c.play(`
		CREATE TABLE t (n int)
		COPY t FROM 'f.csv' (on_error 'ignore') => COPY 1
		SELECT count(DISTINCT line), count(DISTINCT rejected_at) FROM millrace.rejects => 20000|1
		SELECT raw, raw_bytes FROM millrace.rejects WHERE line = 3 => é0\x00|\xc3a93000`)
}

func TestOthersTemporaryTablesAreNotListed(t *testing.T) {
	db := openInMemory(t)
	const count = "SELECT (SELECT count(*) FROM millrace.tables WHERE table_name = 't'), count(*) FROM millrace.columns WHERE table_name = 't'"
	connect(t, db).play("CREATE TEMP TABLE t (a int, b int); " + count + " => 1|2")
	connect(t, db).play(count + " => 0|0")
}
