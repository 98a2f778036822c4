package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// After these errors another node, or the same one later, may do better. Test for them with errors.Is.
var (
	ErrUnreachable = sqlerr.New(sqlerr.ConnectionFailure, "a node cannot be reached")
	ErrNotHere     = sqlerr.New(sqlerr.ConnectionFailure, "the shard has moved to another node")
	ErrBehind      = sqlerr.New(sqlerr.ConnectionFailure, "a replica is behind its log")
)

// IsPassing reports whether an error is one of those.
func IsPassing(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrNotHere) || errors.Is(err, ErrBehind)
}

// A Preference says which of a shard's replicas to ask.
type Preference int

// Owners hold equal shares of the shards, and have the newest files.
const (
	OwnerOnly  Preference = iota
	OwnerFirst            // for work that is to be spread over the nodes
	NearFirst             // for a small question
)

// Route returns the nodes that serve a shard, the best first. Those that have lately failed to answer come last.
func (n *Node) Route(t *Topology, shard int, prefer Preference) (names []string) {
	owner := t.Owner(shard)
	for _, m := range t.Members {
		if (m.Serves(shard) || shard == n.Control()) && (prefer != OwnerOnly || m.Name == owner) {
			names = append(names, m.Name)
		}
	}
	rank := func(name string) int {
		switch near := name == n.Name(); {
		case !near && n.peers.isSuspect(name):
			return 3
		case near && prefer == NearFirst:
			return -1
		case name == owner:
			return 0
		case near:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return names
}

// A Search is one caller's attempts to find nodes that answer. It outlasts the loss of a node, and the move of its shards.
type Search struct {
	*Topology
	node   *Node
	began  time.Time
	failed []string // since the last pause
	cause  error
}

// Search starts one.
func (n *Node) Search() *Search { return &Search{Topology: n.Topology(), node: n, began: time.Now()} }

// Failed notes a passing error of a node, which Next then avoids while there is another.
func (s *Search) Failed(name string, err error) {
	if s.failed, s.cause = append(s.failed, name), err; errors.Is(err, ErrBehind) { // it is alive, and worth waiting for
		s.began = time.Now()
	}
}

// Next returns the node to ask about a shard, once there is one.
func (s *Search) Next(ctx context.Context, shard int, prefer Preference) (string, error) {
	const pause, leases = 50 * time.Millisecond, 3
	for {
		for _, name := range s.node.Route(s.Topology, shard, prefer) {
			if !slices.Contains(s.failed, name) {
				return name, ctx.Err()
			}
		}
		why, everywhere := s.whyStopped(shard)
		if waited := time.Since(s.began); everywhere && waited > retryPause || waited > leases*s.node.config.Lease {
			return "", s.unserved(shard, prefer, why)
		}
		if s.Await(ctx, pause); ctx.Err() != nil {
			return "", ctx.Err()
		}
		s.Topology, s.failed = s.node.Topology(), nil
	}
}

// whyStopped returns the reason that some node gives, and whether all that should hold the shard give one.
func (t *Topology) whyStopped(shard int) (why string, everywhere bool) {
	if shard >= len(t.Placement) {
		return "", false
	}
	everywhere = true
	for _, name := range t.Placement[shard] {
		m, _ := t.Member(name)
		why, everywhere = cmp.Or(why, m.Stopped[shard]), everywhere && m.Stopped[shard] != ""
	}
	return why, everywhere
}

func (s *Search) unserved(shard int, prefer Preference, why string) error {
	const hint = "See millrace.nodes and millrace.shards."
	switch {
	case why != "":
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "shard %d has stopped: %s", shard, why).WithHint(hint)
	case s.Placement == nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the cluster is waiting for more nodes: %d have joined", len(s.Members)).
			WithHint("Shards are placed once there are as many as --min-nodes.")
	case s.cause != nil:
		return sqlerr.New(sqlerr.ConnectionFailure, "no node answers for shard %d: %v", shard, s.cause).WithHint(hint)
	case prefer == OwnerOnly:
		return sqlerr.New(sqlerr.ConnectionFailure, "no node owns shard %d", shard).WithHint(hint)
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "no node serves shard %d", shard).WithHint(hint)
}

// Try runs work with one of a shard's nodes after another, until its error is not a passing one.
func (n *Node) Try(ctx context.Context, shard int, prefer Preference, work func(name string) error) error {
	for search := n.Search(); ; {
		name, err := search.Next(ctx, shard, prefer)
		if err != nil {
			return err
		}
		began := time.Now()
		if err = work(name); !IsPassing(err) {
			return err
		}
		if time.Since(began) > n.config.Lease { // the node did answer for that long, so this is a new loss
			search = n.Search()
		}
		search.Failed(name, err)
	}
}
