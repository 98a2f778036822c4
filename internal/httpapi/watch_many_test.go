package httpapi

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestQueriesShareAWatchAndFailAlone(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n bigint); CREATE TABLE u (n int)")
	s := c.openBy(http.MethodPost, "/v1/watch?interval=10ms",
		`{"queries": [{"sql": "SELECT n FROM t WHERE n > $1", "params": [9007199254740992]}, {"sql": "TABLE u"}]}`, asJSON)
	first := []string{s.event("result"), s.event("result")}
	if slices.Sort(first); !slices.Equal(first, []string{
		`{"query":0,"columns":[{"name":"n","type":"bigint"}],"rows":[]}`, `{"query":1,"columns":[{"name":"n","type":"integer"}],"rows":[]}`,
	}) {
		t.Errorf("got %q", first)
	}
	c.sql("DROP TABLE u")
	s.expect("error", `{"query":1,"error":{"sqlstate":"42P01"`)
	c.sql("INSERT INTO t VALUES (9007199254740992), (9007199254740993)")
	s.expect("result", `{"query":0,"columns":[{"name":"n","type":"bigint"}],"rows":[[9007199254740993]]}`)
	c.stop()
	s.expect("error", `{"error":{"sqlstate":"57P01"`)
}

func TestAWatchEndsWithItsLastQuery(t *testing.T) {
	c := start(t)
	c.post("/v1/watch", `{"queries": [{"sql": "SELECT 'é', nothing"}, {"sql": "CHECKPOINT"}]}`, asJSON).
		has(200, `{"query":0,"error":{"sqlstate":"42703"`, `"position":13`, `{"query":1,"error":{"sqlstate":"0A000"`)
}

func TestWatchedQueriesAreLimited(t *testing.T) {
	c := start(t, func(s *server) { s.watched = semaphore.NewWeighted(3) })
	list := func(n int, sql string) string {
		return `{"queries": [` + strings.TrimSuffix(strings.Repeat(`{"sql": "`+sql+`"},`, n), ",") + "]}"
	}
	c.post("/v1/watch", list(0, ""), asJSON).fails(400, sqlerr.InvalidParameterValue, "1 to 64")
	c.post("/v1/watch", list(65, ""), asJSON).fails(400, sqlerr.InvalidParameterValue, "not 65")
	c.post("/v1/watch", `{"sql": "SELECT 1"}`, asJSON).fails(400, sqlerr.ProtocolViolation, "queries")
	s := c.openBy(http.MethodPost, "/v1/watch", list(2, "SELECT 1"), asJSON)
	c.post("/v1/watch", list(2, "nonsense"), asJSON).fails(429, sqlerr.TooManyConnections)
	s.Close()
	c.awaitTurn(200, http.MethodPost, "/v1/watch", list(3, "nonsense"))
}
