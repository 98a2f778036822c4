package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const endlessQuery = "SELECT sum(g % 7) FROM generate_series(1, 1e15::bigint) g"

func watchPath(query string) string { return "/v1/watch?interval=10ms&sql=" + url.QueryEscape(query) }

// event returns the data of the next event, which must be of the given kind and as openapi.yaml describes it.
func (s stream) event(kind string) string {
	s.t.Helper()
	name := s.line()
	for name == ":" {
		name = s.line()
	}
	data := strings.TrimPrefix(s.line(), "data: ")
	var value any
	if err := json.Unmarshal([]byte(data), &value); err != nil || name != "event: "+kind {
		s.t.Fatalf("got %s, %s (%v), want a %s", name, data, err, kind)
	}
	if err := spec().Components.Schemas[map[string]string{"result": "Rows", "error": "Error"}[kind]].Value.VisitJSON(value); err != nil {
		s.t.Error(err)
	}
	return data
}

func (s stream) expect(kind, phrase string) {
	s.t.Helper()
	if data := s.event(kind); !strings.Contains(data, phrase) {
		s.t.Errorf("got %s, which lacks %s", data, phrase)
	}
}

func TestAWatchSendsOnlyNews(t *testing.T) {
	for _, shards := range []int{1, 4} {
		c := startIn(t, t.TempDir(), engine.Options{Shards: shards}, func(s *server) { s.keepAlive = 40 * time.Millisecond })
		c.sql("CREATE TABLE t (id int PRIMARY KEY, note text); CREATE TABLE u (id int); CREATE VIEW v AS TABLE t")
		s := c.open(watchPath("SELECT * FROM v WHERE id > $1 AND id NOT IN (TABLE u) ORDER BY id") + "&param=0")
		s.expect("result", `{"columns":[{"name":"id","type":"integer"},{"name":"note","type":"text"}],"rows":[]}`)
		c.sql("INSERT INTO t VALUES (1, E'a\\n\\ndata: b'), (2, NULL)")
		s.expect("result", `"rows":[[1,"a\n\ndata: b"],[2,null]]}`)
		c.sql("INSERT INTO t VALUES (-1, 'filtered out'); CHECKPOINT")
		for range 3 {
			if line := s.line(); line != ":" {
				t.Fatalf("got %s, although the result is the same", line)
			}
		}
		c.post("/v1/tables/u/rows", `{"id":1}`, asJSON).has(200)
		s.expect("result", `"rows":[[2,null]]}`)
		c.sql("TRUNCATE t")
		s.expect("result", `"rows":[]}`)
		c.sql("CREATE OR REPLACE VIEW v AS SELECT 5 AS id, 'x' AS note, true AS more")
		s.expect("result", `"rows":[[5,"x",true]]}`)
		c.sql("DROP TABLE u")
		s.expect("error", `"sqlstate":"42P01"`)
		if rest := strings.Trim(string(must(io.ReadAll(s))), ":\n"); rest != "" {
			t.Errorf("%q came after the error", rest)
		}
	}
}

func TestAWatchFollowsTheClockAndEndsWithTheServer(t *testing.T) {
	c := start(t)
	s := c.open(watchPath("SELECT now()"))
	if first := s.event("result"); s.event("result") == first {
		t.Error("the same result came twice")
	}
	quiet := c.open(watchPath("SELECT 1"))
	quiet.event("result")
	c.stop()
	quiet.expect("error", `"sqlstate":"57P01"`)
}

func TestWhatCannotBeWatched(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int)")
	for _, sql := range []string{
		"", "INSERT INTO t VALUES (1) RETURNING n", "SELECT 1; DROP TABLE t", "EXPLAIN ANALYZE INSERT INTO t VALUES (1)",
		"WITH w AS (INSERT INTO t VALUES (1) RETURNING n) TABLE w", "SELECT 1 AS n INTO u",
	} {
		c.get(watchPath(sql)).fails(400, sqlerr.FeatureNotSupported)
	}
	c.expectRows("TABLE t", "[]")
	c.get(watchPath("SELECT m FROM t")).fails(400, sqlerr.UndefinedColumn, `"position":8`)
	c.get(watchPath("SELECT generate_series(1, 1e12::bigint)")).fails(400, sqlerr.ProgramLimitExceeded)
	c.get("/v1/watch?sql=SELECT+1&interval=1ms").fails(400, sqlerr.InvalidParameterValue)
}

func TestSlowWatchersDelayOnlyEachOther(t *testing.T) {
	var slow *lane
	c := start(t, func(s *server) {
		s.quickWatch.runTime, slow = 100*time.Millisecond, s.slowWatch
		slow.runTime = time.Hour
	})
	for range 3 {
		c.raw("GET " + watchPath(endlessQuery))
	}
	for slow.turns.TryAcquire(1) {
		slow.turns.Release(1)
		time.Sleep(time.Millisecond)
	}
	c.open(watchPath("SELECT 1")).expect("result", "[[1]]")
}

func TestAQueryTooSlowForOneLaneRunsInTheOther(t *testing.T) {
	c := start(t, func(s *server) { s.quickWatch.runTime, s.slowWatch.runTime = time.Nanosecond, time.Second })
	c.sql("CREATE TABLE t (n int)")
	s := c.open(watchPath("SELECT count(*) FROM t"))
	s.expect("result", `"rows":[[0]]}`)
	c.sql("INSERT INTO t VALUES (1)")
	s.expect("result", `"rows":[[1]]}`)
	c.get(watchPath(endlessQuery)).fails(504, sqlerr.QueryCanceled, "too long to be watched", "1s")
}

func TestAPauseDoesNotCloseALane(t *testing.T) {
	l := newLane(1, time.Second)
	if usual, paused := l.restAfter(100*time.Millisecond), l.restAfter(time.Hour); usual != 300*time.Millisecond || paused != 3*time.Second {
		t.Errorf("a turn rests for %v, and for %v after a pause", usual, paused)
	}
}

func TestAStalledWatcherHoldsUpNobody(t *testing.T) {
	c := start(t, func(s *server) { s.requests, s.stall = 1, 300*time.Millisecond })
	c.sql("CREATE TABLE t (n int)")
	c.open(watchPath("SELECT count(*), repeat('x', 2000000) FROM t"))
	c.get(watchPath("")).fails(429, sqlerr.TooManyConnections)
	for n, deadline := 0, time.Now().Add(time.Minute); c.get(watchPath("")).status == http.StatusTooManyRequests; n++ {
		c.post(toT, fmt.Sprintf(`{"n":%d}`, n), asJSON).is(wrote(1))
		if time.Now().After(deadline) {
			t.Fatal("the watcher was never dropped")
		}
	}
}
