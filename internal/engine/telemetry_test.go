package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A spanSink collects the spans of all nodes.
type spanSink struct {
	mu    sync.Mutex
	spans []*telemetry.Span
}

func (s *spanSink) add(span *telemetry.Span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spans = append(s.spans, span)
}

// paths names each span of a trace after its ancestors. Those of other nodes have an @.
func (s *spanSink) paths(trace string) (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byID := map[[8]byte]*telemetry.Span{}
	for _, span := range s.spans {
		if span.TraceID() == trace {
			byID[span.ID] = span
		}
	}
	for _, span := range byID {
		var path string
		for ; span != nil; span = byID[span.Parent] {
			if path = "/" + span.Name + path; span.Kind == telemetry.Server && byID[span.Parent] != nil {
				path = "/@" + path[1:]
			}
		}
		paths = append(paths, path)
	}
	return paths
}

func TestATraceFollowsAStatementAcrossNodes(t *testing.T) {
	sink := new(spanSink)
	cluster, _ := startCluster(t, 0, engine.Options{Telemetry: telemetry.Options{Export: sink.add}})
	cluster.Config.Replicas = 1 // so that no node has all the rows
	nodes := cluster.Start(2)
	c := connect(t, nodes[0])
	c.play("CREATE TABLE t (id int PRIMARY KEY)")
	c.firstRows("SELECT 1 FROM millrace.nodes HAVING max(shards) = 4")
	for n, test := range []struct{ sql, want string }{
		{"INSERT INTO t SELECT generate_series(1, 100)", "/INSERT/parse /INSERT/plan /INSERT/wait /INSERT/commit /INSERT/append /INSERT/outcome/@outcome"},
		{"SELECT sum(id) FROM t", "/SELECT/execute /SELECT/run/@run"},
	} {
		trace := fmt.Sprintf("%032x", n+1)
		if _, err := c.run(t.Context(), test.sql+" /*traceparent='00-"+trace+"-00f067aa0ba902b7-01'*/"); err != nil {
			t.Fatal(err)
		}
		for want := range strings.FieldsSeq(test.want) {
			if paths := sink.paths(trace); !slices.Contains(paths, want) {
				t.Errorf("%s has no %s among %v", test.sql, want, paths)
			}
		}
	}

	shards := map[string]bool{}
	for _, sample := range metricsOf(t, nodes) {
		if sample.Name == "millrace_shard_lag_records" {
			shards[sample.Labels["shard"]] = true
		}
	}
	if len(shards) != 8 {
		t.Errorf("the nodes report the lag of %v", shards)
	}
}

func TestSlowStatementsAreLogged(t *testing.T) {
	var log strings.Builder
	db := open(t, t.TempDir(), engine.Options{Telemetry: telemetry.Options{SlowQuery: time.Hour, Log: slog.New(slog.NewJSONHandler(&log, nil))}})
	c := connect(t, db)
	c.play(`
		CREATE ROLE ann LOGIN
		SHOW log_min_duration_statement => 1h
		SET log_min_duration_statement = 0
		SELECT * FROM generate_series(1, 3) ORDER BY 1 DESC LIMIT 1 => 3
		ALTER ROLE ann PASSWORD 'hunter2' VALID UNTIL 'soon' => 0A000
		ALTER ROLE nobody PASSWORD 'hunter2' => 42704
		ALTER ROLE ann PASSWORD NULL`)
	connectAs(t, db, "ann", engine.Client{}).play("SET log_min_duration_statement = -1 => 42501")
	var got []string
	for line := range strings.Lines(log.String()) {
		var entry struct {
			Msg, Role, Query, SQLState string
			Rows                       int
			Duration                   float64 `json:"duration_ms"`
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Msg != "slow query" || entry.Role != engine.Name || entry.Duration <= 0 {
			t.Errorf("%s: %v", line, err)
		}
		got = append(got, fmt.Sprint(entry.Query, "|", entry.Rows, "|", entry.SQLState))
	}
	want := []string{"SELECT * FROM generate_series(1, 3) ORDER BY 1 DESC LIMIT 1|1|", "ALTER ROLE nobody ***|0|42704", "ALTER ROLE ann ***|0|"}
	if !slices.Equal(got, want) {
		t.Errorf("logged %q, want %q", got, want)
	}
}

// An eagerBroker says that its one partition ends five messages later than it does.
type eagerBroker struct{ *streamtest.Broker }

type eagerReader struct{ stream.Reader }

func (b eagerBroker) Read(ctx context.Context, source stream.Source, from stream.Position) (stream.Reader, error) {
	reader, err := b.Broker.Read(ctx, source, from)
	return eagerReader{reader}, err
}

func (r eagerReader) Ends() stream.Offsets { return stream.Offsets{0: r.Reader.Ends()[0] + 5} }

func TestOneNodeReportsASubscription(t *testing.T) {
	b := streamtest.NewBroker(1)
	b.Produce(0, `{"n":1}`, `{"n":2}`, `{"n":"three"}`)
	_, nodes := startCluster(t, 2, engine.Options{Streams: eagerBroker{b}})
	connect(t, nodes[0]).play("CREATE TABLE t (n int); " + subscribe + ")")
	want := []string{"lag_messages feed  5", "messages_total feed applied 2", "messages_total feed rejected 1", "state feed running 1"}
	eventually(t, fmt.Sprint("the metrics are ", want), func() bool {
		var got []string
		for _, s := range metricsOf(t, nodes) {
			if name, ok := strings.CutPrefix(s.Name, "millrace_subscription_"); ok && s.Value != 0 {
				got = append(got, fmt.Sprintf("%s %s %s %v", name, s.Labels["subscription"], s.Labels["outcome"]+s.Labels["state"], s.Value))
			}
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), want)
	})
}

func metricsOf(t *testing.T, nodes []*engine.DB) (all telemetry.Report) {
	for _, db := range nodes {
		report, err := db.Metrics(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, report...)
	}
	return all
}
