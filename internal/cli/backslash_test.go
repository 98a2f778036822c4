//go:build unix

package cli

import (
	"os"
	"strings"
	"testing"
)

func TestBackslashCommands(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		db.query(t, `CREATE SCHEMA shop; CREATE TABLE shop."It's big" (n int);
			CREATE TABLE orders (id int PRIMARY KEY, city text DEFAULT 'Oslo' CHECK (city <> ''));
			CREATE INDEX by_city ON orders (city); CREATE VIEW cities AS SELECT city FROM orders;
			CREATE MATERIALIZED VIEW totals AS SELECT city, count(*) FROM orders GROUP BY 1;
			CREATE ROLE ann; GRANT SELECT ON orders TO ann`)
		for command, phrases := range map[string][]string{
			`\d`:                  {"| totals   | roll-up", "(4 rows)"},
			`\d+ ORDERS;`:         {"default 'Oslo'", "Primary key: id", "Constraint: ", "Index: by_city", "Roll-up: totals"},
			`\d shop."It's big"`:  {`Table shop."It's big"`, "| integer"},
			`\d c?ties`:           {"Definition: SELECT city FROM orders"},
			`\dt shop.*`:          {"It's big", "(1 row)"},
			`\dv`:                 {"cities"},
			`\dm`:                 {"totals | orders"},
			`\di`:                 {"by_city | orders"},
			`\df time_buck*`:      {"time_bucket"},
			`\dp orders`:          {"ann=r"},
			`\dn s*`:              {"shop", "(1 row)"},
			`\du`:                 {"ann", "(2 rows)"},
			`\dRs`:                {"lag", "(0 rows)"},
			`\?`:                  {`\timing`, "Ctrl-R"},
			"\\x\nSELECT 1 AS a;": {"a | 1"},
			`\i ` + writeFile(t, "a.sql", "SELECT 6 * 7;\n\\q\nSELECT 1 / 0"): {"42"},
		} {
			got := db.run(t, command, "sql").expect(t, 0).stdout
			for _, phrase := range phrases {
				if !strings.Contains(got, phrase) {
					t.Errorf("%s printed no %q in:\n%s", command, phrase, got)
				}
			}
		}
		endless := writeFile(t, "endless.sql", "")
		if err := os.WriteFile(endless, []byte(`\i `+endless), 0o600); err != nil {
			t.Fatal(err)
		}
		for command, phrase := range map[string]string{
			`\d absent`: "42P01", `\dt a.b.c`: "42601", `\x wide`: "on, off or auto", `\nope`: `\? lists`, `\i ` + endless: "endless.sql:1: ERROR 54001",
		} {
			db.run(t, command, "sql").expect(t, 1, phrase)
		}
	})
}
