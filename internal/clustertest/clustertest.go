// Package clustertest runs a cluster's nodes in one process, on services in memory. They call each other over loopback.
package clustertest

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/log/logtest"
	"github.com/millrace-db/millrace/internal/registry/registrytest"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

// A Cluster starts without nodes. Those that remain are closed when the test ends.
type Cluster struct {
	// These apply to the nodes that are started from now on.
	Config  cluster.Config
	Options engine.Options
	Each    func(*cluster.Config) // if not nil, completes each node's own

	Topic log.Topic
	tb    testing.TB
	mu    sync.Mutex
	nodes []*engine.DB
}

// New returns a cluster of so many shards.
func New(tb testing.TB, shards int, options engine.Options) *Cluster {
	stores := make([]store.Store, shards+1)
	for i := range stores {
		stores[i] = storetest.NewMemory()
	}
	c := &Cluster{Options: options, Topic: logtest.NewMemoryTopic(shards + 1), tb: tb}
	c.Config = cluster.Config{Shards: shards, Services: cluster.Services{
		Registry:  registrytest.NewMemory(),
		Store:     func(shard int) store.Store { return stores[shard] },
		OpenTopic: func(context.Context, int, string) (log.Topic, error) { return c.Topic, nil },
	}}
	tb.Cleanup(c.Close)
	return c
}

// Start adds so many nodes, and returns them. The first that are started share the shards from the beginning.
func (c *Cluster) Start(n int) (started []*engine.DB) {
	c.tb.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			c.tb.Fatal(err)
		}
		config := c.Config
		if config.Listener, config.MinNodes = listener, n; c.Each != nil {
			c.Each(&config)
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		db, err := engine.Join(ctx, config, "", c.Options)
		if cancel(); err != nil {
			c.tb.Fatal(err)
		}
		started = append(started, db)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = append(c.nodes, started...)
	return started
}

// Close stops all nodes, which leaves nothing but what the services hold. Others can be started afterwards.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, db := range slices.Backward(c.nodes) {
		if err := db.Close(); err != nil {
			c.tb.Error(err)
		}
	}
	c.nodes = nil
}
