package accesstest_test

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-db/millrace"
)

// Each role has a letter, by which an action says who may take it.
var roles = map[string]string{
	"A": admin,
	"O": "owner",    // of the schema and of all in it
	"R": "reader",   // has SELECT on the table, through a group
	"I": "inserter", // has INSERT alone
	"E": "editor",   // has UPDATE and DELETE, and no SELECT
	"V": "viewer",   // has SELECT on a view and on a roll-up
	"X": "outsider", // has everything on the table, owns another, and has nothing on their schemas
	"N": "nobody",
}

const (
	everyone = "AORIEVXN"
	noToken  = "!" // among the letters: but not with a bearer token

	stray = "CREATE TABLE attic.stray (n int); ALTER TABLE attic.stray OWNER TO outsider"

	shop = `
		CREATE ROLE analysts; GRANT analysts TO reader;
		CREATE SCHEMA shop AUTHORIZATION owner;
		GRANT USAGE ON SCHEMA shop TO analysts, inserter, editor, viewer, nobody;
		CREATE TABLE shop.orders (id int PRIMARY KEY, city text, cents int) WITH (changes = '1 hour');
		CREATE VIEW shop.cities AS SELECT city FROM shop.orders;
		CREATE MATERIALIZED VIEW shop.totals AS SELECT city, sum(cents) FROM shop.orders GROUP BY 1;
		ALTER TABLE shop.orders OWNER TO owner; ALTER VIEW shop.cities OWNER TO owner; ALTER MATERIALIZED VIEW shop.totals OWNER TO owner;
		GRANT SELECT ON shop.orders TO analysts;
		GRANT INSERT ON shop.orders TO inserter;
		GRANT UPDATE, DELETE ON shop.orders TO editor;
		GRANT SELECT ON shop.cities, shop.totals TO viewer;
		GRANT ALL ON shop.orders TO outsider;
		CREATE TABLE notes (note text); GRANT SELECT, INSERT ON notes TO PUBLIC;
		CREATE ROLE operators SUPERUSER; GRANT operators TO owner;
		CREATE SCHEMA attic; CREATE SCHEMA yard AUTHORIZATION outsider;` + stray

	refill = "TRUNCATE shop.orders, notes; INSERT INTO shop.orders VALUES (1, 'Lima', 5), (2, 'Oslo', 7)"

	// state is what a refused action must leave as it was.
	state = `SELECT (SELECT count(*) || ' ' || coalesce(sum(cents), 0) FROM shop.orders), (SELECT count(*) FROM notes),
		(SELECT count(*) FROM millrace.columns), (SELECT count(*) FROM millrace.snapshots)`
)

// An action is SQL, an HTTP request with its body after a line break, or a COPY with its data. TOKEN stands for one of a
// scan that the administrator began, and OWN_PASSWORD for the role's. Afterwards the administrator runs undo.
type action struct{ who, do, undo string }

