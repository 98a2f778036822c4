package engine

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A roster lists the open sessions. A library call or an HTTP request has a session of its own, so they are dealt
// among several locks.
type roster struct {
	shelves [16]shelf
	lastID  atomic.Int64 // of statements
}

type shelf struct {
	mu       sync.Mutex
	sessions []*presence
	_        [32]byte // fills the cache line
}

// A presence is what other goroutines may know of a session.
type presence struct {
	client *Client // which does not change in what they read
	opened telemetry.Instant
	meter  *telemetry.Meter
	shelf  *shelf // nil if it is not listed
	place  int    // there; guarded by the shelf

	terminated atomic.Bool

	// mu guards what follows, and the ids and memory of the statements. Only somebody who lists them contends for it.
	mu       sync.Mutex
	running  []*execution
	first    [1]*execution // backs running
	settings *settings
	status   Status
	txnStart int64
	last     label
	began    telemetry.Instant // the last statement
	ended    telemetry.Instant
}

// enrol lists a session until it is closed.
func (s *Session) enrol(number int64) {
	if s.db.telemetry == nil {
		return
	}
	p, shelves := &s.presence, &s.db.roster.shelves
	p.client, p.meter, p.settings, p.status, p.running = &s.client, s.db.telemetry.Meter(number), s.current, Idle, p.first[:0]
	p.opened, p.shelf = telemetry.Now(), &shelves[number%int64(len(shelves))]
	p.shelf.mu.Lock()
	defer p.shelf.mu.Unlock()
	p.place, p.shelf.sessions = len(p.shelf.sessions), append(p.shelf.sessions, p)
}

func (p *presence) withdraw() {
	shelf := p.shelf
	if shelf == nil {
		return
	}
	shelf.mu.Lock()
	defer shelf.mu.Unlock()
	last := len(shelf.sessions) - 1
	shelf.sessions[p.place], shelf.sessions[last].place = shelf.sessions[last], p.place
	shelf.sessions[last] = nil
	shelf.sessions, p.shelf = shelf.sessions[:last], nil
}

func (r *roster) all() (sessions []*presence) {
	for i := range r.shelves {
		shelf := &r.shelves[i]
		shelf.mu.Lock()
		sessions = append(sessions, shelf.sessions...)
		shelf.mu.Unlock()
	}
	return sessions
}

// numberFrom makes ids differ from those of other nodes, and most likely from those that were shown before a restart.
func (r *roster) numberFrom(incarnation int64) {
	r.lastID.Store(incarnation*sessionsPerIncarnation + rand.Int64N(sessionsPerIncarnation/10))
}

// An activity is the part of an execution that is listed, timed and traced.
type activity struct {
	listed bool
	label  label
	watch  telemetry.Stopwatch
	tally  memory.Tally
	err    error
	answer *Result // that has its tag and rows, or nil
	rows   int64   // if there is none
	handed bool    // its time counts towards the execution that follows, unless it fails

	// Guarded by presence.mu.
	id    int64         // given when it is first shown, so that statements share no counter
	shown *memory.Tally // its own, or its cursor's
}

// begin lists the statement until it is closed.
func (x *execution) begin(o opening) {
	p, a := &x.session.presence, &x.activity
	if p.shelf == nil {
		return
	}
	a.listed, a.label, a.watch.Spent, a.shown = true, o.label, o.spent, &a.tally
	if o.prepares {
		a.watch.Start(telemetry.Plan) // it is traced with the execution that follows, or else at its end
	} else {
		a.watch.Start(telemetry.Execute)
		x.ctx = x.db.telemetry.Trace(x.ctx, &a.watch, a.label.traceparent)
	}
	p.mu.Lock()
	p.running = append(p.running, x)
	p.mu.Unlock()
	if p.terminated.Load() {
		x.cancel(errTerminated)
	}
}

// enter begins a stage, and returns the one to go back to: defer x.enter(x.enter(stage)).
func (x *execution) enter(stage telemetry.Stage) telemetry.Stage {
	if !x.activity.listed {
		return stage
	}
	return x.activity.watch.Enter(stage)
}

// showMemoryOf lets a FETCH stand for its cursor.
func (x *execution) showMemoryOf(query *execution) {
	p := &x.session.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	x.activity.shown = query.tally
}

