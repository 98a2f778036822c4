package engine

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/pgcatalog"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/types"
)

var queriesTable = virtualTable{"queries", []catalog.Column{
	virtualColumn("id", types.Int8),
	virtualColumn("node", types.Text),
	virtualColumn("pid", types.Int4),
	virtualColumn("role", types.Text),
	virtualColumn("door", types.Text),
	virtualColumn("client", types.Text),
	virtualColumn("application", types.Text),
	virtualColumn("state", types.Text),
	virtualColumn("started_at", types.TimestampTZ),
	virtualColumn("elapsed_ms", types.Float8),
	virtualColumn("memory_bytes", types.Int8),
	virtualColumn("trace_id", types.Text),
	virtualColumn("query", types.Text),
}, queryRows}

// A sessionReport is a presence as plain data.
type sessionReport struct {
	pgcatalog.Backend
	Node, Door string
	Running    []statementReport
}

type statementReport struct {
	ID, Began, Memory  int64
	Elapsed            time.Duration
	State, Trace, Text string
}

var stageStates = map[telemetry.Stage]string{
	telemetry.Plan: "planning", telemetry.Wait: "waiting", telemetry.Execute: "running", telemetry.Commit: "committing",
}

var statusStates = map[Status]string{Idle: "idle", InTransaction: "idle in transaction", Failed: "idle in transaction (aborted)"}

func (db *DB) report(p *presence) sessionReport {
	client := p.client
	r := sessionReport{Door: client.Door.String(), Backend: pgcatalog.Backend{
		PID: client.ProcessID, User: client.User, Port: int(client.Address.Port()), Opened: p.opened.Time().UnixMicro(),
	}}
	if client.Address.IsValid() {
		r.Address = client.Address.Addr().Unmap().String()
	}
	if db.cluster != nil {
		r.Node = db.cluster.Name()
	}
	var labels []label // they become text once the session can go on
	p.mu.Lock()
	last, began, changed := p.last, p.began, cmp.Or(p.ended, p.opened)
	r.Application, r.State, r.TransactionStart = p.settings.application(), statusStates[p.status], p.txnStart
	for _, x := range p.running {
		a := &x.activity
		if a.id == 0 {
			a.id = db.roster.lastID.Add(1)
		}
		last, began, changed, r.State = a.label, a.watch.Began(), a.watch.Began(), "active"
		state := stageStates[a.watch.Stage()]
		if x.ctx.Err() != nil {
			state = "cancelling"
		}
		labels, r.Running = append(labels, last), append(r.Running, statementReport{
			ID: a.id, Began: began.Time().UnixMicro(), Memory: a.shown.Used(), Elapsed: telemetry.Since(began), State: state, Trace: telemetry.SpanOf(x.ctx).TraceID(),
		})
	}
	p.mu.Unlock()
	for i, l := range labels {
		r.Running[i].Text = l.String()
	}
	if r.Query, r.Changed = last.String(), changed.Time().UnixMicro(); began != 0 {
		r.QueryStart = began.Time().UnixMicro()
	}
	if r.Running != nil {
		r.TransactionStart = cmp.Or(r.TransactionStart, r.QueryStart)
	}
	return r
}

type reportRequest struct {
	By       asker
	IdleAlso bool
}

var tellSessions = newCall("sessions", func(_ context.Context, db *DB, q reportRequest) (reports []sessionReport, _ error) {
	for _, p := range db.roster.all() {
		if q.By.oversees(p) && (q.IdleAlso || p.isBusy()) {
			reports = append(reports, db.report(p))
		}
	}
	return reports, nil
})

func (p *presence) isBusy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.running) > 0
}

// onEveryNode returns the answers of the nodes that give one within a quarter of a lease and some more time, and the first
// error of the others.
func (c call[Q, A]) onEveryNode(ctx context.Context, db *DB, more time.Duration, q Q) ([]A, error) {
	if db.cluster == nil {
		a, err := c.answer(ctx, db, q)
		return []A{a}, err
	}
	ctx, cancel := context.WithTimeout(ctx, db.cluster.Lease()/4+more)
	defer cancel()
	nodes := []string{db.cluster.Name()} // which may be between two leases
	for _, m := range db.cluster.Topology().Members {
		if m.Name != nodes[0] {
			nodes = append(nodes, m.Name)
		}
	}
	answers := make([]A, len(nodes))
	return answers, cmp.Or(together(len(nodes), func(n int) (err error) {
		answers[n], err = c.on(ctx, db, nodes[n], q)
		return err
	})...)
}

// sessions leaves out those of a node that does not answer, since that is when the others are most wanted.
func (s *tableSource) sessions(idleAlso bool) []sessionReport {
	if s.x == nil {
		return nil
	}
	reports, _ := tellSessions.onEveryNode(s.x.ctx, s.x.db, 0, reportRequest{askerOf(s.user()), idleAlso})
	return slices.Concat(reports...)
}

func (s *tableSource) backends() (all []pgcatalog.Backend) {
	for _, r := range s.sessions(true) {
		all = append(all, r.Backend)
	}
	return all
}

func queryRows(s *tableSource, add addRow) error {
	roles := s.session.db.catalog()
	for _, r := range s.sessions(false) {
		var role, client any
		if user := roles.User(r.User); user != nil {
			role = user.Name
		}
		if address, err := netip.ParseAddr(r.Address); err == nil {
			client = netip.AddrPortFrom(address, uint16(r.Port)).String()
		}
		for _, q := range r.Running {
			add(q.ID, orNull(r.Node), int64(r.PID), role, r.Door, client, orNull(r.Application), q.State, q.Began, millis(q.Elapsed), q.Memory, orNull(q.Trace), q.Text)
		}
	}
	return nil
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func addressText(address netip.AddrPort) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}
