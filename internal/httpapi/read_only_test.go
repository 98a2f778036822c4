package httpapi

import (
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestReadOnlySQLChangesNothing(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	const path, scan = "/v1/sql?read_only=true", "SELECT * FROM millrace.start_scan('t')"
	for _, sql := range []string{
		"INSERT INTO t VALUES (2) RETURNING n", "EXPLAIN ANALYZE DELETE FROM t", "TRUNCATE t", "DROP TABLE t CASCADE", "CHECKPOINT",
		"SET transaction_read_only = off; DELETE FROM t", "CALL millrace.create_snapshot('s')", "SELECT 1 AS n INTO u",
		"EXPLAIN ANALYZE " + scan,
	} {
		if a := c.post(path, sql, asText); a.status != 403 && a.status != 400 {
			t.Errorf("%s gave %d %s", sql, a.status, a.body)
		}
	}
	for _, query := range []string{scan, "SELECT (SELECT count(*) FROM millrace.start_backup())"} {
		c.post(path, query, asText).fails(403, sqlerr.ReadOnlyTransaction)
		c.get(watchPath(query)).fails(403, sqlerr.ReadOnlyTransaction)
		c.post("/v1/watch", `{"queries": [{"sql": "`+query+`"}]}`, asJSON).has(200, `"sqlstate":"25006"`)
	}
	c.get(watchPath("WITH gone AS (DELETE FROM t RETURNING n) TABLE gone")).fails(400, sqlerr.FeatureNotSupported)
	c.get(watchPath("SELECT 1 AS n INTO u")).fails(400, sqlerr.FeatureNotSupported)
	c.expectRows("SELECT n, (SELECT count(*) FROM millrace.snapshots), (SELECT count(*) FROM millrace.tables WHERE table_name = 'u') FROM t", "[[1,0,0]]")

	for sql, want := range map[string]string{"TABLE t": "[[1]]", "EXPLAIN ANALYZE TABLE t": "rows=1", "EXPLAIN DELETE FROM t": "Delete on t", "SHOW timezone": "UTC"} {
		c.post(path, sql, asText).has(200, want)
	}
}
