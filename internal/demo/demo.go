// Package demo fills a database with a week of a made-up shop's orders, and keeps them coming and changing.
//
// It uses only SQL that any client could send. History and stream follow one model, so a chart shows no seam between
// them, and old rows expire as new ones arrive, so the data does not grow without bound.
package demo

import (
	"context"
	_ "embed" // for the schema
	"log/slog"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/engine"
)

var (
	//go:embed table.sql
	createTable string
	//go:embed rollups.sql
	createRollups string
)

const (
	// history is a day less than the table's retention, so that roll-ups may answer a query on all of it.
	history = 7 * 24 * time.Hour
	tick    = 500 * time.Millisecond
)

// A Shop is the source of a database's orders.
type Shop struct {
	db     *engine.DB
	market market
	until  time.Time // the orders before this have been written
}

// Open makes the table with a history of so many orders, its roll-ups, and the dashboard.
func Open(ctx context.Context, db *engine.DB, orders int64) (*Shop, error) {
	s := &Shop{db: db, until: time.Now().Round(0)} // by the wall clock, which goes on while the machine sleeps
	start := s.until.Truncate(time.Hour).Add(-history)
	s.market = newMarket(orders, start, s.until)
	if err := s.run(ctx, createTable); err != nil {
		return nil, err
	}
	// A statement expands its bursts on one core, so several run at once.
	bursts := s.market.bursts(start, s.until)
	writers, writing := errgroup.WithContext(ctx)
	for part := range slices.Chunk(bursts, len(bursts)/min(runtime.GOMAXPROCS(0), 8)+1) {
		writers.Go(func() error { return s.run(writing, placeOrders(part)) })
	}
	if err := writers.Wait(); err != nil {
		return nil, err
	}
	return s, s.run(ctx, createRollups, saveDashboard())
}

// Trade writes what happens to the orders until ctx ends. A write that fails, as after someone has dropped a column,
// is reported and tried again, since the database is there to be played with.
func (s *Shop) Trade(ctx context.Context) {
	var reported string
	for ticks := time.Tick(tick); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := s.advance(ctx, time.Now().Round(0)); err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			slog.Warn("the demo cannot write its orders", "cause", err)
		}
	}
}

// advance writes the orders up to now, and one round of changes to earlier ones.
func (s *Shop) advance(ctx context.Context, now time.Time) error {
	if oldest := now.Add(-history); s.until.Before(oldest) {
		s.until = oldest
	}
	bursts := s.market.bursts(s.until, now)
	s.until = now
	if len(bursts) > 0 {
		if err := s.run(ctx, placeOrders(delaySome(bursts))); err != nil {
			return err
		}
	}
	return s.run(ctx, changeOrders...)
}

// run gives each script a transaction of its own.
func (s *Shop) run(ctx context.Context, scripts ...string) error {
	session, err := s.db.NewSession(engine.Client{})
	if err != nil {
		return err
	}
	defer session.Close()
	for _, script := range scripts {
		if err := session.Run(ctx, script, func(*engine.Result) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}
