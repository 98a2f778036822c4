//go:build services

package pgcatalog_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/pgwire"
)

// A server is an empty database, with the names in which it differs from the other.
type server struct{ url, user, database string }

func startMillrace(t *testing.T) server {
	db, err := engine.Open(t.TempDir(), engine.Options{})
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	served := make(chan error)
	go func() { served <- pgwire.Serve(t.Context(), listener, db, pgwire.Options{}) }()
	t.Cleanup(func() { must(t, cmp.Or(<-served, db.Close())) })
	return server{"postgres://millrace@" + listener.Addr().String() + "/millrace", "millrace", "millrace"}
}

// startPostgres also drops the role that a script may make, as roles outlast a database.
func startPostgres(t *testing.T) server {
	admin, name := pgtest.Connect(t), fmt.Sprint("catalog_", os.Getpid())
	_, err := admin.Exec(t.Context(), "CREATE DATABASE "+name+" TEMPLATE template0")
	must(t, err)
	t.Cleanup(func() {
		for _, sql := range []string{"DROP DATABASE " + name + " WITH (FORCE)", "DROP ROLE IF EXISTS " + name + "_reader, " + name + "_team"} {
			_, err := admin.Exec(context.Background(), sql)
			must(t, err)
		}
	})
	address, err := url.Parse(pgtest.URL(t))
	must(t, err)
	address.Path = name
	return server{address.String(), admin.Config().User, name}
}

// psql returns the lines that a script prints, with Millrace's names for the user and the database.
func (s server) psql(t *testing.T, script string) []string {
	t.Helper()
	prefix := fmt.Sprint("catalog_", os.Getpid())
	psql := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--no-align", "--quiet", "--set=ON_ERROR_STOP=1", "--set=HIDE_TABLEAM=1", s.url)
	psql.Stdin = strings.NewReader(strings.NewReplacer("$reader", prefix+"_reader", "$team", prefix+"_team").Replace(script))
	output, err := psql.CombinedOutput()
	if err != nil {
		t.Fatalf("psql on %s: %v\n%s", s.database, err, output)
	}
	return strings.Split(strings.NewReplacer(prefix+"_", "", s.user, "millrace", s.database, "millrace").Replace(string(output)), "\n")
}

// The expressions are spelled as PostgreSQL prints them, since Millrace keeps them as they were written.
const shop = `
CREATE SCHEMA shop; COMMENT ON SCHEMA shop IS 'Sales';
CREATE TABLE shop.orders (region char(2), id bigint, placed timestamptz(3) NOT NULL DEFAULT now(), qty int DEFAULT 1 CHECK (qty > 0),
	price numeric(12,2), "Note" varchar(20), tags text[], doc jsonb, twice int GENERATED ALWAYS AS (qty * 2) STORED, PRIMARY KEY (id, region));
COMMENT ON TABLE shop.orders IS 'One a sale'; COMMENT ON COLUMN shop.orders.qty IS 'Pieces';
CREATE INDEX by_price ON shop.orders (price DESC, "Note"); CREATE INDEX ON shop.orders USING gin (doc);
CREATE UNIQUE INDEX once ON shop.orders (region, id);
CREATE TABLE log (at date, line bytea, id uuid, took interval, ok bool, share real);
CREATE VIEW recent AS SELECT at, line FROM log;
CREATE MATERIALIZED VIEW daily AS SELECT at, count(*), max(took) FROM log GROUP BY 1;
CREATE ROLE $team; CREATE ROLE $reader LOGIN; GRANT $team TO $reader;
GRANT USAGE ON SCHEMA shop TO $team; GRANT SELECT, INSERT ON shop.orders TO $team; ALTER TABLE log OWNER TO $reader; GRANT SELECT ON recent TO PUBLIC;
`

