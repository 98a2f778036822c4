package httpapi

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestRoutesAndDescriptionAgree(t *testing.T) {
	served, described := map[string][]string{}, map[string][]string{}
	for _, r := range slices.Concat(routes, openRoutes) {
		served[r.method+" "+r.path] = slices.Sorted(slices.Values(r.parameters))
	}
	for path, item := range spec().Paths.Map() {
		for method, operation := range item.Operations() {
			var names []string
			for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
				if name := p.Value.Name; p.Value.In == "query" {
					if p.Value.Schema.Value.Type.Is("array") {
						name += "..."
					}
					names = append(names, name)
				}
			}
			described[method+" "+path] = slices.Sorted(slices.Values(names))
		}
	}
	if !maps.EqualFunc(served, described, slices.Equal) {
		t.Errorf("served:\n%v\ndescribed:\n%v", served, described)
	}
	start(t).get("/v1/openapi.yaml").has(200, "openapi: 3.0")
}

func TestProbes(t *testing.T) {
	c := start(t)
	c.get("/v1/ready").is(`{"status":"ready"}`)
	c.db.Crash()
	c.get("/v1/health").is(`{"status":"ok"}`)
	c.get("/v1/ready").fails(503, sqlerr.AdminShutdown)
	c.post("/v1/sql", "SELECT 1", asText).fails(503, sqlerr.AdminShutdown)
}

func TestMistakesInTheURL(t *testing.T) {
	c := start(t)
	c.get("/v2/sql").fails(404, sqlerr.UndefinedObject, "openapi.yaml")
	if allow := c.get("/v1/sql").fails(405, sqlerr.ProtocolViolation).header.Get("Allow"); allow != "POST" {
		t.Errorf("Allow is %q", allow)
	}
	c.post("/v1/sql?fromat=csv", "SELECT 1").fails(400, sqlerr.InvalidParameterValue, `meant \"format\"`)
	c.post("/v1/sql?format=csv&format=json", "SELECT 1").fails(400, sqlerr.InvalidParameterValue, "twice")
	c.post("/v1/sql?format=%zz", "SELECT 1").fails(400, sqlerr.ProtocolViolation)
}

func TestOtherOriginsAreRefused(t *testing.T) {
	c := start(t)
	for _, header := range []string{
		"Origin: https://example.test", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site",
		"Sec-Fetch-Site: same-site", "Host: example.test", "Host: localhost.example.test", "Host: 127.0.0.1.example.test:80",
	} {
		c.post("/v1/sql", "CREATE TABLE t (n int)", asText, header).fails(403, sqlerr.InsufficientPrivilege)
		c.get("/v1/watch?sql=SELECT+1", header).fails(403, sqlerr.InsufficientPrivilege)
	}
	c.expectRows("SELECT count(*) FROM millrace.tables WHERE table_name = 't'", "[[0]]")
	for _, header := range []string{"Origin: http://" + c.address, "Sec-Fetch-Site: none", "Host: LocalHost:9000", "Host: [::1]:9000"} {
		c.post("/v1/sql", "SELECT 1", asText, header).has(200)
	}
}

func TestALinkFromAnotherSiteOpensTheConsole(t *testing.T) {
	c := start(t)
	c.sql("ALTER ROLE millrace PASSWORD 'secret'")
	c.answerOn(c.raw("GET /", "Sec-Fetch-Site: cross-site")).has(200, "<title>Millrace</title>")
	c.answerOn(c.raw("GET /console/main.js")).has(200)
	challenges := c.post("/v1/sql", "SELECT 1", asText, "X-Requested-With: console").has(401).header.Values("Www-Authenticate")
	if !slices.Equal(challenges, []string{`Bearer realm="millrace"`}) {
		t.Errorf("a page's script is challenged with %q", challenges)
	}
}

func TestBodiesAreLimited(t *testing.T) {
	c := start(t, func(s *server) { s.sqlBodies, s.rowsBodies = newBodyLimit(100), newBodyLimit(smallBodyBytes+100) })
	c.sql("CREATE TABLE t (n int)")
	c.sql("SELECT 1" + strings.Repeat(" ", 92))
	c.post("/v1/sql", "SELECT 1"+strings.Repeat(" ", 93)).fails(413, sqlerr.ProgramLimitExceeded, "100 B")
	c.answerOn(c.raw("POST /v1/tables/t/rows", asCSV, "Content-Length: 9999999")).fails(413, sqlerr.ProgramLimitExceeded)

	chunked := c.raw("POST /v1/tables/t/rows", asCSV, "Transfer-Encoding: chunked")
	must(io.WriteString(chunked, "100066\r\nn\n"+strings.Repeat("1\n", (smallBodyBytes+100)/2)+"\r\n0\r\n\r\n"))
	c.answerOn(chunked).fails(413, sqlerr.ProgramLimitExceeded)
	c.expectRows("SELECT count(*) FROM t", "[[0]]")
}

