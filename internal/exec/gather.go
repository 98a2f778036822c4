package exec

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Sites are where a statement's snapshot lies. Their methods are safe for concurrent use.
type Sites interface {
	// Shards returns how many there are. Each holds an equal range of the partitions.
	Shards() int
	// Reach returns sites that have the given shards between them, or all shards for nil. They may have others
	// too, but no shard is in two of them.
	Reach(ctx context.Context, shards []int) ([]Site, error)
}

// A Site is one node's share of the shards.
type Site interface {
	// Run passes a fragment's rows to emit as exec.Run does. It returns nil only if there were no others.
	Run(ctx context.Context, f *Fragment, emit func(*vector.Batch) error) error
}

// A gathering is one run of a Gather.
type gathering struct {
	node    *plan.Gather
	shipped map[plan.Node]bool // the parts of its Input that the sites run
}

func (r *run) gather(n *plan.Gather) (stream, error) {
	if r.Sites == nil {
		return stream{}, sqlerr.New(sqlerr.InternalError, "a distributed plan has no sites to run at")
	}
	inner, err := r.withGiven(n.Given)
	if err != nil {
		return stream{}, err
	}
	inner.broadcasts, inner.gathering = make([]*broadcast, len(n.Broadcasts)), gathering{n, map[plan.Node]bool{}}
	for i, side := range n.Broadcasts {
		if inner.broadcasts[i], err = r.newBroadcast(side); err != nil {
			return stream{}, err
		}
	}
	inner.chooseShipped(n.Input)
	rows, err := inner.build(n.Input)
	for _, b := range inner.broadcasts {
		rows = releasing(rows, b.charges())
	}
	return rows, err
}

// withGiven returns a run in which the outputs are constants.
func (r *run) withGiven(given []plan.Output) (_ *run, err error) {
	inner := *r
	if len(given) == 0 {
		return &inner, nil
	}
	inner.Env = new(*r.Env)
	inner.Env.Outer = map[expr.ColumnID]*vector.Vector{}
	maps.Copy(inner.Env.Outer, r.Env.Outer)
	for _, output := range given {
		if inner.Env.Outer[output.Column.ID], err = expr.Evaluate(output.Expr, r.Env); err != nil {
			return nil, err
		}
	}
	return &inner, nil
}

// chooseShipped finds the largest parts of a Gather's Input that need no broadcast which has proved too large.
func (r *run) chooseShipped(node plan.Node) {
	fits := true
	plan.Visit(node, func(below plan.Node) {
		if b, ok := below.(*plan.Broadcast); ok && r.broadcasts[b.Number].overflow != nil {
			fits = false
			r.Profile.note(b, "too_large")
		}
	})
	if fits {
		r.gathering.shipped[node] = true
	} else if join, ok := node.(*plan.Join); ok {
		r.chooseShipped(join.Left)
	} else {
		for _, input := range node.Inputs() {
			r.chooseShipped(*input)
		}
	}
}

// ship has the sites run a node.
func (r *run) ship(node plan.Node) (stream, error) {
	shards := ShardsFor(node, r.Env, r.Sites.Shards())
	if shards != nil && len(shards) == 0 {
		return stream{}, nil
	}
	sites, err := r.Sites.Reach(r.ctx, shards)
	if err != nil {
		return stream{}, err
	}
	r.Profile.noteSites(r.gathering.node, len(sites))
	in := &inflow{run: r, sites: sites, fragment: r.newFragment(node)}
	var anyOrder atomic.Bool
	return stream{morsels: r.Workers, waits: true, anyOrder: func() { anyOrder.Store(true) }, open: func() (reader, error) {
		return func(morsel int, emit sink) error {
			if morsel > 0 && !anyOrder.Load() {
				return nil // each site's rows keep their order
			}
			return in.read(emit)
		}, nil
	}}, nil
}

// Sites run this far ahead of the readers, which bounds the memory that a slow client holds.
const batchesAheadPerSite = 2

// An inflow is the rows of all sites, as they come. Each batch goes to one of its readers.
type inflow struct {
	run      *run
	sites    []Site
	fragment *Fragment

	begun   sync.Once
	stop    context.CancelCauseFunc
	batches chan *vector.Batch
	err     error // set before batches is closed
	spare   sync.Pool
}

// read returns only once all sites have ended.
func (in *inflow) read(emit sink) (err error) {
	in.begun.Do(in.begin)
	defer func() { // also after a panic, since the sites read the snapshot
		in.stop(err)
		for range in.batches {
		}
	}()
	for b := range in.batches {
		if err := emit(b); err != nil {
			return err
		}
		in.spare.Put(b)
	}
	return in.err
}

func (in *inflow) begin() {
	asking := *in.run
	asking.ctx, in.stop = context.WithCancelCause(asking.ctx)
	in.batches = make(chan *vector.Batch, batchesAheadPerSite*len(in.sites))
	go func() {
		defer close(in.batches)
		in.err = asking.together(len(in.sites), func(ctx context.Context, site int) error {
			return in.sites[site].Run(ctx, in.fragment, func(b *vector.Batch) error {
				held, _ := in.spare.Get().(*vector.Batch)
				if held == nil {
					held = new(vector.Batch)
				}
				held.Hold(b)
				return send(ctx, in.batches, held)
			})
		})
		if in.err != nil && asking.ctx.Err() != nil && in.run.ctx.Err() == nil {
			in.err = context.Cause(asking.ctx) // one reader's error is that of all
		}
	}()
}
