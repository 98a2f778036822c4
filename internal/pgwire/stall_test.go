package pgwire

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestAStalledClientLosesItsSession(t *testing.T) {
	const endless = "SELECT repeat('x', 1000) FROM generate_series(1, 1000000000)"
	copyIn := &pgproto3.Query{String: "COPY t FROM STDIN"}
	for name, c := range map[string]struct {
		messages []message
		told     bool // a client that has stopped reading cannot be
	}{
		"reading rows":        {messages: []message{&pgproto3.Query{String: endless}}},
		"reading a portal":    {messages: []message{&pgproto3.Parse{Query: endless}, &pgproto3.Bind{}, &pgproto3.Execute{}, syncUp}},
		"reading a COPY":      {messages: []message{&pgproto3.Query{String: "COPY (" + endless + ") TO STDOUT"}}},
		"between COPY's data": {[]message{copyIn, &pgproto3.CopyData{Data: []byte("1\n")}}, true},
		"within COPY's data":  {[]message{copyIn, raw("d\x00\x00\x00\x101\n")}, true},
		"within a message":    {[]message{&pgproto3.Query{String: "BEGIN; INSERT INTO t VALUES (1)"}, raw("Q\x00\x00\x00\x10SEL")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startServer(t, Options{})
			observer, stalled := s.pgx(""), s.connect()
			stalled.expect("CREATE TABLE; SET; ready I", &pgproto3.Query{String: "CREATE TABLE t (n int); SET millrace.stall_timeout = 50"})
			stalled.send(c.messages...)
			for deadline, left := time.Now().Add(patience), 1; left > 0; time.Sleep(10 * time.Millisecond) {
				must(t, observer.QueryRow(t.Context(), "SELECT count(*) - 1 + (SELECT count(*) FROM t) FROM pg_stat_activity").Scan(&left))
				if time.Now().After(deadline) {
					t.Fatal("the session or its row is still there")
				}
			}
			if c.told {
				if answer := stalled.readThrough("closed"); !strings.Contains(answer, "08006") {
					t.Fatalf("the client was told %s", answer)
				}
			}
		})
	}
}

func TestOnlyWaitingWithinAStatementIsAStall(t *testing.T) {
	c := startServer(t, Options{}).connect()
	c.expect("SET; BEGIN; ready T", &pgproto3.Query{String: "SET millrace.stall_timeout = 200; BEGIN"})
	time.Sleep(300 * time.Millisecond)
	c.send(&pgproto3.Query{String: "SELECT pg_sleep(0.3)"})
	if answer := c.readThrough("ready"); !strings.HasSuffix(answer, "SELECT 1; ready T") {
		t.Fatalf("the server answered %s", answer)
	}
}
