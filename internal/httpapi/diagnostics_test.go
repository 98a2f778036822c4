package httpapi

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
)

// scrape returns Millrace's series as Prometheus's parser reads them.
func (c *client) scrape() map[string]float64 {
	c.t.Helper()
	text := c.get("/metrics").has(http.StatusOK, "go_goroutines").body
	if problems := must(promlint.New(strings.NewReader(text)).Lint()); len(problems) > 0 {
		c.t.Errorf("the linter finds %v", problems)
	}
	parser, series := expfmt.NewTextParser(model.LegacyValidation), map[string]float64{}
	for _, family := range must(parser.TextToMetricFamilies(strings.NewReader(text))) {
		for _, sample := range must(expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)) {
			if name, ours := strings.CutPrefix(sample.Metric.String(), "millrace_"); ours {
				series[name] = float64(sample.Value)
			}
		}
	}
	return series
}

func TestMetricsCountWhatHappened(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{BulkRows: 100, MemoryLimit: 64 << 20})
	c.sql("CREATE TABLE t (id int PRIMARY KEY, n int)")
	c.sql("INSERT INTO t SELECT g, g FROM generate_series(1, 1000) g")
	c.sql("UPDATE t SET n = 0 WHERE id <= 10")
	c.sql("SELECT * FROM t LIMIT 7")
	c.post("/v1/sql", "SELECT 1 / 0", asText).has(http.StatusBadRequest)
	c.post("/v1/sql", "SELEC", asText).has(http.StatusBadRequest)
	series := c.scrape()
	for name, want := range map[string]float64{
		`statements_total{door="http", kind="definition"}`:        1,
		`statements_total{door="http", kind="write"}`:             2,
		`statements_total{door="http", kind="query"}`:             2,
		`statement_duration_seconds_count{kind="write"}`:          2,
		`statement_stage_seconds_count{stage="parse"}`:            5,
		`statement_stage_seconds_count{stage="commit"}`:           2,
		`returned_rows_total{door="http"}`:                        7,
		`written_rows_total{outcome="applied"}`:                   1010,
		`written_rows_total{outcome="removed"}`:                   10,
		`errors_total{class="22", door="http"}`:                   1,
		`errors_total{class="42", door="http"}`:                   1,
		`http_requests_total{route="POST /v1/sql", status="400"}`: 2,
		`memory_limit_bytes`:                                      64 << 20,
		`running_statements`:                                      0,
		`shard_failing{shard="0"}`:                                0,
		`ready`:                                                   1,
	} {
		if got, listed := series[name]; !listed || got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	c.sql("CREATE INDEX ON t (n)")
	c.sql("VACUUM t")
	series = c.scrape()
	for _, stage := range strings.Fields("admit build append apply flush checkpoint compaction index") {
		if series[`write_stage_seconds_sum{stage="`+stage+`"}`] <= 0 {
			t.Errorf("%s has taken no time", stage)
		}
	}
	if series[`shard_unflushed_bytes{shard="0"}`] != 0 || series[`shard_files{shard="0"}`] == 0 || series[`connections{door="http"}`] == 0 {
		t.Errorf("after a VACUUM:\n%v", series)
	}

	manual := string(must(os.ReadFile("../../docs/telemetry.md")))
	for _, sample := range must(c.db.Metrics(t.Context())) {
		if !strings.Contains(manual, "`"+strings.TrimPrefix(sample.Name, "millrace_")+"`") {
			t.Fatalf("the manual lacks %s", sample.Name)
		}
	}
	c.db.Crash()
	if ready, listed := c.scrape()["ready"]; !listed || ready != 0 {
		t.Error("a database that has stopped does not say so")
	}
}

func TestMetricsShowSubscriptionsAsTheirTableDoes(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{Streams: streamtest.NewBroker(1)})
	c.sql("CREATE USER ann; CREATE TABLE t (n int)")
	c.sql("CREATE SUBSCRIPTION payroll CONNECTION 'kafka://broker:9092' PUBLICATION events WITH (target = 't')")
	for role, sees := range map[string]bool{"millrace": true, "ann": false} {
		as := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(role+":"))
		for _, a := range []answer{c.get("/metrics", as), c.post("/v1/sql", "TABLE millrace.subscriptions", asText, as)} {
			if strings.Contains(a.has(http.StatusOK).body, "payroll") != sees {
				t.Errorf("%s is shown %.300s", role, a.body)
			}
		}
	}
}

func TestClientsCannotAddSeries(t *testing.T) {
	c := start(t)
	round := func(n int) int {
		c.sql(fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY)", n))
		c.get(fmt.Sprintf("/v1/tables/t%d/row?key=1", n), fmt.Sprint("User-Agent: ", n))
		c.get(fmt.Sprint("/nowhere/", n))
		c.do(fmt.Sprint("METHOD", n), "/v1/sql", "")
		c.scrape()
		return len(c.scrape())
	}
	if first, second := round(1), round(2); first != second {
		t.Errorf("%d series became %d", first, second)
	}
}

func TestProfiles(t *testing.T) {
	c := start(t)
	const gzipped = "\x1f\x8b"
	for _, path := range []string{"heap", "profile?seconds=1"} {
		if a := c.get("/debug/pprof/" + path).has(http.StatusOK); !strings.HasPrefix(a.body, gzipped) {
			t.Errorf("%s gave %.20q", path, a.body)
		}
	}
	c.get("/debug/pprof/goroutine?debug=2").has(http.StatusOK, "TestProfiles")
	c.get("/debug/pprof/cmdline").fails(http.StatusBadRequest, sqlerr.UndefinedObject, "allocs")
	c.get("/debug/pprof/profile?seconds=301").fails(http.StatusBadRequest, sqlerr.InvalidParameterValue, "1 to 300")
	c.get("/debug/pprof/heap?seconds=1").fails(http.StatusBadRequest, sqlerr.InvalidParameterValue, "only for the CPU")
}
