package httpapi

import (
	_ "embed"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/console"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A route is one operation of openapi.yaml. Its handler writes an answer or returns an error, also after writing.
type route struct {
	method, path string
	parameters   []string // of the query, where any other is refused; "name..." may be repeated
	handle       func(*server, *response, *request) error
}

var routes = []route{
	{http.MethodPost, "/v1/sql", withSettings("format", "escape_formulas", "snapshot", "consistency", "read_only"), (*server).sql},
	{http.MethodGet, "/v1/watch", withSettings("sql", "param...", "interval", "consistency"), (*server).watch},
	{http.MethodPost, "/v1/watch", withSettings("interval", "consistency"), (*server).watchMany},
	{http.MethodPost, "/v1/tables/{table}/rows", rowsParameters(), (*server).writeRows},
	{http.MethodGet, "/v1/tables/{table}/row", withSettings("key...", "snapshot", "consistency"), (*server).getRow},
	{http.MethodDelete, "/v1/tables/{table}/row", withSettings("key...", "version"), (*server).deleteRow},
	{http.MethodGet, "/v1/tables/{table}/changes", []string{"from", "follow", "timezone"}, (*server).changes},
	{http.MethodGet, "/v1/splits", []string{"n", "scheme", "format"}, (*server).splits},
	{http.MethodPost, "/v1/tables/{table}/scans", withSettings("splits", "scheme", "column...", "filter", "snapshot", "expiry", "format"), (*server).startScan},
	{http.MethodGet, "/v1/chunk", []string{"token", "rows", "format", "escape_formulas", "timezone", "statement_timeout"}, (*server).chunk},
	{http.MethodDelete, "/v1/scan", []string{"token"}, (*server).endScan},
	{http.MethodPost, "/v1/tokens", []string{"lifetime"}, (*server).createToken},
	{http.MethodGet, "/metrics", nil, (*server).metrics},
	{http.MethodGet, "/debug/pprof/{name}", []string{"seconds", "debug"}, (*server).profile},
}

// openRoutes need no credentials, and have no session.
var openRoutes = []route{
	{http.MethodGet, "/v1/health", nil, (*server).health},
	{http.MethodGet, "/v1/ready", nil, (*server).ready},
	{http.MethodGet, "/v1/openapi.yaml", nil, (*server).describe},
}

func (s *server) router() http.Handler {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for i, route := range slices.Concat(routes, openRoutes) {
		mux.Handle(route.method+" "+route.path, s.handler(s.admitting(route, i >= len(routes))))
		methods[route.path] = append(methods[route.path], route.method)
	}
	for path, allowed := range methods {
		mux.Handle(path, s.handler(func(w *response, r *request) error {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			return withStatus(http.StatusMethodNotAllowed, sqlerr.New(sqlerr.ProtocolViolation, "%s does not take %s", path, r.Method).
				WithHint("Use %s.", strings.Join(allowed, " or ")))
		}))
	}
	// Its files are the same for everyone and do nothing, so a link from any site may lead to them.
	mux.Handle("GET /{$}", console.Handler())
	mux.Handle("GET /console/", console.Handler())
	mux.Handle("/", s.handler(func(_ *response, r *request) error {
		return withStatus(http.StatusNotFound, sqlerr.New(sqlerr.UndefinedObject, "there is nothing at %q", r.URL.Path).
			WithHint("The paths are listed at /v1/openapi.yaml."))
	}))
	return mux
}

// handler does what every request needs, whatever its path.
func (s *server) handler(handle func(*response, *request) error) http.HandlerFunc {
	return func(out http.ResponseWriter, in *http.Request) {
		w := newResponse(out, s.limits)
		r := newRequest(in, w)
		s.observe(r)
		defer s.account(r)
		err := s.checkOrigin(in)
		if err == nil {
			err = sqlerr.Guard(func() error { return handle(w, r) })
		}
		r.body.release()
		w.finish(r, err)
	}
}

// admitting counts each route's requests apart, so that watchers cannot keep out writers, nor either a health check.
func (s *server) admitting(route route, isOpen bool) func(*response, *request) error {
	room := semaphore.NewWeighted(s.requests)
	return func(w *response, r *request) error {
		if !isOpen {
			if err := s.authenticate(w, r); err != nil {
				return err
			}
		}
		if !room.TryAcquire(1) {
			return retryLater(w, 0, sqlerr.New(sqlerr.TooManyConnections, "too many requests to %s at once", route.path).
				WithDetail("The server takes %d at a time.", s.requests))
		}
		defer room.Release(1)
		if err := r.parseQuery(route.parameters); err != nil {
			return err
		}
		return route.handle(s, w, r)
	}
}

type status struct {
	Status string `json:"status"`
}

func (*server) health(w *response, _ *request) error { return w.json(status{"ok"}) }

func (s *server) ready(w *response, r *request) error {
	for _, err := range []error{r.interruption(), s.db.Err()} {
		if err != nil {
			return withStatus(http.StatusServiceUnavailable, sqlerr.From(err))
		}
	}
	return w.json(status{"ready"})
}

//go:embed openapi.yaml
var description []byte

func (*server) describe(w *response, _ *request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, err := w.Write(description)
	return err
}

func withSettings(parameters ...string) []string { return slices.Concat(parameters, sessionSettings) }
