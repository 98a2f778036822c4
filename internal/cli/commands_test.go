//go:build unix

package cli

import (
	"archive/zip"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const reports = `ID,Date,IUCR,Primary Type,Arrest
1,02/18/2015 11:43:40 PM,0820,THEFT,false
2,02/08/2015 01:00:00 AM,0486,"BATTERY, SIMPLE",true
2,02/09/2015 01:00:00 AM,0486,,true
`

func zipped(t *testing.T, content string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	member, err := w.Create("reports.csv")
	if err == nil {
		_, err = io.WriteString(member, content)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "reports.zip", archive.String())
}

func TestLoadCreatesATableAndReloadingChangesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		const rows = "1,2015-02-18 23:43:40,0820,THEFT,f\n2,2015-02-09 01:00:00,0486,,t"
		first := db.run(t, "", "load", "crimes", writeFile(t, "a.csv", reports), "--key", "ID").
			expect(t, 0, "renamed \"Primary Type\" to primary_type\n", "iucr text", "PRIMARY KEY (id)", "Loaded 3 rows into crimes")
		if first.stdout != "" {
			t.Errorf("standard output has %q", first.stdout)
		}
		db.expectRows(t, "SELECT * FROM crimes ORDER BY id", rows)
		db.run(t, "", "load", "crimes", zipped(t, reports), "--key", "id").expect(t, 0, "Loaded 3 rows").expectNo(t, "renamed", "CREATE")
		db.run(t, "", "load", "crimes", zipped(t, reports), "--key", "iucr").expect(t, 1, "key")
		db.expectRows(t, "SELECT * FROM crimes ORDER BY id", rows)
	})
}

func TestLoadSaysWhyEveryColumnIsText(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.run(t, "", "load", "a", writeFile(t, "a.csv", "id,day\n")).expect(t, 0, "there are no rows")
		db.run(t, "", "load", "b", writeFile(t, "b.csv", "Ann,Lima\nBo,Pune\n")).expect(t, 0, "ann text", "the first line was taken")
		db.run(t, "", "load", "c", writeFile(t, "c.csv", "id,city\n1,Pune\n")).expect(t, 0).expectNo(t, "every column")
	})
}

func TestCreatingADatabaseIsAnnounced(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inDirectory(dir).run(t, "", "sql", "-c", "SELECT 1").expect(t, 0, "Created a database in "+dir)
	inDirectory(dir).run(t, "SELECT 1", "sql").expect(t, 0).expectNo(t, "Created")
	inDirectory(filepath.Dir(dir)).run(t, "", "sql", "-c", "SELECT 1").expect(t, 1, "is not a database", "HINT")
}

func TestBackgroundTroubleReadsAsAWarning(t *testing.T) {
	var out strings.Builder
	log := slog.New(warnings{&out})
	log.Info("serving")
	log.Warn("a compaction failed", "record", 7, "cause", sqlerr.Corrupt("a.seg", "it is missing").WithHint("Restore it."))
	const want = "WARNING XX001: a compaction failed: file a.seg is damaged: it is missing\nDETAIL: record: 7\nHINT: Restore it.\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestLoadOptionsAndDefaults(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.query(t, "CREATE TABLE t (id int PRIMARY KEY, day date, city text DEFAULT 'none')")
		db.run(t, "", "load", "t", writeFile(t, "a.csv", "id\tday\tcity\n1\t01/02/2025\tN\xeemes\n2\tNA\tNA\n"),
			writeFile(t, "b.csv", "day\tid\n03/04/2025\t3\n"),
			`--delimiter=\t`, "--date-order=dmy", "--encoding=latin1", "--null=NA").expect(t, 0)
		db.expectRows(t, "SELECT * FROM t ORDER BY id", "1,2025-02-01,Nîmes\n2,,\n3,2025-04-03,none")
	})
}

func TestBadInputStoresNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.query(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)")
		good := writeFile(t, "good.csv", "id,n\n1,5\n2,5\n")
		for last, phrase := range map[string]string{"4,four": `"four"`, "4": "22P04", ",4": "23502"} {
			bad := writeFile(t, "bad.csv", "id,n\n3,5\n"+last+"\n")
			db.run(t, "", "load", "t", good, bad, "--key=id").expect(t, 1, "bad.csv, line 3", phrase)
		}
		db.expectRows(t, "SELECT * FROM t", "1,1")
		db.run(t, "", "load", "fresh", good, writeFile(t, "bad.csv", "id,n\n,4\n"), "--key=id").expect(t, 1, "23502")
		db.run(t, "", "load", "fresh", good, "--key=nope").expect(t, 1, "nope")
		db.run(t, "", "load", "fresh", "absent.csv").expect(t, 1, "absent.csv")
		db.run(t, "", "sql", "-c", "SELECT * FROM fresh").expect(t, 1, "42P01")
	})
}

