package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// spec is openapi.yaml, made stricter: an answer may have no field that it does not name.
var spec = sync.OnceValue(func() *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromData(description)
	if err != nil {
		panic(err)
	}
	for _, name := range []string{"Written", "Error", "Message"} {
		doc.Components.Schemas[name].Value.AdditionalProperties.Has = new(false)
	}
	return doc
})

var specRouter = sync.OnceValue(func() routers.Router {
	router, err := legacy.NewRouter(spec()) // which validates it
	if err != nil {
		panic(err)
	}
	return router
})

// A client talks to a server of its own, and checks each exchange against openapi.yaml.
type client struct {
	t       testing.TB
	db      *engine.DB
	address string
	http    *http.Client
	stop    func() // the server, but not the database
}

func start(t testing.TB, adjust ...func(*server)) *client {
	return startIn(t, t.TempDir(), engine.Options{}, adjust...)
}

func startIn(t testing.TB, dir string, opts engine.Options, adjust ...func(*server)) *client {
	t.Helper()
	db := must(engine.Open(dir, opts))
	t.Cleanup(db.Crash)
	return startOn(t, db, adjust...)
}

func startOn(t testing.TB, db *engine.DB, adjust ...func(*server)) *client {
	s, listener := newServer(db), must(net.Listen("tcp", "127.0.0.1:0"))
	for _, change := range adjust {
		change(s)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.serve(ctx, listener) }()
	c := &client{t: t, db: db, address: listener.Addr().String(), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	c.stop = sync.OnceFunc(func() {
		c.http.CloseIdleConnections()
		if cancel(); <-served != nil {
			t.Error("the server did not stop cleanly")
		}
	})
	t.Cleanup(c.stop)
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// request takes headers as "Name: value".
func (c *client) request(method, path, body string, headers ...string) *http.Request {
	r := must(http.NewRequestWithContext(c.t.Context(), method, "http://"+c.address+path, strings.NewReader(body)))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	return r
}

// An answer has been read to its end.
type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
	cut    error // if the body had no proper ending
}

func (c *client) do(method, path, body string, headers ...string) answer {
	c.t.Helper()
	response, err := c.http.Do(c.request(method, path, body, headers...))
	if err != nil {
		c.t.Errorf("%s %s: %v", method, path, err)
		return answer{t: c.t}
	}
	defer response.Body.Close()
	data, cut := io.ReadAll(response.Body)
	a := answer{c.t, response.StatusCode, response.Header, string(data), cut}
	c.conform(c.request(method, path, body, headers...), a)
	return a
}

// conform holds every answer to the description, and every request that succeeded.
func (c *client) conform(r *http.Request, a answer) {
	c.t.Helper()
	if a.header.Get("X-Content-Type-Options") != "nosniff" {
		c.t.Errorf("%s %s: a browser may guess the answer's type", r.Method, r.URL)
	}
	found := r.Clone(r.Context())
	found.URL.Scheme, found.URL.Host, found.URL.Path, found.URL.RawPath = "", "", r.URL.EscapedPath(), ""
	route, parameters, err := specRouter().FindRoute(found)
	if err != nil {
		if a.status != http.StatusNotFound && a.status != http.StatusMethodNotAllowed {
			c.t.Errorf("%s %s gave %d, but is not described: %v", r.Method, r.URL, a.status, err)
		}
		return
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: a.cut != nil, SkipSettingDefaults: true}
	options.AuthenticationFunc = openapi3filter.NoopAuthenticationFunc
	in := &openapi3filter.RequestValidationInput{Request: r, Route: route, PathParams: parameters, Options: options}
	if a.status == http.StatusOK {
		if err := openapi3filter.ValidateRequest(r.Context(), in); err != nil {
			c.t.Errorf("%s %s succeeded, but is not as described: %v", r.Method, r.URL, err)
		}
	}
	err = openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: in, Status: a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body)), Options: options,
	})
	if err != nil {
		c.t.Errorf("%s %s gave %d %.200s, which is not as described: %v", r.Method, r.URL, a.status, a.body, err)
	}
}

