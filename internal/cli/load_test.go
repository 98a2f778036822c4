//go:build unix

package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// load loads one file of the given content into table t.
func (d database) load(t *testing.T, content string, flags ...string) outcome {
	t.Helper()
	return d.run(t, "", append([]string{"load", "t", writeFile(t, "a.csv", content)}, flags...)...)
}

func TestDatesThatDoNotParseAreRejectedByLine(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		const file = "1,04/07/2025,12_03_4\n2,31/02/2025,007\n3,soon,008\n4,05/07/2025,009\n"
		db.query(t, "CREATE TABLE t (id int, day date, code text)")
		db.load(t, file, "--header=false", "--date-order=dmy").expect(t, 1, "a.csv, line 2, column day", "31/02/2025")
		db.expectRows(t, "SELECT count(*) FROM t", "0")

		report := db.load(t, file, "--header=false", "--date-order=dmy", "--on-error=ignore").expect(t, 0, "Loaded 2 rows", "rejected 2 rows")
		db.expectRows(t, "SELECT * FROM t ORDER BY id", "1,2025-07-04,12_03_4\n4,2025-07-05,009")
		shown := regexp.MustCompile(`SELECT .*`).FindString(report.stderr)
		db.expectRows(t, "SELECT line, raw FROM ("+shown+") r ORDER BY 1", "2,\"2,31/02/2025,007\"\n3,\"3,soon,008\"")
	})
}

func TestConstraintsRejectRowsByLine(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		const file = "id,n,city\n1,5,a\n2,-1,b\n,5,c\n4,0,d\n5,5,\n6,x,f\n7,2,g\n"
		db.query(t, "CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n >= 0), city text NOT NULL, share int GENERATED ALWAYS AS (10 / n) STORED)")
		db.load(t, file).expect(t, 1, "23514", "a.csv, line 3, column n", "(2, -1, b, -10)")
		db.load(t, file, "--on-error=ignore", "--reject-limit=4").expect(t, 1, "REJECT_LIMIT (4)")
		db.expectRows(t, "SELECT count(*) FROM millrace.rejects", "0")
		db.load(t, file, "--on-error=ignore").expect(t, 0, "Loaded 2 rows", "rejected 5 rows")
		db.expectRows(t, "SELECT id, share FROM t ORDER BY 1", "1,2\n7,5")
		db.expectRows(t, "SELECT line, column_name, sqlstate FROM millrace.rejects ORDER BY 1", "3,n,23514\n4,id,23502\n5,,22012\n6,city,23502\n7,n,22P02")
	})
}

func TestEvolveAddsAndWidensOnlyWhatIsNeeded(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		const file = "id,small,big,n,day,tag,Is New\n2,2,2,2,2025-01-02,ab,true\n3,3,5000000000,1.5,2025-01-03 10:30,abcdef,false\n"
		const alter = "ALTER TABLE t\n  ADD COLUMN is_new boolean,\n  ALTER COLUMN big TYPE bigint,\n  ALTER COLUMN n TYPE numeric,\n" +
			"  ALTER COLUMN day TYPE timestamp,\n  ALTER COLUMN tag TYPE text;\n"
		db.query(t, `CREATE TABLE t (id int PRIMARY KEY, small int, big int, n bigint, day date, tag varchar(2));
			INSERT INTO t VALUES (1, 1, 1, 9007199254740993, '2025-01-01', 'a')`)
		db.load(t, file).expect(t, 1, "42703", `"Is New"`, "--evolve")
		db.load(t, file, "--dry-run").expect(t, 1, "42703", "--evolve")
		if got := db.load(t, file, "--evolve", "--dry-run").expect(t, 0).stdout; got != alter {
			t.Errorf("the dry run printed %q", got)
		}
		db.load(t, file+",,,,,x,\n", "--evolve").expect(t, 1, "23502")
		db.expectRows(t, "SELECT * FROM t", "1,1,1,9007199254740993,2025-01-01,a")

		db.load(t, file, "--evolve").expect(t, 0, alter, `"n" widens from bigint to numeric`, "line 3, column n")
		db.expectRows(t, "SELECT * FROM t ORDER BY id",
			"1,1,1,9007199254740993,2025-01-01 00:00:00,a,\n2,2,2,2,2025-01-02 00:00:00,ab,t\n3,3,5000000000,1.5,2025-01-03 10:30:00,abcdef,f")
	})
}

func TestEvolveAddsOnlyTheSurplusOfAFileWithoutAHeader(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.query(t, "CREATE TABLE t (id int, n int)")
		db.load(t, "1,2,x\n", "--header=false", "--evolve").expect(t, 0)
		db.expectRows(t, "SELECT id, n, column_3 FROM t", "1,2,x")
	})
}

func TestTheWayToATextColumnWorks(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.load(t, "id,code\n1,10\n", "--key=id").expect(t, 0)
		refusal := db.load(t, "id,code\n2,10B\n", "--evolve").expect(t, 1, "line 2, column code")
		db.query(t, regexp.MustCompile(`ALTER TABLE .*;`).FindString(refusal.stderr))
		db.load(t, "id,code\n2,10B\n").expect(t, 0)
		db.expectRows(t, "SELECT * FROM t ORDER BY id", "1,10\n2,10B")
	})
}

func TestDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	flags := []string{"--dry-run", "--key=ID", "--type", "n=numeric(9,2)", "--with", "order_by=at,id", "--timezone=America/Chicago"}
	got := inDirectory(dir).load(t, "ID,n,At\n1,2,2025-01-02 03:04\n", flags...).expect(t, 0).stdout
	const want = "CREATE TABLE t (\n  id bigint,\n  n numeric(9,2),\n  at timestamptz,\n  PRIMARY KEY (id)\n) WITH (order_by = 'at,id');\n"
	if _, err := os.Stat(dir); got != want || err == nil {
		t.Errorf("the dry run printed %q, and left its directory: %v", got, err == nil)
	}
}

func TestATableRemembersItsDateOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.load(t, "id,day\n1,01/02/2025\n").expect(t, 1, "--date-order")
		db.load(t, "id,day\n1,13/02/2025\n").expect(t, 0)
		db.load(t, "id,day\n2,01/02/2025\n").expect(t, 0)
		db.load(t, "id,day\n3,02/13/2025\n").expect(t, 0, "read with the month first")
		db.query(t, "ALTER TABLE t SET (date_order = 'mdy')")
		db.load(t, "id,day\n4,01/02/2025\n").expect(t, 0)
		db.query(t, "ALTER TABLE t RESET (date_order)")
		db.load(t, "id,day\n5,01/02/2025\n").expect(t, 1, "--date-order")
		db.expectRows(t, "SELECT day FROM t ORDER BY id", "2025-02-13\n2025-02-01\n2025-02-13\n2025-01-02")
	})
}

func TestUnpaddedCodesMeetingStoredOnesAreWarnedOf(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.load(t, "id,district\n1,008\n").expect(t, 0).expectNo(t, "leading zeros")
		db.load(t, "id,district\n2,012\n").expect(t, 0).expectNo(t, "leading zeros")
		db.load(t, "id,district\n3,8\n").expect(t, 0, "leading zeros")
	})
}

func TestStandardInputLoads(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.run(t, "id,n\n1,2\n", "load", "t").expect(t, 0)
		db.run(t, `{"N": 3, "id": 2}`, "load", "t", "-").expect(t, 0)
		db.run(t, `{"n": 4, "id": 3}`, "sql", "-c", "COPY t FROM STDIN (FORMAT json)").expect(t, 0, "COPY 1")
		db.run(t, "4,5\n5,x\n", "sql", "-c", "COPY t FROM STDIN (FORMAT csv, ON_ERROR ignore)").
			expect(t, 0, "COPY 1", "1 row was skipped due to data type incompatibility")
		db.expectRows(t, "SELECT count(*), sum(n) FROM t", "4,14")
	})
}

func TestStoppedClientLeavesNoTable(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
			client := start(t, "load", string(db), "t")
			_, _ = io.WriteString(client.stdin, "id\n"+strings.Repeat("1\n", 100_000)) // more than a pipe holds, so it has begun
			client.stop(signal)
			db.run(t, "", "sql", "-c", "SELECT * FROM t").expect(t, 1, "42P01")
		}
	})
}

func TestServerDropsTheLoadOfAKilledClient(t *testing.T) {
	t.Parallel()
	db := startServer(t, t.TempDir()).database()
	const others = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()"
	db.query(t, "CREATE TABLE t (id int, slow text DEFAULT pg_sleep(1000)::text)")
	client := start(t, "load", string(db), "t", writeFile(t, "a.csv", "id\n1\n"))
	db.awaitRows(t, others, "1")
	time.Sleep(200 * time.Millisecond) // most likely the server has the whole file by then; the outcome is the same if not
	client.stop(os.Kill)
	db.awaitRows(t, others, "0")
	db.expectRows(t, "SELECT count(*) FROM t", "0")
}

func TestServerReadsOnlyUnderItsFileRoot(t *testing.T) {
	t.Parallel()
	inside, outside := writeFile(t, "a.csv", "id\n1\n"), writeFile(t, "b.csv", "id\n2\n")
	copyFrom := func(db database, path string) outcome {
		return db.run(t, "", "sql", "-c", fmt.Sprintf("COPY t FROM '%s' (create)", path))
	}
	copyFrom(startServer(t, t.TempDir()).database(), inside).expect(t, 1, "42501", "--file-root")

	server := start(t, "serve", "--data", t.TempDir(), "--pg=127.0.0.1:0", "--http=127.0.0.1:0", "--file-root", filepath.Dir(inside))
	server.url = server.await(t, urlPattern)
	copyFrom(server.database(), outside).expect(t, 1, "42501")
	copyFrom(server.database(), "*.csv").expect(t, 0, "CREATE TABLE t", "COPY 1")
}

func TestChicagoLoadsIntoOneTable(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "data", "chicago")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public data files are not in ../shared")
	}
	bothWays(t, func(t *testing.T, db database) {
		all := []string{"load", "crimes", "--key=id"}
		for file, rows := range map[string]string{"portal_2015.csv": "9,999", "portal_2024.csv": "9,745", "excel_resaved.zip": "15,000", "api_iso.csv": "1,000"} {
			path := filepath.Join(dir, file)
			db.run(t, "", "load", strings.Split(file, ".")[0], path, "--on-error=ignore").expect(t, 0, "Loaded "+rows+" rows")
			if file != "api_iso.csv" {
				all = append(all, path)
			}
		}
		db.run(t, "", all...).expect(t, 1, "22P04", "portal_2024.csv, line 9747")
		db.run(t, "", append(all, "--on-error=ignore", "--type", "district=int")...).expect(t, 0, "rejected 1 row")
		db.expectRows(t, "SELECT count(*), count(DISTINCT district) FROM crimes", "34675,22")
		db.expectRows(t, "SELECT line FROM millrace.rejects WHERE table_name = 'crimes'", "9747")
	})
}

func TestTheHintAboutAHeaderCanBeFollowed(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.load(t, "a,b\nc,d\n", "--dry-run").expect(t, 0, "--header=false")
		db.load(t, "a,b\nc,d\n", "--header", "false").expect(t, 2, "--header=false")
		db.load(t, "a,b\nc,d\n", "--header=false").expect(t, 0, "Loaded 2 rows")
	})
}
