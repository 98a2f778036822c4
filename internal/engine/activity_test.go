package engine_test

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

var loopback = &net.TCPAddr{IP: net.IPv6loopback}

func connectAs(t *testing.T, db *engine.DB, role string, as engine.Client) *client {
	t.Helper()
	user, err := db.Logins().Unasked(loopback, role)
	if err != nil {
		t.Fatal(err)
	}
	as.User = user.ID
	session, err := db.NewSession(as)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return &client{Session: session, tb: t}
}

// start runs a script in the background. The function that it returns waits for its error.
func (c *client) start(script string) (wait func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err = c.run(ctx, script)
	}()
	c.tb.Cleanup(func() {
		cancel()
		<-done
	})
	return func() error {
		<-done
		return err
	}
}

// firstRows asks until the query has some.
func (c *client) firstRows(query string) string {
	c.tb.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if answer, err := c.run(context.Background(), query); err != nil {
			c.tb.Fatal(err)
		} else if answer != "" {
			return answer
		}
	}
	c.tb.Fatalf("%s never had a row", query)
	return ""
}

func TestQueriesAreListedAndCancelledFromAnyNode(t *testing.T) {
	_, nodes := startCluster(t, 2, engine.Options{})
	one := openInMemory(t)
	for name, dbs := range map[string][]*engine.DB{"one machine": {one, one}, "cluster": nodes} {
		t.Run(name, func(t *testing.T) {
			admin := connect(t, dbs[0])
			admin.play("CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN")
			runner := connectAs(t, dbs[1], "ann", engine.Client{
				Door: telemetry.Wire, Address: netip.MustParseAddrPort("[::1]:4000"), ProcessID: 77, Settings: map[string]string{"application_name": "report"},
			})
			ann, bob := connectAs(t, dbs[0], "ann", engine.Client{}), connectAs(t, dbs[0], "bob", engine.Client{})
			running := "SELECT id FROM millrace.queries WHERE state = 'running' AND query = '" + endless + "'"

			wait := runner.start("SELECT 1; " + endless + "; SELECT 2")
			id := admin.firstRows(running)
			admin.play(`
				SELECT pid, role, door, client, application, elapsed_ms > 0, started_at > now() - interval '1 hour' FROM millrace.queries WHERE id = ` + id + ` => 77|ann|wire|[::1]:4000|report|t|t
				SELECT count(*), count(DISTINCT id) FROM millrace.queries => 2|2
				SELECT count(*) FROM millrace.queries WHERE node IS DISTINCT FROM (SELECT name FROM millrace.nodes WHERE is_self) => ` + map[bool]string{true: "1", false: "0"}[name == "cluster"] + `
				SELECT usename, application_name, client_addr, client_port, state, query FROM pg_stat_activity WHERE pid = 77 => ann|report|::1|4000|active|` + endless)
			bob.play(`
				SELECT role, query FROM millrace.queries => bob|SELECT role, query FROM millrace.queries
				SELECT pid = pg_backend_pid() FROM pg_stat_activity => t
				CALL millrace.cancel_query(` + id + `) => 42704
				SELECT pg_cancel_backend(77) => 42501
				SELECT pg_terminate_backend(77) => 42501`)
			ann.play(running + " => " + id + "\nCALL millrace.cancel_query(" + id + ") => CALL")
			wantCode(t, wait(), sqlerr.QueryCanceled)
			admin.play("CALL millrace.cancel_query(" + id + ") => 42704\nCALL millrace.cancel_query(0) => 42704\nSELECT pg_cancel_backend(78) => f")

			wait = runner.start(endless)
			if again := admin.firstRows(running); again == id {
				t.Errorf("two statements had the id %s", id)
			}
			admin.play("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'report' => t")
			wantCode(t, wait(), sqlerr.QueryCanceled)

			const state = "SELECT state, xact_start IS NOT NULL, query FROM pg_stat_activity WHERE pid = 77 => "
			for _, step := range [][2]string{{"BEGIN", "idle in transaction|t"}, {"SELECT 1 / 0", "idle in transaction (aborted)|t"}, {"ROLLBACK", "idle|f"}} {
				runner.answer(step[0])
				admin.play(state + step[1] + "|" + step[0])
			}
			admin.play("SELECT pg_cancel_backend(77) => t")
			runner.play("SELECT 1 => 1") // there was nothing to cancel

			wait = runner.start(endless)
			admin.firstRows(running)
			admin.play("SELECT pg_terminate_backend(77, -1) => 22003\nSELECT pg_terminate_backend(77, 1) => f") // its door has not closed it
			wantCode(t, wait(), sqlerr.AdminShutdown)
			runner.play("SELECT 1 => 57P01")
			runner.Close()
			admin.play("SELECT pg_terminate_backend(77) => f\nSELECT pg_cancel_backend(pg_backend_pid()) => 57014")
		})
	}
}

