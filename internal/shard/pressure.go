package shard

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Writers of rows wait at these limits, which thereby bound a shard's memory and files.
const (
	// The weight that no checkpoint holds, in multiples of FlushBytes.
	backlogLimit = 4
	// Checkpoints that failed in a row. Each leaves a memtable or a segment, however little was written.
	failureLimit = 64
	// Segments that compaction would do away with: so many, and more for each table, as all flush together.
	surplusLimit, surplusPerTable = 64, 4
)

// pressure is how far checkpoints and compaction are behind the writers. Shard.mu guards it.
type pressure struct {
	saved    int64 // the weight of the records that need no further checkpoint
	segments int   // of all tables
	settled  int   // the fewest segments since compaction was last seen to keep up
	crowded  bool  // with segments that compaction has yet to merge

	savedInline, manifestBytes int64 // of the last checkpoint

	checkpoint, compaction chore
}

// A chore is how one kind of background work has been going.
type chore struct {
	began    time.Time     // of the attempt under way, if there is one
	took     time.Duration // by the last attempt
	err      error         // likewise
	failed   time.Time     // when the attempt began that gave err
	failures int           // in a row
}

// attempt runs a chore once, in its turn, and tells waiting writers how that ended.
func (s *Shard) attempt(ctx context.Context, c *chore, work func() error) error {
	began := time.Now()
	s.announce(func() { c.began = began })
	err := work()
	s.announce(func() {
		c.began, c.took = time.Time{}, time.Since(began)
		if err == nil {
			c.err, c.failures = nil, 0
		} else if ctx.Err() == nil {
			c.err, c.failed = err, began
			c.failures++
		}
	})
	return err
}

// failureSince returns the error of the last attempt, if that began after a time.
func (s *Shard) failureSince(t time.Time, c *chore) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.failed.After(t) {
		return c.err
	}
	return nil
}

// expected guesses how long the chore still needs: as long as last time, or as long again as it has had.
func (c *chore) expected() time.Duration {
	var spent time.Duration
	if !c.began.IsZero() {
		spent = time.Since(c.began)
	}
	return max(c.took-spent, spent, time.Millisecond)
}

// behind returns the chore that writers must wait for, having woken it, or nil. The caller holds mu.
func (s *Shard) behind() *chore {
	switch p := &s.pressure; {
	case s.config.Follower:
		// Its machine holds only what came after the manifest that it adopted. It is given time to adopt the next.
		if s.config.shared && s.current.weight >= 2*backlogLimit*s.config.FlushBytes {
			return &p.checkpoint
		}
	case s.current.weight-p.saved >= backlogLimit*s.config.FlushBytes, p.checkpoint.failures >= failureLimit:
		s.checkpointDue.raise()
		return &p.checkpoint
	case p.crowded:
		s.compactionDue.raise()
		return &p.compaction
	}
	return nil
}

// Backlog returns zero if there is room for rows, or else about how long AwaitRoom would wait, or its error.
func (s *Shard) Backlog() (time.Duration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c := s.behind(); {
	case c == nil:
		return 0, nil
	case s.halted != nil:
		return 0, s.halted
	case c.err != nil:
		return 0, c.err
	default:
		return c.expected(), nil
	}
}

// A Standing is how a replica is doing.
type Standing struct {
	Sequence  uint64 // of the last record that it has applied
	Unflushed int64  // the weight of the records that no checkpoint holds
	Files     int
	Failing   bool // it has stopped, a table has failed, or the last attempt at a chore did
}

// Standing never waits for a write.
func (s *Shard) Standing() Standing {
	s.mu.Lock()
	defer s.mu.Unlock()
	st, p := s.current, &s.pressure
	return Standing{st.sequence, st.weight - p.saved, len(st.files.files), cmp.Or(s.halted, st.failure(), p.checkpoint.err, p.compaction.err) != nil}
}

// AwaitRoom holds a writer back while checkpoints or compaction are behind, and refuses it if they fail.
func (s *Shard) AwaitRoom(ctx context.Context) error {
	var failure error
	err := s.waitUntil(ctx, func() bool {
		c := s.behind()
		if c != nil {
			failure = c.err
		}
		return c == nil || failure != nil
	})
	if err != nil {
		return err
	}
	return failure
}

// Admit is AwaitRoom and Reserve for changes that need room. Those that only define tables or free space never wait.
func (s *Shard) Admit(ctx context.Context, changes ...Change) error {
	if !slices.ContainsFunc(changes, Change.HasRows) {
		return nil
	}
	if err := s.AwaitRoom(ctx); err != nil {
		return err
	}
	return s.Reserve(changes...)
}

// gauge wakes the chores that the published state gives work to, and notes whether compaction is behind. The caller
// holds mu.
//
// Only segments that are both new and surplus count. So neither a large load, which leaves nothing to merge, nor a
// large DELETE, which adds no segment, holds anybody up.
func (s *Shard) gauge() {
	p, st := &s.pressure, s.current
	if s.config.Follower {
		return
	}
	if st.weight-p.saved >= s.config.FlushBytes {
		s.checkpointDue.raise()
	}
	segments, limit := len(st.files.files), surplusLimit+surplusPerTable*len(st.versions)
	if segments > p.segments && segments-p.settled >= limit/2 {
		s.compactionDue.raise()
	}
	p.segments, p.settled, p.crowded = segments, min(p.settled, segments), false
	if segments-p.settled >= limit {
		if p.crowded = s.surplus(st) >= limit; !p.crowded {
			p.settled = segments
		}
	}
}

// surplus returns how many segments fewer a state would have after the compactions that are due.
func (s *Shard) surplus(st *state) (segments int) {
	for _, v := range st.versions {
		for _, run := range v.Compactions(s.segmentSize()) {
			segments += len(run) - min(1, liveRows(run))
		}
	}
	return segments
}
