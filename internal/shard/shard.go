// Package shard is one shard of a database: its tables, kept as a manifest plus the log after it.
//
// Every change is a log record. One loop applies records in order, for live writes, recovery and replicas
// alike. It reads no clock and draws no random number, and flushes and compactions never change what it
// decides. When Commit returns nil, the changes are durable and every later Snapshot sees all of them.
//
// One replica, the owner, writes checkpoints. Followers apply the same log and adopt its manifests.
//
// A Shard is safe for concurrent use. Readers never wait for writers, except in Snapshot.Lookup.
package shard

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/vfs"
)

// A Config says where a shard lives and how it behaves. Zero values are defaults.
type Config struct {
	// The caller opens these, and closes them after the shard. No other shard may use the Store.
	Log   log.Log
	Store store.Store
	Head  store.Head
	// StorePrefix comes before an object's name in messages, so that a person can find it.
	StorePrefix string

	// Follower makes a replica that never writes to the Store or the Head. It can Commit inline changes.
	Follower bool
	// Clock gives records their time. Default: time.Now.
	Clock func() time.Time
	// Observers keep the hidden tables of their roles. Every replica needs the same ones.
	Observers map[catalog.Role]Observer
	// Accept, if set, sees the recovered state before anything is written. Its error fails Open.
	Accept func(*Snapshot) error
	// Sealing, if set, is held while a checkpoint commits its record. That expires rows, and so can overturn a Check.
	Sealing sync.Locker
	// Telemetry, if set, times the stages of writes.
	Telemetry *telemetry.Recorder

	// Reserve, if set, is disk space to keep back for the next checkpoint.
	Reserve *vfs.Share

	// FlushBytes is the size of unflushed writes that starts a checkpoint. Default: 64 MiB, or less so that
	// memtables stay within half of WriterBytes.
	FlushBytes int64
	// FlushInterval is the time between checkpoints of a shard that has changed. Default: 10 seconds.
	FlushInterval time.Duration
	// BulkRows is the most rows that a Writer keeps inline. Default: 32,768.
	BulkRows int
	// SegmentRows is the most rows in a segment. Default and limit: segment.MaxRows.
	SegmentRows int
	// WriterBytes is the memory that a Writer's unfinished segments should stay within. Default: no limit.
	WriterBytes int64
	// Grace is how long a shard behind a Port keeps a checkpoint once it has been replaced. Default: an hour.
	Grace time.Duration

	shared bool // see NewPort
	// retainCheckpoints before the newest keep their log and objects. It stands in for Grace in tests of followers.
	retainCheckpoints int
}