// end takes the statement off the list, and accounts for it.
func (x *execution) end() {
	s, p, a := x.session, &x.session.presence, &x.activity
	if !a.listed {
		return
	}
	a.listed = false
	now := a.watch.Stop()
	p.mu.Lock()
	i := slices.Index(p.running, x)
	p.running = slices.Delete(p.running, i, i+1)
	p.last, p.began, p.ended = a.label, a.watch.Began(), now
	s.showState()
	p.mu.Unlock()
	if !a.handed || a.err != nil {
		x.account()
	}
}

// showState needs presence.mu.
func (s *Session) showState() {
	p := &s.presence
	if p.settings, p.status, p.txnStart = s.current, s.Status(), 0; p.status != Idle {
		p.txnStart = s.txn.start
	}
}

func (x *execution) account() {
	a, recorder, door := &x.activity, x.db.telemetry, x.session.client.Door
	kind, rows, returned := a.label.kind, a.rows, int64(0)
	if a.answer != nil {
		rows = a.answer.rows
	}
	if x.writes {
		kind = telemetry.Write
	} else if kind == telemetry.Query {
		returned = rows
	}
	slow := x.settings.slow >= 0 && a.watch.Spent.Total() >= x.settings.slow
	x.session.presence.meter.Count(door, kind, &a.watch.Spent, returned, slow)
	if a.err != nil {
		recorder.CountError(door, a.err)
	}
	ctx := x.ctx
	if a.watch.Stage() == telemetry.Plan && a.watch.Span == nil { // it has only been prepared
		ctx = recorder.Trace(ctx, &a.watch, a.label.traceparent)
	}
	if a.watch.Span != nil {
		x.endSpan(kind, rows)
	}
	if slow {
		x.logSlow(ctx, rows)
	}
}

func (x *execution) endSpan(kind telemetry.Kind, rows int64) {
	a, client := &x.activity, &x.session.client
	span := a.watch.Span
	if span.Name = kind.String(); a.answer != nil && a.answer.tag != "" {
		span.Name = a.answer.tag
	} else if a.label.object != "" {
		span.Name = a.label.text
	}
	span.Set(slog.String("db.system.name", Name), slog.String("db.query.text", a.label.String()), slog.String("user.name", x.user.Name),
		slog.String("millrace.door", client.Door.String()), slog.Int64("millrace.rows", rows), slog.Int64("millrace.peak_memory_bytes", a.tally.Peak()))
	if client.Address.IsValid() {
		span.Set(slog.String("client.address", client.Address.Addr().String()))
	}
	if x.db.cluster != nil {
		span.Set(slog.String("millrace.node", x.db.cluster.Name()))
	}
	span.End(a.err)
}

func (x *execution) logSlow(ctx context.Context, rows int64) {
	a, client := &x.activity, &x.session.client
	fields := []slog.Attr{slog.Float64("duration_ms", millis(a.watch.Spent.Total()))}
	for stage, spent := range a.watch.Spent {
		fields = append(fields, slog.Float64(telemetry.Stage(stage).String()+"_ms", millis(spent)))
	}
	fields = append(fields, slog.Int64("rows", rows), slog.Int64("peak_memory_bytes", a.tally.Peak()), slog.Int64("spilled_bytes", a.tally.Spilled()),
		slog.String("role", x.user.Name), slog.String("door", client.Door.String()))
	optional := func(name, value string) {
		if value != "" {
			fields = append(fields, slog.String(name, value))
		}
	}
	optional("client", addressText(client.Address))
	optional("application", x.settings.application())
	optional("trace_id", telemetry.SpanOf(ctx).TraceID())
	if a.err != nil {
		optional("sqlstate", telemetry.SQLState(a.err))
	}
	optional("query", a.label.String())
	x.db.telemetry.Log().LogAttrs(ctx, slog.LevelWarn, "slow query", fields...)
}

// An asker is who lists or stops statements. A superuser may do that to all, and others to those of their own role.
type asker struct {
	User      catalog.UserID
	Superuser bool
}

func askerOf(u *catalog.User) asker { return asker{u.ID, u.Superuser} }

func (a asker) oversees(p *presence) bool { return a.Superuser || a.User == p.client.User }
