package telemetry

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Header is the one that carries a trace over HTTP, as W3C Trace Context defines it.
const Header = "Traceparent"

// A SpanKind is a span's part in a call.
type SpanKind uint8

// The kinds of span.
const (
	Internal SpanKind = iota
	Server
	Client
)

// A Span is a piece of work within a trace. Its methods do nothing if it is nil or not sampled.
// It is for one goroutine, but any may start a Child.
type Span struct {
	Trace      [16]byte
	ID, Parent [8]byte // the latter is zero at the root
	Name       string
	Kind       SpanKind

	Began, Ended Instant
	Attributes   []slog.Attr
	// Failure is a SQLSTATE, or "". Messages stay out of traces, since they may quote anything.
	Failure string

	export func(*Span) // nil unless it is sampled
}

// unsampled stands for a request without a trace, so that its statements draw no lots of their own.
var unsampled = new(Span)

type spanKey struct{}

// SpanOf returns that of a context, or nil.
func SpanOf(ctx context.Context) *Span {
	span, _ := ctx.Value(spanKey{}).(*Span)
	return span
}

// WithSpan returns a context whose work belongs to a span, unless that is nil.
func WithSpan(ctx context.Context, span *Span) context.Context {
	if span == nil {
		return ctx
	}
	return context.WithValue(ctx, spanKey{}, span)
}

// Carry returns a context for work that outlasts another's, but belongs to its trace.
func Carry(to, from context.Context) context.Context { return WithSpan(to, SpanOf(from)) }

// Serve begins the span of a client's request, whose Header may be absent or malformed.
func (r *Recorder) Serve(traceparent, name string) *Span {
	if r == nil {
		return nil
	}
	span := r.begin(traceparent, name)
	if span == nil && r.opts.Export != nil {
		return unsampled
	}
	return span
}

// Follow begins the span of another node's call, if that node samples it.
func (r *Recorder) Follow(traceparent, name string) *Span {
	parent, sampled := parseParent(traceparent)
	if r == nil || !sampled {
		return nil
	}
	parent.export = r.opts.Export
	return parent.Child(name, Server)
}

// begin returns nil for work that belongs to no trace. A client's trace is kept even if it is not sampled, for logs to name.
func (r *Recorder) begin(traceparent, name string) *Span {
	parent, sampled := parseParent(traceparent)
	if parent == nil {
		sampled = rand.Float64() < r.opts.TraceRatio
	}
	if !sampled || r.opts.Export == nil {
		return parent
	}
	if parent == nil {
		parent = new(Span)
		randomize(parent.Trace[:])
	}
	parent.export = r.opts.Export
	return parent.Child(name, Server)
}

// randomize never makes all zeros, which is no id.
func randomize(id []byte) {
	for ; len(id) > 0; id = id[8:] {
		binary.BigEndian.PutUint64(id, max(rand.Uint64(), 1))
	}
}

// parseParent returns nil unless the header is valid. A later version may have more fields.
func parseParent(header string) (_ *Span, sampled bool) {
	const length = len("00-") + 32 + len("-") + 16 + len("-00")
	if len(header) < length || len(header) > length && (header[:2] == "00" || header[length] != '-') {
		return nil, false
	}
	header = header[:length]
	fields, err := hex.DecodeString(strings.ReplaceAll(header, "-", ""))
	if err != nil || len(fields) != 26 || fields[0] == 0xff ||
		header != fmt.Sprintf("%x-%x-%x-%x", fields[:1], fields[1:17], fields[17:25], fields[25:]) {
		return nil, false
	}
	parent := &Span{Trace: [16]byte(fields[1:]), ID: [8]byte(fields[17:])}
	if parent.Trace == [16]byte{} || parent.ID == [8]byte{} {
		return nil, false
	}
	return parent, fields[25]&1 != 0
}

// IsSampled reports whether the span will be exported.
func (s *Span) IsSampled() bool { return s != nil && s.export != nil }

// Traceparent returns the Header for a call within a sampled span.
func (s *Span) Traceparent() string { return fmt.Sprintf("00-%x-%x-01", s.Trace, s.ID) }

// TraceID returns the id in hexadecimal, also if it is not sampled, or "" if there is no trace.
func (s *Span) TraceID() string {
	if s == nil || s == unsampled {
		return ""
	}
	return hex.EncodeToString(s.Trace[:])
}

// Child begins a span within s, or returns nil.
func (s *Span) Child(name string, kind SpanKind) *Span {
	if !s.IsSampled() {
		return nil
	}
	child := &Span{Trace: s.Trace, Parent: s.ID, Name: name, Kind: kind, Began: Now(), export: s.export}
	randomize(child.ID[:])
	return child
}

// past exports a child that is over.
func (s *Span) past(name string, began, ended Instant) {
	child := s.Child(name, Internal)
	child.Began, child.Ended = began, ended
	s.export(child)
}

// Set adds attributes, each a string or an integer.
func (s *Span) Set(attributes ...slog.Attr) {
	if s.IsSampled() {
		s.Attributes = append(s.Attributes, attributes...)
	}
}

// End exports the span, which must not be changed afterwards.
func (s *Span) End(err error) {
	if !s.IsSampled() {
		return
	}
	if s.Ended = Now(); err != nil {
		s.Failure = SQLState(err)
	}
	s.export(s)
}

// SQLState returns that of an error.
func SQLState(err error) string { return string(sqlerr.From(err).Code) }

func isCancel(err error) bool { return errors.Is(err, context.Canceled) }
