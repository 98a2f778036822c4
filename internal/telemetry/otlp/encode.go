package otlp

import (
	"log/slog"
	"strings"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-db/millrace/internal/telemetry"
)

var spanKinds = map[telemetry.SpanKind]trace.Span_SpanKind{
	telemetry.Internal: trace.Span_SPAN_KIND_INTERNAL, telemetry.Server: trace.Span_SPAN_KIND_SERVER, telemetry.Client: trace.Span_SPAN_KIND_CLIENT,
}

// encode returns an ExportTraceServiceRequest. TracesData has the same form, and its package needs no gRPC gateway.
func encode(sender []slog.Attr, batch []*telemetry.Span) ([]byte, error) {
	origin := telemetry.Instant(0).Time().UnixNano()
	scope := &trace.ScopeSpans{Scope: &common.InstrumentationScope{Name: "millrace"}}
	for _, s := range batch {
		span := &trace.Span{
			TraceId: s.Trace[:], SpanId: s.ID[:], Name: s.Name, Kind: spanKinds[s.Kind], Attributes: attributes(s.Attributes...),
			StartTimeUnixNano: uint64(origin + int64(s.Began)), EndTimeUnixNano: uint64(origin + int64(s.Ended)),
		}
		if s.Parent != [8]byte{} {
			span.ParentSpanId = s.Parent[:]
		}
		if s.Failure != "" {
			span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR, Message: "SQLSTATE " + s.Failure}
			span.Attributes = append(span.Attributes, attributes(slog.String("error.type", s.Failure))...)
		}
		scope.Spans = append(scope.Spans, span)
	}
	return proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{
		Resource: &resource.Resource{Attributes: attributes(sender...)}, ScopeSpans: []*trace.ScopeSpans{scope},
	}}})
}

func attributes(from ...slog.Attr) []*common.KeyValue {
	pairs := make([]*common.KeyValue, len(from))
	for i, a := range from {
		value := new(common.AnyValue)
		if a.Value.Kind() == slog.KindInt64 {
			value.Value = &common.AnyValue_IntValue{IntValue: a.Value.Int64()}
		} else { // one stray byte would cost the whole batch
			value.Value = &common.AnyValue_StringValue{StringValue: strings.ToValidUTF8(a.Value.String(), "")}
		}
		pairs[i] = &common.KeyValue{Key: a.Key, Value: value}
	}
	return pairs
}
