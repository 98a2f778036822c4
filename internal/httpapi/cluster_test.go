package httpapi

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A silentTopic can stop telling where its logs end.
type silentTopic struct {
	log.Topic
	isDown atomic.Bool
}

func (t *silentTopic) Ends(ctx context.Context) ([]uint64, error) {
	if t.isDown.Load() {
		return nil, sqlerr.New(sqlerr.ConnectionFailure, "Kafka did not answer")
	}
	return t.Topic.Ends(ctx)
}

func TestStaleReadsGoOnWhileKafkaIsDown(t *testing.T) {
	nodes := clustertest.New(t, 1, engine.Options{})
	topic := &silentTopic{Topic: nodes.Topic}
	nodes.Topic = topic
	c := startOn(t, nodes.Start(1)[0])
	c.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7)")
	topic.isDown.Store(true)
	defer topic.isDown.Store(false)

	c.get("/metrics").has(200, "millrace_cluster_caught_up 0")
	c.get("/v1/ready").has(200)
	c.post("/v1/sql", "TABLE t", asText).fails(503, sqlerr.ConnectionFailure, "stale")
	c.post("/v1/sql?consistency=stale", "TABLE t", asText).has(200, "[[7]]")
	c.post("/v1/sql?consistency=stale", "DELETE FROM t", asText).fails(503, sqlerr.ConnectionFailure)
	c.post("/v1/sql?consistency=any", "TABLE t", asText).fails(400, sqlerr.InvalidParameterValue)
	c.get("/v1/tables/t/row?key=7&consistency=stale").is(`{"id":7}`)
	c.open(watchPath("TABLE t")+"&consistency=stale").expect("result", "[[7]]")
	c.openBy(http.MethodPost, "/v1/watch?consistency=stale", `{"queries": [{"sql": "SELECT state FROM millrace.nodes"}]}`, asJSON).expect("result", `[["up"]]`)
}