func TestScriptStopsAtItsFirstError(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		const script = "CREATE TABLE t (id int, name text);\nCOPY t FROM STDIN;\n1\ta;b\n\\.\nSELECT 'é',\n nme FROM t;\nDROP TABLE t;"
		db.run(t, script, "sql").expect(t, 1, "COPY 1", "stdin:5: ERROR 42703", "LINE 6:  nme FROM t;\n         ^", "HINT")
		db.run(t, "2,\"\"\n3,\n", "sql", "-c", "COPY t FROM STDIN (FORMAT csv)").expect(t, 0, "COPY 2")
		db.run(t, "4,a\nfive,b\n", "sql", "-c", "COPY t FROM STDIN (FORMAT csv)").expect(t, 1, "22P02")
		db.run(t, "", "sql", "-f", writeFile(t, "a.sql", "BEGIN; DELETE FROM t")).expect(t, 1, "rolled back")
		db.run(t, "", "sql", "-c", "DELETE FROM t; SELECT 1/0").expect(t, 1, "22012")
		db.run(t, "", "sql", "-c", "DROP TABLE IF EXISTS absent").expect(t, 0, "NOTICE")
		db.expectRows(t, "SELECT * FROM t ORDER BY id", "1,a;b\n2,\"\"\n3,")
	})
}

func TestInterruptCancelsAStatement(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.query(t, "CREATE TABLE t (id int)")
		for _, waits := range []string{"SELECT pg_sleep(1000)", "COPY t FROM STDIN"} {
			client := start(t, "sql", string(db), "-c", "SELECT 'ready'", "-c", waits)
			client.await(t, "ready")
			_, _ = io.WriteString(client.stdin, "1\n")
			time.Sleep(200 * time.Millisecond) // most likely it has begun by then; the outcome is the same if not
			client.stop(os.Interrupt).expect(t, 1, "57014")
		}
		db.expectRows(t, "SELECT count(*) FROM t", "0")
	})
}

func TestHeldDirectoryNamesItsServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := startServer(t, dir)
	server.database().query(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (7)")
	inDirectory(dir).run(t, "", "sql", "-c", "SELECT 1").expect(t, 1, "55006", "--url "+server.url)
	inDirectory(dir).run(t, "", "load", "t", "a.csv").expect(t, 1, "55006", "--url "+server.url)
	server.stop(syscall.SIGTERM).expect(t, 0, "stopping")
	server.database().run(t, "", "sql", "-c", "SELECT 1").expect(t, 1, "refused\nHINT", "millrace serve").expectNo(t, `\t`, "\nDETAIL: failed")
	inDirectory(dir).expectRows(t, "SELECT * FROM t", "7")
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "untouched")
	db := inDirectory(dir)
	db.run(t, "", "sql", "--format=xml").expect(t, 2, "table, csv, json")
	db.run(t, "", "sql", "-c", "a", "-f", "b").expect(t, 2)
	db.run(t, "", "load").expect(t, 2, "a table and at least one file", "millrace load --help")
	db.run(t, "", "sql", "-f", "absent.sql").expect(t, 1, "absent.sql")
	db.run(t, "", "serve", "--pg=nonsense").expect(t, 1, "--pg")
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	db.run(t, "", "serve", "--pg=127.0.0.1:0", "--http="+busy.Addr().String()).expect(t, 1, "--http")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused command made the directory")
	}
}

func TestOnlyLoopbackNeedsNoPassword(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false} {
		resolved, err := resolve("--pg", address)
		if err != nil {
			t.Fatal(err)
		}
		if err := unlessLoopback("--pg", address, resolved); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestLoadComputesAndChecksColumns(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.query(t, "CREATE SCHEMA s; CREATE TABLE s.t (name text CHECK (name <> 'x'), k text GENERATED ALWAYS AS (lower(name)) STORED PRIMARY KEY)")
		db.run(t, "", "load", "s.t", writeFile(t, "a.csv", "name\nAnn\nANN\n"), "--key", "k").expect(t, 0)
		db.run(t, "", "load", "s.t", writeFile(t, "b.csv", "name\nBo\nx\n")).expect(t, 1, "23514")
		db.run(t, "", "load", "s.t", writeFile(t, "c.csv", "name,k\nCy,z\n")).expect(t, 1, "generated")
		db.expectRows(t, "DELETE FROM s.t RETURNING *", "ANN,ann")
	})
}

func TestJSONNestsArraysAndDocuments(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		got := db.run(t, "", "sql", "--format=json", "-c", `SELECT ARRAY[1, NULL] AS a, ARRAY['x"', '', 'NULL'] AS s,
			'{"k": [true]}'::jsonb AS j, ARRAY['1'::jsonb] AS js, 'hi'::bytea AS b, time '10:00' AS t, 'c'::char(2) AS c`).expect(t, 0).stdout
		if want := `{"a":[1,null],"s":["x\"","","NULL"],"j":{"k": [true]},"js":[1],"b":"\\x6869","t":"10:00:00","c":"c "}` + "\n"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestMemoryLimit(t *testing.T) {
	t.Parallel()
	db := inDirectory(t.TempDir())
	db.run(t, "", "sql", "--memory-limit=lots", "-c", "SELECT 1").expect(t, 1, "512MiB")
	const keys = "CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 200000) ON CONFLICT DO NOTHING"
	db.run(t, "", "sql", "--memory-limit=1MiB", "-c", keys).expect(t, 1, "53200")
	db.run(t, "", "sql", "--memory-limit=64MiB", "-c", keys).expect(t, 0)
}