var actions = []action{
	{everyone, "SELECT 1", ""},
	{everyone, "SELECT * FROM notes", ""},
	{everyone, "SELECT * FROM millrace.tables", ""},
	{everyone, "CREATE TEMP TABLE mine (n int); INSERT INTO mine VALUES (1); DROP TABLE mine", ""},

	{"AOR", "SELECT * FROM shop.orders", ""},
	{"AOR", "SELECT city FROM shop.orders WHERE id = 1", ""}, // whose plan the session keeps
	{"AOR", "SELECT city FROM shop.orders WHERE id = 2", ""},
	{"AOR", "SELECT * FROM shop.orders TABLESAMPLE bernoulli (50)", ""},
	{"AOR", "SELECT count(*) FROM shop.orders WHERE false", ""},
	{"AOR", "SELECT city, sum(cents) FROM shop.orders GROUP BY 1", ""}, // which the roll-up answers
	{"AOR", "SELECT EXISTS (SELECT FROM shop.orders) FROM notes", ""},
	{"AOR", "WITH o AS (TABLE shop.orders) SELECT * FROM o", ""},
	{"AOR", "EXPLAIN SELECT * FROM shop.orders", ""},
	{"AOR", "INSERT INTO notes SELECT city FROM shop.orders", refill},
	{"AOR", "CREATE TEMP TABLE mine AS TABLE shop.orders; DROP TABLE mine", ""},
	{"AOR", "CREATE TEMP VIEW mine AS TABLE shop.orders; DROP VIEW mine", ""},
	{"AOR", "DECLARE c CURSOR FOR TABLE shop.orders; CLOSE c", ""},
	{"AOR", "DEALLOCATE ALL; PREPARE p AS TABLE shop.orders; EXECUTE p", ""},
	{"AOR", "SET LOCAL millrace.snapshot = 'ungranted'; SELECT * FROM shop.orders", ""},
	{"AOR", "SELECT * FROM millrace.chunk('TOKEN', 1)", ""},
	{"AOR", "SELECT * FROM millrace.start_scan('shop.orders', snapshot => 'ungranted')", ""},
	{"AOV", "SELECT * FROM shop.cities", ""},
	{"AOV", "SELECT * FROM shop.totals", ""},
	{"A", "SELECT * FROM millrace.rejects", ""},

	{"AOI", "INSERT INTO shop.orders VALUES (3, 'Pune', 1)", refill},
	{"AOI", "INSERT INTO shop.orders VALUES (3, 'Pune', 1) ON CONFLICT DO NOTHING", refill},
	{"AO", "INSERT INTO shop.orders VALUES (1, 'Pune', 1) ON CONFLICT (id) DO UPDATE SET cents = 0", refill},
	{"AO", "INSERT INTO shop.orders VALUES (3, 'Pune', 1) RETURNING *", refill},
	{"AOI", "EXPLAIN ANALYZE INSERT INTO shop.orders VALUES (3, 'Pune', 1)", refill},
	{"AOE", "UPDATE shop.orders SET cents = 0", refill},
	{"AO", "UPDATE shop.orders SET cents = cents + 1", refill},
	{"AO", "UPDATE shop.orders o SET cents = (SELECT o.id)", refill},
	{"AO", "UPDATE shop.orders o SET cents = 0 FROM unnest(ARRAY[o.city])", refill},
	{"AO", "UPDATE shop.orders SET cents = 0 WHERE _digest > 0", refill},
	{"AO", "UPDATE shop.orders SET cents = 0 RETURNING city", refill},
	{"AOE", "DELETE FROM shop.orders", refill},
	{"AO", "DELETE FROM shop.orders WHERE cents > 6", refill},
	{"AO", "DELETE FROM shop.orders o WHERE EXISTS (SELECT WHERE o.cents > 6)", refill},
	{"AO", "TRUNCATE shop.orders", refill},
	{"A", "DELETE FROM millrace.rejects", ""},

	{"AO", "CREATE TABLE shop.more (n int)", "DROP TABLE shop.more"},
	{"AO", "CREATE TABLE shop.more AS SELECT 1", "DROP TABLE shop.more"},
	{"A", "CREATE TABLE more (n int)", "DROP TABLE more"},
	{"AO", "ALTER TABLE shop.orders ADD more int", "ALTER TABLE shop.orders DROP more"},
	{"A", "ALTER TABLE shop.orders SET SCHEMA public", "ALTER TABLE orders SET SCHEMA shop"},
	{"A", "ALTER VIEW shop.cities OWNER TO millrace", "ALTER VIEW shop.cities OWNER TO owner"},
	{"A", "ALTER VIEW shop.cities OWNER TO operators", "ALTER VIEW shop.cities OWNER TO owner"},
	{"A", "ALTER TABLE attic.stray SET SCHEMA yard", "ALTER TABLE yard.stray SET SCHEMA attic"},
	{"A", "ALTER TABLE attic.stray ADD CONSTRAINT small CHECK (n < 5)", "ALTER TABLE attic.stray DROP CONSTRAINT small"},
	{"A", "GRANT SELECT ON attic.stray TO nobody", "REVOKE ALL ON attic.stray FROM nobody"},
	{"A", "DROP TABLE attic.stray", stray},
	{"AO", "CREATE OR REPLACE VIEW shop.cities AS SELECT city FROM shop.orders", ""},
	{"AO", "CREATE INDEX more ON shop.orders (city)", "DROP INDEX shop.more"},
	{"AO", "CREATE MATERIALIZED VIEW shop.more AS SELECT count(*) FROM shop.orders", "DROP MATERIALIZED VIEW shop.more"},
	{"AO", "COMMENT ON TABLE shop.orders IS 'all'", ""},
	{"AO", "COMMENT ON SCHEMA shop IS 'all'", ""},
	{"A", "DROP TABLE notes", "CREATE TABLE notes (note text); GRANT SELECT, INSERT ON notes TO PUBLIC"},
	{"AO", "VACUUM shop.orders", ""},
	{"AO", "GRANT SELECT ON shop.orders TO nobody", "REVOKE ALL ON shop.orders FROM nobody"},
	{"AO", "GRANT SELECT ON ALL TABLES IN SCHEMA shop TO PUBLIC", "REVOKE ALL ON ALL TABLES IN SCHEMA shop FROM PUBLIC"},
	{"AO", "REVOKE USAGE ON SCHEMA shop FROM nobody", "GRANT USAGE ON SCHEMA shop TO nobody"},

	{"A", "CREATE SCHEMA more", "DROP SCHEMA more"},
	{"A", "CREATE ROLE more", "DROP ROLE more"},
	{"A", "ALTER ROLE CURRENT_USER SUPERUSER", ""},
	{everyone + noToken, "ALTER ROLE CURRENT_USER PASSWORD 'OWN_PASSWORD'", ""},
	{"A" + noToken, "ALTER ROLE analysts PASSWORD 'more'", ""},
	{"A" + noToken, "CREATE USER more PASSWORD 'more'", "DROP ROLE more"},
	{"A", "GRANT analysts TO nobody", "REVOKE analysts FROM nobody"},
	{"A", "DROP ROLE IF EXISTS more", ""},
	{"A", "CHECKPOINT", ""},
	{"A", "VACUUM", ""},
	{"A", "CALL millrace.create_snapshot('more')", "CALL millrace.drop_snapshot('more')"},
	{"A", "CALL millrace.extend_snapshot('ungranted', 'infinity')", ""},
	{"A", "DROP SUBSCRIPTION IF EXISTS more", ""},
	{"A", "SELECT * FROM read_csv('notes.csv')", ""},
	{"A", "COPY notes FROM 'notes.csv'", refill},
	{"A", "COPY notes TO 'out.csv'", ""},

	{"AOR", "COPY shop.orders TO STDOUT", ""},
	{"AOI", "COPY shop.orders FROM STDIN (FORMAT csv)\n3,Pune,1\n", refill},
	{"AOI", "COPY shop.orders FROM STDIN (FORMAT json)\n{\"id\": 3}\n", refill},

	{"AOR", "GET /v1/tables/shop.orders/row?key=1", ""},
	{"AOR", "GET /v1/tables/shop.orders/row?key=1&snapshot=ungranted", ""},
	{"AOR", "GET /v1/tables/shop.orders/changes?from=earliest&follow=false", ""},
	{"AOR", "GET /v1/watch?sql=" + url.QueryEscape("TABLE shop.orders"), ""},
	{"AOR", "POST /v1/watch\n" + `{"queries": [{"sql": "TABLE shop.orders"}]}`, ""},
	{"AOR", "POST /v1/tables/shop.orders/scans?snapshot=ungranted", ""},
	{"AOR", "GET /v1/chunk?token=TOKEN", ""},
	{everyone, "GET /v1/splits?n=2", ""},
	{everyone, "GET /metrics", ""},
	{"A", "GET /debug/pprof/goroutine", ""},
	{"AOE", "DELETE /v1/tables/shop.orders/row?key=1", refill},
	{"AOI", "POST /v1/tables/shop.orders/rows\nid,city,cents\n3,Pune,1\n", refill},
	{"AOI", "POST /v1/tables/shop.orders/rows?file=a.csv&dry_run=true&preview=1\nid,city,cents\n3,Pune,1\n", ""},
	{"AO", "POST /v1/tables/shop.orders/rows?partial=true\nid,cents\n1,9\n", refill},
	{"AO", "POST /v1/tables/shop.orders/rows?evolve=true\nid,more\n3,1\n", "ALTER TABLE shop.orders DROP more; " + refill},
	{"AO", "POST /v1/tables/shop.more/rows?create=true\nid\n1\n", "DROP TABLE shop.more"},
}

