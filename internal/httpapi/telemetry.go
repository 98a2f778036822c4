package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// statusClientGone is nginx's, for an answer that was cut off before it had another.
const statusClientGone = 499

// An observation is what counts and traces a request.
type observation struct {
	route     string
	span      *telemetry.Span
	terminate context.CancelCauseFunc
}

// observe gives the request a context that carries its trace, and that pg_terminate_backend can end.
func (s *server) observe(r *request) {
	o := &r.observed
	if o.route = r.Pattern; !strings.Contains(o.route, " ") { // no route has both its method and its path
		o.route = "other"
	}
	if isTraced(o.route) {
		o.span = s.db.Telemetry().Serve(r.Header.Get(telemetry.Header), o.route)
	}
	var ctx context.Context
	ctx, o.terminate = context.WithCancelCause(telemetry.WithSpan(r.Context(), o.span))
	r.Request = r.WithContext(ctx)
}

// isTraced is false for probes, and for streams, which would be one trace for days. Their statements are sampled one by one.
func isTraced(route string) bool {
	_, path, _ := strings.Cut(route, " /v1/")
	switch path {
	case "", "health", "ready", "watch", "tables/{table}/changes":
		return false
	}
	return true
}

// account follows the end of the answer.
func (s *server) account(r *request) {
	o, status := &r.observed, cmp.Or(r.answer.status, statusClientGone)
	s.db.Telemetry().CountRequest(o.route, status)
	if o.span.IsSampled() {
		method, path, _ := strings.Cut(o.route, " ")
		o.span.Set(slog.String("http.request.method", method), slog.String("http.route", path), slog.Int("http.response.status_code", status))
		if status >= http.StatusInternalServerError {
			o.span.End(r.answer.failure)
		} else {
			o.span.End(nil)
		}
	}
	o.terminate(nil)
}

// introduce adds where the request has come from.
func (r *request) introduce(client engine.Client) engine.Client {
	if client.Door = telemetry.HTTP; strings.HasSuffix(r.Pattern, " /v1/watch") {
		client.Door = telemetry.Watch
	}
	client.Address, _ = netip.ParseAddrPort(r.RemoteAddr) // not every socket has one
	client.Terminate = r.observed.terminate
	if agent := r.UserAgent(); agent != "" {
		client.Settings["application_name"] = strings.ToValidUTF8(agent, "")
	}
	return client
}
