package engine_test

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const endless = `SELECT sum(g % 7) FROM generate_series(1, 1000000000000) g`

func TestSettings(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		SET TIME ZONE 'america/chicago' => SET
		SHOW timezone => America/Chicago
		SELECT timestamptz '2024-07-01 12:00Z' => 2024-07-01 07:00:00-05
		SET timezone = 'nowhere' => 22023
		SET statement_timeout = '1.5min'; SHOW statement_timeout => 90s
		SET statement_timeout = -1 => 22023
		SET search_path = "$user", public; SHOW search_path => "$user", public
		SET search_path = "A b", Other; SHOW search_path => "A b", other
		RESET search_path
		SET DateStyle = iso, mdy => SET
		SET DateStyle = german => 0A000
		SET client_encoding = latin1 => 0A000
		SET extra_float_digits = 0 => 0A000
		SET server_version = '9' => 55P02
		SET nonsense = 1 => 42704
		SHOW app.tenant => 42704
		SET app.tenant = 'x'; SELECT current_setting('App.Tenant') => x
		BEGIN; SET application_name = 'kept'; SET LOCAL application_name = 'local'; SAVEPOINT s; SET timezone = 'UTC'
		ROLLBACK TO s; SELECT current_setting('timezone'), current_setting('application_name') => America/Chicago|local
		COMMIT
		SHOW application_name => kept
		BEGIN; RESET application_name; ROLLBACK
		SHOW application_name => kept
		RESET timezone; SHOW timezone => UTC
		BEGIN; DISCARD ALL => 25001
		ROLLBACK
		DISCARD ALL => DISCARD ALL
		SHOW statement_timeout => 0
		SHOW TRANSACTION ISOLATION LEVEL => read committed`)
}

func TestASessionsOwnSettingsAreLimited(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		SELECT count(set_config('app.n' || g, 'x', false)) FROM generate_series(1, 5000) g => 54000
		SELECT count(set_config('app.n' || g, 'x', false)) FROM generate_series(1, 1000) g => 1000
		SET app.more = 1 => 54000
		SET app.n1 = 'y'; SET TimeZone = 'Asia/Tokyo'; SHOW app.n1 => y
		RESET ALL; SET app.more = 1 => SET`)
}

