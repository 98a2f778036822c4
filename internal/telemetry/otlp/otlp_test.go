package otlp

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/telemetry"
)

// startWith gives an exporter a collector that answers each request with the status that it is told.
func startWith(t *testing.T, status func(request int64) int) *Exporter {
	var requests atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil || r.URL.Path != "/otlp/v1/traces" {
			t.Errorf("a request for %s: %v", r.URL, err)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status(requests.Add(1)))
	}))
	t.Cleanup(collector.Close)
	endpoint, _ := url.Parse(collector.URL + "/otlp?key=hunter2")
	return Start(Config{Endpoint: endpoint})
}

func TestOnlyPassingFailuresAreTriedAgain(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	for first, sent := range map[int]int64{http.StatusServiceUnavailable: 1, http.StatusBadRequest: 0, http.StatusTemporaryRedirect: 0} {
		e := startWith(t, func(request int64) int {
			if request == 1 {
				return first
			}
			return http.StatusOK
		})
		e.Export(&telemetry.Span{Attributes: []slog.Attr{slog.String("text", "\xff")}})
		if _ = e.Close(); e.sent.Load() != sent || e.dropped.Load() != 1-sent {
			t.Errorf("after a %d, %d were sent and %d dropped", first, e.sent.Load(), e.dropped.Load())
		}
	}
	if text := log.String(); !strings.Contains(text, "answered 400") || strings.Contains(text, "hunter2") {
		t.Errorf("the log is:\n%s", text)
	}
}

func TestAStalledCollectorHoldsNobodyUp(t *testing.T) {
	resumed := make(chan struct{})
	e := startWith(t, func(int64) int {
		<-resumed
		return http.StatusOK
	})
	const spans = 2 * queueSpans
	for range spans {
		e.Export(new(telemetry.Span))
	}
	if dropped := e.dropped.Load(); dropped < queueSpans-batchSpans || dropped > queueSpans {
		t.Errorf("%d of %d were dropped", dropped, spans)
	}
	close(resumed)
	_ = e.Close()
}
