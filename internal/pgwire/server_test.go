package pgwire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const v30, v32 = pgproto3.ProtocolVersion30, pgproto3.ProtocolVersion32

func TestStartup(t *testing.T) {
	s := startServer(t, Options{})
	for _, test := range []struct {
		hello message
		want  []string
	}{
		{startup(v30), []string{"AuthenticationOk; ", "server_version=18", "client_encoding=UTF8", "DateStyle=ISO",
			"integer_datetimes=on", "standard_conforming_strings=on", "TimeZone=UTC", "key of 4 bytes; ready I"}},
		{startup(v32, "database", "millrace"), []string{"key of 32 bytes; ready I"}},
		{startup(v32 + 7), []string{"negotiate 3.2 []; AuthenticationOk", "key of 32 bytes"}},
		{startup(v30, "_pq_.x", "1"), []string{"negotiate 3.0 [_pq_.x]; AuthenticationOk", "key of 4 bytes"}},
		{startup(v30, "TimeZone", "Asia/Tokyo", "options", `-c timezone=UTC --application-name=a\ b`),
			[]string{"TimeZone=Asia/Tokyo", "application_name=a b"}},
		{startup(v30, "timezone", "Nowhere"), []string{"FATAL 22023; closed"}},
		{startup(v30, "options", "-x"), []string{"FATAL 42601; closed"}},
		{startup(v30, "user", "other"), []string{"FATAL 28000; closed"}},
		{startup(v30, "database", "other"), []string{"FATAL 3D000; closed"}},
		{startup(2 << 16), []string{"FATAL 0A000; closed"}},
		{raw("\x00\x00\x00\x09\x00\x03\x00\x00u"), []string{"FATAL 08P01; closed"}},
		{raw("GET / HTTP/1.1\r\n\r\n"), []string{"FATAL 08P01; closed"}},
	} {
		c := s.dial()
		c.send(test.hello)
		got := c.readThrough("ready")
		for _, want := range test.want {
			if !strings.Contains(got, want) {
				t.Errorf("%v was answered with\n%s\nwithout %q", test.hello, got, want)
			}
		}
	}
}

func TestEncryptionIsDeclinedOnce(t *testing.T) {
	s := startServer(t, Options{})
	for want, last := range map[string]message{"AuthenticationOk": startup(v30), "FATAL 0A000": &pgproto3.SSLRequest{}} {
		c := s.dial()
		for _, request := range []message{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
			c.send(request)
			var answer [1]byte
			if _, err := io.ReadFull(c.socket, answer[:]); err != nil || answer[0] != 'N' {
				t.Fatalf("%T was answered with %q, %v", request, answer, err)
			}
		}
		c.expect(want, last)
	}
}