func TestAScriptsCommentIsNotCopiedForEachStatement(t *testing.T) {
	script := strings.Repeat("END;", 1000) + "/*traceparent='" + strings.Repeat("0", 1<<20) + "'*/"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := engine.Parse(script); err != nil {
		t.Fatal(err)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100<<20 {
		t.Errorf("parsing 1 MiB allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

// A session keeps the plans of look-ups, with parameters in place of their literals.
func TestALookUpDoesNotRoundItsLiteral(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		CREATE TABLE t (id smallint PRIMARY KEY, n numeric(5,2), s varchar(2), c char(2), at timestamp(0), r real)
		INSERT INTO t VALUES (1, 1.23, 'ab', 'a', '2025-01-01', 16777216)
		SELECT id FROM t WHERE n = '1.23' => 1
		SELECT id FROM t WHERE n = '1.234' =>
		SELECT id FROM t WHERE s = 'ab ' =>
		SELECT id FROM t WHERE c = 'a   ' => 1
		SELECT id FROM t WHERE at = '2025-01-01 00:00:00.4' =>
		SELECT id FROM t WHERE id = 65537 =>
		SELECT id FROM t WHERE r = 16777217 =>`)
}

func TestSettingsAreReported(t *testing.T) {
	db := openInMemory(t)
	_, err := db.NewSession(engine.Client{Settings: map[string]string{"client_encoding": "sjis"}})
	wantCode(t, err, sqlerr.FeatureNotSupported)

	session, err := db.NewSession(engine.Client{Settings: map[string]string{"timezone": "Asia/Tokyo"}})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	c, tokyo := &client{Session: session, tb: t}, engine.Setting{Name: "TimeZone", Value: "Asia/Tokyo"}
	if first := c.ChangedSettings(); !slices.Contains(first, tokyo) || !slices.Contains(first, engine.Setting{Name: "server_version", Value: "18.0"}) {
		t.Errorf("first report: %v", first)
	}
	c.play(`SET timezone = 'UTC'`)
	c.ChangedSettings()
	c.play(`RESET ALL; SET statement_timeout = '1h'`)
	if got := c.ChangedSettings(); !slices.Equal(got, []engine.Setting{tokyo}) {
		t.Errorf("after RESET ALL: %v", got)
	}
}

func TestPreparedFollowsCatalogAndZone(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, '2024-01-01 00:00Z')`)
	p := c.prepare("q", `SELECT at = '2024-01-01 00:00' AS same, id FROM t WHERE id = $1`)
	integer := types.Int4.Type()
	if !slices.Equal(p.Params, []types.Type{integer}) || p.Columns[0] != (engine.Column{Name: "same", Type: types.Bool.Type()}) {
		t.Fatalf("got parameters %v and columns %v", p.Params, p.Columns)
	}
	one := vector.Of(integer, int64(1))
	for _, step := range [][2]string{
		{`SELECT 1`, "t|1"},
		{`SET timezone = 'Asia/Tokyo'`, "f|1"},
		{`DROP TABLE t; CREATE TABLE t (at timestamptz, id int); INSERT INTO t VALUES (NULL, 1)`, "NULL|1"},
	} {
		c.play(step[0])
		if got, err := c.read(c.execute(p, one)); got != step[1] {
			t.Fatalf("after %s: got %q, %v", step[0], got, err)
		}
	}
	c.play(`DROP TABLE t; CREATE TABLE t (at timestamptz, id bigint)`)
	_, err := c.Execute(t.Context(), p, []*vector.Vector{one})
	wantCode(t, err, sqlerr.FeatureNotSupported)
	c.play(`SELECT $1::int => 42P02
		DEALLOCATE q => DEALLOCATE
		DEALLOCATE q => 26000`)
}

func TestCancelAndTimeout(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`CREATE TABLE t (n numeric)`)
	for _, sql := range []string{endless, "INSERT INTO t " + endless} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(5*time.Millisecond, cancel)
		_, err := c.run(ctx, sql)
		if e := wantCode(t, err, sqlerr.QueryCanceled); !strings.Contains(e.Message, "user request") {
			t.Error(e)
		}
		_, err = c.run(t.Context(), "SET statement_timeout = 5; "+sql)
		if e := wantCode(t, err, sqlerr.QueryCanceled); !strings.Contains(e.Message, "statement timeout") {
			t.Error(e)
		}
	}
	c.play(`SELECT count(*) FROM t => 0`)
}

func TestCloseStopsStatementsAndSparesBorrowedRows(t *testing.T) {
	db := open(t, t.TempDir(), engine.Options{})
	reader, runner, idle := connect(t, db), connect(t, db), connect(t, db)
	reader.play(`CREATE TABLE t (v text); INSERT INTO t SELECT 'row ' || g FROM generate_series(1, 50000) g
		CHECKPOINT`)
	idle.play(`BEGIN ISOLATION LEVEL REPEATABLE READ; DELETE FROM t`)
	result := reader.execute(reader.prepare("", `SELECT v FROM t`))
	batch, err := result.Next()
	if err != nil {
		t.Fatal(err)
	}
	running, stopped := runner.execute(runner.prepare("", endless)), make(chan error)
	go func() {
		_, err := running.Next()
		stopped <- err
	}()
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	wantCode(t, <-stopped, sqlerr.AdminShutdown)
	if got := reader.print(batch, 0); got != "row 1" {
		t.Errorf("the borrowed row reads %q", got)
	}
	_, err = result.Next()
	wantCode(t, err, sqlerr.AdminShutdown)
	idle.play(`COMMIT => 57P01`)
}

func TestExplain(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)
		EXPLAIN DELETE FROM t`)
	for _, sql := range []string{`SELECT * FROM t WHERE id > 1`, `DELETE FROM t WHERE id > 1`} {
		if got := c.answer(`EXPLAIN ANALYZE ` + sql); !strings.Contains(got, "rows=2") || !strings.Contains(got, "Execution Time") {
			t.Errorf("EXPLAIN ANALYZE %s gave %s", sql, got)
		}
	}
	c.play(`SELECT * FROM t => 1`)
}

func BenchmarkSmallQuery(b *testing.B) {
	c := connect(b, openInMemory(b))
	c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2)`)
	for _, sql := range []string{`SELECT 1`, `SELECT n FROM t WHERE id = 2`} {
		b.Run(sql, func(b *testing.B) {
			p := c.prepare("", sql)
			b.ReportAllocs()
			for b.Loop() {
				r := c.execute(p)
				if batch, err := r.Next(); batch == nil {
					b.Fatal(err)
				}
				r.Close()
			}
		})
	}
}

func TestWhatASessionKeepsIsLimited(t *testing.T) {
	t.Parallel()
	c := connect(t, openInMemory(t))
	prepared := func(sql string) *engine.Prepared {
		statements, err := engine.Parse(sql)
		must(t, err)
		p, err := c.Prepare(t.Context(), "", statements[0], nil)
		must(t, err)
		return p
	}
	c.play(`BEGIN; SAVEPOINT first`)
	savepoint, query := prepared(`SAVEPOINT s`), prepared(`SELECT`)
	for range 100_000 - 1 {
		result, err := c.Execute(t.Context(), savepoint, nil)
		must(t, err)
		result.Close()
	}
	c.play(`
		SAVEPOINT more => 54000
		ROLLBACK TO first; SAVEPOINT more => SAVEPOINT`)
	for i := range 10_000 {
		must(t, c.OpenCursor(t.Context(), strconv.Itoa(i), query, nil, nil))
	}
	c.play(`
		DECLARE more CURSOR FOR SELECT => 54000
		ROLLBACK`)

	prepare := func(name int, statement engine.Statement) error {
		_, err := c.Prepare(t.Context(), "p"+strconv.Itoa(name), statement, nil)
		return err
	}
	long, err := engine.Parse("END" + strings.Repeat(" ", 1<<20))
	must(t, err)
	for most, statement := range map[int]engine.Statement{255: long[0], 100_000: {}} {
		for i := range most {
			must(t, prepare(i, statement))
		}
		wantCode(t, prepare(most, statement), sqlerr.ProgramLimitExceeded)
		c.play(`DEALLOCATE p0`)
		must(t, prepare(most, statement))
		c.play(`DEALLOCATE ALL`)
	}
}
