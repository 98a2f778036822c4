// Package otlp sends spans to an OpenTelemetry collector, as protocol buffers over HTTP.
//
// A collector that is slow or away never holds up a statement: spans wait in a queue of fixed size, and those that
// find it full, or cannot be delivered, are counted and dropped.
package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/telemetry"
)

const (
	queueSpans = 8192
	batchSpans = 512
	// batchDelay is the longest that a span waits for others.
	batchDelay = time.Second

	requestTimeout = 10 * time.Second
	tries          = 4
	firstPause     = 250 * time.Millisecond // between tries; it doubles
	// closeTimeout is for the last spans.
	closeTimeout = 2 * time.Second
)

// A Config says where spans go, and who sends them.
type Config struct {
	// Endpoint is the collector's URL. /v1/traces is added to it, unless it ends in that.
	Endpoint *url.URL
	Header   http.Header
	Resource []slog.Attr
}

// An Exporter is safe for concurrent use, and must be closed.
type Exporter struct {
	config Config
	client http.Client

	queue         chan *telemetry.Span
	sent, dropped atomic.Int64
	failing       bool // the last batch was not delivered

	closing chan struct{}
	abandon context.CancelFunc
	running sync.WaitGroup
}

// Start connects to nothing until there is a span to send.
func Start(config Config) *Exporter {
	if !strings.HasSuffix(config.Endpoint.Path, "/v1/traces") {
		config.Endpoint = config.Endpoint.JoinPath("v1", "traces")
	}
	ctx, abandon := context.WithCancel(context.Background())
	e := &Exporter{config: config, queue: make(chan *telemetry.Span, queueSpans), closing: make(chan struct{}), abandon: abandon}
	// A redirect would take the headers, which hold keys, to another host.
	e.client = http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	e.running.Go(func() { e.run(ctx) })
	return e
}

// Export never blocks.
func (e *Exporter) Export(span *telemetry.Span) {
	select {
	case e.queue <- span:
	default:
		e.dropped.Add(1)
	}
}

// Report adds the exporter's own metrics.
func (e *Exporter) Report(report *telemetry.Report) {
	const help = "Spans that were sent to the collector, or dropped."
	report.Add("spans_total", help, float64(e.sent.Load()), "outcome", "sent")
	report.Add("spans_total", help, float64(e.dropped.Load()), "outcome", "dropped")
}

// Close sends what is queued, if the collector takes it soon.
func (e *Exporter) Close() error {
	defer e.abandon()
	defer time.AfterFunc(closeTimeout, e.abandon).Stop()
	close(e.closing)
	e.running.Wait()
	e.client.CloseIdleConnections()
	return nil
}

// run looks at the queue by the clock rather than waiting on it, so that ending a span wakes nobody.
func (e *Exporter) run(ctx context.Context) {
	ticks := time.Tick(batchDelay / 10)
	for last, closing := time.Now(), false; !closing; {
		select {
		case <-ticks:
		case <-e.closing:
			closing = true
		}
		for ctx.Err() == nil && len(e.queue) > 0 && (closing || len(e.queue) >= batchSpans || time.Since(last) >= batchDelay) {
			batch := make([]*telemetry.Span, min(len(e.queue), batchSpans))
			for i := range batch {
				batch[i] = <-e.queue
			}
			e.account(len(batch), e.deliver(ctx, batch))
			last = time.Now()
		}
	}
}

// account logs only the start and the end of an outage.
func (e *Exporter) account(spans int, err error) {
	if err == nil {
		e.sent.Add(int64(spans))
	} else {
		e.dropped.Add(int64(spans))
	}
	if err != nil && !e.failing {
		slog.Warn("traces cannot be sent, and are dropped", "collector", e.config.Endpoint.Host, "cause", err)
	} else if err == nil && e.failing {
		slog.Info("traces are being sent again", "collector", e.config.Endpoint.Host)
	}
	e.failing = err != nil
}

func (e *Exporter) deliver(ctx context.Context, batch []*telemetry.Span) error {
	body, err := encode(e.config.Resource, batch)
	if err != nil {
		return err
	}
	for try := range tries {
		var passing bool
		if passing, err = e.post(ctx, body); !passing || try == tries-1 {
			break
		}
		select {
		case <-time.After(firstPause << try):
		case <-ctx.Done():
			return err
		}
	}
	return err
}

var passingStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// post returns errors that quote neither the URL nor the answer, since either may hold a key.
func (e *Exporter) post(ctx context.Context, body []byte) (passing bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.config.Endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return false, withoutURL(err)
	}
	if e.config.Header != nil {
		request.Header = e.config.Header.Clone()
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := e.client.Do(request)
	if err != nil {
		return true, withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // only so that the connection is used again
	if status := response.StatusCode; status/100 != 2 {
		return slices.Contains(passingStatuses, status), fmt.Errorf("the collector answered %d %s", status, http.StatusText(status))
	}
	return false, nil
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