// A door takes an action as one role, and returns its SQLSTATE or "". It may not have that kind of action.
type door func(do, data string) (state string, has bool)

func isRequest(do string) bool {
	return strings.Contains(do, " /v1/") || strings.HasPrefix(do, "GET /")
}

func (s *server) wireDoor(role string) door {
	conn := s.connect(role)
	return func(do, data string) (_ string, has bool) {
		var err error
		switch {
		case isRequest(do):
			return "", false
		case data != "":
			_, err = conn.CopyFrom(s.t.Context(), strings.NewReader(data), do)
		case strings.Contains(do, "STDOUT"):
			_, err = conn.CopyTo(s.t.Context(), io.Discard, do)
		case strings.Contains(do, ";"):
			_, err = query(conn, do)
		default:
			err = conn.ExecParams(s.t.Context(), do, nil, nil, nil, nil).Read().Err
		}
		return stateOf(err), true
	}
}

func (s *server) libraryDoor(role string) door {
	db := must(millrace.Connect(s.t.Context(), s.url(role, passwordOf(role))))
	s.t.Cleanup(func() { db.Close() })
	return func(do, data string) (_ string, has bool) {
		if isRequest(do) || data != "" {
			return "", false
		}
		if strings.Contains(do, "STDOUT") {
			return stateOf(db.Export(s.t.Context(), io.Discard, do)), true
		}
		_, err := db.Exec(s.t.Context(), do)
		return stateOf(err), true
	}
}

