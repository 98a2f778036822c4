package subscription

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

const (
	firstBackoff = 50 * time.Millisecond
	lastBackoff  = 10 * time.Second
	// groupInterval is the least time between two reports to the consumer group, and the most for a parting one.
	groupInterval = time.Second
)

// A runner reads for one definition of one subscription.
type runner struct {
	*Manager
	sub     *catalog.Subscription
	cancel  context.CancelFunc
	running sync.WaitGroup
	backoff time.Duration
	// failedInBulk is how far a bulk write had come when it failed. Ordinary commits go over that stretch, since they
	// can find the message that is to blame.
	failedInBulk stream.Offsets
}

func (m *Manager) start(sub *catalog.Subscription) *runner {
	ctx, cancel := context.WithCancel(m.life)
	r := &runner{Manager: m, sub: sub, cancel: cancel, failedInBulk: stream.Offsets{}}
	r.enter(starting)
	r.running.Go(func() { r.run(ctx) })
	return r
}

func (r *runner) enter(state State) { r.board.update(r.sub.ID, func(n *note) { n.state = state }) }

// report shows an error, and logs it unless it only repeats the last.
func (r *runner) report(err error) {
	failure, repeats := sqlerr.From(err), false
	r.board.update(r.sub.ID, func(n *note) {
		repeats = n.err != nil && n.err.Message == failure.Message
		n.err, n.errTime = failure, r.db.Now()
	})
	if !repeats {
		slog.Warn("a subscription has met an error", "subscription", r.sub.Name, "cause", failure)
	}
}

func (r *runner) run(ctx context.Context) {
	for {
		began := time.Now()
		err := sqlerr.Guard(func() error { return r.attempt(ctx) })
		if loss, ok := errors.AsType[*stream.Loss](err); ok {
			if err = sqlerr.Guard(func() error { return r.pause(ctx, loss) }); err == nil {
				return
			}
		}
		if ctx.Err() != nil {
			return
		}
		if !errors.Is(err, shard.ErrMoved) { // which only says to read the positions again
			r.report(err)
			r.enter(retrying)
		}
		if time.Since(began) > 3*lastBackoff {
			r.backoff = 0
		}
		r.backoff = min(max(2*r.backoff, firstBackoff), lastBackoff)
		if !sleep(ctx, r.backoff) {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *runner) pause(ctx context.Context, loss *stream.Loss) error {
	pause := pauseFor(loss, r.db.Now())
	if err := r.db.Pause(ctx, r.sub, pause); err != nil {
		return err
	}
	slog.Error("a subscription has paused", "subscription", r.sub.Name, "cause", pause.Cause, "resume", alter(r.sub, pause.Resume))
	r.board.announce()
	return nil
}

// attempt reads from the stored positions until something fails.
func (r *runner) attempt(ctx context.Context) error {
	line, err := r.newPipeline()
	if err != nil {
		return err
	}
	next, err := r.next(ctx, r.sub)
	if err != nil {
		return err
	}
	reader, err := r.dialer.Read(ctx, r.source(r.sub), stream.Position{TopicID: r.sub.TopicID, Next: next})
	if err != nil {
		return err
	}
	defer reader.Close()
	r.board.update(r.sub.ID, func(n *note) {
		// After a failure, a connection proves little if there is something left to commit.
		if n.reader = reader; n.state == starting || reaches(next, reader.Ends()) {
			n.state = running
		}
	})
	defer r.board.update(r.sub.ID, func(n *note) { n.reader = nil })

	group, ctx := errgroup.WithContext(ctx)
	start := func(stage func(context.Context) error) {
		group.Go(func() error { return sqlerr.Guard(func() error { return stage(ctx) }) })
	}
	line.start(reader, start)
	if r.sub.Group != "" {
		start(func(ctx context.Context) error { return r.tellGroup(ctx, reader, line.committed) })
	}
	return group.Wait()
}

// tellGroup publishes the positions at the start and after commits. Its failures stop nothing.
func (r *runner) tellGroup(ctx context.Context, reader stream.Reader, committed <-chan struct{}) error {
	tell := func(ctx context.Context) error {
		next, err := r.next(ctx, r.sub)
		if err != nil {
			return err
		}
		return reader.Commit(ctx, r.sub.Group, next)
	}
	for {
		err := tell(ctx)
		if err != nil && ctx.Err() == nil {
			r.report(err)
		}
		if !sleep(ctx, groupInterval) {
			break
		}
		if err != nil {
			continue
		}
		select {
		case <-committed:
		case <-ctx.Done():
			return nil
		}
	}
	if len(committed) > 0 && r.db.Catalog().Subscription(r.sub.ID) != nil {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), groupInterval)
		defer cancel()
		_ = tell(parting) // the next runner makes up for it
	}
	return nil
}
