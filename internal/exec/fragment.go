package exec

import (
	"context"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Fragment is a part of a plan, with all that a site needs to run it. It is safe for concurrent use.
//
// The asking node's own site calls RunFragment. For another node, what Encode returns goes to ServeFragment there, and
// each message of that comes back to Receive.
type Fragment struct {
	request request
	zone    *time.Location
	encode  func() ([]byte, error)

	profile *Profile // of the asking node, or nil
	gather  *plan.Gather
}

// A request is the part of a Fragment that travels.
type request struct {
	Node       plan.Node
	Params     []*vector.Vector
	Outer      []outerValue
	Broadcasts []*vector.Batch // nil where Node does not read one
	Filters    []sentFilter
	Profiled   bool

	Zone                             string // "" for none
	TransactionStart, StatementStart int64
	Database, User                   string
	ProcessID                        uint32
}

type outerValue struct {
	Column expr.ColumnID
	Value  *vector.Vector
}

// A sentFilter is the joinFilter of a join on the asking node.
type sentFilter struct {
	Scan   int // in the order of plan.Visit
	Column expr.Column
	Bounds []*expr.Expr
	Keys   *vector.Vector // or nil
}

func scansIn(node plan.Node) (scans []*plan.Scan) {
	plan.Visit(node, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

func (r *run) newFragment(node plan.Node) *Fragment {
	env := &r.Env.Func
	f := &Fragment{zone: env.Zone, profile: r.Profile, gather: r.gathering.node, request: request{
		Node: node, Params: r.Env.Params, Broadcasts: make([]*vector.Batch, len(r.broadcasts)), Profiled: r.Profile != nil,
		TransactionStart: env.TransactionStart, StatementStart: env.StatementStart,
		Database: env.Database, User: env.User, ProcessID: env.ProcessID,
	}}
	q := &f.request
	if env.Zone != nil {
		q.Zone = env.Zone.String()
	}
	for id, value := range r.Env.Outer {
		q.Outer = append(q.Outer, outerValue{id, value})
	}
	plan.Visit(node, func(n plan.Node) {
		if b, ok := n.(*plan.Broadcast); ok {
			q.Broadcasts[b.Number] = r.broadcasts[b.Number].rows
		}
	})
	for i, scan := range scansIn(node) {
		for _, filter := range r.joinFilters[scan] {
			sent := sentFilter{Scan: i, Column: filter.column, Bounds: filter.bounds}
			if filter.present != nil && 8*int64(filter.keys.Len) <= r.broadcastLimit() {
				sent.Keys = filter.keys
			}
			q.Filters = append(q.Filters, sent)
		}
	}
	f.encode = sync.OnceValues(func() ([]byte, error) { return plan.Append(nil, q) })
	return f
}

// Encode returns the request for another node. All callers get the same bytes.
func (f *Fragment) Encode() ([]byte, error) { return f.encode() }

// RunFragment is Run for a fragment, on the shards in cfg.Source. The Env and the Profile are the fragment's.
func RunFragment(ctx context.Context, f *Fragment, cfg Config, emit func(*vector.Batch) error) error {
	report, err := f.request.run(ctx, f.zone, cfg, emit)
	f.profile.add(f.request.Node, report)
	return err
}

// run returns figures if the request is Profiled.
func (q *request) run(ctx context.Context, zone *time.Location, cfg Config, emit sink) ([]nodeReport, error) {
	cfg.Env = &expr.Env{Params: q.Params, Outer: map[expr.ColumnID]*vector.Vector{}, Func: function.Env{
		Context: ctx, Zone: zone, TransactionStart: q.TransactionStart, StatementStart: q.StatementStart,
		Database: q.Database, User: q.User, ProcessID: q.ProcessID,
	}}
	for _, outer := range q.Outer {
		cfg.Env.Outer[outer.Column] = outer.Value
	}
	if cfg.Profile = nil; q.Profiled {
		cfg.Profile = new(Profile)
	}
	err := start(ctx, q.Node, cfg, func(r *run) error {
		for _, rows := range q.Broadcasts {
			r.broadcasts = append(r.broadcasts, &broadcast{rows: rows})
		}
		scans := scansIn(q.Node)
		r.joinFilters = map[*plan.Scan][]*joinFilter{}
		for _, sent := range q.Filters {
			filter := &joinFilter{column: sent.Column, bounds: sent.Bounds}
			if sent.Keys != nil {
				filter = newJoinFilter(sent.Column, sent.Keys)
			}
			r.joinFilters[scans[sent.Scan]] = append(r.joinFilters[scans[sent.Scan]], filter)
		}
		return r.emitAll(q.Node, emit)
	})
	return cfg.Profile.report(q.Node), err
}

// A message starts with one of these.
const (
	rowsMessage byte = iota
	figuresMessage
)

// ServeFragment runs what Encode wrote as RunFragment does, and passes borrowed messages to send.
func ServeFragment(ctx context.Context, encoded []byte, functions udf.Set, cfg Config, send func(message []byte) error) error {
	return sqlerr.Guard(func() (err error) {
		var q request
		if err := plan.Decode(encoded, &q, functions); err != nil {
			return err
		}
		var zone *time.Location
		if q.Zone != "" {
			if zone, err = datetime.SettingZone(q.Zone); err != nil {
				return err
			}
		}
		var message []byte
		report, err := q.run(ctx, zone, cfg, func(b *vector.Batch) error {
			message = vector.AppendBatch(append(message[:0], rowsMessage), b)
			return send(message)
		})
		if err != nil || report == nil {
			return err
		}
		if message, err = plan.Append([]byte{figuresMessage}, &report); err != nil {
			return err
		}
		return send(message)
	})
}

var errBadMessage = sqlerr.New(sqlerr.ProtocolViolation, "another node sent a malformed result")

// Receive takes a message from ServeFragment, and passes any rows in it to emit. It keeps nothing of the message.
func (f *Fragment) Receive(message []byte, emit func(*vector.Batch) error) error {
	switch {
	case len(message) == 0:
		return errBadMessage
	case message[0] == figuresMessage:
		var report []nodeReport
		err := plan.Decode(message[1:], &report, nil)
		f.profile.add(f.request.Node, report)
		return err
	}
	b, _, err := vector.ReadBatch(message[1:])
	if err != nil || b.Len == 0 || len(b.Cols) != len(f.request.Node.Columns()) {
		return errBadMessage
	}
	f.profile.countBytes(f.gather, len(message))
	return emit(b)
}
