//go:build unix

package cli

import (
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestSIGTERMStopsABusyServerCleanly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := startServer(t, dir)
	server.database().query(t, "CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	// begin sends a script, and reads only as far as its first answer.
	begin := func(sql string) *pgconn.PgConn {
		conn, err := pgconn.Connect(t.Context(), server.url)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Conn().Close() })
		conn.Frontend().Send(&pgproto3.Query{String: sql})
		if err = conn.Frontend().Flush(); err == nil {
			_, err = conn.ReceiveMessage(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		return conn
	}
	told := map[string]*pgconn.PgConn{
		"an idle client": begin("SELECT 1"),
		"a transaction":  begin("BEGIN; INSERT INTO t VALUES (2)"),
		"a COPY":         begin("COPY t FROM STDIN"),
		"a long query":   begin("SELECT repeat('x', 1000000); SELECT pg_sleep(1000)"),
	}
	begin("SELECT generate_series(1, 1000000000)") // whose rows nobody takes
	silent, err := net.Dial("tcp", server.http)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	watch, err := http.Get("http://" + server.http + "/v1/watch?sql=TABLE+t")
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Body.Close()

	_ = server.Process.Signal(syscall.SIGTERM)
	for who, conn := range told {
		var err error
		for err == nil {
			_, err = conn.ReceiveMessage(t.Context())
		}
		if !strings.Contains(err.Error(), "57P01") {
			t.Errorf("%s was told %v", who, err)
		}
	}
	if events, _ := io.ReadAll(watch.Body); !strings.Contains(string(events), "57P01") {
		t.Errorf("a watch was told %s", events)
	}
	server.stop(syscall.Signal(0)).expect(t, 0, "stopping", "stopped").expectNo(t, "ERROR")
	inDirectory(dir).expectRows(t, "SELECT (SELECT count(*) FROM t), sum(rows) FROM millrace.segments", "1,1")
}
