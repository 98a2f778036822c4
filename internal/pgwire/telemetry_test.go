package pgwire

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/telemetry/otlp"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestTerminateClosesAnIdleConnection(t *testing.T) {
	s := startServer(t, Options{})
	admin, idle := s.pgx(""), s.pgx("application_name=idler")
	_, err := idle.Exec(t.Context(), "BEGIN")
	must(t, err)
	var ended bool
	must(t, admin.QueryRow(t.Context(), `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE application_name = 'idler' AND state = 'idle in transaction' AND client_addr = '127.0.0.1'`).Scan(&ended))
	if _, err = idle.Exec(t.Context(), "SELECT 1"); !ended || err == nil || !idle.IsClosed() {
		t.Errorf("terminated: %t; then the connection gave %v", ended, err)
	}
}

// BenchmarkTelemetry gives how many percent longer a statement takes than on a server without a Recorder. The servers take
// turns, and each figure is the median over many short rounds. The control is a second server without one.
// Their disks are memory, as a sync would hide the cost.
func BenchmarkTelemetry(b *testing.B) {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer collector.Close()
	endpoint, _ := url.Parse(collector.URL)
	exporter := otlp.Start(otlp.Config{Endpoint: endpoint})
	defer exporter.Close()

	names := []string{"off", "control", "default", "traced"}
	var servers []*testServer
	for _, options := range []telemetry.Options{{Off: true}, {Off: true}, {}, {Export: exporter.Export, TraceRatio: 0.01, SlowQuery: time.Minute}} {
		db, err := engine.Open("/db", engine.Options{FS: faultfs.New(1), Telemetry: options})
		must(b, err)
		s := serveDatabase(b, listen(b), db, Options{})
		_, err = s.pgx("").Exec(b.Context(), `CREATE TABLE t (id bigint PRIMARY KEY, city int, cents int); CREATE TABLE more (id bigint PRIMARY KEY);
			INSERT INTO t SELECT g, g % 100, g * 7 % 1000 FROM generate_series(1, 1000000) g`)
		must(b, err)
		servers = append(servers, s)
	}
	for _, work := range []struct {
		name, sql string
		perRound  int
	}{
		{"look-up", "SELECT cents FROM t WHERE id = $1", 100},
		{"insert", "INSERT INTO more VALUES ($1)", 100},
		{"scan", "SELECT city, sum(cents) FROM t WHERE cents <> $1::bigint % 1000 GROUP BY 1", 4},
	} {
		b.Run(work.name, func(b *testing.B) {
			figures := make([][]float64, len(servers))
			for first := 1; b.Loop(); first += work.perRound + 1 {
				took := timeInTurns(b, servers, work.sql, first, work.perRound)
				figures[0] = append(figures[0], took[0])
				for i := 1; i < len(took); i++ {
					figures[i] = append(figures[i], 100*(took[i]/took[0]-1))
				}
			}
			for i, all := range figures {
				slices.Sort(all)
				unit := "%-" + names[i]
				if i == 0 {
					unit = "ns/op"
				}
				b.ReportMetric(all[len(all)/2], unit)
			}
		})
	}
}

// timeInTurns returns each server's nanoseconds for a statement. Its connections are new, so that no server is lucky throughout.
func timeInTurns(b *testing.B, servers []*testServer, sql string, firstKey, times int) []float64 {
	conns, took := make([]*pgx.Conn, len(servers)), make([]float64, len(servers))
	for _, i := range rand.Perm(len(servers)) {
		conns[i] = servers[i].pgx("")
		defer conns[i].Close(context.Background())
	}
	for n := range times + 1 {
		for _, i := range rand.Perm(len(servers)) {
			began := time.Now()
			_, err := conns[i].Exec(b.Context(), sql, firstKey+n)
			if n > 0 { // the first prepares it
				took[i] += float64(time.Since(began)) / float64(times)
			}
			must(b, err)
		}
	}
	return took
}
