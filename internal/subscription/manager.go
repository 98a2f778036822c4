// Package subscription copies topics into tables, each message exactly once.
//
// A runner remembers nothing that matters. It starts from the positions that the database has stored, and each of
// its commits holds rows, rejects and the offsets that they came from, and fails unless those follow on. So any
// failure is met by starting again. Only a loss of messages stops it, until somebody says how to go on.
package subscription

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/message"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

// A Database is what subscriptions need of the engine.
type Database interface {
	Catalog() *catalog.Catalog
	Now() int64
	// Positions lists the partitions from which something has been committed.
	Positions(context.Context, catalog.SubscriptionID) ([]shard.Position, error)
	// Runs reports whether this process is the one to read for a subscription. Two may, for a while.
	Runs(catalog.SubscriptionID) bool
	// Backlog and AwaitRoom are the back pressure on writers.
	Backlog() (time.Duration, error)
	AwaitRoom(context.Context) error
	// Write commits runs as one. It fails with shard.ErrMoved unless they follow on from the stored positions, and
	// with catalog.ErrStale if their rows no longer fit the table.
	Write(ctx context.Context, sub *catalog.Subscription, table *catalog.Table, partial bool, runs []Run) error
	// WorthBulk reports whether a partition that is so many offsets behind should be written with WriteBulk.
	WorthBulk(table *catalog.Table, backlog int64) bool
	// WriteBulk is Write for whole rows without deletes, which it builds into segments. It borrows each run only until
	// it asks for the next, and commits when they end or it has enough.
	WriteBulk(ctx context.Context, sub *catalog.Subscription, table *catalog.Table, runs iter.Seq[Run]) error
	// Evolve adds or widens a table's columns as ALTER TABLE would, unless the table has changed.
	Evolve(ctx context.Context, table *catalog.Table, added, widened []catalog.Column) error
	// Pause stores why a subscription has stopped, unless its definition has changed.
	Pause(context.Context, *catalog.Subscription, catalog.Pause) error
}

// A Run is some offsets of one partition, and what their messages have become.
type Run struct {
	stream.Run
	Rows    *message.Rows // may be nil
	Rejects []ingest.Reject
	Skip    bool // the offsets were not read
}

// ErrNoDialer is why nothing runs in a process that cannot reach brokers.
var ErrNoDialer = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "subscriptions run only in a server").
	WithHint("Start millrace serve on this directory, and connect to it.")

// A Manager runs a database's subscriptions. It is safe for concurrent use.
type Manager struct {
	life     context.Context
	db       Database
	dialer   stream.Dialer
	readFile func(path string) ([]byte, error)

	syncing sync.Mutex
	runners map[catalog.SubscriptionID]*runner
	board   board
}

// NewManager returns a Manager that runs nothing before Sync, nor after life has ended, nor without a dialer.
func NewManager(life context.Context, db Database, dialer stream.Dialer, readFile func(string) ([]byte, error)) *Manager {
	return &Manager{life: life, db: db, dialer: dialer, readFile: readFile, runners: map[catalog.SubscriptionID]*runner{}}
}

// Sync starts and stops runners to match the catalog. Once it returns, no older definition commits anything.
func (m *Manager) Sync() {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	m.sync()
}

func (m *Manager) sync() {
	now := m.db.Catalog()
	for id, r := range m.runners {
		if now.Subscription(id) != r.sub || !m.db.Runs(id) {
			m.stop(id)
		}
	}
	for _, sub := range now.Subscriptions {
		if m.runners[sub.ID] == nil && sub.Enabled && sub.Pause == nil && m.dialer != nil && m.db.Runs(sub.ID) {
			m.runners[sub.ID] = m.start(sub)
		}
	}
	m.board.keep(now)
}

func (m *Manager) stop(id catalog.SubscriptionID) {
	if r := m.runners[id]; r != nil {
		r.cancel()
		r.running.Wait()
		delete(m.runners, id)
	}
}

// Holding runs work while a subscription stands still, and then does as Sync does.
func (m *Manager) Holding(id catalog.SubscriptionID, work func() error) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	defer m.sync()
	m.stop(id)
	return work()
}

// Close waits for the runners to stop.
func (m *Manager) Close() {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	for id := range m.runners {
		m.stop(id)
	}
}

// Locate asks the broker for a position in a subscription's topic.
func (m *Manager) Locate(ctx context.Context, sub *catalog.Subscription, start stream.Start) (stream.Position, error) {
	if m.dialer == nil {
		return stream.Position{}, ErrNoDialer
	}
	return m.dialer.Locate(ctx, m.source(sub), start)
}

func (m *Manager) source(sub *catalog.Subscription) stream.Source {
	return stream.Source{Connection: sub.Connection, Topic: sub.Topic, ReadFile: m.readFile}
}
