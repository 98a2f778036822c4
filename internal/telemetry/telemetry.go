// Package telemetry counts, times and traces what one database does. See docs/telemetry.md.
//
// Recording allocates nothing and takes no lock, unless the work fails or is sampled for a trace. The package has no
// global state and sends nothing anywhere: telemetry/prom and telemetry/otlp do, and only the program links those.
//
// A nil Recorder records nothing.
package telemetry

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

// Options configure a Recorder. The zero value keeps metrics, and neither traces nor logs.
type Options struct {
	// Export is given each span that has ended, on the goroutine that ended it. It must not block.
	Export func(*Span)
	// TraceRatio is the share of requests that are traced, among those that bring no decision.
	TraceRatio float64

	// Sources add to each Report what the database cannot know.
	Sources []func(*Report)

	// SlowQuery is the time from which a session's statements are logged, until it sets another. Zero is never.
	SlowQuery time.Duration
	Log       *slog.Logger // default: slog's

	// Off does without a Recorder, to measure what one costs.
	Off bool
}

// A Door is a way by which clients come.
type Door uint8

// The doors.
const (
	Embedded Door = iota
	Wire
	HTTP
	Watch
	// Doors is their number.
	Doors
)

func (d Door) String() string { return [Doors]string{"embedded", "wire", "http", "watch"}[d] }

// A WriteStage is a part of the way from rows to a checkpoint.
type WriteStage uint8

// The stages of writes.
const (
	Admit WriteStage = iota
	Build
	Append
	Apply
	Flush
	Checkpoint
	Compaction
	Index
	writeStages
)

func (s WriteStage) String() string {
	return [writeStages]string{"admit", "build", "append", "apply", "flush", "checkpoint", "compaction", "index"}[s]
}

// An Instant is a reading of the monotonic clock, which takes half as long as time.Now.
type Instant int64

var epoch = time.Now()

// Now reads the clock.
func Now() Instant { return Instant(time.Since(epoch)) }

// Since returns the time that has passed.
func Since(i Instant) time.Duration { return time.Duration(Now() - i) }

// Time goes back from the present, so that it follows a wall clock which has been set since the process began.
func (i Instant) Time() time.Time {
	now := time.Now()
	return now.Add(time.Duration(i) - now.Sub(epoch))
}

// A Recorder holds one database's measurements. It is safe for concurrent use.
type Recorder struct {
	opts Options

	meters      [16]Meter
	writes      [writeStages]histogram
	failures    [writeStages]atomic.Int64
	rows        [len(rowOutcomes)]atomic.Int64
	connections [Doors]atomic.Int64
	errors      counters[doorAndClass]
	requests    counters[routeAndStatus]
}

type doorAndClass struct {
	door  Door
	class string
}

type routeAndStatus struct {
	route  string
	status int
}

// New returns nil if the options say Off.
func New(opts Options) *Recorder {
	if opts.Off {
		return nil
	}
	return &Recorder{opts: opts}
}

// Log returns where slow statements go.
func (r *Recorder) Log() *slog.Logger {
	if r.opts.Log == nil {
		return slog.Default()
	}
	return r.opts.Log
}

// A Timer is one run of a WriteStage.
type Timer struct {
	recorder *Recorder
	stage    WriteStage
	began    Instant
	span     *Span
}

// Time starts a stage, which is also a span if ctx has one that is sampled.
func (r *Recorder) Time(ctx context.Context, stage WriteStage) Timer {
	if r == nil {
		return Timer{}
	}
	t := Timer{recorder: r, stage: stage, began: Now()}
	if r.opts.Export != nil {
		t.span = SpanOf(ctx).Child(stage.String(), Internal)
	}
	return t
}

// Stop ends the stage, and returns err.
func (t Timer) Stop(err error) error {
	if r := t.recorder; r != nil {
		if r.writes[t.stage].observe(Since(t.began)); err != nil && !isCancel(err) {
			r.failures[t.stage].Add(1)
		}
		t.span.End(err)
	}
	return err
}

var rowOutcomes = [...]string{"applied", "stale", "expired", "removed"}

// CountRows notes what a commit has done.
func (r *Recorder) CountRows(applied, stale, expired, removed int64) {
	for i, rows := range [...]int64{applied, stale, expired, removed} {
		if r != nil && rows != 0 {
			r.rows[i].Add(rows)
		}
	}
}

// CountConnections notes that some have been opened, or with a negative number closed.
func (r *Recorder) CountConnections(door Door, more int64) {
	if r != nil {
		r.connections[door].Add(more)
	}
}

// CountError notes one that a client is told of.
func (r *Recorder) CountError(door Door, err error) {
	if r != nil {
		r.errors.add(doorAndClass{door, SQLState(err)[:2]})
	}
}

// CountRequest notes an HTTP request that has ended. There must be few routes.
func (r *Recorder) CountRequest(route string, status int) {
	if r != nil {
		r.requests.add(routeAndStatus{route, status})
	}
}