func (s *server) httpDoor(credentials string) door {
	return func(do, data string) (_ string, has bool) {
		if !isRequest(do) {
			if strings.Contains(do, " STD") {
				return "", false
			}
			do, data = "POST /v1/sql", do
		}
		a := s.send(credentials, do, data)
		if a.status != http.StatusOK && a.status != http.StatusForbidden {
			return strconv.Itoa(a.status) + a.body, true
		}
		return a.Error.SQLState, true
	}
}

func TestRoleByDoorByAction(t *testing.T) {
	s := start(t)
	for _, role := range roles {
		if role != admin {
			s.addRoles(role)
		}
	}
	if err := os.WriteFile(filepath.Join(s.files, "notes.csv"), []byte("note\nhello\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.run(shop)
	s.run(refill)
	// The snapshot has other grants than the present, which must count for nothing.
	s.run("REVOKE SELECT ON shop.orders FROM analysts; GRANT SELECT ON shop.orders TO nobody")
	s.run("CALL millrace.create_snapshot('ungranted')")
	s.run("GRANT SELECT ON shop.orders TO analysts; REVOKE SELECT ON shop.orders FROM nobody")
	token := s.run("SELECT token FROM millrace.start_scan('shop.orders')")
	s.run("SELECT * FROM millrace.chunk('" + token + "')") // so that its plans are cached
	if plan := s.run("EXPLAIN SELECT city, sum(cents) FROM shop.orders GROUP BY 1"); !strings.Contains(plan, "totals") {
		t.Errorf("the roll-up does not answer: %s", plan)
	}

	doors := map[string]func(role string) door{"wire": s.wireDoor, "basic": func(role string) door { return s.httpDoor(as(role)) }}
	if !testing.Short() {
		doors["library"], doors["bearer"] = s.libraryDoor, func(role string) door { return s.httpDoor(s.bearer(role)) }
	}
	before := s.run(state)
	for letter, role := range roles {
		filled := strings.NewReplacer("TOKEN", token, "OWN_PASSWORD", passwordOf(role))
		for name, open := range doors {
			door := open(role) // only now, as another door has voided the role's tokens
			for _, a := range actions {
				want := denied
				if strings.Contains(a.who, letter) && (name != "bearer" || !strings.Contains(a.who, noToken)) {
					want = ""
				}
				do, data, _ := strings.Cut(filled.Replace(a.do), "\n")
				got, has := door(do, data)
				if has && got != want {
					t.Errorf("%s, by %s: %s gave %s, want %s", role, name, a.do, cmp.Or(got, "success"), cmp.Or(want, "success"))
				}
				if has && got == "" && a.undo != "" {
					s.run(a.undo)
				}
			}
			if after := s.run(state); after != before {
				t.Fatalf("%s, by %s: a refused action had an effect: %s became %s", role, name, before, after)
			}
		}
	}
}

// A route that is added must be in the table, and must ask for credentials.
func TestEveryRouteIsGuarded(t *testing.T) {
	s := start(t)
	open, elsewhere := []string{"/v1/health", "/v1/ready", "/v1/openapi.yaml"}, []string{"/v1/sql", "/v1/tokens", "/v1/scan"}
	var path string
	var guarded int
	for line := range strings.Lines(s.send("", "GET /v1/openapi.yaml", "").body) {
		switch word := strings.Trim(line, " :\n"); {
		case strings.HasPrefix(line, "  /"):
			path = strings.NewReplacer("{table}", "shop.orders", "{name}", "goroutine").Replace(word)
		case slices.Contains([]string{"get", "post", "put", "patch", "delete"}, word):
			request, want := strings.ToUpper(word)+" "+path, http.StatusOK
			if !slices.Contains(open, path) {
				want, guarded = http.StatusUnauthorized, guarded+1
				if !slices.Contains(elsewhere, path) && !slices.ContainsFunc(actions, func(a action) bool { return strings.HasPrefix(a.do, request) }) {
					t.Errorf("%s is not among the actions", request)
				}
			}
			if a := s.send("", request, ""); a.status != want {
				t.Errorf("%s without credentials gave %d, want %d", request, a.status, want)
			}
		}
	}
	if guarded < 10 {
		t.Errorf("only %d routes were found", guarded)
	}
}
