package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/optimize"
	"github.com/millrace-db/millrace/internal/vector"
)

// A query's first rows are kept back up to this size, so that it can run again if a node fails.
const keptBackBytes = 4 << 20

// distribute fits a plan to where the rows are.
func (db *DB) distribute(node plan.Node) plan.Node {
	if db.cluster == nil {
		return node
	}
	return optimize.Distribute(node)
}

// run runs a plan that has been distributed. The view is nil if it reads no table.
func (v *view) run(ctx context.Context, node plan.Node, config exec.Config, emit func(*vector.Batch) error) error {
	if v == nil || v.spread == nil {
		return exec.Run(ctx, node, config, emit)
	}
	config.Sites = viewSites{v}
	var kept []*vector.Batch
	var bytes int64
	flush := func() error {
		for _, batch := range kept {
			if err := emit(batch); err != nil {
				return err
			}
		}
		kept = nil
		return nil
	}
	err := v.spread.persistWhile(ctx, func() bool { return bytes <= keptBackBytes }, func() error {
		kept, bytes = nil, 0
		return exec.Run(ctx, node, config, func(batch *vector.Batch) error {
			if bytes > keptBackBytes {
				return emit(batch)
			}
			own := batch.Clone()
			if kept, bytes = append(kept, own), bytes+own.Bytes()+int64(own.Len); bytes > keptBackBytes {
				return flush()
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return flush()
}

// viewSites implements exec.Sites.
type viewSites struct{ *view }

func (v viewSites) Shards() int { return v.count() }

func (v viewSites) Reach(ctx context.Context, shards []int) ([]exec.Site, error) {
	if shards == nil {
		shards = numbersBelow(v.count())
	}
	sites, err := v.sites(ctx, shards)
	all := make([]exec.Site, len(sites))
	for i, s := range sites {
		all[i] = s
	}
	return all, err
}

// A site is one node's share of a view.
type site struct {
	heldShards
	db   *DB
	node string
}

type fragmentRequest struct {
	Held     heldShards
	Fragment []byte
}

func (db *DB) fragmentConfig(v *view) exec.Config {
	return exec.Config{Source: &tableSource{view: v}, Memory: db.memory, SpillDir: db.spillDir, BatchRows: db.opts.BatchRows}
}

// Run implements exec.Site.
func (s *site) Run(ctx context.Context, f *exec.Fragment, emit func(*vector.Batch) error) error {
	c := s.db.cluster
	if s.node == c.Name() {
		return c.withHeld(ctx, s.heldShards, func(v *view) error { return exec.RunFragment(ctx, f, s.db.fragmentConfig(v), emit) })
	}
	encoded, err := f.Encode()
	if err != nil {
		return err
	}
	reply, err := c.call(ctx, s.node, "run", fragmentRequest{s.heldShards, encoded})
	if err != nil {
		return err
	}
	defer reply.Close()
	return reply.Each(func(message []byte) error { return f.Receive(message, emit) })
}

func init() {
	addVerb("run", func(ctx context.Context, db *DB, q fragmentRequest, send func([]byte) error) error {
		return db.cluster.withHeld(ctx, q.Held, func(v *view) error {
			return exec.ServeFragment(ctx, q.Fragment, db.functions, db.fragmentConfig(v), send)
		})
	})
}

// reachFor takes the snapshots in which a statement's scans can find rows.
func (x *execution) reachFor(statement plan.Statement) error {
	rows := statement.Rows()
	if rows == nil || !readsStored(*rows) {
		return nil
	}
	shards := exec.ShardsFor(*rows, &x.env, x.view.count())
	return x.view.spread.persist(x.ctx, func() error {
		_, err := viewSites{x.view}.Reach(x.ctx, shards)
		return err
	})
}

func readsStored(node plan.Node) bool {
	_, gathers := node.(*plan.Gather)
	return gathers || slices.ContainsFunc(node.Inputs(), func(input *plan.Node) bool { return readsStored(*input) })
}

// readAll gives the statement a view of the present, with every shard reached.
func (x *execution) readAll() error {
	for {
		x.release()
		x.view = x.session.snapshot()
		if err := x.view.reachAll(x.ctx); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}