func TestParseOptions(t *testing.T) {
	got, err := parseOptions(` -c A=1  -cb=x=y --c-d=\\\ - -c e= `)
	if want := map[string]string{"a": "1", "b": "x=y", "c_d": `\ -`, "e": ""}; !maps.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for _, bad := range []string{"-c", "-c a", "a=1", "=", "--a"} {
		if _, err := parseOptions(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestLimits(t *testing.T) {
	s := startServer(t, Options{MaxSessions: 1, MaxMessage: 100})
	c := s.connect()
	s.dial().expect("FATAL 53300; closed", startup(v30))

	c.expect("ERROR 54000; ready I", raw("Q\x00\x00\x01\x04")) // refused before it arrives
	c.expect("CREATE TABLE; copy 1", raw(strings.Repeat("x", 256)), query("CREATE TABLE t (id int); COPY t FROM STDIN"))
	c.expect("COPY 1000; ready I", copyData(strings.Repeat("1\n", 1000)), copyDone)
	c.expect("ERROR 0A000; ready I", &pgproto3.FunctionCall{})
	c.expect("ERROR 0A000; ready I", parse("", "SELECT $1", 600), syncUp)
	c.expect("FATAL 08P01; closed", raw("Q\xff\xff\xff\xff"))
	s.connect() // the place is free again

	startServer(t, Options{StartupTimeout: time.Millisecond}).dial().expect("FATAL 08P01; closed")
}

func TestPortalsAreLimited(t *testing.T) {
	c := startServer(t, Options{}).connect()
	c.expect("BEGIN; ready T", query("BEGIN"))
	c.send(parse("s", "RESET ALL"), syncUp)
	c.readThrough("ready")
	for from := 0; from < maxPortals; from += 100 {
		var binds []message
		for i := range 100 {
			binds = append(binds, &pgproto3.Bind{DestinationPortal: strconv.Itoa(from + i), PreparedStatement: "s"})
		}
		c.send(append(binds, syncUp)...)
		if got := c.readThrough("ready"); !strings.HasSuffix(got, "ready T") {
			t.Fatalf("after %d portals: %s", from, got)
		}
	}
	c.expect("ERROR 54000; ready E", &pgproto3.Bind{DestinationPortal: "more", PreparedStatement: "s"}, syncUp)
}

// cancel returns once the server has dealt with the request.
func (s *testServer) cancel(processID uint32, secret []byte) {
	s.dial().expect("closed", &pgproto3.CancelRequest{ProcessID: processID, SecretKey: secret})
}

func TestCancelNeedsTheKeyAndARunningStatement(t *testing.T) {
	s := startServer(t, Options{})
	c, other := s.connect(), s.connect()
	s.cancel(c.key.ProcessID, c.key.SecretKey) // idle, so it must not stop what comes next
	c.expect("CREATE TABLE; copy 1", query("CREATE TABLE t (id int); COPY t FROM STDIN"))
	s.cancel(c.key.ProcessID, other.key.SecretKey)
	s.cancel(c.key.ProcessID, c.key.SecretKey[:4])
	s.cancel(0, c.key.SecretKey)
	c.expect("COPY 1; ready I", copyData("1\n"), copyDone)

	c.expect("copy 1", query("COPY t FROM STDIN"))
	c.send(raw("d\x00\x00\x00\x082\n")) // half a message
	s.cancel(c.key.ProcessID, c.key.SecretKey)
	c.expect("ERROR 57014; ready I")
	c.send(raw("3\n"), copyDone)
	c.expectCount("1")
}

// PostgreSQL differs: it notices the timeout only when more data arrives.
func TestStalledCopyMeetsTheStatementTimeout(t *testing.T) {
	c := startServer(t, Options{}).connect()
	c.expect("CREATE TABLE; ready I", query("CREATE TABLE t (id int)"))
	c.expect("SET; copy 1; ERROR 57014; ready I", query("SET statement_timeout = 300; COPY t FROM STDIN"))
}

// connectWithRows returns a session whose table t is far larger, as a result, than a socket's buffers.
func (s *testServer) connectWithRows() *client {
	c := s.connect()
	c.expect("CREATE TABLE; copy 1", query("CREATE TABLE t (v text); COPY t FROM STDIN"))
	c.expect("COPY 100000; ready I", copyData(strings.Repeat(strings.Repeat("x", 50)+"\n", 100_000)), copyDone)
	return c
}

const hugeQuery = "SELECT v, v, v, v, v, v, v, v, v, v, v, v FROM t"

func TestCancelStopsAQuery(t *testing.T) {
	s := startServer(t, Options{})
	c := s.connectWithRows()
	for _, messages := range [][]message{{query(hugeQuery)}, {parse("", hugeQuery), bind("", ""), execute("", 0), syncUp}} {
		c.send(messages...)
		c.readThrough("row")
		s.cancel(c.key.ProcessID, c.key.SecretKey)
		if got := c.readThrough("ready"); !strings.HasSuffix(got, "ERROR 57014; ready I") {
			t.Fatalf("the answer ends with %s", got[len(got)-40:])
		}
	}
}

func TestCancelStopsACopyTo(t *testing.T) {
	s := startServer(t, Options{})
	c := s.connectWithRows()
	c.send(query("COPY (" + hugeQuery + ") TO STDOUT"))
	c.readThrough("data")
	s.cancel(c.key.ProcessID, c.key.SecretKey)
	if got := c.readThrough("ready"); !strings.HasSuffix(got, `\n"; ERROR 57014; ready I`) {
		t.Fatalf("the answer ends with %s", got[len(got)-40:])
	}
}

func TestShutdownTellsEveryClient(t *testing.T) {
	s := startServer(t, Options{})
	deaf, idle, inTransaction, copying := s.connectWithRows(), s.connect(), s.connect(), s.connect()
	deaf.send(query(hugeQuery))
	deaf.readThrough("row")
	inTransaction.expect("BEGIN; ready T", query("BEGIN"))
	copying.expect("copy 1", query("COPY t FROM STDIN"))
	s.stop()
	for _, c := range []*client{idle, inTransaction, copying} {
		c.expect("FATAL 57P01; closed")
	}
}

func TestLostClientCommitsNothing(t *testing.T) {
	s := startServer(t, Options{})
	stays := s.connect()
	stays.expect("CREATE TABLE; ready I", query("CREATE TABLE t (id int)"))
	for _, unfinished := range [][]message{
		{query("BEGIN; INSERT INTO t VALUES (1)")},
		{parse("", "INSERT INTO t VALUES (1)"), bind("", ""), execute("", 0), flush},
		{query("COPY t FROM STDIN"), copyData("1\n")},
		{query("COPY t FROM STDIN"), raw("d\x00\x00\x00\x081\n")},
		{query("COPY t FROM STDIN"), copyData("1\n"), query("SELECT 1")},
	} {
		c := s.connect()
		c.send(unfinished...)
		must(t, c.socket.(*net.TCPConn).CloseWrite())
		c.readThrough("closed")
		stays.expectCount("0")
	}
}

// spyListener counts its connections' writes, and makes their next read panic on request.
type spyListener struct {
	net.Listener
	writes atomic.Int32
	panics atomic.Bool
}

type spyConn struct {
	net.Conn
	spy *spyListener
}

func (l *spyListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return spyConn{socket, l}, err
}

func (c spyConn) Write(p []byte) (int, error) {
	c.spy.writes.Add(1)
	return c.Conn.Write(p)
}

func (c spyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.spy.panics.Swap(false) {
		panic("a bug")
	}
	return n, err
}

func TestSmallAnswersTakeOneWrite(t *testing.T) {
	spy := &spyListener{Listener: listen(t)}
	c := startServerOn(t, spy, Options{}).connect()
	c.expect("columns a:23; row '1'; SELECT 1; ready I", query("SELECT 1 AS a"))
	c.expect(bound+"row '1'; SELECT 1; BindComplete; row '1'; SELECT 1; ready I",
		parse("", "SELECT 1"), bind("", ""), execute("", 0), bind("", ""), execute("", 0), syncUp)
	if writes := spy.writes.Load(); writes != 3 {
		t.Fatalf("start-up, a query and a pipeline took %d writes", writes)
	}
}

func TestPanicEndsOneConnection(t *testing.T) {
	spy := &spyListener{Listener: listen(t)}
	s := startServerOn(t, spy, Options{})
	c, other := s.connect(), s.connect()
	spy.panics.Store(true)
	c.expect("FATAL XX000; closed", syncUp)
	other.expect("ready I", syncUp)
}

func TestMangledMessagesNeverMeetABug(t *testing.T) {
	s := startServer(t, Options{})
	s.connect().expect("CREATE TABLE; ready I", query("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)"))
	samples := []message{
		parse("", "SELECT * FROM t WHERE id = $1", 23), parse("s", "COPY t FROM STDIN"), bind("", "", "1"), bind("p", "s"),
		withFormats(bind("", "", "\x00\x00\x00\x01"), []int16{1}, []int16{1, 0}), describe('S', ""), describe('P', "p"),
		execute("", 1), execute("p", 0), closeObject('P', ""), syncUp, syncUp, flush, query("BEGIN"), query("ROLLBACK"),
		copyData("1\t2020-01-01\n"), copyDone, &pgproto3.CopyFail{Message: "no"},
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stream bytes.Buffer
		for range 60 {
			packet, err := samples[random.IntN(len(samples))].Encode(nil)
			must(t, err)
			if at := 5 + random.IntN(4*len(packet)); at < len(packet) {
				packet[at] = byte(random.Uint32())
				packet = packet[:max(at, len(packet)-random.IntN(2)*random.IntN(8))]
				binary.BigEndian.PutUint32(packet[1:], uint32(len(packet)-1))
			}
			stream.Write(packet)
		}
		c := s.connect()
		c.send(raw(stream.String()), &pgproto3.Terminate{})
		if got := c.readThrough("closed"); strings.Contains(got, "XX000") {
			t.Fatalf("seed %d: %s", seed, got)
		}
		must(t, c.socket.Close())
	}
}

func TestServeFailsWithItsListener(t *testing.T) {
	listener := listen(t)
	must(t, listener.Close())
	if err := Serve(t.Context(), listener, nil, Options{}); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("got %v", err)
	}
}
