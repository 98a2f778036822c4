package millrace

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// A crew is the workers of one Run. A worker has one lane, or Async of them, and each lane reads one split after another.
type crew struct {
	Work
	db       *DB
	nodes    *nodes
	add      func(worker, split int, chunk *Chunk) error
	schedule *schedule
	requests *semaphore.Weighted

	mu         sync.Mutex
	summaries  []Summary
	total      Summary
	unfinished int // splits, at the start
}

func runWorkers(ctx context.Context, db *DB, work Work, add func(worker, split int, chunk *Chunk) error) ([]Summary, error) {
	c := &crew{
		Work: work, db: db, add: add,
		schedule:  newSchedule(work.Scheduler, len(work.Tokens), work.Workers),
		requests:  semaphore.NewWeighted(int64(work.InFlight)),
		summaries: make([]Summary, work.Workers),
	}
	for _, token := range work.Tokens {
		if token != "" {
			c.unfinished++
		}
	}
	lanes, err := c.deal()
	if err != nil {
		return c.summaries, err
	}
	c.nodes = db.findNodes(ctx, !work.Indirect)
	defer c.nodes.close()
	group, ctx := errgroup.WithContext(ctx)
	for _, own := range lanes {
		switch {
		case len(own) == 0:
		case work.Async == 0:
			group.Go(func() error { return c.read(ctx, own[0], c.deliver) })
		default:
			c.startAsync(ctx, group, own)
		}
	}
	if err := group.Wait(); err != nil {
		return c.summaries, err
	}
	return c.summaries, c.schedule.checkComplete()
}

type lane struct{ worker, split int }

// deal returns each worker's lanes. They get their first splits in rounds, so that no worker has two while another has none.
func (c *crew) deal() ([][]lane, error) {
	lanes := make([][]lane, c.Workers)
	for round, dealt := 0, true; dealt && round < max(1, c.Async); round++ {
		dealt = false
		for worker := range lanes {
			split, err := c.nextSplit(worker)
			if err != nil {
				return nil, err
			}
			if split != noSplit {
				lanes[worker], dealt = append(lanes[worker], lane{worker, split}), true
			}
		}
	}
	return lanes, nil
}

// nextSplit passes over those that were finished before the run.
func (c *crew) nextSplit(worker int) (int, error) {
	for {
		if split, err := c.schedule.take(worker); split == noSplit || c.Tokens[split] != "" {
			return split, err
		}
	}
}

// start returns a split's first token. Each holds the filter, which may be long, so it is made only when it is needed.
func (c *crew) start(split int) Token {
	if c.Splits == nil {
		return c.Tokens[split]
	}
	return c.Tokens[split].For(c.Splits[split])
}

// A delivery is a chunk on its way to a worker.
type delivery struct {
	lane
	chunk *Chunk
	cost  Summary
}

// startAsync starts a goroutine for each of a worker's lanes, and one that adds what they bring.
func (c *crew) startAsync(ctx context.Context, group *errgroup.Group, lanes []lane) {
	arrived := make(chan *delivery) // nil at the end of a lane
	send := func(ctx context.Context, d *delivery) error {
		select {
		case arrived <- d:
			return nil
		case <-ctx.Done():
			return publicError(ctx.Err())
		}
	}
	for _, l := range lanes {
		group.Go(func() error {
			if err := c.read(ctx, l, send); err != nil {
				return err
			}
			return send(ctx, nil)
		})
	}
	group.Go(func() (err error) {
		for open := len(lanes); open > 0 && err == nil; {
			select {
			case <-ctx.Done():
				err = publicError(ctx.Err())
			case d := <-arrived:
				if d == nil {
					open--
				} else {
					err = c.deliver(ctx, d)
				}
			}
		}
		return err
	})
}

// read passes on every chunk of a lane's splits.
func (c *crew) read(ctx context.Context, l lane, pass func(context.Context, *delivery) error) (err error) {
	for ; l.split != noSplit; l.split, err = c.nextSplit(l.worker) {
		for token := c.start(l.split); token != ""; {
			d := &delivery{lane: l}
			if err := c.fetch(ctx, token, d); err != nil {
				return err
			}
			if token = d.chunk.Token(); token == "" {
				d.cost.Splits = 1
			}
			if err := pass(ctx, d); err != nil {
				return err
			}
		}
	}
	return err
}

// fetch keeps its place among the requests between tries, so a server that is away is not met by every worker at once.
func (c *crew) fetch(ctx context.Context, token Token, d *delivery) error {
	start := time.Now()
	if err := c.requests.Acquire(ctx, 1); err != nil {
		return publicError(err)
	}
	defer c.requests.Release(1)
	var tries int64
	err := retry(ctx, c.Patience, c.db.isTransient, func() (err error) {
		tries++
		d.chunk, d.cost.Rows, err = c.nodes.wholeChunk(ctx, token, c.ChunkRows)
		return err
	})
	if d.cost.Retries, d.cost.Reading = tries-1, time.Since(start); err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.summaries[d.worker].add(d.cost)
	}
	return err
}

func (c *crew) deliver(ctx context.Context, d *delivery) error {
	defer d.chunk.Close()
	if err := ctx.Err(); err != nil {
		return publicError(err)
	}
	start := time.Now()
	if err := c.add(d.worker, d.split, d.chunk); err != nil {
		return err
	}
	d.cost.Chunks, d.cost.Adding = 1, time.Since(start)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.summaries[d.worker].add(d.cost)
	if c.total.add(d.cost); c.Progress != nil {
		c.Progress(c.total, c.unfinished)
	}
	return nil
}
