// Package simtest drives a whole database through SQL, on a disk that fails, and holds it to a model in plain Go.
//
// A simulation is a series of random steps, some of which meet a fault. Meanwhile the disk is copied before its
// operations. Each copy loses power, is recovered, and must show all that had been acknowledged by then, nothing that had
// been refused, and of each change that was under way either all or nothing.
package simtest

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Uint64("seeds", 10, "how many seeds to try")
	steps     = flag.Int("steps", 40, "the steps of each, on one shard")
	sparsity  = flag.Int("sparsity", 80, "one in so many disk operations is a crash point; 1 takes them all")
)

func TestSimulation(t *testing.T) {
	slog.SetDefault(slog.New(panicReporter{slog.DiscardHandler, t})) // the disks here fail on purpose
	defer debug.SetGCPercent(debug.SetGCPercent(400))                // the heap is small, and all the rest is garbage
	seen, outer := tally{}, t
	// In a bubble, timers take no time and background work can be waited for. All seeds share one, as they share the
	// timer of package cores.
	synctest.Test(t, func(t *testing.T) {
		for seed := range *seeds {
			s := newSimulation(t, *firstSeed+seed, seen)
			if s.run(); outer.Failed() {
				s.fail("the database has panicked")
			}
		}
	})
	for _, event := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%7d %s", seen[event], event)
	}
	for _, event := range []string{crashPoints, recoveryCrashPoints, keptInDoubt, lostInDoubt, refusals, rewrites, indexSearches, feedEvents} {
		if seen[event] == 0 && *seeds >= 10 {
			t.Errorf("there were no %s", event)
		}
	}
}

// A panicReporter fails the test for each panic that the database has survived, also in the background.
type panicReporter struct {
	slog.Handler
	t *testing.T
}

func (panicReporter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}

func (p panicReporter) Handle(_ context.Context, r slog.Record) error {
	if r.Message == "internal error" {
		r.Attrs(func(a slog.Attr) bool { p.t.Error(a); return true })
	}
	return nil
}

// A tally counts events, to show that the checks had something to check.
type tally map[string]int

const (
	crashPoints         = "crash points"
	recoveryCrashPoints = "crash points in recovery, of those"
	keptInDoubt         = "recoveries that showed a change in doubt"
	lostInDoubt         = "recoveries that showed none"
	refusals            = "changes that a failing disk refused"
	rewrites            = "queries answered from a roll-up"
	indexSearches       = "queries answered from an index"
	feedEvents          = "events read from the feed"
)

// A simulation is a database and its model.
type simulation struct {
	saleWriter // its random numbers choose the steps and their faults
	model
	t      *testing.T
	seed   uint64
	luck   *rand.Rand // chooses the checks, so that their number does not change the steps
	seen   tally
	story  []string
	where  string // what is being checked
	serial int    // numbers the rows of the other tables

	opts     engine.Options
	ordered  bool // the table has an order_by
	steps    int
	landmark time.Time
	clock    atomic.Int64
	topic    *streamtest.Broker

	camera  *camera
	disk    *faultfs.FS
	trap    atomic.Pointer[trap]
	faulty  bool // a fault is set
	scarred bool // the disk may have refused to delete a file since the database was opened
	db      *engine.DB

	writer, helper, reader *client
	slowWriter             *client // has begun slowWrite, unless it is nil
	slowWrite              saleWrite
	slowReader             *client // holds the snapshot of slowModel, unless it is nil
	slowModel              model
}

var layouts = []engine.Options{
	{Shards: 1},
	{Shards: 2, BulkRows: 5, SegmentRows: 8},
	{Shards: 1, BulkRows: 2, FlushBytes: 6000, BatchRows: 7},
	{Shards: 1, BulkRows: 12, SegmentRows: 16},
	{Shards: 1, FlushBytes: 8000},
	{Shards: 4, FlushBytes: 8000, SerializePlans: true},
}

func newSimulation(t *testing.T, seed uint64, seen tally) *simulation {
	s := &simulation{t: t, seed: seed, seen: seen, steps: *steps, luck: rand.New(rand.NewPCG(seed, 1)), topic: streamtest.NewBroker(partitions)}
	s.saleWriter = saleWriter{Rand: rand.New(rand.NewPCG(seed, 0)), keyed: seed%5 != 4, versioned: seed%5 == 1 || seed%5 == 2, keys: 40, moment: s.someMoment}
	s.ordered = seed%5 == 2 || seed%5 == 3
	s.camera = newCamera(seed, *sparsity, 6)
	if seed%49 == 0 { // enough for whole blocks to be scanned
		s.keys, s.steps, s.camera = 3000, *steps/4, newCamera(seed, 20**sparsity, 6)
	}
	s.ids = s.keys
	s.landmark = oneOf(s.Rand, // in Paris: clocks go back, a year ends, clocks go forward
		time.Date(2025, 10, 26, 1, 0, 0, 0, time.UTC), time.Date(2025, 12, 31, 23, 0, 0, 0, time.UTC), time.Date(2026, 3, 29, 1, 0, 0, 0, time.UTC))
	s.model = newModel()
	s.setClock(s.landmark.Add(-48 * time.Hour))
	s.topic.PollSize = oneOf[int64](s.Rand, 3, 10, 1000)
	s.opts = layouts[seed%uint64(len(layouts))]
	s.steps /= s.opts.Shards // as each brings its own operations, and its own recovery
	s.opts.Clock, s.opts.Streams = func() time.Time { return time.Unix(s.clock.Load(), 0) }, s.topic
	return s
}

func (s *simulation) run() {
	defer func() {
		if s.db != nil {
			s.stop()
		}
	}()
	s.boot(faultfs.New(s.seed))
	s.setUp()
	for range s.steps {
		s.step()
	}
	s.tearDown()
}

func (s *simulation) setClock(now time.Time) {
	s.now = now
	s.clock.Store(now.Unix())
}

func (s *simulation) note(format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf("%3d: %.300q", s.round, fmt.Sprintf(format, args...)))
}

func (s *simulation) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("\n%s\n\n%s, at %v with the horizon %v:\n%s\n\nRepeat it with -seed %d -seeds 1 -steps %d -sparsity %d",
		strings.Join(s.story, "\n"), s.where, s.now, s.horizon(), fmt.Sprintf(format, args...), s.seed, *steps, *sparsity)
}
