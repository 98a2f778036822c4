//go:build unix

package cli

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

func TestServerTracesAndLogsWithoutSecrets(t *testing.T) {
	var mu sync.Mutex
	var received []byte // messages that follow each other read as one
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" || r.Header.Get("Api-Key") != "hunter2,=" {
			t.Errorf("the collector got %s with %v: %v", r.URL, r.Header, err)
		}
		mu.Lock()
		defer mu.Unlock()
		received = append(received, body...)
	}))
	defer collector.Close()
	t.Setenv(otlpHeaders, "api-key = hunter2%2C=, tenant=a")
	server := start(t, "serve", "--data", t.TempDir(), "--pg=127.0.0.1:0", "--http=127.0.0.1:0",
		"--otlp-endpoint", collector.URL, "--trace-ratio=0", "--log-format=json", "--slow-query=1ms")
	address := strings.TrimPrefix(server.await(t, `"http":"[^"]+`), `"http":"`)

	const traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	for _, step := range [][2]string{
		{"SELECT 'untraced'", ""},
		{"SET log_min_duration_statement = 0; CREATE ROLE ann PASSWORD 'hunter2'; SELECT 1 / 0", "00-" + traceID + "-" + parentID + "-01"},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/v1/sql", strings.NewReader(step[0]))
		request.Header.Set("Traceparent", step[1])
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = answer.Body.Close()
	}
	stopped := server.stop(syscall.SIGTERM).expect(t, 0, `"query":"CREATE ROLE ann ***"`, `"trace_id":"`+traceID)
	stopped.expectNo(t, "hunter2")
	for line := range strings.Lines(stopped.stderr) {
		if !json.Valid([]byte(line)) {
			t.Errorf("logged %s", line)
		}
	}

	mu.Lock()
	defer mu.Unlock()
	var traces trace.TracesData
	if err := proto.Unmarshal(received, &traces); err != nil || strings.Contains(string(received), "hunter2") {
		t.Fatalf("the collector got %q: %v", received, err)
	}
	var names []string
	for _, batch := range traces.ResourceSpans {
		for _, span := range batch.ScopeSpans[0].Spans {
			if hex.EncodeToString(span.TraceId) != traceID || span.EndTimeUnixNano < span.StartTimeUnixNano ||
				(hex.EncodeToString(span.ParentSpanId) == parentID) != (span.Kind == trace.Span_SPAN_KIND_SERVER) {
				t.Errorf("the collector got %v", span)
			}
			names = append(names, strings.TrimSpace(span.Name+" "+span.Status.GetMessage()))
		}
	}
	for _, want := range []string{"POST /v1/sql", "CREATE ROLE", "append", "SELECT SQLSTATE 22012"} {
		if !slices.Contains(names, want) {
			t.Errorf("no %q among %q", want, names)
		}
	}
}

func TestBadTelemetryFlagsAreRefused(t *testing.T) {
	t.Setenv(otlpHeaders, "a=b,hunter2")
	db := inDirectory(t.TempDir())
	for flag, want := range map[string]string{
		"--log-format=xml": "text or json", "--log-level=loud": "debug, info", "--slow-query=5": "such as 500ms", "--trace-ratio=NaN": "from 0 to 1",
		"--otlp-endpoint=u:hunter2@localhost:4318": "http:// or https://", "--otlp-endpoint=http://collector.invalid": "header 2",
	} {
		db.run(t, "", "serve", "--pg=127.0.0.1:0", "--http=127.0.0.1:0", flag).expect(t, 1, want).expectNo(t, "hunter2")
	}
}