func (c Config) withDefaults() Config {
	if c.Clock == nil {
		c.Clock = time.Now
	}
	if c.Sealing == nil {
		c.Sealing = new(sync.Mutex)
	}
	c.FlushInterval = cmp.Or(c.FlushInterval, 10*time.Second)
	c.Grace = cmp.Or(c.Grace, time.Hour)
	c.WriterBytes = cmp.Or(c.WriterBytes, math.MaxInt64)
	c.FlushBytes = cmp.Or(c.FlushBytes, min(max(c.WriterBytes/(2*backlogLimit), 1<<20), 64<<20))
	c.BulkRows = cmp.Or(c.BulkRows, 32<<10)
	c.SegmentRows = min(cmp.Or(c.SegmentRows, segment.MaxRows), segment.MaxRows)
	return c
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the database is shutting down")

// A Shard is an open replica of a shard.
type Shard struct {
	*Port
	config Config

	// applying guards the machine. Whoever changes it publishes before unlocking.
	applying sync.Mutex
	machine  *machine

	patience    *table.Patience // of the machine's tables
	stopWaiting func()

	// mu guards what follows, and is never held for long. It is taken after applying.
	mu       sync.Mutex
	current  *state
	progress chan struct{} // closed and replaced whenever a field here changes
	requests map[uint64]*request
	pressure pressure
	halted   error // why no more records will be applied

	checkpointing turn
	checkpoints   []checkpoint // oldest first; guarded by checkpointing
	head          string       // likewise
	compacting    turn
	indexing      turn

	checkpointDue, compactionDue, indexDue signal
	following, maintaining                 *routines
	closed                                 atomic.Bool
}

// Open loads the newest checkpoint and applies the log after it.
func Open(ctx context.Context, config Config) (*Shard, error) {
	p := newPort(config)
	return p.open(ctx, p.config)
}

func (p *Port) open(ctx context.Context, config Config) (*Shard, error) {
	s := &Shard{
		Port:          p,
		config:        config,
		progress:      make(chan struct{}),
		requests:      map[uint64]*request{},
		checkpointing: make(turn, 1),
		compacting:    make(turn, 1),
		indexing:      make(turn, 1),
		indexDue:      make(signal, 1),
		checkpointDue: make(signal, 1),
		compactionDue: make(signal, 1),
		following:     newRoutines(),
		maintaining:   newRoutines(),
	}
	s.patience, s.stopWaiting = newPatience(config.Store)
	defer context.AfterFunc(ctx, s.stopWaiting)()
	err := s.restore(ctx)
	err = cmp.Or(err, ctx.Err())
	if err == nil && config.Accept != nil {
		recovered := s.Snapshot()
		err = config.Accept(recovered)
		recovered.Release()
	}
	if err == nil && !config.Follower && !config.shared {
		err = s.own(ctx)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	p.replica.Store(s)
	s.pressure.manifestBytes = int64(s.checkpoints[0].size)
	s.fitReserve()
	s.following.start(s.follow)
	if config.Follower {
		s.maintaining.start(s.keepAdopting)
		return s, nil
	}
	s.maintaining.start(s.keepCheckpointing)
	s.maintaining.start(s.keepCompacting)
	s.maintaining.start(s.keepIndexing)
	if config.shared {
		s.maintaining.start(s.keepSweeping)
	} else {
		s.maintaining.start(s.objects.keepCollecting)
	}
	return s, nil
}

// Close stops the shard. An owner first writes a checkpoint, so that it reopens with no log to apply.
// Snapshots stay readable until they are released.
func (s *Shard) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	defer s.shutDown()
	defer time.AfterFunc(closingPatience, s.stopWaiting).Stop()
	s.stopMaintenance()
	if s.config.Follower {
		return nil
	}
	return s.finalCheckpoint(context.Background())
}

// Stop is Close without the checkpoint: it leaves what a crash would.
func (s *Shard) Stop() {
	if !s.closed.Swap(true) {
		s.halt(errClosed) // first, so that nobody takes the tables which then fail for the shard's
		s.stopWaiting()
		s.stopMaintenance()
		s.shutDown()
	}
}

// stopMaintenance also waits for calls of Checkpoint, Vacuum and Adopt, which it cancels.
func (s *Shard) stopMaintenance() {
	s.maintaining.stop()
	for _, t := range []turn{s.indexing, s.compacting, s.checkpointing} {
		t <- struct{}{}
		t.give()
	}
}

func (s *Shard) shutDown() {
	s.stopWaiting()
	s.following.stop()
	s.objects.disown()
	s.applying.Lock()
	defer s.applying.Unlock()
	s.halt(errClosed)
	if s.machine != nil {
		for _, t := range s.machine.tables {
			t.Fail(errClosed)
		}
		s.machine.dropPins(func(Pin) bool { return true })
		s.machine.reshaped = true
		s.publish()
	}
	s.retire(len(s.checkpoints))
	s.objects.releaseLogged(s, ^uint64(0))
}

// halt records that no more records will be applied, and wakes those who wait for one.
func (s *Shard) halt(cause error) {
	s.announce(func() { s.halted = cmp.Or(s.halted, cause) })
}

// announce changes fields that mu guards, and wakes those who wait on them.
func (s *Shard) announce(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.progress)
	s.progress = make(chan struct{})
}

// waitUntil returns once done, which runs under mu, says so.
func (s *Shard) waitUntil(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		reached, halted, progress := done(), s.halted, s.progress
		s.mu.Unlock()
		if reached {
			return nil
		}
		if halted != nil {
			return halted
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Err returns why the shard applies no more records, or nil while it does.
func (s *Shard) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.halted
}

// Await returns once the record with the given sequence number is visible on this replica.
func (s *Shard) Await(ctx context.Context, sequence uint64) error {
	return s.waitUntil(ctx, func() bool { return s.current.sequence >= sequence })
}
