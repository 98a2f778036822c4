package telemetry

import (
	"context"
	"sync/atomic"
	"time"
)

// A Stage is a part of a statement's time.
type Stage uint8

// The stages of statements.
const (
	Parse Stage = iota
	Plan
	Wait
	Execute
	Commit
	stages
)

func (s Stage) String() string {
	return [stages]string{"parse", "plan", "wait", "execute", "commit"}[s]
}

// Times are how long a statement has spent in each Stage.
type Times [stages]time.Duration

// Total adds them up.
func (t *Times) Total() (sum time.Duration) {
	for _, spent := range t {
		sum += spent
	}
	return sum
}

// A Kind is a class of statements.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	Query
	Write
	Definition
	kinds
)

func (k Kind) String() string { return [kinds]string{"other", "query", "write", "definition"}[k] }

// A Stopwatch divides a statement's time among its stages. It is for one goroutine, but any may call Stage and Began.
type Stopwatch struct {
	Spent Times
	Span  *Span // nil unless the statement is sampled

	stage          atomic.Uint32
	began, entered Instant
}

// Start goes on from the time that is Spent already.
func (w *Stopwatch) Start(first Stage) {
	w.entered = Now()
	w.began = w.entered - Instant(w.Spent.Total())
	w.stage.Store(uint32(first))
}

// Began returns when the statement did, had there been no pause before Start.
func (w *Stopwatch) Began() Instant { return w.began }

// Stage returns the present one.
func (w *Stopwatch) Stage() Stage { return Stage(w.stage.Load()) }

// Enter begins a stage, and returns the one before.
func (w *Stopwatch) Enter(next Stage) (left Stage) {
	if left = w.Stage(); left != next {
		w.Stop()
		w.stage.Store(uint32(next))
	}
	return left
}

// Stop ends the present stage, and returns the time.
func (w *Stopwatch) Stop() Instant {
	now, stage := Now(), w.Stage()
	if w.Spent[stage] += time.Duration(now - w.entered); w.Span != nil {
		w.Span.past(stage.String(), w.entered, now)
	}
	w.entered = now
	return now
}

// Trace decides whether a statement is sampled, and returns the context for its work. Its parent is the span in ctx, or
// else the one that traceparent names. What it has spent so far becomes spans at once.
func (r *Recorder) Trace(ctx context.Context, w *Stopwatch, traceparent string) context.Context {
	if r.opts.Export == nil && traceparent == "" {
		return ctx
	}
	span := SpanOf(ctx)
	if span == nil {
		if span = r.begin(traceparent, ""); span == nil {
			return ctx
		}
	} else if span = span.Child("", Internal); span == nil {
		return ctx
	}
	if span.IsSampled() {
		w.Span, span.Began = span, w.began
		at := w.began
		for stage, spent := range w.Spent {
			if spent > 0 {
				span.past(Stage(stage).String(), at, at+Instant(spent))
				at += Instant(spent)
			}
		}
	}
	return WithSpan(ctx, span)
}

// A Meter counts statements. Sessions are dealt among several, so that cores seldom write to the same memory.
type Meter struct {
	durations  [kinds]histogram
	stages     [stages]histogram
	statements [Doors][kinds]atomic.Int64
	returned   [Doors]atomic.Int64
	slow       atomic.Int64
}

// Meter returns that of the session with a number.
func (r *Recorder) Meter(session int64) *Meter { return &r.meters[session%int64(len(r.meters))] }

// Count notes a statement that has ended, and the rows that it returned.
func (m *Meter) Count(door Door, kind Kind, spent *Times, returned int64, slow bool) {
	m.statements[door][kind].Add(1)
	m.durations[kind].observe(spent.Total())
	for stage, d := range spent {
		if d > 0 {
			m.stages[stage].observe(d)
		}
	}
	if returned > 0 {
		m.returned[door].Add(returned)
	}
	if slow {
		m.slow.Add(1)
	}
}