func TestPsqlDescribesAsPostgres(t *testing.T) {
	ours, theirs := startMillrace(t), startPostgres(t)
	ours.psql(t, shop)
	theirs.psql(t, shop)
	for _, script := range []string{
		`\d`, `\d shop.orders`, `\d+ shop.orders`, `\d+ log`, `\d recent`, `\d daily`, `\d shop.orders_pkey`, `\d+ shop.by_price`,
		`\dt`, `\dt shop.*`, `\di shop.*`, `\dm`, `\dv`, `\dn+ shop`, `\l :DBNAME`, `\du $reader`, `\du $team`, `\du :USER`, `\drg $reader`,
		`\df`, `\df sqrt`, `\da`, `\dT`, `\dD`, `\ds`, `\dp`, `\dp shop.*`, `\db pg_default`,
		`SET search_path = shop; \d`,
		`SELECT r, o, p, has_table_privilege(r, o, p), has_schema_privilege(r, 'shop', 'usage'), has_schema_privilege(r, 'pg_catalog', 'usage')
			FROM unnest('{$reader,$team,public}'::text[]) r, unnest('{shop.orders,log,recent,pg_class}'::text[]) o,
				unnest('{select,"delete, insert",truncate,select with grant option}'::text[]) p ORDER BY 1, 2, 3;`,
		`SELECT pg_has_role('$reader', '$team', 'member'), pg_has_role('$team', '$reader', 'usage'), has_database_privilege('$team', current_database(), 'create');`,
		`\connect - $reader
			SELECT table_name FROM information_schema.tables WHERE table_schema IN ('public', 'shop') ORDER BY 1;
			SELECT * FROM information_schema.table_privileges WHERE table_schema IN ('public', 'shop') ORDER BY table_name, privilege_type;`,
		`REVOKE $team FROM $reader; \connect - $reader
			SELECT DISTINCT table_name FROM information_schema.columns WHERE table_schema IN ('public', 'shop') ORDER BY 1;
			SELECT schema_name FROM information_schema.schemata WHERE schema_name IN ('public', 'shop');`,
	} {
		if got, want := ours.psql(t, script), theirs.psql(t, script); !slices.Equal(got, want) {
			t.Errorf("%s printed\n%s\nbut PostgreSQL\n%s", script, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// Each row that Millrace gives must be one of PostgreSQL's, which has more.
func TestSystemObjectsArePostgres(t *testing.T) {
	ours, theirs := startMillrace(t), startPostgres(t)
	for query, least := range map[string]int{
		`SELECT nspname, relname, relkind, CASE WHEN c.oid < 12000 THEN c.oid END, array_agg(attname::text || ' ' || CASE
			WHEN typname IN ('pg_node_tree', 'anyarray', 'inet') THEN 'text' WHEN typname = '_aclitem' THEN '_text' WHEN typname = 'xid' THEN 'oid'
			ELSE coalesce((SELECT b.typname FROM pg_type b WHERE b.oid = t.typbasetype), typname) END::text ORDER BY attnum)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 JOIN pg_type t ON t.oid = atttypid
		WHERE nspname IN ('pg_catalog', 'information_schema') GROUP BY 1, 2, 3, 4;`: 50,
		`SELECT oid, typname, typlen, typbyval, typtype, typcategory, typispreferred, typdelim, typinput, typoutput, typreceive, typsend, typalign, typstorage,
			typcollation, format_type(oid, -1), CASE WHEN typcategory = 'A' THEN typelem ELSE typarray END FROM pg_type;`: 50,
		`SELECT word, catcode, catdesc FROM pg_get_keywords();`: 480,
	} {
		got, want := ours.psql(t, `\t on`+"\n"+query), theirs.psql(t, `\t on`+"\n"+query)
		if len(got) < least {
			t.Errorf("%s gave only %d rows", query, len(got))
		}
		for _, row := range got {
			if !slices.Contains(want, row) {
				t.Errorf("PostgreSQL has no row %s", row)
			}
		}
	}
}
