// Package accesstest_test holds every door to the same rules, on a server that has passwords and TLS.
package accesstest_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/httpapi"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/pgwire"
	"github.com/millrace-db/millrace/internal/tlstest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const (
	admin  = "millrace"
	denied = "42501"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // logins fail here on purpose
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func passwordOf(role string) string { return role + "-sesame" }

type server struct {
	t           *testing.T
	db          *engine.DB
	pg, web     string // addresses
	certificate string
	files       string
	client      *http.Client
	ahead       atomic.Int64 // how far the database's clock is
	admin       *pgconn.PgConn
}

// start serves a database whose administrator has a password. A disguise may wrap the listeners.
func start(t *testing.T, disguises ...func(net.Listener) net.Listener) *server {
	s := &server{t: t, files: t.TempDir()}
	root := must(os.OpenRoot(s.files))
	t.Cleanup(func() { root.Close() })
	s.db = must(engine.Open("/db", engine.Options{
		FS: faultfs.New(1), Files: ingest.Access{Root: root},
		Clock: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) },
	}))
	t.Cleanup(s.db.Crash)
	if err := s.db.SetPassword(t.Context(), passwordOf(admin)); err != nil {
		t.Fatal(err)
	}
	var key string
	s.certificate, key = tlstest.Write(t, t.TempDir())
	pair, roots := must(tls.LoadX509KeyPair(s.certificate, key)), x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}

	pg, web := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	s.pg, s.web = pg.Addr().String(), web.Addr().String()
	for _, disguise := range disguises {
		pg, web = disguise(pg), disguise(web)
	}
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = pgwire.Serve(ctx, pg, s.db, pgwire.Options{TLS: config}) })
	serving.Go(func() { _ = httpapi.Serve(ctx, tls.NewListener(web, config), s.db) })
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		stop()
		serving.Wait()
	})
	s.admin = s.connect(admin)
	return s
}

func (s *server) url(role, password string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/millrace?sslmode=verify-full&sslrootcert=%s", role, password, s.pg, s.certificate)
}

func (s *server) connect(role string) *pgconn.PgConn {
	conn := must(pgconn.Connect(s.t.Context(), s.url(role, passwordOf(role))))
	s.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// logIn returns the SQLSTATE, or "".
func (s *server) logIn(url string) string {
	conn, err := pgconn.Connect(s.t.Context(), url)
	if err == nil {
		conn.Close(s.t.Context())
	}
	return stateOf(err)
}

// run runs a script as the administrator.
func (s *server) run(sql string) string {
	s.t.Helper()
	rows, err := query(s.admin, sql)
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (s *server) addRoles(roles ...string) {
	for _, role := range roles {
		s.run(fmt.Sprintf("CREATE USER %s PASSWORD '%s'", role, passwordOf(role)))
	}
}

// query returns the last statement's rows as "a|b; c|d".
func query(conn *pgconn.PgConn, sql string) (string, error) {
	results, err := conn.Exec(context.Background(), sql).ReadAll()
	if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, string(cell))
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return strings.Join(rows, "; "), nil
}

// expect wants rows, or an SQLSTATE.
func expect(t *testing.T, conn *pgconn.PgConn, sql, want string) {
	t.Helper()
	if rows, err := query(conn, sql); cmp.Or(stateOf(err), rows) != want {
		t.Errorf("%s gave %q (%v), want %q", sql, rows, err, want)
	}
}

func stateOf(err error) string {
	if err == nil {
		return ""
	}
	if stated, ok := errors.AsType[*pgconn.PgError](err); ok {
		return stated.Code
	}
	if stated, ok := errors.AsType[*millrace.Error](err); ok {
		return stated.Code
	}
	return err.Error()
}

func basic(role, password string) string {
	r := &http.Request{Header: http.Header{}}
	r.SetBasicAuth(role, password)
	return r.Header.Get("Authorization")
}

func as(role string) string { return basic(role, passwordOf(role)) }

// open sends a request such as "GET /v1/health", with headers as name and value. The caller closes the body.
func (s *server) open(credentials, request, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(s.t.Context(), method, "https://"+s.web+path, strings.NewReader(body)))
	r.Header.Set("Content-Type", "text/csv")
	r.Header.Set("Authorization", credentials)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := s.client.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

type answer struct {
	status int
	body   string
	Error  struct{ SQLState string }
	Token  string
}

func (s *server) send(credentials, request, body string, headers ...string) (a answer) {
	response := s.open(credentials, request, body, headers...)
	defer response.Body.Close()
	if a.status = response.StatusCode; a.status != http.StatusOK || !strings.Contains(request, "/watch") { // which has no end
		a.body = string(must(io.ReadAll(response.Body)))
	} else {
		a.body = strings.TrimPrefix(firstLineWith(response.Body, "data: "), "data: ")
	}
	_ = json.Unmarshal([]byte(a.body), &a) // not all are JSON
	return a
}

func (s *server) bearer(role string) string {
	return "Bearer " + s.send(as(role), "POST /v1/tokens", "").Token
}
