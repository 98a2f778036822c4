package engine_test

import (
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
)

func TestALookUpNeedsOnlyItsOwnNode(t *testing.T) {
	cluster := clustertest.New(t, 4, engine.Options{})
	cluster.Config.Replicas = 1
	nodes := cluster.Start(2)
	c := connect(t, nodes[0])
	c.play("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, 7 FROM generate_series(1, 40) i")
	id := c.answer(`SELECT min(id) FROM t, millrace.shards JOIN millrace.nodes ON name = node
		WHERE is_self AND _partition BETWEEN first_partition AND last_partition`)
	nodes[1].Crash() // and its lease outlasts the test
	c.play(`SET statement_timeout = '2s'
		UPDATE t SET n = n + 1 WHERE id = ` + id + ` => UPDATE 1
		SELECT n FROM t WHERE id = ` + id + ` => 8
		SET statement_timeout = '50ms'
		SELECT count(*) FROM t => 57014`)
}

func TestSitesAnswerFromRollupsThatAreCurrent(t *testing.T) {
	_, nodes := startCluster(t, 3, engine.Options{})
	c := connect(t, nodes[0])
	c.play(`CREATE TABLE t (id int PRIMARY KEY, k int, n int)
		CREATE MATERIALIZED VIEW tops AS SELECT k, max(n) top, count(*) c FROM t GROUP BY 1
		INSERT INTO t SELECT i, i % 2, i FROM generate_series(1, 100) i
		DELETE FROM t WHERE id = 100`)
	const sql = "SELECT max(n) FROM t WHERE k = 0"
	eventually(t, "an answer from the roll-up", func() bool { return strings.Contains(c.answer("EXPLAIN "+sql), "Roll-up: tops") })
	if plan := c.answer("EXPLAIN " + sql); strings.Count(plan, "Gather") != 1 {
		t.Errorf("the sites are asked more than once: %s", plan)
	}
	c.play(sql + ` => 98
		BEGIN; DELETE FROM t WHERE id = 98
		` + sql + ` => 96
		SELECT top, c FROM tops ORDER BY k => 96|48; 99|50
		TRUNCATE t; INSERT INTO t VALUES (1, 0, 5)
		SELECT top, c FROM tops => 5|1
		ROLLBACK`)
}