func TestOpenResultIsListedWithItsMemory(t *testing.T) {
	db := openInMemory(t)
	c, admin := connect(t, db), connect(t, db)
	const sorted = "SELECT g FROM generate_series(1, 100000) g ORDER BY -g"
	const listed = "FROM millrace.queries WHERE query = '" + sorted + "'"
	r := c.execute(c.prepare("", sorted))
	if _, err := r.Next(); err != nil {
		t.Fatal(err)
	}
	admin.play("SELECT memory_bytes >= 8 * 100000 " + listed + " => t")
	admin.play("CALL millrace.cancel_query(" + admin.answer("SELECT id "+listed) + ")\nSELECT state " + listed + " => cancelling")
	_, err := r.Next()
	wantCode(t, err, sqlerr.QueryCanceled)
	admin.play("SELECT count(*) " + listed + " => 0")
}

func TestShownTextHasNoPassword(t *testing.T) {
	db := openInMemory(t)
	c, admin := connectAs(t, db, engine.Name, engine.Client{ProcessID: 77}), connect(t, db)
	padding := strings.Repeat("é", 2035)
	for _, test := range [][2]string{
		{"CREATE ROLE ann LOGIN PASSWORD 'hunter2'", "CREATE ROLE ann ***"},
		{"/* hunter2 */ ALTER USER ann PASSWORD $$hunter2$$", "ALTER ROLE ann ***"},
		{"CREATE SUBSCRIPTION s CONNECTION 'kafka://u:hunter2@b' PUBLICATION t WITH (target = 'none')", "CREATE SUBSCRIPTION s ***"},
		{"ALTER SUBSCRIPTION s SET (schema_registry_password = hunter2)", "ALTER SUBSCRIPTION s ***"},
		{"SELECT 'https://u:hun@t/e''r 2@host/a', 'ann@b.c'", "SELECT 'https://u:***@host/a', 'ann@b.c'"},
		{"SELECT $$s3://u:hun'ter2@b$$, 1", "SELECT $$s3://u:***"},
		{`SELECT E's3://b?token=hun\'ter2'`, "SELECT E's3://b?token=***"},
		{"SELECT 's3://b/k?x=1&X-Amz-Signature=hunter2', 2", "SELECT 's3://b/k?x=1&X-Amz-Signature=***', 2"},
		{"SELECT '" + padding + " s3://u:hunter2hunter2@b'", "SELECT '" + padding + " s3://…"},
		{"SELECT  ' " + padding + padding + "x'", "SELECT  ' " + padding + "éééééééé…"},
		{"SELECT 'x" + strings.Repeat(padding, 9) + "'", "SELECT 'x" + padding + "éééééééé…"}, // cut within a character
	} {
		c.answer(test[0])
		if got := admin.answer("SELECT query FROM pg_stat_activity WHERE pid = 77"); got != test[1] {
			t.Errorf("%.100s is shown as\n%s, want\n%s", test[0], got, test[1])
		}
	}
}

func TestOthersSQLStopsNothing(t *testing.T) {
	db := openInMemory(t)
	connectAs(t, db, engine.Name, engine.Client{ProcessID: 77})
	connect(t, db).play("CREATE VIEW harmless AS SELECT pg_terminate_backend(77)")
	watcher := connectAs(t, db, engine.Name, engine.Client{QueriesOnly: true})
	for _, query := range []string{"SELECT pg_cancel_backend(77)", "TABLE harmless"} {
		watcher.play(query + " => 25006")
	}
}
