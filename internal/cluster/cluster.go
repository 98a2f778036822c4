// Package cluster makes a process one node among several: it knows who else is there, which shards each of them holds
// and owns, and how to call them.
//
// It orders and replicates nothing. All that nodes agree on is a few keys in a registry, which docs/formats/cluster.md
// lists. A lease is no lock, so the one thing that an owner alone may do, moving a head, is fenced there too.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// Defaults.
const (
	defaultShards   = 16
	defaultReplicas = 2
	DefaultLease    = 10 * time.Second
)

// Services are what a cluster runs on. Its shards are numbered from 0, and the control shard comes after them.
type Services struct {
	Registry registry.Registry
	Store    func(shard int) store.Store
	// OpenTopic opens the topic with that id or, given none, makes one.
	OpenTopic func(ctx context.Context, partitions int, id string) (log.Topic, error)
}

// StoreName returns that of a shard's part of a bucket.
func StoreName(shard int) string { return fmt.Sprintf("shard-%04d", shard) }

// A Config says how to join a cluster, or make one. Zero values are defaults, or what the cluster has.
type Config struct {
	Services
	Shards   int
	Replicas int // a change takes effect for the whole cluster
	MinNodes int // that must have joined before shards are first placed

	Listener net.Listener // for other nodes; the Node closes it
	Name     string       // the address at which they reach it; default: the Listener's
	Zone     string
	PG, HTTP string        // the addresses at which clients reach it
	Lease    time.Duration // for which it can be silent before it counts as gone

	Telemetry *telemetry.Recorder // that follows other nodes' traces, or nil
}

// A Host holds a node's replicas. Calls for one shard never overlap.
type Host interface {
	// Open opens a replica in the place of any other of that shard, which stays if this fails.
	Open(ctx context.Context, shard int, head store.Head, owner bool) error
	// Err returns why a replica that was opened has stopped, or nil.
	Err(shard int) error
	Close(shard int)
	HeadMoved(shard int)
	// Serve answers a call from another node.
	Serve(ctx context.Context, verb string, request []byte, send func([]byte) error) error
}

// A Node is this process in a cluster. It is safe for concurrent use.
type Node struct {
	Settings
	Topic log.Topic

	config  Config
	host    Host
	peers   *peers
	current atomic.Pointer[Topology]
	lease   atomic.Int64 // 0 between leases

	mu     sync.Mutex
	self   Member
	unsent chan struct{} // self has changed

	undertakings sync.RWMutex // shared by each; a node that has been drained takes it for good
	drained      chan struct{}
	life         context.Context
	end          context.CancelFunc
	running      sync.WaitGroup
}

// Open finds the cluster, or makes it. The Node takes no part in it before Join.
func Open(ctx context.Context, config Config) (*Node, error) {
	config.Name, config.Lease = cmp.Or(config.Name, config.Listener.Addr().String()), cmp.Or(config.Lease, DefaultLease)
	n := &Node{config: config, unsent: make(chan struct{}, 1), drained: make(chan struct{})}
	err := checkProtocol(ctx, config)
	if err == nil {
		n.Settings, n.Topic, err = settle(ctx, config)
	}
	if err != nil {
		_ = config.Listener.Close() // it has not served
		return nil, err
	}
	if n.peers, err = newPeers(n.Settings, config.Lease); err != nil {
		_, _ = n.Topic.Close(), config.Listener.Close() // neither has been used
		return nil, err
	}
	n.self = Member{Name: config.Name, Protocol: protocol, Zone: config.Zone, PG: config.PG, HTTP: config.HTTP}
	n.current.Store(&Topology{outdated: make(chan struct{})})
	n.life, n.end = context.WithCancel(context.Background())
	return n, nil
}

// Join opens the control shard and announces the node, which from then on holds the shards that it is given.
func (n *Node) Join(ctx context.Context, host Host) error {
	n.host = host
	if err := host.Open(ctx, n.Control(), n.head(n.Control(), 0), false); err != nil {
		return err
	}
	if err := n.incarnate(ctx); err != nil {
		return err
	}
	lost, err := n.register(ctx)
	if err != nil {
		return err
	}
	n.running.Go(func() { n.peers.serve(n.life, n.config, host) })
	n.running.Go(func() { n.config.Registry.Watch(n.life, n.observe) })
	n.running.Go(func() { n.stayRegistered(lost) })
	n.running.Go(func() { n.whenChanged(n.steer) })
	for shard := range n.Shards + 1 {
		d := &duty{Node: n, shard: shard, open: shard == n.Control()}
		n.running.Go(func() { n.whenChanged(d.step) })
	}
	return nil
}

// Name returns the node's own.
func (n *Node) Name() string { return n.config.Name }

// Lease returns how long a node can be silent before it counts as gone.
func (n *Node) Lease() time.Duration { return n.config.Lease }

// Store returns that of a shard.
func (n *Node) Store(shard int) store.Store { return n.config.Store(shard) }

// Leave ends the node's calls and duties. If it says goodbye, the others take over its shards at once, and not only when
// its lease ends. It leaves the Topic and the Host's replicas open.
func (n *Node) Leave(goodbye bool) {
	n.end()
	_ = n.config.Listener.Close() // it is closed already if it has served
	n.running.Wait()
	n.peers.close()
	if lease := n.lease.Load(); goodbye && lease != 0 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = n.config.Registry.Revoke(ctx, lease) // or else it expires
	}
}

// retryPause is the time between attempts at background work.
const retryPause = 500 * time.Millisecond

// whenChanged runs work now, after each change of the topology, and at times in between, until the node leaves.
func (n *Node) whenChanged(work func(*Topology)) {
	for n.life.Err() == nil {
		t := n.Topology()
		work(t)
		t.Await(n.life, retryPause)
	}
}