// is wants success, and a body that is this but for a last line end.
func (a answer) is(want string) answer {
	a.t.Helper()
	if got := strings.TrimSuffix(a.body, "\n"); a.status != http.StatusOK || a.cut != nil || got != want {
		a.t.Errorf("got %d %.500s (%v), want %s", a.status, got, a.cut, want)
	}
	return a
}

// has wants a status, and a body that holds some phrases.
func (a answer) has(status int, phrases ...string) answer {
	a.t.Helper()
	if a.status != status || a.cut != nil {
		a.t.Errorf("got %d %.500s (%v), want %d", a.status, a.body, a.cut, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(a.body, phrase) {
			a.t.Errorf("got %.500s, which lacks %s", a.body, phrase)
		}
	}
	return a
}

func (a answer) fails(status int, code sqlerr.Code, phrases ...string) answer {
	a.t.Helper()
	return a.has(status, append(phrases, `{"error":{"sqlstate":"`+string(code))...)
}

const (
	asText  = "Content-Type: text/plain"
	asJSON  = "Content-Type: application/json"
	asLines = "Content-Type: application/x-ndjson"
	asCSV   = "Content-Type: text/csv"
)

func (c *client) post(path, body string, headers ...string) answer {
	c.t.Helper()
	return c.do(http.MethodPost, path, body, headers...)
}

func (c *client) get(path string, headers ...string) answer {
	c.t.Helper()
	return c.do(http.MethodGet, path, "", headers...)
}

// sql runs a script that must succeed, and returns its rows as JSON.
func (c *client) sql(script string) string {
	c.t.Helper()
	var result struct{ Rows json.RawMessage }
	if err := json.Unmarshal([]byte(c.post("/v1/sql", script, asText).has(http.StatusOK).body), &result); err != nil {
		c.t.Errorf("%s: %v", script, err)
	}
	return string(result.Rows)
}

func (c *client) expectRows(query, want string) {
	c.t.Helper()
	if got := c.sql(query); got != want {
		c.t.Errorf("%s gave %s, want %s", query, got, want)
	}
}

// A stream is an answer that is read as it comes.
type stream struct {
	*bufio.Reader
	io.Closer
	t testing.TB
}

func (c *client) open(path string, headers ...string) stream {
	c.t.Helper()
	return c.openBy(http.MethodGet, path, "", headers...)
}

func (c *client) openBy(method, path, body string, headers ...string) stream {
	c.t.Helper()
	response := must(c.http.Do(c.request(method, path, body, headers...))) //nolint:bodyclose // closed at cleanup
	c.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("%s %s gave %d %s", method, path, response.StatusCode, must(io.ReadAll(response.Body)))
	}
	c.conform(c.request(method, path, body, headers...), answer{status: response.StatusCode, header: response.Header})
	return stream{bufio.NewReader(response.Body), response.Body, c.t}
}

// line returns the next that is not empty.
func (s stream) line() string {
	s.t.Helper()
	for {
		line, err := s.ReadBytes('\n')
		if err != nil {
			s.t.Fatalf("the stream ended after %q: %v", line, err)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			return string(line)
		}
	}
}

// raw sends the start of a request as it stands, for what a good client would never do.
func (c *client) raw(head string, headers ...string) net.Conn {
	conn := must(net.Dial("tcp", c.address))
	c.t.Cleanup(func() { conn.Close() })
	must(io.WriteString(conn, strings.Join(append([]string{head + " HTTP/1.1", "Host: localhost"}, headers...), "\r\n")+"\r\n\r\n"))
	return conn
}

func (c *client) answerOn(conn net.Conn) answer {
	response := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // the linter cannot see through must
	defer response.Body.Close()
	data, cut := io.ReadAll(response.Body)
	return answer{c.t, response.StatusCode, response.Header, string(data), cut}
}
