package telemetry

import (
	"context"
	"errors"
	"testing"
	"time"
)

const (
	traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	parent  = "-" + traceID + "-00f067aa0ba902b7-"
)

func TestTraceparentDecides(t *testing.T) {
	r := New(Options{Export: func(*Span) {}})
	for header, want := range map[string]string{
		"00" + parent + "01":      "sampled",
		"00" + parent + "03":      "sampled",
		"01" + parent + "01-more": "sampled",
		"00" + parent + "00":      "named",

		"":                                       "",
		"00" + parent + "01-more":                "",
		"01" + parent + "01more":                 "",
		"ff" + parent + "01":                     "",
		"00" + parent + "0A":                     "",
		"00" + parent + "0g":                     "",
		"00-" + traceID + "-0000000000000000-01": "",
		"0-0" + traceID + "-00f067aa0ba902b7-01": "",
	} {
		span := r.Serve(header, "request")
		if span.IsSampled() != (want == "sampled") || (span.TraceID() == traceID) != (want != "") {
			t.Errorf("%q gave the trace %q, sampled %t", header, span.TraceID(), span.IsSampled())
		}
	}
}

func TestARequestIsSampledOnceAtTheRatio(t *testing.T) {
	r := New(Options{Export: func(*Span) {}, TraceRatio: 0.25})
	sampled := 0
	for range 10_000 {
		request := r.Serve("", "request")
		var statement Stopwatch
		if r.Trace(WithSpan(t.Context(), request), &statement, ""); request.IsSampled() != statement.Span.IsSampled() {
			t.Fatal("a statement drew a lot of its own")
		}
		if request.IsSampled() {
			sampled++
		}
	}
	if sampled < 2100 || sampled > 2900 { // nine standard deviations
		t.Errorf("%d of 10000 were sampled", sampled)
	}
}

func TestBucketsIncludeTheirBoundAndThoseBelow(t *testing.T) {
	var h histogram
	for _, d := range []time.Duration{time.Millisecond, time.Millisecond + 1, time.Hour} {
		h.observe(d)
	}
	var d Distribution
	d.add(&h)
	if d.Count != 3 || d.Buckets[0.0005] != 0 || d.Buckets[0.001] != 1 || d.Buckets[0.0025] != 2 || d.Buckets[300] != 2 || int(d.Sum*1000) != 3_600_002 {
		t.Errorf("got %+v", d)
	}
}

func TestACancelIsNoFailure(t *testing.T) {
	r := New(Options{})
	for _, err := range []error{nil, context.Canceled, errors.New("the disk is full")} {
		_ = r.Time(t.Context(), Flush).Stop(err)
	}
	if failures := r.failures[Flush].Load(); failures != 1 {
		t.Errorf("%d failures", failures)
	}
}

func TestRecordingAllocatesNothing(t *testing.T) {
	r, ctx := New(Options{Export: func(*Span) {}}), t.Context()
	var w Stopwatch
	if n := testing.AllocsPerRun(100, func() {
		w.Start(Plan)
		r.Trace(ctx, &w, "")
		w.Enter(Commit)
		_ = r.Time(ctx, Append).Stop(nil)
		w.Stop()
		r.Meter(1).Count(Wire, Write, &w.Spent, 1, false)
		r.CountRequest("POST /v1/sql", 200)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
