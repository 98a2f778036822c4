package cluster

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// incarnate draws a number that no other process has had.
func (n *Node) incarnate(ctx context.Context) (err error) {
	n.self.Incarnation, err = n.config.Registry.Commit(ctx, registry.Transaction{Put: map[string]string{incarnationKey: n.Name()}})
	return err
}

// Incarnation returns a number that no other process of the cluster has had. It is known from Join on.
func (n *Node) Incarnation() int64 { return n.self.Incarnation }

// register announces the node under a new lease. Whatever was held under its name before is given up at once, since
// only one process can listen at that address. Its own key changes leases first: without that for a moment, the node would
// count as gone, and its shards would move.
//
// It looks at the others' protocols afterwards, so that of two which differ and come at once, not both can stay. It does
// so before as well, or a node that is shut out and keeps trying would shut out those that belong.
func (n *Node) register(ctx context.Context) (<-chan struct{}, error) {
	if err := checkProtocol(ctx, n.config); err != nil {
		return nil, err
	}
	former, err := n.config.Registry.Get(ctx, nodePrefix+n.Name())
	if err != nil {
		return nil, err
	}
	renewing, abandon := context.WithCancel(n.life)
	lease, lost, err := n.config.Registry.Grant(renewing, n.config.Lease)
	if err == nil {
		err = n.announce(ctx, lease)
	}
	if err == nil && former.Lease != 0 {
		err = n.config.Registry.Revoke(ctx, former.Lease)
	}
	if err == nil {
		if err = checkProtocol(ctx, n.config); sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			_ = n.config.Registry.Revoke(ctx, lease) // or else it expires
		}
	}
	if err != nil {
		abandon()
		return nil, err
	}
	n.running.Go(func() {
		defer abandon()
		<-lost
	})
	n.lease.Store(lease)
	return lost, nil
}

func (n *Node) announce(ctx context.Context, lease int64) error {
	n.mu.Lock()
	put := map[string]string{nodePrefix + n.Name(): toJSON(n.self)}
	n.mu.Unlock()
	_, err := n.config.Registry.Commit(ctx, registry.Transaction{Put: put, Lease: lease})
	return err
}

// update changes what the node says of itself.
func (n *Node) update(change func(*Member)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change(&n.self)
	select {
	case n.unsent <- struct{}{}:
	default:
	}
}

// report says whether the node serves a shard, and if a failure is why it does not.
func (n *Node) report(shard int, serves bool, failure error) {
	n.update(func(m *Member) {
		m.Serving = slices.DeleteFunc(m.Serving, func(other int) bool { return other == shard })
		if delete(m.Stopped, shard); serves {
			m.Serving = append(m.Serving, shard)
			slices.Sort(m.Serving)
		} else if failure != nil {
			stopped := map[int]string{shard: failure.Error()}
			maps.Copy(stopped, m.Stopped)
			m.Stopped = stopped
		}
	})
}

func (n *Node) stayRegistered(lost <-chan struct{}) {
	for n.life.Err() == nil {
		select {
		case <-n.life.Done():
		case <-n.unsent:
			if n.announce(n.life, n.lease.Load()) != nil {
				n.update(func(*Member) {})
				n.pause()
			}
		case <-lost:
			if n.life.Err() == nil && n.lease.Swap(0) != 0 {
				slog.Warn("this node has lost its lease in etcd, and joins again")
			}
			lost = n.rejoin()
		}
	}
}

// rejoin registers the node again, however long that takes.
func (n *Node) rejoin() (lost <-chan struct{}) {
	for refused := false; n.life.Err() == nil; n.pause() {
		lost, err := n.register(n.life)
		if err == nil {
			return lost
		}
		if !refused && sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			refused = true
			slog.Error("this node cannot join again", "cause", err)
		}
	}
	return nil
}

func (n *Node) pause() {
	select {
	case <-time.After(retryPause):
	case <-n.life.Done():
	}
}

// Drain moves a node's shards to the others, and returns once it holds none. The node then stops.
func (n *Node) Drain(ctx context.Context, name string) error {
	t := n.Topology()
	member, found := t.Member(name)
	if !found {
		return sqlerr.New(sqlerr.UndefinedObject, "the cluster has no node %q", name).WithHint("Their names are in millrace.nodes.")
	}
	if !slices.ContainsFunc(t.Members, func(m Member) bool { return m.Name != name && !m.Draining }) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no other node could take the shards of node %q", name).
			WithHint("Start another, or just stop this one: it holds nothing that Kafka and the store lack.")
	}
	put := map[string]string{drainPrefix + name: strconv.FormatInt(member.Incarnation, 10)}
	if _, err := n.config.Registry.Commit(ctx, registry.Transaction{Put: put, Lease: t.entries[nodePrefix+name].Lease}); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if t = n.Topology(); t.isDrained(name) {
			return nil
		}
		t.Await(ctx, retryPause)
	}
	return ctx.Err()
}

func (t *Topology) isDrained(name string) bool {
	m, found := t.Member(name)
	return !found || m.Draining && len(m.Serving) == 0
}

// Drained is closed once the node has been drained.
func (n *Node) Drained() <-chan struct{} { return n.drained }

// steer does what falls to a node as a whole.
func (n *Node) steer(t *Topology) {
	if t.Controller() == n.Name() {
		n.place(t)
	}
	if _, found := t.Member(n.Name()); found && t.isDrained(n.Name()) {
		select {
		case <-n.drained:
		default:
			if n.pause(); n.undertakings.TryLock() { // the pause lets the answer reach whoever asked
				close(n.drained)
			}
		}
	}
}

// Undertake keeps a node that is drained from stopping until done is called. It reports false if it is too late.
func (n *Node) Undertake() (done func(), ok bool) {
	if self, _ := n.Topology().Member(n.Name()); self.Draining || !n.undertakings.TryRLock() {
		return nil, false
	}
	return n.undertakings.RUnlock, true
}
