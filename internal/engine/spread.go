package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// errOvertaken says that a shard has applied an operation which the view's others have not.
var errOvertaken = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to a concurrent change of definitions")

// A spread is the snapshots of a cluster's view. Each is taken at first need, on one of its shard's nodes. All stand at
// the same operation, so the view has all of a bulk load or none, and one catalog. It is safe for concurrent use.
type spread struct {
	db     *DB
	tables *catalog.Catalog
	ends   []uint64 // by shard, a record that it must have reached; nil for none
	pin    uint64   // if not zero, the named snapshot that takes the place of all that
	fixed  bool     // no snapshot may be replaced by a later one

	users, persisting atomic.Int32

	mu        sync.Mutex
	operation uint64
	holds     []*hold  // by shard; nil until it is reached
	first     []uint64 // by shard, one more than the sequence number of the first snapshot
	taken     []*hold  // with those that were replaced, from which rows may still be borrowed
}

func (c *clustered) newView(ends []uint64) *view {
	control := c.control().Snapshot()
	defer control.Release()
	s := &spread{
		db: c.db, tables: control.Catalog(), operation: control.Operation(), ends: ends,
		holds: make([]*hold, c.Shards), first: make([]uint64, c.Shards),
	}
	s.users.Store(1)
	return &view{tables: control.Catalog(), spread: s}
}

func (s *spread) release() {
	if s.users.Add(-1) == 0 {
		for _, h := range s.taken {
			h.release()
		}
	}
}

func (s *spread) sequence(shard int) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(s.first[shard], 1) - 1
}

// reach takes the snapshots that some shards lack, and returns the hold of each.
func (s *spread) reach(ctx context.Context, shards []int) ([]*hold, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.db.cluster
	for search := c.Search(); ; {
		var nodes []string
		wanted := map[string][]int{}
		for _, i := range shards {
			if s.holds[i] != nil {
				continue
			}
			node, err := search.Next(ctx, i, cluster.OwnerFirst)
			if err != nil {
				return nil, err
			}
			if wanted[node] = append(wanted[node], i); len(wanted[node]) == 1 {
				nodes = append(nodes, node)
			}
		}
		if len(nodes) == 0 {
			break
		}
		holds := make([]*hold, len(nodes))
		var failure error
		for n, err := range together(len(nodes), func(n int) (err error) {
			holds[n], err = c.hold(ctx, nodes[n], s.request(wanted[nodes[n]]))
			return err
		}) {
			switch {
			case err == nil:
				s.adopt(holds[n], wanted[nodes[n]])
			case cluster.IsPassing(err):
				search.Failed(nodes[n], err)
			case failure == nil:
				failure = err
			}
		}
		if failure != nil {
			return nil, failure
		}
	}
	holds := make([]*hold, len(shards))
	for n, i := range shards {
		holds[n] = s.holds[i]
	}
	return holds, nil
}

func (s *spread) request(shards []int) holdRequest {
	q := holdRequest{Shards: shards, Ends: make([]uint64, len(shards)), Operation: s.operation, Pin: s.pin}
	for n, i := range shards {
		// A write expects rows as the first snapshot had them, so one that replaces it must not be older.
		if s.first[i] > 0 {
			q.Ends[n] = s.first[i] - 1
		} else if s.ends != nil {
			q.Ends[n] = s.ends[i]
		}
	}
	return q
}

func (s *spread) adopt(h *hold, shards []int) {
	s.taken = append(s.taken, h)
	for n, i := range shards {
		if s.holds[i] = h; s.first[i] == 0 {
			s.first[i] = h.Sequences[n] + 1
		}
	}
}

// isLost reports whether work may succeed on other snapshots.
func isLost(err error) bool { return cluster.IsPassing(err) || errors.Is(err, errOvertaken) }

// persist runs work again, on new snapshots, after a node has failed or an operation has come between two of them. Within
// other such work it leaves that to the outermost, which may have read the snapshots that would be replaced.
func (s *spread) persist(ctx context.Context, work func() error) error {
	return s.persistWhile(ctx, func() bool { return true }, work)
}

func (s *spread) persistWhile(ctx context.Context, repeatable func() bool, work func() error) error {
	const mostFailures = 10
	outermost := s.persisting.Add(1) == 1
	defer s.persisting.Add(-1)
	for failures := 0; ; {
		err := work()
		if cluster.IsPassing(err) {
			failures++
		}
		if !isLost(err) || !outermost || s.fixed || failures == mostFailures || !repeatable() {
			return err
		}
		if err := s.renew(ctx, errors.Is(err, errOvertaken)); err != nil {
			return err
		}
	}
}

// renew forgets the snapshots. It fails with errOvertaken if there can be no others with the view's tables.
func (s *spread) renew(ctx context.Context, overtaken bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if clear(s.holds); s.pin != 0 {
		return nil
	}
	c := s.db.cluster
	if overtaken {
		if err := c.awaitOperation(ctx, s.operation+1); err != nil {
			return err
		}
	}
	control := c.control().Snapshot()
	defer control.Release()
	if !keepsTables(s.tables, control.Catalog()) {
		return errOvertaken
	}
	s.operation = control.Operation()
	return nil
}

// keepsTables reports whether a later catalog defines all tables of an earlier one as that does. It may lack temporary ones,
// since a session does not drop its own while it reads them.
func keepsTables(earlier, later *catalog.Catalog) bool {
	return earlier.Version == later.Version || !slices.ContainsFunc(earlier.Tables, func(t *catalog.Table) bool {
		if now := later.Table(t.ID); now != nil {
			return now != t
		}
		schema := earlier.Schema(t.Schema)
		return schema == nil || !schema.Temporary
	})
}

// isOutdated reports whether a statement has failed only because a definition has changed, and may take another view.
func (v *view) isOutdated(err error) bool {
	return errors.Is(err, errOvertaken) && v != nil && !v.spread.fixed
}

// reachAll takes every snapshot now, so that none can be later than what follows.
func (v *view) reachAll(ctx context.Context) error {
	if v.spread == nil {
		return nil
	}
	return v.spread.persist(ctx, func() error {
		_, err := v.spread.reach(ctx, numbersBelow(v.count()))
		return err
	})
}

// fix is reachAll for a view that must stay as it is.
func (v *view) fix(ctx context.Context) error {
	err := v.reachAll(ctx)
	if err == nil && v.spread != nil && !v.spread.fixed {
		v.spread.fixed = true
	}
	return err
}

// sites returns the nodes' shares of some shards.
func (v *view) sites(ctx context.Context, shards []int) (sites []*site, _ error) {
	holds, err := v.spread.reach(ctx, shards)
	if err != nil {
		return nil, err
	}
	for n, h := range holds {
		at := slices.IndexFunc(sites, func(s *site) bool { return s.node == h.node && s.Hold == h.ID })
		if at < 0 {
			at, sites = len(sites), append(sites, &site{db: v.spread.db, node: h.node, heldShards: heldShards{Hold: h.ID}})
		}
		var pending []byte
		if i := shards[n]; v.pending != nil && len(v.pending[i]) > 0 {
			proposal, err := v.spread.db.ports[i].Propose(0, v.pending[i]...)
			if pending = proposal.Record; err != nil {
				return nil, err
			}
		}
		sites[at].Shards, sites[at].Pending = append(sites[at].Shards, shards[n]), append(sites[at].Pending, pending)
	}
	return sites, nil
}
