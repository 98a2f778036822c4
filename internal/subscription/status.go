package subscription

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

// A State is what a subscription is doing.
type State string

const (
	starting  State = "starting"
	running   State = "running"
	throttled State = "throttled" // flushes or compaction are behind
	retrying  State = "retrying"
	paused    State = "paused" // by a loss
	disabled  State = "disabled"
	stopped   State = "stopped" // the process has no dialer
)

// A Status is how a subscription stands.
type Status struct {
	State      State
	Partitions []Partition
	Err        *sqlerr.Error // the last one, which may be long past
	ErrTime    int64
	Resume     string   // the statement that ends a pause
	Ignored    []string // fields that no column has taken
}

// A Partition is how far one has been read.
type Partition struct {
	shard.Position
	End      int64
	KnowsEnd bool
}

// A note is what a runner has to tell, and nothing stores.
type note struct {
	state   State
	err     *sqlerr.Error
	errTime int64
	ignored []string
	reader  stream.Reader // while there is one
}

// A board holds the runners' notes, and wakes those who wait for news of any subscription.
type board struct {
	mu    sync.Mutex
	notes map[catalog.SubscriptionID]note
	news  chan struct{}
}

func (b *board) read(id catalog.SubscriptionID) (_ note, news <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.news == nil {
		b.news = make(chan struct{})
	}
	return b.notes[id], b.news
}

func (b *board) update(id catalog.SubscriptionID, change func(*note)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.notes == nil {
		b.notes = map[catalog.SubscriptionID]note{}
	}
	n := b.notes[id]
	change(&n)
	b.notes[id] = n
}

// announce tells of a commit or a new definition.
func (b *board) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.news != nil {
		close(b.news)
		b.news = nil
	}
}

func (b *board) keep(only *catalog.Catalog) {
	defer b.announce()
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.notes, func(id catalog.SubscriptionID, _ note) bool { return only.Subscription(id) == nil })
}

// Status combines a subscription's stored positions with what its runner knows.
func (m *Manager) Status(sub *catalog.Subscription, stored []shard.Position) Status {
	n, _ := m.board.read(sub.ID)
	status := Status{State: n.state, Err: n.err, ErrTime: n.errTime, Ignored: n.ignored}
	switch {
	case sub.Pause != nil:
		status.State, status.Resume = paused, alter(sub, sub.Pause.Resume)
		status.Err, status.ErrTime = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s", sub.Pause.Cause), sub.Pause.Time
	case !sub.Enabled:
		status.State = disabled
	case m.dialer == nil:
		status.State, status.Err = stopped, ErrNoDialer
	case n.state == "":
		status.State = starting
	case n.state == running:
		if wait, _ := m.db.Backlog(); wait > 0 { // the runner meets a failure itself
			status.State = throttled
		}
	}

	var ends stream.Offsets
	if n.reader != nil {
		ends = n.reader.Ends()
	}
	positions := map[int32]shard.Position{}
	for partition := range ends {
		positions[partition] = shard.Position{Partition: partition}
	}
	for partition, start := range nextOffsets(sub, nil) {
		positions[partition] = shard.Position{Partition: partition, First: start, Next: start}
	}
	for _, at := range stored {
		positions[at.Partition] = at
	}
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		at := positions[partition]
		end, known := ends[partition]
		status.Partitions = append(status.Partitions, Partition{at, max(end, at.Next), known}) // an end may be a second old
	}
	return status
}

// pollInterval is how often Wait looks for the commits of a runner in another process.
const pollInterval = 100 * time.Millisecond

// Wait returns once all that the topic holds now has been committed. It fails if the subscription is not running,
// or stops. If ctx ends first, lastErr is why the runner is retrying, if it is.
func (m *Manager) Wait(ctx context.Context, name string) (lastErr *sqlerr.Error, _ error) {
	var sub *catalog.Subscription
	var goal stream.Position
	var lost bool
	for {
		_, news := m.board.read(0)
		now, err := bind.FindSubscription(name, m.db.Catalog())
		if err != nil {
			return nil, err
		}
		if err := whyIdle(now); err != nil {
			return nil, err
		}
		next, err := m.next(ctx, now)
		if err != nil {
			return nil, err
		}
		if now != sub {
			if goal, err = m.Locate(ctx, now, stream.Start{Latest: true}); err != nil {
				return nil, err
			}
			// Positions beyond the end prove nothing. The runner is about to pause.
			sub, lost = now, isReplaced(now, goal) || !reaches(goal.Next, next)
		}
		if !lost && reaches(next, goal.Next) {
			return nil, nil
		}
		select {
		case <-news:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			if n, _ := m.board.read(sub.ID); n.state == retrying {
				lastErr = n.err
			}
			return lastErr, ctx.Err()
		}
	}
}

func reaches(offsets, goal stream.Offsets) bool {
	for partition, offset := range goal {
		if offsets[partition] < offset {
			return false
		}
	}
	return true
}

func whyIdle(sub *catalog.Subscription) error {
	switch {
	case sub.Pause != nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "subscription %q is paused: %s", sub.Name, sub.Pause.Cause).
			WithHint("To go on: %s", alter(sub, sub.Pause.Resume))
	case !sub.Enabled:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "subscription %q is disabled", sub.Name).
			WithHint("To go on: %s", alter(sub, "ENABLE"))
	}
	return nil
}