func TestLargeBodiesShareALimit(t *testing.T) {
	const each = 2 * smallBodyBytes
	c := start(t, func(s *server) { s.rowsBodies = newBodyLimit(each) })
	c.sql("CREATE TABLE t (n int)")
	var sender net.Conn
	for range longestBodies {
		sender = c.raw("POST "+toT, asJSON, "Expect: 100-continue", fmt.Sprint("Content-Length: ", each))
		must(io.ReadFull(sender, make([]byte, len("HTTP/1.1 100"))))
	}
	large := `{"n":1}` + strings.Repeat(" ", smallBodyBytes)
	c.post(toT, large, asJSON).fails(429, sqlerr.InsufficientResources, "large bodies")
	chunked := c.raw("POST "+toT, asJSON, "Transfer-Encoding: chunked")
	must(fmt.Fprintf(chunked, "%x\r\n%s\r\n0\r\n\r\n", len(large), large))
	c.answerOn(chunked).fails(429, sqlerr.InsufficientResources)
	c.post(toT, `{"n":2}`, asJSON).is(wrote(1))
	sender.Close()
	c.awaitTurn(200, http.MethodPost, toT+"?format=json", large)
	c.expectRows("TABLE t ORDER BY n", "[[1],[2]]")
}

func TestARefusalReachesAClientThatFirstSendsAll(t *testing.T) {
	c, body := start(t), make([]byte, 20<<20)
	for path, status := range map[string]int{toT + "?misspelt=1": 400, "/v1/sql": 413, "/v1/nothing": 404} {
		conn := c.raw("POST "+path, asJSON, fmt.Sprint("Content-Length: ", len(body)))
		if _, err := conn.Write(body); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		c.answerOn(conn).has(status)
	}
}

func TestAnEndlessAnswerEndsForHEAD(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int) WITH (changes = '1 day')")
	for _, path := range []string{"/v1/tables/t/changes?from=now", watchPath("TABLE t")} {
		conn := c.raw("HEAD "+path, "Connection: close")
		if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
			t.Fatal(err)
		}
		if text, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(text), "HTTP/1.1 200") {
			t.Errorf("%s: got %q, %v", path, text, err)
		}
	}
}

func TestUnfinishedBodiesWriteNothing(t *testing.T) {
	c := start(t, func(s *server) { s.stall = 300 * time.Millisecond })
	c.sql("CREATE TABLE t (n int)")
	stalled, cut := c.raw("POST /v1/tables/t/rows", asCSV, "Content-Length: 99"), c.raw("POST /v1/tables/t/rows", asCSV, "Content-Length: 99")
	must(io.WriteString(stalled, "n\n1\n"))
	must(io.WriteString(cut, "n\n1\n"))
	if err := cut.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	c.answerOn(cut).fails(400, sqlerr.ConnectionFailure, "cut short")
	c.answerOn(stalled).fails(408, sqlerr.ConnectionFailure)
	c.expectRows("SELECT count(*) FROM t", "[[0]]")
}

// awaitTurn returns once a route that takes one request at a time is, or is not, taken.
func (c *client) awaitTurn(status int, method, path, body string) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); c.do(method, path, body, asText).status != status; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("%s never gave %d", path, status)
		}
	}
}

// occupy starts a query, and returns once it has the only turn.
func (c *client) occupy(query string) io.Closer {
	for {
		conn := c.raw("POST /v1/sql", "Expect: 100-continue", "Content-Length: 200")
		status := make([]byte, len("HTTP/1.1 100"))
		if must(io.ReadFull(conn, status)); string(status) == "HTTP/1.1 100" {
			must(io.WriteString(conn, query+strings.Repeat(" ", 200-len(query))))
			return conn
		}
	}
}

func TestAClientThatLeavesCancelsItsQuery(t *testing.T) {
	c := start(t, func(s *server) { s.requests = 1 })
	conn := c.occupy(endlessQuery)
	c.post("/v1/sql", "SELECT 1").fails(429, sqlerr.TooManyConnections)
	c.get("/v1/health").has(200)
	conn.Close()
	c.awaitTurn(200, http.MethodPost, "/v1/sql", "SELECT 1")
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	c := start(t, func(s *server) { s.requests, s.stall = 1, 300*time.Millisecond })
	c.occupy("SELECT g, repeat('x', 100) FROM generate_series(1, 1e15::bigint) g")
	c.awaitTurn(200, http.MethodPost, "/v1/sql", "SELECT 1")
}

func TestAQueryMayOutlastTheStallTime(t *testing.T) {
	c := start(t, func(s *server) { s.stall = 200 * time.Millisecond })
	c.post("/v1/sql?statement_timeout=500ms", endlessQuery).
		fails(504, sqlerr.QueryCanceled, "statement timeout")
}

func TestEveryFormatIsDescribed(t *testing.T) {
	content := spec().Paths.Find("/v1/sql").Post.Responses.Status(200).Value.Content
	for _, f := range formats {
		if content[f.mediaTypes[0]] == nil {
			t.Errorf("openapi.yaml lacks the format %s, of the type %s", f.name, f.mediaTypes[0])
		}
	}
}
