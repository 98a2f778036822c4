package pgwire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait, so that a missing answer fails its test.
const patience = 20 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testServer serves a new database on a port of its own until the test ends.
type testServer struct {
	t       testing.TB
	address string
	stop    func()
}

func startServer(t testing.TB, opts Options) *testServer {
	return startServerOn(t, listen(t), opts)
}

func listen(t testing.TB) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

func startServerOn(t testing.TB, listener net.Listener, opts Options) *testServer {
	db, err := engine.Open(t.TempDir(), engine.Options{})
	must(t, err)
	return serveDatabase(t, listener, db, opts)
}

func serveDatabase(t testing.TB, listener net.Listener, db *engine.DB, opts Options) *testServer {
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- Serve(ctx, listener, db, opts) }()
	s := &testServer{t, listener.Addr().String(), sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
		must(t, db.Close())
	})}
	t.Cleanup(s.stop)
	return s
}

func (s *testServer) url() string { return "postgres://millrace@" + s.address + "/millrace" }

func (s *testServer) pgx(query string) *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.url()+"?"+query)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// dial connects and sends nothing.
func (s *testServer) dial() *client {
	socket, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.address)
	must(s.t, err)
	return newClient(s.t, socket)
}

// connect opens a session.
func (s *testServer) connect() *client {
	s.t.Helper()
	c := s.dial()
	c.send(startup(pgproto3.ProtocolVersion32))
	if answer := c.readThrough("ready"); !strings.HasSuffix(answer, "ready I") {
		s.t.Fatalf("the server answered %s", answer)
	}
	return c
}

func startup(version uint32, pairs ...string) *pgproto3.StartupMessage {
	parameters := map[string]string{"user": "millrace"}
	for i := 0; i < len(pairs); i += 2 {
		parameters[pairs[i]] = pairs[i+1]
	}
	return &pgproto3.StartupMessage{ProtocolVersion: version, Parameters: parameters}
}

// A client speaks in single messages, and renders the answers as short text.
type client struct {
	t        testing.TB
	socket   net.Conn
	frontend *pgproto3.Frontend
	key      pgproto3.BackendKeyData
}

func newClient(t testing.TB, socket net.Conn) *client {
	t.Cleanup(func() { _ = socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(patience)))
	return &client{t: t, socket: socket, frontend: pgproto3.NewFrontend(socket, socket)}
}

type message interface {
	Encode(dst []byte) ([]byte, error)
}

// raw is bytes sent as they are.
type raw string

func (r raw) Encode(dst []byte) ([]byte, error) { return append(dst, r...), nil }

func (c *client) send(messages ...message) {
	c.t.Helper()
	var packet []byte
	var err error
	for _, m := range messages {
		packet, err = m.Encode(packet)
		must(c.t, err)
	}
	_, err = c.socket.Write(packet)
	must(c.t, err)
}

// expect sends the messages, and reads as many answers as want lists.
func (c *client) expect(want string, messages ...message) {
	c.t.Helper()
	if len(messages) > 0 {
		c.send(messages...)
	}
	var got []string
	for range strings.Split(want, "; ") {
		if got = append(got, c.read()); !strings.HasPrefix(want+"; ", strings.Join(got, "; ")+"; ") {
			c.t.Fatalf("\n got %s\nwant %s", strings.Join(got, "; "), want)
		}
	}
}

// readThrough reads answers up to one with the given prefix, or to the end of the connection.
func (c *client) readThrough(prefix string) string {
	var got []string
	for {
		answer := c.read()
		if got = append(got, answer); strings.HasPrefix(answer, prefix) || answer == "closed" {
			return strings.Join(got, "; ")
		}
	}
}

func (c *client) read() string {
	c.t.Helper()
	received, err := c.frontend.Receive()
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		c.t.Fatal("the server does not answer")
	} else if err != nil {
		return "closed"
	}
	switch m := received.(type) {
	case *pgproto3.BackendKeyData:
		c.key = *m
		return fmt.Sprintf("key of %d bytes", len(m.SecretKey))
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("negotiate %d.%d %v", m.NewestMinorProtocol>>16, m.NewestMinorProtocol&0xFFFF, m.UnrecognizedOptions)
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("parameters ", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		text := "columns"
		for _, f := range m.Fields {
			text += fmt.Sprintf(" %s:%d", f.Name, f.DataTypeOID) + strings.Repeat("b", int(f.Format))
		}
		return text
	case *pgproto3.DataRow:
		text := "row"
		for _, value := range m.Values {
			if value == nil {
				text += " NULL"
			} else {
				text += " " + strings.ReplaceAll(fmt.Sprintf("%q", value), `"`, "'")
			}
		}
		return text
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.CopyInResponse:
		return fmt.Sprint("copy ", len(m.ColumnFormatCodes))
	case *pgproto3.CopyOutResponse:
		return fmt.Sprint("copy out ", m.ColumnFormatCodes)
	case *pgproto3.CopyData:
		return fmt.Sprintf("data %q", m.Data)
	case *pgproto3.ErrorResponse:
		return strings.TrimSuffix(fmt.Sprintf("%s %s at %d", m.Severity, m.Code, m.Position), " at 0")
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", received), "*pgproto3.")
}

var (
	syncUp   = &pgproto3.Sync{}
	flush    = &pgproto3.Flush{}
	copyDone = &pgproto3.CopyDone{}
)

func query(sql string) message     { return &pgproto3.Query{String: sql} }
func copyData(data string) message { return &pgproto3.CopyData{Data: []byte(data)} }

func parse(name, sql string, oids ...uint32) message {
	return &pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: oids}
}

func bind(portal, statement string, values ...string) *pgproto3.Bind {
	m := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, value := range values {
		m.Parameters = append(m.Parameters, []byte(value))
	}
	return m
}

func withFormats(m *pgproto3.Bind, parameters, results []int16) message {
	m.ParameterFormatCodes, m.ResultFormatCodes = parameters, results
	return m
}

func describe(object byte, name string) message {
	return &pgproto3.Describe{ObjectType: object, Name: name}
}

func closeObject(object byte, name string) message {
	return &pgproto3.Close{ObjectType: object, Name: name}
}

func execute(portal string, rows uint32) message {
	return &pgproto3.Execute{Portal: portal, MaxRows: rows}
}
